import type { TimelineItem } from '../../../lib/admin/explain/timeline.ts';
import type { SentEvent } from '../activity.ts';
import type { Hook, Run } from '../run.ts';
import { type Check, rule } from './rule.ts';
import {
  acceptanceOf,
  adminActionsOn,
  carries,
  definitionsOf,
  elementOf,
  entityNamedBy,
  firstPostOf,
  idOf,
  ignores,
  INDEX_LAG_MS,
  isComment,
  isLeave,
  isSecondCopy,
  logOf,
  mayBeOfNoTeam,
  mayBeRepaired,
  nameOf,
  statesByIssue,
  subscribes,
  wasEver,
} from './queries.ts';

const hasItem = rule('explainIsTrue/an accepted event has one item for each subscribed webhook');
const saysDelivered = rule('explainIsTrue/an event that the receiver accepted shows as delivered');
const trulyDelivered = rule(
  'explainIsTrue/an event shows as delivered only if it or its leave notice was accepted',
);
const atRest = rule('explainIsTrue/after the run no event is waiting, held or retrying');
const trulyDeleted = rule('explainIsTrue/an event shows as deleted only if an admin deleted it');
const trulyFiltered = rule('explainIsTrue/only an issue that did not match is filtered');
const trulyIgnored = rule('explainIsTrue/only an ignored actor is ignored');
const hasRow = rule('explainIsTrue/a skipped or abandoned event links to a matching log row');

/** Whether the receiver accepted the event, and Hookwell can know that it did. */
function wasConfirmed(run: Run, hook: Hook, event: SentEvent) {
  // A worker can die between the reply and the log. The request is then repeated, if it is still
  // allowed.
  const isRecorded = (id: string) =>
    run.awsFaults.length === 0 ||
    logOf(run, hook).some(({ deliveryId, status }) => deliveryId === id && status === 'success');
  return hook.accepted.some(
    (request) =>
      hook.requests.includes(request) &&
      carries(request, event) &&
      !request.timedOut &&
      isRecorded(idOf(request)),
  );
}

/**
 * Data Center's two webhooks for a comment look alike to a receiver, so either may be the one it
 * got.
 */
function isTwinDelivered({ explained }: Run, hook: Hook, event: SentEvent) {
  const isTwin = (other: SentEvent) =>
    other !== event && other.at === event.at && other.issueId === event.issueId;
  const items = [...explained].flatMap(([other, each]) => (isTwin(other) ? each : []));
  return (
    isComment(event) &&
    items.some(
      (item) =>
        item.webhookId === hook.id &&
        entityNamedBy(item) === event.entity &&
        item.outcome === 'delivered',
    )
  );
}

function* checkOutcome(
  run: Run,
  hook: Hook,
  event: SentEvent,
  { outcome, reason, logId }: TimelineItem,
) {
  const problem = `${nameOf(event)} is ${outcome}: ${reason}`;
  const row = logOf(run, hook, event.entity).find(({ id }) => id === logId);
  const definitions = definitionsOf(hook, { from: event.at - 1000, to: Infinity });
  yield atRest(!['waiting', 'held', 'retrying'].includes(outcome), problem);
  const wasRecovered = event.recoverableAt && /already recovered/.test(reason);
  if (wasConfirmed(run, hook, event) && !wasRecovered && !mayBeRepaired(run, hook, event))
    yield saysDelivered(outcome === 'delivered' || isTwinDelivered(run, hook, event), problem);

  if (outcome === 'delivered') {
    // A leave notice and a chat message have no history, so only their time ties them to the event.
    const isTrue = hook.accepted.some(
      (request) =>
        idOf(request) === row?.deliveryId &&
        request.at >= firstPostOf(event) &&
        (!request.body.hookwell || isLeave(request) || carries(request, event)),
    );
    yield trulyDelivered(isTrue, problem);
  } else if (outcome === 'deleted') {
    const deletions = adminActionsOn(run, 'delete', hook, elementOf(event));
    yield trulyDeleted(
      deletions.some(({ to }) => to >= firstPostOf(event)),
      problem,
    );
  } else if (outcome === 'filtered') {
    const since = { from: event.at - INDEX_LAG_MS, to: Infinity };
    const failsToMatch = (jql: string) =>
      !event.matches.includes(jql) ||
      wasEver(
        run,
        event.issueId,
        since,
        ({ matches, deleted }) => !deleted && !matches.includes(jql),
      );
    yield trulyFiltered(
      definitions.some(({ jql }) => jql && failsToMatch(jql)) ||
        (row?.code === 'outside-team' &&
          mayBeOfNoTeam(run, hook, event, { from: event.at, to: Date.parse(row.at) })),
      problem,
    );
  } else if (outcome === 'ignored') {
    yield trulyIgnored(
      definitions.some((each) => ignores(each, event)),
      problem,
    );
  } else if (logId) {
    yield hasRow(outcome === 'abandoned' ? row?.final : row?.status === 'skipped', problem);
  }
}

/** Explain is asked by key. Nothing can tell Hookwell the key of a deleted issue, if no webhook that came had it. */
const hasKnownKey = (run: Run, { issueId }: SentEvent) =>
  !statesByIssue(run).get(issueId)?.at(-1)?.deleted ||
  run.sent.some((each) => each.issueId === issueId && each.body.issue?.key && acceptanceOf(each));

export const explainIsTrue: Check = function* (run, hook) {
  for (const [event, all] of run.explained) {
    const items = all.filter(
      (item) => item.webhookId === hook.id && entityNamedBy(item) === event.entity,
    );
    const acceptedPost = event.posts.find(({ outcome }) => !outcome.startsWith('failed'));
    const posting = acceptedPost && { from: firstPostOf(event) - 1000, to: acceptedPost.endedAt };
    if (
      posting &&
      hasKnownKey(run, event) &&
      definitionsOf(hook, posting).every(
        (each) => subscribes(each, event) && !isSecondCopy(each, event),
      )
    )
      // A webhook can be taken in both before and after its recovery.
      yield hasItem(
        items.length === 1 || (items.length === 2 && event.recoverableAt),
        `${nameOf(event)} has ${items.length} items`,
      );
    for (const item of items) yield* checkOutcome(run, hook, event, item);
  }
};
