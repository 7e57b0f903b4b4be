import type { LogRow } from '../../../lib/admin/logs/view.ts';
import type { SentEvent } from '../activity.ts';
import type { Definition } from '../purposes.ts';
import type { Hook, Run } from '../run.ts';
import { isOwedByCatchUp } from './catch-up.ts';
import { type Check, rule } from './rule.ts';
import {
  acceptanceOf,
  adminActionsOn,
  carries,
  definitionsOf,
  elementOf,
  firstPostOf,
  hadSecrets,
  idOf,
  ignores,
  INDEX_LAG_MS,
  isChat,
  isComment,
  isEntry,
  isSecondCopy,
  logOf,
  mayBeOfNoTeam,
  nameOf,
  subscribes,
  wasEver,
  wasHidden,
  wasOutsideTeam,
  excludesRestricted,
} from './queries.ts';

const arrives = rule('nothingIsLost/an event arrives, or a log row truly says why not');
const isRecovered = rule(
  'nothingIsLost/a lost event is recovered, or a log row truly says why not',
);
const counted = rule('nothingIsLost/every skipped event is counted in the log');
const trueSuccess = rule('logIsTrue/a logged success reached the receiver');
const logged = rule('logIsTrue/each delivery is in the log');
const oneRowEach = rule('logIsTrue/each attempt makes one row');

/** Whether a `skipped` row gives a true reason for skipping the event. */
export function hasTrueReason(run: Run, hook: Hook, event: SentEvent, row: LogRow) {
  const { issueId, entity, body } = event;
  const span = { from: event.at, to: Date.parse(row.at) };
  const asked = { ...span, from: isEntry(event) ? event.at - INDEX_LAG_MS : event.at };
  const definitions = definitionsOf(hook, span);
  const later = run.sent.filter((each) => each.entity === entity && firstPostOf(each) <= span.to);
  const isCommentNow = (wanted: (version: Run['commentVersions'][number]) => boolean) =>
    run.commentVersions.some(
      (each) =>
        each.commentId === body.comment?.id &&
        each.at >= event.at &&
        each.at <= span.to &&
        wanted(each),
    );
  const wasSecured = (from: number) =>
    wasEver(run, issueId, { ...span, from }, ({ secured }) => secured);
  const hasLeft = definitionsOf(hook).some(
    ({ jql }) => jql && wasEver(run, issueId, asked, ({ matches }) => !matches.includes(jql)),
  );
  const isRestricted =
    wasSecured(asked.from) ||
    isCommentNow(({ isSecret }) => isSecret) ||
    // Where Jira cannot be asked, or the receiver never knew of it, an old restriction still
    // counts.
    (hadSecrets(run, issueId, span.to) &&
      (event.verb === 'deleted' || wasHidden(run, issueId, span)));

  const reasons: Partial<Record<LogRow['code'], unknown>> = {
    // A bot posts no comment of a deleted issue, since nothing would take that message back.
    'deleted-since':
      later.some(({ verb }) => verb === 'deleted') ||
      (hook.slack && wasEver(run, issueId, span, ({ deleted }) => deleted)),
    'left-since': hasLeft || (definitionsOf(hook).some(excludesRestricted) && wasSecured(event.at)),
    filtered: hasLeft,
    'outside-team':
      wasOutsideTeam(run, hook, issueId, asked) || mayBeOfNoTeam(run, hook, event, span),
    'left-in-window': hasLeft,
    'never-delivered':
      definitions.some((each) => each.jql ?? excludesRestricted(each)) &&
      wasEver(run, issueId, span, ({ deleted }) => deleted),
    hidden: wasHidden(run, issueId, span) || isCommentNow(({ text }) => !text),
    restricted: definitions.some(excludesRestricted) && isRestricted,
    // The event would have to carry a newer state, which may no longer be sent.
    superseded:
      (hook.isEdited ||
        hadSecrets(run, issueId, span.to) ||
        wasOutsideTeam(run, hook, issueId, span)) &&
      hook.attempts.length > 0,
    'restricted-then': definitions.some(excludesRestricted) && event.state.secured,
    'filtered-then': hasLeft,
    'outside-team-then': wasOutsideTeam(run, hook, issueId, span),
    'not-subscribed': definitions.some((each) => !subscribes(each, event) || isChat(each)),
    'other-site': definitions.some(({ site }) => site !== run.site.name),
    ignored: definitions.some((each) => ignores(each, event)),
    'not-watched': definitions.some(({ watchFields }) => watchFields),
    undone: definitions.some((each) => each.watchFields ?? (isChat(each) || each.on)),
    'not-entered': definitions.some(({ on }) => on),
    'left-early':
      definitions.some(({ afterSeconds }) => afterSeconds) &&
      (hasLeft || wasSecured(event.at) || later.some(({ verb }) => verb === 'deleted')),
    summarised: definitions.some(isChat),
  };
  return reasons[row.code];
}

/** Whether a webhook with this definition must get the event, or a log row that says why not. */
function wants(definition: Definition, event: SentEvent) {
  const { jql } = definition;
  return (
    subscribes(definition, event) &&
    (!jql || event.matches.includes(jql)) &&
    !ignores(definition, event) &&
    !isSecondCopy(definition, event)
  );
}

const isOfType = ({ eventType }: LogRow, event: SentEvent) =>
  eventType.includes(isComment(event) && event.verb !== 'deleted' ? 'commented' : event.verb);

export const nothingIsLost: Check = function* (run, hook) {
  const skipped: SentEvent[] = [];
  // An alert or a chat message about a new issue includes the edits that were queued with it.
  const mayIncludeEdits = ({ eventType }: LogRow) =>
    eventType.includes('created') &&
    definitionsOf(hook).some((each) => each.mergeCreate ?? each.on ?? isChat(each));
  const messageIds = new Set(hook.messages.map(idOf));
  for (const event of run.sent) {
    const isOwed = event.recoverableAt && isOwedByCatchUp(run, hook, event);
    if (!acceptanceOf(event) && !isOwed) continue;
    const posting = {
      from: (acceptanceOf(event) ? firstPostOf(event) : event.at) - 1000,
      to: acceptanceOf(event)?.endedAt ?? event.at,
    };
    if (!definitionsOf(hook, posting).every((definition) => wants(definition, event))) continue;
    const deletions = adminActionsOn(run, 'delete', hook, elementOf(event));
    if (deletions.some(({ to }) => to >= event.at)) continue;

    const rows = logOf(run, hook, event.entity).filter(
      (row) => isOfType(row, event) || mayIncludeEdits(row),
    );
    const tries = hook.requests.filter((request) => carries(request, event));
    const hasEnded =
      tries.some((request) => hook.accepted.includes(request)) ||
      rows.some(({ final, deliveryId }) => final && tries.map(idOf).includes(deliveryId)) ||
      rows.some((row) => messageIds.has(row.deliveryId) && Date.parse(row.at) > event.at);
    if (!hasEnded) skipped.push(event);
    yield (acceptanceOf(event) ? arrives : isRecovered)(
      hasEnded ||
        rows.some((row) => row.status === 'skipped' && hasTrueReason(run, hook, event, row)),
      `${nameOf(event)} never arrived, and the log has [${rows.map(({ code }) => code).join()}]`,
    );
  }
  for (const [entity, events] of Map.groupBy(skipped, (event) => event.entity)) {
    const rows = logOf(run, hook, entity).filter(({ status }) => status === 'skipped');
    const count = rows.reduce((sum, { eventCount }) => sum + eventCount, 0);
    yield counted(
      count >= events.length,
      `${events.length} events about ${entity} never arrived, but ${count} are logged as skipped`,
    );
  }
};

export const logIsTrue: Check = function* (run, hook) {
  const rows = logOf(run, hook).filter(({ attempt }) => attempt > 0);
  const accepted = new Set(hook.accepted.map(idOf));
  for (const { deliveryId } of rows.filter(({ status }) => status === 'success'))
    yield trueSuccess(accepted.has(deliveryId), `The receiver never accepted ${deliveryId}`);
  // One attempt can make several calls to Slack.
  if (hook.slack) return;
  // A worker that dies does not log its last attempt. The request is then repeated and logged,
  // unless an edit or a restriction now forbids it.
  const mayBeDropped =
    run.awsFaults.length > 0 && (hook.isEdited || excludesRestricted(hook.definition));
  const ids = new Set(rows.map(({ deliveryId }) => deliveryId));
  for (const request of mayBeDropped ? [] : hook.accepted) {
    if (adminActionsOn(run, 'delete', hook, request.body.hookwell?.elementId).length === 0)
      yield logged(ids.has(idOf(request)), `${idOf(request)} is not in the log`);
  }
  if (run.plan.faultRate === 'none')
    yield oneRowEach(
      rows.length === hook.attempts.length,
      `${hook.attempts.length} attempts made ${rows.length} log rows`,
    );
};
