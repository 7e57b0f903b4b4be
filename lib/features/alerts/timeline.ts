// Builds an issue's timeline from its lane: the recorded states, and those of the events that wait.
import type { Candidate, DeliveryView, SkipCode } from '../../delivery/index.ts';
import { eventIdsOf, loadBurstRows, windowOf } from '../../due/bursts.ts';
import { dueAtOf } from '../../due/row.ts';
import { loadWholeBurst } from '../../events/id-lists.ts';
import { byPosition } from '../../events/event.ts';
import { loadEvents, type StoredEvent } from '../../events/store.ts';
import { eventPayload } from '../../payloads/kinds.ts';
import { eachOf } from '../../platform/batches.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { canEnterOrLeave, evaluatorFor } from '../../webhooks/filter.ts';
import { subscriptionOf, type Webhook } from '../../webhooks/webhook.ts';
import { type Evidence, evidenceIn, isNewerThanFilter, mayHaveEntered } from './evidence.ts';
import { loadInitialMatch } from './initial-matches.ts';
import { MAX_RECORDED_STATES, recordedStates, type State } from './membership.ts';

/** A state has its `event` and the rest only while that event is waiting in the lane. */
export interface LaneState extends State, Partial<Pick<Evidence, 'needsJira'>> {
  event?: StoredEvent;
  /** Its actor is one of `ignoreActors`. */
  isIgnored?: boolean;
}

export interface Timeline {
  /** Oldest first. */
  states: LaneState[];
  /** The waiting events that say nothing about membership, by id, each with its skip code. */
  leftOut: Map<string, SkipCode>;
}

type Unplaced = Omit<LaneState, 'wasIn'> & { wasIn?: boolean };

const OVERDUE_BURST_CHECK_MS = 2 * SECOND;

/** Whether a delivery has events that can still be grouped, or dropped, by their net result. */
export const isUndecided = (
  webhook: Webhook,
  { canMerge, kind, eventType }: DeliveryView,
): boolean => canMerge && kind === eventPayload.kind && canEnterOrLeave(webhook, eventType);

async function loadState(webhook: Webhook, event: StoredEvent): Promise<Unplaced> {
  const { id, at, tie, receivedAt } = event;
  const withBody = { ...event, body: await event.loadBody() };
  // An event that its body does not decide is pending only because Jira said that it matches.
  const evidence = evidenceIn(withBody, webhook);
  return {
    id,
    at,
    tie,
    receivedAt,
    event,
    ...evidence,
    isProven: evidence.wasIn === !evidence.isIn || undefined,
    isIgnored: evaluatorFor(withBody).match(webhook) === 'ignored',
  };
}

/** Why a waiting event has no place in an alert's timeline. */
function whyLeftOut(state: Unplaced, recorded: State[]): SkipCode | undefined {
  const later = recorded.filter((each) => byPosition(state, each) < 0);
  if (later.length === MAX_RECORDED_STATES) return 'not-entered';
  // Jira's answer is about the present, so a later edit may be the reason why the issue matches.
  if (!state.needsJira) return undefined;
  if (state.isIgnored) return 'ignored';
  return later.some(({ receivedAt }) => receivedAt < state.receivedAt) ? 'not-entered' : undefined;
}

/** Whether the issue was in before the first event that is known. Undefined if it is too soon to say. */
async function loadFirstWasIn(
  host: Host,
  webhook: Webhook,
  { event, wasIn, isProven }: Unplaced,
): Promise<boolean | undefined> {
  if (!event || isProven || webhook.source.kind !== 'entries') return wasIn ?? false;
  const withBody = { ...event, body: await event.loadBody() };
  if (isNewerThanFilter(withBody, webhook)) return false;
  // An issue from a search has no changelog, so only the list can say.
  const needsList = wasIn === undefined || (event.searched && webhook.source.matchesId);
  if (!needsList) return wasIn;
  const match = await loadInitialMatch(host, webhook, event.elementId);
  if (!match) return undefined;
  const shown = event.searched ? undefined : evidenceIn(withBody, webhook, match.categories).wasIn;
  if (shown !== undefined) return shown;
  if (!match.isListed) return false;
  // If the issue was listed after this edit, the edit itself may be why it was listed.
  return !(event.at < match.listedAt && mayHaveEntered(withBody, webhook));
}

/** Undefined while the issues that matched at the start are still being listed, if they are needed. */
export async function loadTimeline(
  host: Host,
  webhook: Webhook,
  { lane, cache }: Candidate,
): Promise<Timeline | undefined> {
  const eventIds = lane.deliveries.flatMap((each) =>
    isUndecided(webhook, each) ? each.eventIds : [],
  );
  const events = await loadEvents(host, eventIds, cache);
  const recorded = recordedStates(webhook, lane).filter(({ id }) => !eventIds.includes(id));
  const all: Unplaced[] = [...recorded];
  const leftOut = new Map<string, SkipCode>();
  for (const state of await eachOf(events, 1, (event) => loadState(webhook, event))) {
    const code = webhook.source.kind === 'entries' && whyLeftOut(state, recorded);
    if (code) leftOut.set(state.id, code);
    else all.push(state);
  }

  const states: LaneState[] = [];
  for (const state of all.sort(byPosition)) {
    const previous = states.at(-1);
    const byChangelog = (state.isProven ?? previous?.mayBeStale) && state.wasIn;
    const wasIn = previous
      ? (byChangelog ?? previous.isIn)
      : await loadFirstWasIn(host, webhook, state);
    if (wasIn === undefined) return undefined;
    states.push({ ...state, wasIn });
  }
  return { states, leftOut };
}

/**
 * A create, its edits and a delete wait in separate bursts. If one of those still holds an event
 * for this webhook that `isAwaited`, this gives the time at which to look again.
 */
export async function findUnfinishedBurst(
  host: Host,
  webhook: Webhook,
  { lane, cache }: Candidate,
  isAwaited: (event: StoredEvent) => boolean,
): Promise<number | undefined> {
  const name = subscriptionOf(webhook).window;
  const isMissing = (event: StoredEvent): boolean =>
    isAwaited(event) &&
    event.results[name]?.[webhook.id] !== undefined &&
    lane.wasEnqueued(event) === 'no';
  for (const row of await loadBurstRows(host, lane.entity)) {
    if (windowOf(row) !== name) continue;
    const events = await loadEvents(host, eventIdsOf(await loadWholeBurst(host, row)), cache);
    if (!events.some(isMissing)) continue;
    const now = host.clock.now();
    return dueAtOf(row) > now ? dueAtOf(row) : now + OVERDUE_BURST_CHECK_MS;
  }
  return undefined;
}
