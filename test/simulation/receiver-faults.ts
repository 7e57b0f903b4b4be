import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Answer, Receiver } from '../support/world/network.ts';
import { type HookPlan, RECEIVER_FAULTS } from './plan.ts';
import type { Context } from './context.ts';

/** A receiver with a `poisonStatus` refuses every issue that has this word in its summary. */
export const POISON = 'poison';

export const isPoisoned = (body: any): boolean => body.issue?.fields?.summary?.includes(POISON);

/** A receiver that alternates between healthy periods and periods with the plan's kind of fault. */
export function scriptFor(
  context: Context,
  { receiverKind, definition, poisonStatus }: HookPlan,
): Receiver['script'] {
  const { random, world } = context;
  const timeoutMs = (definition.timeoutSeconds ?? 15) * SECOND;
  const faultyAnswers: Record<(typeof RECEIVER_FAULTS)[number], () => Answer> = {
    flaps: () => ({ status: random.pick(['unreachable', 502, 503, 504] as const) }),
    hangs: () => ({ afterMs: random.pick([Infinity, timeoutMs + random.spread(100, MINUTE)]) }),
    refuses: () => ({ status: random.pick([400, 404, 500]), afterMs: random.spread(10, 1500) }),
    slow: () => ({ afterMs: random.between(SECOND, timeoutMs - 1) }),
    asksToWait() {
      const seconds = random.between(1, 90);
      const date = new Date(world.clock.now() + seconds * SECOND).toUTCString();
      const headers = { 'retry-after': random.pick([String(seconds), date]) };
      return { status: random.pick([429, 503]), headers };
    },
    erratic: () => (random.chance(0.4) ? {} : faultyAnswers[random.pick(RECEIVER_FAULTS)]()),
  };
  let period = { isHealthy: true, until: 0 };
  return ({ at, body }) => {
    const { outage } = context;
    if (outage && at >= outage.from && at < outage.to) return outage.answer;
    if (context.faultsActive && poisonStatus && (body.deliveries ?? [body]).some(isPoisoned))
      return { status: poisonStatus };
    if (at > period.until)
      period = { isHealthy: random.chance(0.45), until: at + random.spread(SECOND, 3 * MINUTE) };
    return receiverKind === 'healthy' || period.isHealthy || !context.faultsActive
      ? { afterMs: random.spread(10, 300) }
      : faultyAnswers[receiverKind]();
  };
}
