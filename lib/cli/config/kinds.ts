import { newScriptConnection } from '../../admin/routes/connections.ts';
import { newQueue } from '../../admin/routes/queues.ts';
import { checkSource, newScript } from '../../admin/routes/scripts.ts';
import { counted } from '../../platform/words.ts';
import { redactedDestination } from '../../webhooks/redaction.ts';
import type { Kind } from './kind.ts';
import { sites } from './site-kind.ts';
import { webhooks } from './webhook-kind.ts';

const connections: Kind = {
  section: 'connections',
  noun: 'connection',
  schema: newScriptConnection,
  namedBy: ['connections'],
  mergesNested: true,
  redact(values) {
    const { headers, oauth } = redactedDestination(values);
    return { headers, oauth };
  },
};

const scripts: Kind = {
  section: 'scripts',
  noun: 'script',
  schema: newScript,
  namedBy: ['script', 'consumer'],
  textKeys: ['source'],
  check: ({ source }) => checkSource(source as string),
};

const queues: Kind = {
  section: 'queues',
  noun: 'queue',
  schema: newQueue,
  namedBy: ['queue'],
  async loadLoss(api, { name }) {
    const { total } = await api.call('GET /queues/{name}/stats', { name });
    return total > 0 ? counted(total, 'message') : undefined;
  },
};

/** Each comes after the kinds that it can name. They are saved in this order, and deleted in reverse. */
export const KINDS: Kind[] = [sites, connections, scripts, queues, webhooks];

export const SECTIONS = ['settings', 'jira', ...KINDS.map(({ section }) => section)];
