import { MINUTE, SECOND } from '../../../lib/platform/clock.ts';
import type { SentEvent } from '../activity.ts';
import type { Hook, Run } from '../run.ts';
import { overlaps } from '../context.ts';
import { hasTrueReason } from './loss.ts';
import { type Check, rule } from './rule.ts';
import {
  acceptanceOf,
  adminActionsOn,
  carries,
  firstPostOf,
  excludesRestricted,
  elementOf,
  eventsIn,
  idOf,
  isEntry,
  hadSecrets,
  logOf,
  mayBeMirrored,
  mayHaveRecovered,
  nameOf,
  needsJira,
  subscribes,
  takesEverything,
} from './queries.ts';

const notEarly = rule('neverEarly/no request comes before its window or max wait ends');
const oneDelivery = rule('neverEarly/a burst is one delivery');
const onTime = rule('neverStarved/a healthy receiver gets each event on time');

const unaffected = rule(
  "sitesStayApart/a webhook that asks Jira is on time while another site's Jira is down",
);

const RECOVERY_MS = 3 * MINUTE;

function windowOf({ plan: { settings } }: Run, { definition }: Hook) {
  const windowMs = definition.immediate ? 0 : settings.debounceSeconds * SECOND;
  const maxWaitMs = definition.immediate ? 0 : settings.maxWaitSeconds * SECOND;
  return { windowMs, maxWaitMs: Math.max(windowMs, maxWaitMs) };
}

const eventsInSameRow = ({ sent }: Run, { entity, verb }: SentEvent) =>
  sent.filter((other) => other.entity === entity && other.verb === verb);

export const neverEarly: Check = function* (run, hook) {
  if (hook.isEdited) return;
  const { windowMs, maxWaitMs } = windowOf(run, hook);
  const takesAll = takesEverything(run, hook);
  for (const request of hook.requests) {
    const events = eventsIn(run, request);
    if (events.length === 0 || isEntry(events[0])) continue;
    const posted = events.map(firstPostOf);
    const waiting = { from: Math.min(...posted), to: request.at };
    const isUndisturbed =
      takesAll &&
      !mayHaveRecovered(run, hook, events[0].entity, waiting) &&
      !run.awsFaults.some(({ at }) => at < request.at) &&
      !run.adminActions.some(({ from }) => from < request.at);
    // A row that is fired twice, or shared with a wider filter, holds events besides these.
    const first = Math.min(
      ...(isUndisturbed ? events : eventsInSameRow(run, events[0])).map(firstPostOf),
    );
    // A state that a mirror read from Jira can open the burst, and it has no post.
    const { eventCount, firstAt } = request.body.hookwell;
    const hasReadState = hook.definition.mirror && eventCount > events.length;
    const openedAt = hasReadState ? Math.min(first, Date.parse(firstAt)) : first;
    const dueAt = Math.min(Math.max(...posted) + windowMs, openedAt + maxWaitMs);
    const sinceRow = { from: isUndisturbed ? first : first - MINUTE, to: request.at };
    const wasFlushed = adminActionsOn(run, 'flush', hook).some((action) =>
      overlaps(action, sinceRow),
    );
    // A delete fires the earlier edits early, because they must be sent before it.
    const wasOvertaken = run.sent.some(
      (other) =>
        other.entity === events[0].entity &&
        other.verb === 'deleted' &&
        !events.includes(other) &&
        firstPostOf(other) + windowMs <= request.at,
    );
    if (wasFlushed || wasOvertaken) continue;
    yield notEarly(request.at >= dueAt, `${idOf(request)} came ${dueAt - request.at} ms early`);
    if (!isUndisturbed) continue;
    for (const other of eventsInSameRow(run, events[0])) {
      if (firstPostOf(other) > first && (acceptanceOf(other)?.endedAt ?? Infinity) < dueAt)
        yield oneDelivery(
          events.includes(other),
          `${nameOf(other)} is missing from ${idOf(request)}`,
        );
    }
  }
};

/** How late a first attempt may be when nothing goes wrong. */
function usualLatenessMs({ plan, sent }: Run, { definition }: Hook) {
  const entities = new Set(sent.map(({ entity }) => entity)).size;
  const pacedMs = ((entities + 3) * SECOND) / (definition.ratePerSecond ?? Infinity);
  // A row's timer and its backlog's can each wait for Scheduler.
  const schedulerMs = plan.schedulerOnly ? 2 * 65 * SECOND : 0;
  const batchMs = (definition.batch?.waitSeconds ?? 0) * SECOND;
  const escalationMs = (definition.afterSeconds ?? 0) * SECOND;
  return 3 * SECOND + pacedMs + schedulerMs + batchMs + escalationMs;
}

/**
 * The latest time for the event's first attempt: the end of its debounce window or of its max wait.
 */
function latestFor(run: Run, hook: Hook, event: SentEvent, slackMs: number) {
  const { windowMs, maxWaitMs } = windowOf(run, hook);
  const safeAt = acceptanceOf(event)!.endedAt;
  const sameEntity = run.sent.filter(({ entity }) => entity === event.entity);
  // Data Center's issue update about a comment also joins the comment's burst.
  const twins = run.sent.filter(({ body }) => `comment ${body.comment?.id}` === event.entity);
  // A retry that is answered `duplicate` moves no deadline.
  const arrivals = [...sameEntity, ...twins]
    .flatMap(({ posts }) => posts.filter(({ outcome }) => outcome !== 'duplicate'))
    .map(({ endedAt }) => endedAt)
    .sort((a, b) => a - b);
  // Data Center's two webhooks for a comment wait two seconds for each other.
  const waitMs = Math.max(windowMs, event.entity.startsWith('comment') ? 2 * SECOND : 0) + slackMs;
  const quietAt = arrivals.reduce(
    (end, at) => (at <= end ? Math.max(end, at + waitMs) : end),
    safeAt + waitMs,
  );
  // An update is sent after its entity's create, and a delete after the updates, so those can delay
  // it.
  const waitsForEarlierEvent = sameEntity.some(
    (other) =>
      other.verb !== event.verb &&
      other.verb !== 'deleted' &&
      event.verb !== 'created' &&
      (acceptanceOf(other)?.endedAt ?? Infinity) +
        (event.verb === 'deleted' ? maxWaitMs : windowMs) >
        safeAt,
  );
  const longestAt = safeAt + maxWaitMs + waitMs - windowMs;
  const latest = waitsForEarlierEvent ? quietAt : Math.min(quietAt, longestAt);
  if (!mayHaveRecovered(run, hook, event.entity, { from: safeAt, to: latest })) return latest;
  // A recovered event may hold the burst open until its max wait, and then the burst that is ahead of it.
  const mayFollowAnother = sameEntity.some(({ verb, at }) => verb !== event.verb && at < event.at);
  return mayFollowAnother ? Math.max(latest, longestAt + maxWaitMs + slackMs) : longestAt;
}

/** A healthy receiver gets each event on time, or three minutes later for each fault. */
export const neverStarved: Check = function* (run, hook) {
  const { definition, receiverKind, isEdited } = hook;
  // A comment's body does not show whether its issue is secured.
  const asksJira =
    needsJira(definition) ||
    (excludesRestricted(definition) && definition.events?.includes('comment'));
  const isJiraFaulty = run.plan.troubles.flakyJira || run.plan.jiraOutage;
  if (receiverKind !== 'healthy' || isEdited || run.outage || (asksJira && isJiraFaulty)) return;
  const isOnTime = asksJira && run.isOtherJiraDown ? unaffected : onTime;
  for (const event of run.sent.filter(
    (each) => acceptanceOf(each) && subscribes(definition, each),
  )) {
    const at = hook.requests.find((request) => carries(request, event))?.at;
    // `nothingIsLost` checks an event that never came.
    if (!at || adminActionsOn(run, 'delete', hook, elementOf(event)).length > 0) continue;
    // An event that was skipped is first sent when an admin replays it.
    const replays = adminActionsOn(run, 'replay', hook, elementOf(event));
    const mayBeSkipped = definition.jql ?? hadSecrets(run, event.issueId, at);
    if (mayBeSkipped && replays.some((replay) => overlaps(replay, { from: event.at, to: at })))
      continue;
    // A mirror's verification brings what was skipped, such as a worklog that Jira was hiding.
    const wasSkipped = logOf(run, hook, event.entity).some(
      (row) =>
        row.status === 'skipped' &&
        Date.parse(row.at) >= event.at &&
        Date.parse(row.at) <= at &&
        hasTrueReason(run, hook, event, row),
    );
    if (mayBeMirrored(hook, event) && wasSkipped) continue;
    const latestWith = (slackMs: number) =>
      adminActionsOn(run, 'disabled', hook).reduce(
        (end, { from, to }) => (from <= end ? Math.max(end, to + slackMs) : end),
        latestFor(run, hook, event, slackMs),
      );
    // A fault from before the event can have affected the row or the backlog that it joins.
    const since = firstPostOf(event) - windowOf(run, hook).maxWaitMs - RECOVERY_MS;
    let [slackMs, faults] = [usualLatenessMs(run, hook), 0];
    for (const fault of run.awsFaults.filter((each) => each.at > since)) {
      if (fault.at > latestWith(slackMs) || at <= latestWith(slackMs)) break;
      slackMs += fault.isDelay ? 5 * SECOND : RECOVERY_MS;
      faults += 1;
    }
    const latest = latestWith(slackMs);
    yield isOnTime(
      at <= latest,
      `${nameOf(event)} came ${at - latest} ms too late, after ${faults} faults`,
    );
  }
};
