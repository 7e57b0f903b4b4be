// A worker can die after it has written a lane and before it has written the lane's backlog entry.
// A burst's row leads back to such a lane. A search or a replay has no such row, so it writes one.
import type { Job } from '../due/job.ts';
import { dueTable, type RowKey, rowKey } from '../due/row.ts';
import { wake } from '../due/wake.ts';
import { WRITES_AT_ONCE } from '../platform/aws/table.ts';
import { eachOf } from '../platform/batches.ts';
import { MINUTE } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { randomId } from '../platform/ids.ts';
import { loadConfig } from '../webhooks/config.ts';
import { backlogRowOf } from '../webhooks/standing-rows.ts';
import { loadLanes, saveBacklogEntry } from './store.ts';

export const EVERY_WEBHOOK = '*';

/** Has the lanes of these entities looked at in a minute. */
export async function scheduleLaneCheck(
  host: Host,
  webhookId: string,
  entities: string[],
): Promise<RowKey> {
  const key = rowKey('lane-check', `${webhookId} ${randomId(host)}`);
  const dueAt = host.clock.now() + MINUTE;
  await dueTable(host).put({
    ...key,
    status: 'PENDING',
    version: 1,
    dueAt,
    state: [...new Set(entities)],
  });
  return key;
}

/** Runs `write` for a caller that would not write the same lanes again after a crash. */
export async function withLaneCheck(
  host: Host,
  webhookId: string,
  entities: string[],
  write: () => Promise<unknown>,
): Promise<void> {
  if (entities.length === 0) return;
  const key = await scheduleLaneCheck(host, webhookId, entities);
  await write();
  await dueTable(host).delete(key);
}

export const laneCheckJob: Job<string[]> = async (host, { subject, state: entities = [] }) => {
  const webhookId = subject.slice(0, subject.indexOf(' '));
  const webhooks = (await loadConfig(host)).webhooks.filter(
    ({ id }) => webhookId === EVERY_WEBHOOK || id === webhookId,
  );
  await eachOf(webhooks, WRITES_AT_ONCE, async (webhook) => {
    const lanes = await loadLanes(
      host,
      entities.map((sk) => ({ pk: webhook.id, sk })),
    );
    await eachOf(
      lanes.filter(({ revision }) => revision > 0),
      WRITES_AT_ONCE,
      (lane) => saveBacklogEntry(host, lane),
    );
    if (lanes.some(({ deliveries }) => deliveries.length > 0))
      await wake(host, backlogRowOf(webhook));
  });
  return {};
};
