// The kinds of named object that a configuration lists, and how to load them from the service.
import { newScriptConnection } from '../../admin/routes/connections.ts';
import { type ConnectionView, newConnection } from '../../admin/routes/jira.ts';
import { newQueue } from '../../admin/routes/queues.ts';
import { checkSource, newScript } from '../../admin/routes/scripts.ts';
import { newSite } from '../../admin/routes/sites.ts';
import { cleanCredentials } from '../../jira/check.ts';
import type { Credentials } from '../../jira/connection.ts';
import { DEFAULT_SITE } from '../../jira/site.ts';
import type { Json } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { counted } from '../../platform/words.ts';
import { HIDDEN, redactedDestination } from '../../webhooks/redaction.ts';
import type { Settings } from '../../webhooks/settings.ts';
import type { Api } from '../api.ts';
import { loadConnection } from '../registration.ts';
import { commandFor } from '../sites.ts';
import { differences, type FileRequest } from './change.ts';
import {
  differingKeys,
  type Entry,
  entryOf,
  type EntryPlan,
  type Kind,
  type Saved,
} from './kind.ts';
import { webhooks } from './webhook-kind.ts';

/** A Jira connection as a file gives it, with its token hidden. */
export const connectionEntry = (jira: unknown): Json =>
  jira ? entryOf(newConnection, { ...(jira as Json), token: HIDDEN }) : {};

function checkSite({ name, jira }: Json): void {
  if (String(name).toLowerCase() === DEFAULT_SITE)
    throw new Problem(
      400,
      'the default site always exists, and its connection is the jira section',
    );
  try {
    if (jira) cleanCredentials(jira as Credentials);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw invalid(`jira.${error.field}`, error.message.replace(`${error.field}: `, ''));
  }
}

/** The keys of a site's connection that its entry changes. An entry without `jira` leaves it alone. */
export function changedConnectionKeys({ values }: Entry, saved: Saved | undefined): string[] {
  const jira = values.jira && cleanCredentials(values.jira as Credentials);
  return jira ? differingKeys(connectionEntry(saved?.jira), connectionEntry(jira)) : [];
}

function planSite(entry: Entry, saved: Saved | undefined): EntryPlan {
  const { name, values } = entry;
  const jira = values.jira ? cleanCredentials(values.jira as Credentials) : undefined;
  const keys = changedConnectionKeys(entry, saved);
  if (jira?.token === HIDDEN && keys.length > 0)
    throw invalid('jira.token', `must be given again, since ${keys[0]} changes`);
  const connect: FileRequest | undefined =
    jira && jira.token !== HIDDEN ? ['PUT /sites/{name}/jira', { name, body: jira }] : undefined;
  const change = {
    section: 'sites',
    noun: 'site',
    name,
    differences: differences(keys, connectionEntry(saved?.jira), connectionEntry(jira)).map(
      (each) => ({
        ...each,
        key: `jira.${each.key}`,
      }),
    ),
  };
  if (!saved) {
    return {
      change: {
        action: 'create',
        ...change,
        request: ['POST /sites', { body: { name } }],
        followUp: connect,
      },
      warnings: [
        `once it is made, run ${commandFor('register', name)} to have Jira send its events.`,
      ],
    };
  }
  // A token cannot be read back to compare, so one that is given is saved on every run.
  return connect && keys.length > 0
    ? { change: { action: 'update', ...change, request: connect } }
    : { refresh: connect };
}

export const sites: Kind = {
  section: 'sites',
  noun: 'site',
  schema: newSite.extend({ jira: newConnection.optional() }),
  namedBy: ['site'],
  isOmittedWhenEmpty: true,
  check: checkSite,
  load: async (api) =>
    (await api.list('GET /sites'))
      .filter(({ name }) => name !== DEFAULT_SITE)
      .map(({ name, jira }) => ({ name, jira: jira && connectionEntry(jira) })),
  plan: async (_api, entry, saved) => planSite(entry, saved),
  loadLoss: async () => 'secret and connection',
};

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

/** The service's current configuration. */
export interface Live {
  settings: Settings;
  jira?: ConnectionView;
  /** The objects of one kind, by name. */
  of(kind: Kind): Map<string, Saved>;
}

async function loadKind(api: Api, kind: Kind): Promise<Map<string, Saved>> {
  const all = await (kind.load?.(api) ?? api.list(`GET /${kind.section}`));
  return new Map(all.map((each) => [each.name, each]));
}

export async function loadLive(api: Api): Promise<Live> {
  const [settings, jira, ...objects] = await Promise.all([
    api.call('GET /settings'),
    loadConnection(api),
    ...KINDS.map((kind) => loadKind(api, kind)),
  ]);
  return { settings, jira, of: (kind) => objects[KINDS.indexOf(kind)] as Map<string, Saved> };
}
