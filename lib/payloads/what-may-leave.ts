// Decides what may leave, at the moment when it would leave. Every first attempt, retry, replay,
// backfill, list, summary and test goes through `decideWhatMayLeave`, which obeys the webhook as it
// is now and the newest restriction that is known.
import { isDeepStrictEqual } from 'node:util';
import {
  type BodySource,
  type Candidate,
  type Decision,
  type Delivery,
  LEAVE,
  type LeftReason,
  type Permission,
  type SkipCode,
  unconfirmedRequestOf,
} from '../delivery/index.ts';
import { issueEntity } from '../events/restrictions.ts';
import { loadEvents, type StoredEvent } from '../events/store.ts';
import type { Body } from '../jira/events/body.ts';
import { typeNamed } from '../jira/events/catalogue.ts';
import { filterEvaluator } from '../jira/jql/event-filter.ts';
import { siteOf } from '../jira/site.ts';
import { explainRejection } from '../jira/jql/rejection.ts';
import { tryUnseal } from '../platform/aws/seal.ts';
import { eachOf } from '../platform/batches.ts';
import type { Host } from '../platform/host.ts';
import { evaluatorFor, type Match } from '../webhooks/filter.ts';
import { formatOf, loadFormat } from '../webhooks/format.ts';
import { includesRestricted, type Webhook } from '../webhooks/webhook.ts';
import { buildPayload, isRendered, limitsOf, renderPayload } from './body.ts';
import { whyCreateIsOutdated } from './creates.ts';
import { entryPayload, eventPayload } from './kinds/event.ts';
import { loadParts } from './kinds/index.ts';
import { type Inputs, inputsOf } from './kinds/policy.ts';
import { lookUpNames, mayRepeatNames } from './names.ts';
import { whyNoise } from './noise.ts';
import { decideOmissions } from './omissions.ts';
import { whyFromOtherJira } from './other-site.ts';
import { redact } from './redaction.ts';
import { keepingRefusedBody } from './refused-request.ts';
import {
  answersSinceOf,
  isOnSecuredIssue,
  type Knowledge,
  loadKnowledge,
  type Observation,
  visibilityOf,
} from './visibility.ts';

/** What a check of a delivery's events can conclude. Undefined means that it found nothing wrong. */
type Objection = Decision | 'ids-only' | undefined;

const filterVersionOf = (webhook: Webhook): number => webhook.filterVersion ?? 0;

const isDelete = ({ delivery }: Candidate): boolean =>
  typeNamed(delivery.eventType).phase === 'delete';

/** A mirror must hear that an issue has gone, even if nothing else about it may be sent. */
const isOwedDelete = (candidate: Candidate): boolean =>
  isDelete(candidate) && candidate.lane.receiverHasIt !== undefined;

/** Skips some events. If the newest is among them, `leftReason` tells a mirror to drop the issue. */
function skipping(
  webhook: Webhook,
  { delivery, events }: Candidate,
  skipped: StoredEvent[],
  code: SkipCode,
  leftReason?: LeftReason,
): Decision & { type: 'skip' } {
  const mayLeave =
    wantsLeaveNotice(webhook, delivery) && skipped.includes(events.at(-1) as StoredEvent);
  return {
    type: 'skip',
    code,
    eventIds: skipped.map(({ id }) => id),
    leftReason: mayLeave ? leftReason : undefined,
  };
}

export const wantsLeaveNotice = (webhook: Webhook, { eventType, replayId }: Delivery): boolean =>
  webhook.notifyOnLeave && !replayId && typeNamed(eventType).noun === 'issue';

const issueIdsOf = (events: StoredEvent[]): string[] => [
  ...new Set(events.flatMap(({ issueIds }) => issueIds)),
];

export async function matchOf(webhook: Webhook, event: StoredEvent): Promise<Match> {
  return evaluatorFor({ ...event, body: await event.loadBody() }).match(webhook);
}

/** A filter is evaluated again only after an edit to it. */
async function checkFilter(host: Host, webhook: Webhook, candidate: Candidate): Promise<Objection> {
  const { delivery, events } = candidate;
  if (delivery.filterVersion >= filterVersionOf(webhook)) return undefined;
  const matches = await eachOf(events, 1, (event) => matchOf(webhook, event));
  const code = (['not-subscribed', 'filtered', 'ignored'] as const).find((each) =>
    matches.includes(each),
  );
  if (code && code !== 'not-subscribed' && isOwedDelete(candidate)) return 'ids-only';
  if (code) {
    const skipped = events.filter((_, index) => matches[index] === code);
    if (code !== 'filtered') return skipping(webhook, candidate, skipped, code);
    const newest = skipped.at(-1) as StoredEvent;
    const rejection =
      webhook.filter &&
      explainRejection(webhook.filter, { ...newest, body: await newest.loadBody() });
    return { ...skipping(webhook, candidate, skipped, code, 'filter'), rejection };
  }
  return matches.includes('unknown') && !isOwedDelete(candidate)
    ? { type: 'ask-jira', issueIds: issueIdsOf(events), at: host.clock.now() }
    : undefined;
}

/** To report such a delete would reveal something that the receiver was never allowed to know of. */
function deletesASecret(candidate: Candidate, { records }: Knowledge): boolean {
  const { lane, delivery } = candidate;
  if (!isDelete(candidate) || !lane.wasWithheld || lane.receiverHasIt) return false;
  if (typeNamed(delivery.eventType).noun !== 'issue') return true;
  // On Data Center, what was withheld from an issue's lane may have been only a comment on it.
  const { learnt, check } = records.get(issueEntity(lane.elementId)) ?? {};
  return learnt !== undefined || check?.result === 'restricted';
}

async function checkRestrictions(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
): Promise<Objection> {
  const { delivery, events } = candidate;
  if (includesRestricted(webhook)) return undefined;
  const knowledge = await loadKnowledge(host, events, answersSinceOf(delivery));
  const visibilities = knowledge.observations.map((seen) => visibilityOf(knowledge, seen));
  const worst = (['restricted', 'hidden', 'unknown'] as const).find((each) =>
    visibilities.includes(each),
  );
  if (!worst)
    return deletesASecret(candidate, knowledge) ? { type: 'skip', code: 'restricted' } : undefined;

  const affected = events.filter((_, index) => visibilities[index] === worst);
  const issueIds = issueIdsOf(events);
  const isIssueGone = isDelete(candidate) && typeNamed(delivery.eventType).noun === 'issue';
  if (worst === 'unknown' && issueIds.length > 0 && !isIssueGone)
    return {
      type: 'ask-jira',
      issueIds,
      filterVersion: filterVersionOf(webhook),
      at: host.clock.now(),
    };
  if (isOwedDelete(candidate)) return 'ids-only';
  const whyUnknown = isIssueGone ? 'never-delivered' : 'no-issue';
  const code = worst === 'unknown' ? whyUnknown : worst;
  // On Data Center an internal comment comes as an update of its issue, which has not left.
  const hasLeft = isOnSecuredIssue(knowledge, knowledge.observations.at(-1) as Observation);
  return skipping(webhook, candidate, affected, code, hasLeft ? 'restricted' : undefined);
}

/** The newer state that a late event carries must pass the same checks as the event itself. */
async function maySendState(
  host: Host,
  webhook: Webhook,
  { events, stateId, cache }: Candidate,
): Promise<boolean> {
  if (!stateId) return true;
  const [state] = await loadEvents(host, [stateId], cache);
  if (!state) return false;
  if ((state.filterVersions?.[webhook.id] ?? 0) < filterVersionOf(webhook)) {
    const [ofState, ofEvent] = await eachOf([state, ...events.slice(-1)], 1, async (event) =>
      filterEvaluator({ ...event, body: await event.loadBody() })(webhook.filter),
    );
    // If the event's own body decided the filter, Jira has not been asked about any newer state.
    if (ofState === 'no' || (ofState === 'unknown' && ofEvent === 'yes')) return false;
  }
  if (includesRestricted(webhook)) return true;
  const knowledge = await loadKnowledge(host, [state], 0);
  return knowledge.observations.every((seen) => visibilityOf(knowledge, seen) === 'open');
}

/** Checks a burst of events. Gives what the request needs, or why there is to be none yet. */
async function checkEvents(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
): Promise<Decision | Permission> {
  const { lane, delivery } = candidate;
  const objection =
    (await checkFilter(host, webhook, candidate)) ??
    (await checkRestrictions(host, webhook, candidate));
  if (objection === 'ids-only') {
    const inputs: Inputs = { idsOnly: true, issueKey: lane.receiverHasIt?.issueKey };
    return { type: 'send', filterVersion: delivery.filterVersion, inputs };
  }
  if (objection) return objection;
  const code =
    (await whyCreateIsOutdated(host, candidate)) ?? (await whyNoise(host, webhook, candidate));
  if (code) return { type: 'skip', code };
  const filterVersion = filterVersionOf(webhook);
  if (await maySendState(host, webhook, candidate))
    return { type: 'send', filterVersion, stateId: candidate.stateId };
  // A delete must arrive whatever state it shows.
  return isDelete(candidate)
    ? { type: 'send', filterVersion }
    : { type: 'skip', code: 'superseded' };
}

/** Whether a request that may have landed shows nothing that the present rules would take out. */
async function isStillAllowed(
  host: Host,
  webhook: Webhook,
  source: BodySource,
  inputs: Inputs,
): Promise<boolean> {
  const before = inputsOf(source.request);
  if (inputs.idsOnly && !before.idsOnly) return false;
  if (!(await mayRepeatNames(host, webhook, before))) return false;
  const isSame = (key: keyof Inputs): boolean => isDeepStrictEqual(inputs[key], before[key]);
  if (source.request.formatId === webhook.formatId && isSame('hidden') && isSame('openIssues'))
    return true;

  const format = await loadFormat(host, source.request.formatId, webhook);
  const asSent = (body: Body): Body => redact(body, limitsOf(format, before));
  const asAllowed = (body: Body): Body => redact(asSent(body), limitsOf(formatOf(webhook), inputs));
  if (isRendered(format)) {
    const renderWith = async (redacted: (body: Body) => Body): Promise<string> =>
      renderPayload(host, format, await buildPayload(host, format, source, redacted));
    return (await renderWith(asSent)) === (await renderWith(asAllowed));
  }
  for await (const part of loadParts(host, source))
    if (!isDeepStrictEqual(asSent(part), asAllowed(part))) return false;
  return true;
}

/**
 * Undefined if the data key has changed, in which case nothing can be sent either. A failure to
 * fetch the key is thrown: the fetch for the send may succeed, and the text would go unescaped.
 */
async function loadTargetHost(
  host: Host,
  { template, credentials }: Webhook,
): Promise<string | undefined> {
  // The preview of an unsaved webhook may have no credentials.
  if (template === undefined || !credentials) return undefined;
  const unsealed = await tryUnseal(host, credentials);
  return unsealed?.url && new URL(unsealed.url).hostname;
}

export async function decideWhatMayLeave(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
): Promise<Decision | Permission> {
  const { lane, delivery, events, stateId, cache } = candidate;
  const { kind, filterVersion } = delivery;
  const earlier = unconfirmedRequestOf(delivery);
  const mayRepeat =
    earlier !== undefined && earlier.destinationVersion === webhook.destinationVersion;
  const elsewhere = whyFromOtherJira(webhook, events);
  // A script, a queue's consumer or an edited filter would take the old Jira's ids for the new one's.
  const needsItsJira =
    Boolean(webhook.script ?? webhook.queue) || filterVersion < filterVersionOf(webhook);
  if (elsewhere === 'other-site' || (elsewhere && needsItsJira))
    return { type: 'skip', code: elsewhere };
  const site = siteOf(events[0]);
  const siteId = (isRendered(formatOf(webhook)) && site.siteId) || undefined;

  if (kind === LEAVE) {
    const inputs: Inputs = {
      siteId,
      issueKey: (lane.receiverHasIt ?? lane.tombstone)?.issueKey,
      leftAt: delivery.newest.at,
    };
    return keepingRefusedBody(webhook, delivery, {
      type: 'send',
      filterVersion,
      inputs,
      isRepeat: mayRepeat,
    });
  }

  const isBurst = kind === eventPayload.kind || kind === entryPayload.kind;
  const permission = isBurst
    ? await checkEvents(host, webhook, candidate)
    : { type: 'send' as const, filterVersion, stateId };
  if (permission.type !== 'send') return permission;

  const draft = { deliveryId: '', sequence: 0, formatId: webhook.formatId, ...permission };
  const source = { content: delivery, elementId: lane.elementId, cache };
  const receivedAt = Math.max(answersSinceOf(delivery), ...events.map((each) => each.receivedAt));
  async function inputsWith(openBefore?: string[]): Promise<Inputs | SkipCode> {
    const omissions = await decideOmissions(
      host,
      webhook,
      { ...source, request: draft },
      {
        site,
        isOutdatedList: !isBurst && filterVersion < filterVersionOf(webhook),
        receivedAt,
        openBefore,
      },
    );
    return typeof omissions === 'string' ? omissions : { ...inputsOf(draft), ...omissions };
  }

  if (mayRepeat && earlier.stateId === draft.stateId) {
    const inputs = await inputsWith(inputsOf(earlier).openIssues ?? []);
    if (
      typeof inputs !== 'string' &&
      (await isStillAllowed(host, webhook, { ...source, request: earlier }, inputs))
    )
      return { ...permission, isRepeat: true };
  }
  const decided = await inputsWith();
  if (typeof decided === 'string') return { type: 'skip', code: decided };
  const request = { ...draft, inputs: decided };
  const names = await lookUpNames(host, webhook, { ...source, request }, { site, receivedAt });
  const inputs = { ...decided, ...names, siteId, targetHost: await loadTargetHost(host, webhook) };
  return keepingRefusedBody(webhook, delivery, {
    ...permission,
    inputs: Object.values(inputs).some(Boolean) ? inputs : undefined,
  });
}
