import type * as z from 'zod';
import { countBacklog } from '../../delivery/index.ts';
import { troubleSchema } from '../../features/monitor/trouble-schema.ts';
import type { Trouble } from '../../features/monitor/trouble.ts';
import { findAllTroubles } from '../../features/monitor/troubles.ts';
import { areAlarmsUnwatched, UNWATCHED_ALARMS } from '../../platform/aws/unwatched-alarms.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';

export const concernSchema = troubleSchema;

export type Concern = z.infer<typeof concernSchema>;

/** The troubles during which a webhook's deliveries are held. */
const HOLDING = new Set<Concern['code']>([
  'webhook-failing',
  'webhook-disabled',
  'webhook-auto-disabled',
  'waiting-for-jira',
]);

async function describe(host: Host, { notice: _notice, ...concern }: Trouble): Promise<Concern> {
  const held = HOLDING.has(concern.code) ? await countBacklog(host, concern.id as string) : 0;
  if (held === 0) return concern;
  return { ...concern, summary: `${concern.summary}, with ${held.toLocaleString('en')} held` };
}

const ALARMS_UNWATCHED: Concern = {
  code: 'alarms-unwatched',
  about: 'deployment',
  severity: 'warning',
  summary: UNWATCHED_ALARMS.summary,
  cause: UNWATCHED_ALARMS.advice,
};

/** Errors come first. */
export async function loadConcerns(host: Host): Promise<Concern[]> {
  const concerns = await eachOf(await findAllTroubles(host), 16, (each) => describe(host, each));
  if (areAlarmsUnwatched(host)) concerns.push(ALARMS_UNWATCHED);
  return concerns.sort((a, b) => a.severity.localeCompare(b.severity));
}
