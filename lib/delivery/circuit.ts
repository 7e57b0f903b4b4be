// The circuit breaker: who is at fault when a request fails, and what follows from that.
import { HOUR, isoTime, MINUTE, SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import type { Settings } from '../webhooks/settings.ts';
import type { Delivery, Failures, Retry } from './lane.ts';
import type { Endpoint, Failure } from './plugins.ts';
import { type Circuit, extendRetryAfter, updateStatus, writeStatus } from './status.ts';

/** A reply slower than this moves the webhook to its backlog, where it occupies only one worker. */
export const SLOW_MS = 2 * SECOND;

/** How many different elements must fail in a row to open the circuit. */
const ELEMENTS_THAT_OPEN_IT = { usually: 3, refusedForContent: 20 };
export const LONGEST_WAIT_IN_DOUBT_MS = 5 * MINUTE;
/** A delivery in doubt is retried without end, so its wait has a floor, which doubles with each failure. */
const FLOOR_IN_DOUBT_MS = { first: 100, highest: MINUTE };
/**
 * Each wait is lengthened by up to this share, so that failed deliveries do not all retry at once.
 */
const JITTER = 0.2;

export type Fault = 'receiver' | 'delivery' | 'unknown';

export const CLOSED_CIRCUIT: Circuit = {
  failures: undefined,
  failingSince: undefined,
  failingElements: undefined,
  lastError: undefined,
  lastStatusCode: undefined,
  probeAt: undefined,
  batchFailed: undefined,
  pause: undefined,
};

const elementsThatOpenIt = ({ isAboutContent }: Pick<Failure, 'isAboutContent'>): number =>
  ELEMENTS_THAT_OPEN_IT[isAboutContent ? 'refusedForContent' : 'usually'];

/** The first rule that fits applies. `earlier` is the delivery's last failure, alone or in a batch. */
export function faultOf(
  failure: Failure,
  element: string,
  earlier: Pick<Failures, 'lastAt' | 'isAtFault'> | undefined,
  circuit: Circuit,
): Fault {
  const { kind } = failure;
  if (kind === 'gone' || kind === 'unavailable') return 'receiver';
  const { acceptedAt = 0, failingElements = new Set(), probeAt } = circuit;
  const isOpen = probeAt !== undefined;
  if (earlier && acceptedAt > earlier.lastAt) return 'delivery';
  // That conclusion stands only while nothing else fails, since an outage may have begun.
  if (earlier?.isAtFault && !isOpen && failingElements.size === 0) return 'delivery';
  const failingCount = new Set(failingElements).add(element).size;
  return isOpen || kind === 'no-reply' || failingCount >= elementsThatOpenIt(failure)
    ? 'receiver'
    : 'unknown';
}

/** When a delivery that failed is tried again. Undefined means that it is given up. */
export function retryOf(
  { failures: earlier, isRequested }: Pick<Delivery, 'failures' | 'isRequested'>,
  { kind, isAboutContent }: Failure,
  fault: Fault,
  { settings, now, random }: { settings: Settings; now: number; random: number },
): Retry | undefined {
  const { retrySeconds, probeSeconds } = settings;
  if (retrySeconds.length === 0) return undefined;
  const { count = 0, retriesUsed = 0 } = earlier ?? {};
  const failures: Failures = { count: count + 1, lastAt: now, retriesUsed };
  if (isAboutContent) failures.isAboutContent = true;
  const waitMs = (index: number): number =>
    Math.ceil(
      (retrySeconds[Math.min(index, retrySeconds.length - 1)] as number) *
        SECOND *
        (1 + JITTER * random),
    );

  if (fault === 'receiver') return { at: now, failures };
  if (fault === 'unknown') {
    const floorMs = Math.min(FLOOR_IN_DOUBT_MS.first * 2 ** count, FLOOR_IN_DOUBT_MS.highest);
    const wantedMs = Math.min(waitMs(count), LONGEST_WAIT_IN_DOUBT_MS);
    return { at: now + Math.max(floorMs, wantedMs), failures };
  }
  failures.isAtFault = true;
  if (kind === 'no-reply')
    return { at: now + Math.min(probeSeconds * SECOND * 2 ** (count - 1), HOUR), failures };
  if (isRequested) return { at: now + waitMs(retriesUsed), failures };
  if (retriesUsed >= retrySeconds.length) return undefined;
  return { at: now + waitMs(retriesUsed), failures: { ...failures, retriesUsed: retriesUsed + 1 } };
}

export interface Evidence {
  failure: Pick<Failure, 'kind' | 'error' | 'statusCode' | 'retryAfter' | 'isAboutContent'>;
  fault: Fault;
  /** What the request was about. A batch is about no one element. */
  element?: string;
  /** Whether the circuit was open when the request started. */
  wasProbe?: boolean;
}

function nextProbeAt(
  { status, settings }: Endpoint,
  { failure, fault, wasProbe }: Evidence,
  now: number,
): number | undefined {
  const intervalMs = settings.probeSeconds * SECOND;
  if (wasProbe && status.probeAt !== undefined) return failure.retryAfter ?? now + intervalMs;
  if (fault !== 'receiver' || status.probeAt !== undefined) return status.probeAt;
  // The receiver has just recovered, so bad deliveries are a likelier cause than a second outage.
  // One probe at once tells which, and keeps them from holding up the good ones.
  const hasJustRecovered = now - (status.acceptedAt ?? -Infinity) < intervalMs;
  return (
    failure.retryAfter ??
    (hasJustRecovered && failure.kind !== 'unavailable' ? now : now + intervalMs)
  );
}

function whyDisable(
  { kind, error, isAboutContent }: Evidence['failure'],
  circuit: Circuit,
  { autoDisable }: Settings,
  now: number,
): string | undefined {
  if (kind === 'gone') return error;
  const { failures = 0, failingSince = now, failingElements = new Set() } = circuit;
  const hasLasted =
    failures >= autoDisable.failures && now - failingSince >= autoDisable.afterSeconds * SECOND;
  const enoughElements = isAboutContent ? ELEMENTS_THAT_OPEN_IT.refusedForContent : 2;
  if (!hasLasted || failingElements.size < enoughElements) return undefined;
  return `${failures} attempts in a row have failed since ${isoTime(failingSince)}. The last: ${error}`;
}

export async function recordFailure(
  host: Host,
  endpoint: Endpoint,
  evidence: Evidence,
): Promise<void> {
  const { webhook, settings, status } = endpoint;
  const { failure, fault, element } = evidence;
  const now = host.clock.now();
  const holds = settings.retrySeconds.length > 0;
  const probeAt = holds ? nextProbeAt(endpoint, evidence, now) : undefined;
  const changes: Circuit = { lastFailureAt: now, ...(probeAt !== status.probeAt && { probeAt }) };
  const retryAfter = holds ? failure.retryAfter : undefined;
  const addsElement =
    element !== undefined && (status.failingElements?.size ?? 0) < elementsThatOpenIt(failure);
  if (fault !== 'delivery') {
    Object.assign(changes, { lastError: failure.error, lastStatusCode: failure.statusCode });
    status.failures = (status.failures ?? 0) + 1;
    if (addsElement) status.failingElements = new Set(status.failingElements).add(element);
  }
  // The copy in memory changes before any write, so that attempts running beside this one see it.
  Object.assign(
    status,
    changes,
    retryAfter && { retryAfter: Math.max(status.retryAfter ?? 0, retryAfter) },
  );
  if (retryAfter) await extendRetryAfter(host, webhook.id, retryAfter);
  if (fault === 'delivery') {
    await writeStatus(host, webhook.id, changes);
    return;
  }

  const stored = await writeStatus(host, webhook.id, changes, {
    set: ['#failingSince = if_not_exists(#failingSince, :now)'],
    add: ['#failures :one', ...(addsElement ? ['#failingElements :element'] : [])],
    values: { now, one: 1, element: new Set([element]) },
  });
  const disabledReason = whyDisable(failure, stored, settings, now);
  if (!disabledReason || (status.disabledReason ?? stored.disabledReason)) return;
  await updateStatus(host, endpoint, { disabledReason });
  host.log.warn('A webhook was disabled', { webhookId: webhook.id, disabledReason });
}

/** An item that is at fault explains its failed batches, so they stop counting against the receiver. */
export async function clearBatchFailures(host: Host, endpoint: Endpoint): Promise<void> {
  const { batchFailed, failingElements, probeAt } = endpoint.status;
  if (batchFailed && !failingElements && probeAt === undefined)
    await updateStatus(host, endpoint, CLOSED_CIRCUIT);
}

/** While all is well this writes nothing. */
export async function recordSuccess(
  host: Host,
  endpoint: Endpoint,
  startedAt: number,
): Promise<void> {
  const { probeAt, retryNow, lastFailureAt = -1, acceptedAt = 0 } = endpoint.status;
  // `acceptedAt` is the start of the request, and not the time of its reply. So a request that was
  // already in flight when another failed is no evidence against that other.
  const followsFailure = lastFailureAt >= acceptedAt;
  await updateStatus(host, endpoint, {
    ...CLOSED_CIRCUIT,
    slow: host.clock.now() - startedAt >= SLOW_MS || undefined,
    ...(followsFailure && { acceptedAt: startedAt }),
    ...(probeAt !== undefined && { retryNow: retryNow ?? 'recovery' }),
  });
}
