// The part of a backlog's round that serves deliveries which are waiting for an answer from Jira.
import { WRITES_AT_ONCE } from '../platform/aws/table.ts';
import { eachOf } from '../platform/batches.ts';
import { SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { subscriptionOf } from '../webhooks/webhook.ts';
import type { Waiting } from './lane.ts';
import { writeLog } from './log/row.ts';
import type { Endpoint, JiraAnswers } from './plugins.ts';
import type { StoredLane } from './records.ts';
import { updateStatus } from './status.ts';
import {
  commit,
  LANES_PER_ROUND,
  loadBacklog,
  loadLanes,
  saveBacklogEntry,
  unpackLane,
} from './store.ts';
import { viewDeliveryAt } from './view.ts';

/** Several waiting lanes suggest a bulk edit. Waiting briefly for more saves calls to Jira. */
const BULK = { leastLanes: 3, enoughLanes: 50, gatherMs: 2 * SECOND };

interface Question {
  lane: StoredLane;
  delivery: Waiting;
}

/** Logs the cause once for each lane that has started waiting since the last such failure. */
async function recordJiraFailure(
  host: Host,
  endpoint: Endpoint,
  unanswered: Question[],
  { message: error, retryAt = 0 }: NonNullable<JiraAnswers['failure']>,
): Promise<void> {
  const now = host.clock.now();
  const last = endpoint.status.jira;
  const loggedUntil = last?.error === error ? last.failedAt : 0;
  const unlogged = unanswered.filter(({ delivery }) => delivery.heldSince >= loggedUntil);
  await eachOf(unlogged, WRITES_AT_ONCE, ({ lane: { elementId, issueKey }, delivery }) =>
    writeLog(host, endpoint, {
      status: 'failed',
      code: 'jira-unavailable',
      eventType: delivery.eventType,
      elementId,
      issueKey,
      eventCount: delivery.eventIds.length,
      error: `Held until Jira can be asked: ${error}`,
    }),
  );
  const askAt = Math.max(retryAt, now + endpoint.settings.probeSeconds * SECOND);
  await updateStatus(host, endpoint, {
    jira: { error, since: last?.since ?? now, failedAt: now, askAt },
  });
}

/** Asks Jira about one batch of lanes. Returns when there is next any to ask about. */
export async function jiraRound(host: Host, endpoint: Endpoint): Promise<number | undefined> {
  const { webhook, status, plugins } = endpoint;
  const now = host.clock.now();
  const entries = await loadBacklog(host, webhook.id, ['jira'], { limit: LANES_PER_ROUND });
  // A question that is not due yet is not held up by Jira.
  if (!entries[0] || entries[0].nextAttemptAt > now) {
    await updateStatus(host, endpoint, { jira: undefined });
    return entries[0]?.nextAttemptAt;
  }
  if (status.jira && status.jira.askAt > now) return status.jira.askAt;
  const due = entries.filter(({ nextAttemptAt }) => nextAttemptAt <= now);
  const isBulk = due.length >= BULK.leastLanes && due.length < BULK.enoughLanes;
  const gatheredAt = entries[0].nextAttemptAt + BULK.gatherMs;
  if (isBulk && subscriptionOf(webhook).window !== 'immediate' && gatheredAt > now)
    return gatheredAt;

  const lanes = await eachOf(await loadLanes(host, due), WRITES_AT_ONCE, (lane) =>
    unpackLane(host, lane),
  );
  const questions = lanes.flatMap((lane) =>
    lane.deliveries.flatMap((delivery) =>
      delivery.state === 'awaiting-filter' ? { lane, delivery } : [],
    ),
  );
  const views = questions.map(({ lane, delivery }) =>
    viewDeliveryAt(lane, lane.deliveries.indexOf(delivery), now),
  );
  const { decisions, failure } = await plugins.askJira(host, endpoint, views);
  await eachOf(lanes, WRITES_AT_ONCE, async (lane) => {
    const inputs = questions.flatMap((question, index) => {
      const decision = decisions[index];
      return question.lane === lane && decision ? { ...decision, target: question.delivery } : [];
    });
    if (inputs.length > 0 || !failure)
      await saveBacklogEntry(host, await commit(host, endpoint, lane, inputs));
  });
  const unanswered = questions.filter((_, index) => !decisions[index]);
  await (failure
    ? recordJiraFailure(host, endpoint, unanswered, failure)
    : updateStatus(host, endpoint, { jira: undefined }));
  return now;
}
