// The log's index by time. Without it, a list of every webhook's rows takes three queries for each
// webhook. It costs a write unit for each row, so it is kept only while there are many webhooks.
import { unless } from '../../platform/aws/client-options.ts';
import { table } from '../../platform/aws/table.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { inTeam } from '../../platform/team-scope.ts';
import { loadConfig, saveLogIndexedSince } from '../../webhooks/config.ts';
import type { LogStatus } from './codes.ts';

export const TIME_INDEX = 'byTime';

const MAX_WEBHOOKS_WITHOUT = 16;

/** A writer goes by a copy of the configuration that is up to this old. */
const TRUST_MS = 30 * SECOND;

/** A partition takes 1,000 rows a second, and each one is another query for every page. */
const SHARD_COUNTS: Record<LogStatus, number> = { success: 4, failed: 1, skipped: 1 };

export const shardsOf = (status: LogStatus): string[] =>
  Array.from({ length: SHARD_COUNTS[status] }, (_, index) => `${status} ${index}`);

/** The index's partition for a new row, or undefined while the index is not kept. `rowId` is a hash. */
export async function chooseShard(
  host: Host,
  status: LogStatus,
  rowId: string,
): Promise<string | undefined> {
  const { logIndexedSince } = await loadConfig(inTeam(host, undefined), TRUST_MS);
  if (logIndexedSince === undefined) return undefined;
  return shardsOf(status)[rowId.charCodeAt(0) % SHARD_COUNTS[status]];
}

/** DynamoDB refuses to query an index that it is still building. A table that the stack adopted may have none. */
async function isReadable(host: Host): Promise<boolean> {
  const search = { index: TIME_INDEX, where: '#shard = :none', values: { none: '-' } };
  return (await unless('ValidationException', table(host, 'logs').page(search))) !== undefined;
}

/** Starts or stops keeping the index, if the number of webhooks calls for that. */
export async function updateTimeIndex(host: Host): Promise<void> {
  const { webhooks, logIndexedSince } = await loadConfig(inTeam(host, undefined));
  const isWanted = webhooks.length > MAX_WEBHOOKS_WITHOUT;
  if (isWanted === (logIndexedSince !== undefined)) return;
  if (!isWanted) await saveLogIndexedSince(host, undefined);
  // By then every writer has seen this, even if its clock differs a little.
  else if (await isReadable(host)) await saveLogIndexedSince(host, host.clock.now() + 2 * TRUST_MS);
}
