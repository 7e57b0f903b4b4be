// Says why a delivery is still in its lane, and when it will next be tried.
import {
  type DeliveryView,
  type Endpoint,
  heldUntil,
  isEnabled,
  type LaneView,
} from '../../delivery/index.ts';
import { counted } from '../../platform/words.ts';

export interface Hold {
  outcome: 'waiting' | 'held' | 'retrying';
  reason: string;
  /** The earliest time. Absent while a request is under way, or only an admin can end the hold. */
  nextAttemptAt?: number;
}

type WebhookState = Pick<Endpoint, 'webhook' | 'status'>;

const withCause = (sentence: string, cause: string | undefined): string =>
  cause ? `${sentence}: ${cause}` : sentence;

/** What holds back all of a webhook's deliveries, if anything does. */
function whyWebhookIsHeld({ status }: WebhookState, now: number): string | undefined {
  const { pause, retryAfter = 0, probeAt, lastError } = status;
  if (pause && pause.until > now) return withCause('Sending is paused', pause.cause);
  if (retryAfter > now) return withCause('The receiver asked Hookwell to wait', lastError);
  return probeAt === undefined ? undefined : withCause('The receiver is down', lastError);
}

export function holdOf(
  state: WebhookState,
  lane: LaneView,
  delivery: DeliveryView,
  now: number,
): Hold {
  const { webhook, status } = state;
  const { failures, dueAt } = delivery;
  if (dueAt === undefined)
    return { outcome: failures ? 'retrying' : 'waiting', reason: 'It is being sent now' };
  if (!isEnabled(state))
    return { outcome: 'held', reason: withCause('The webhook is disabled', status.disabledReason) };

  const isEscalation = webhook.source.kind === 'entries' && webhook.source.afterMs > 0;
  if (isEscalation && dueAt > now && !failures && !delivery.isIndexBehind) {
    const reason = 'It will be sent if the issue still matches when afterSeconds has passed';
    return { outcome: 'waiting', reason, nextAttemptAt: dueAt };
  }

  const { waitsFor, at = now } = lane.next ?? {};
  if (waitsFor === 'jira') {
    const question =
      delivery.state === 'awaiting-filter'
        ? 'Jira must be asked whether it may be sent'
        : 'Jira must first be asked about another event for the same issue';
    const reason = withCause(question, status.jira?.error);
    return { outcome: 'held', reason, nextAttemptAt: Math.max(at, status.jira?.askAt ?? 0, now) };
  }

  const nextAttemptAt = Math.max(at, dueAt, heldUntil(state), now);
  const held = (reason: string): Hold => ({ outcome: 'held', reason, nextAttemptAt });
  const cause = whyWebhookIsHeld(state, now);
  if (cause) return held(cause);
  if (failures) {
    const reason = `${counted(failures, 'attempt has', 'attempts have')} failed`;
    return { outcome: 'retrying', reason, nextAttemptAt };
  }
  if (lane.deliveries[0] !== delivery)
    return held('An earlier delivery about the same element must go first');
  if (dueAt > now) return { outcome: 'waiting', reason: 'It is not due yet', nextAttemptAt };
  const rate = webhook.ratePerSecond;
  return held(
    rate === undefined
      ? 'It is waiting for its turn in the backlog'
      : `The webhook is rate-limited to ${counted(rate, 'request')} a second`,
  );
}
