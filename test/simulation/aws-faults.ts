import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Call, Cargo, Fate } from '../support/world/faults.ts';
import type { Context } from './context.ts';

/** The SDK gives up on a call after this long. */
const TIMEOUT_MS = 5 * SECOND;
const RARE_GAP_MS = 6 * MINUTE;

/** A fault that was injected. A delay needs no recovery, so the checks allow less time for it. */
export interface AwsFault {
  at: number;
  isDelay: boolean;
}

/** Makes AWS misbehave. The returned list grows with each fault. */
export function injectAwsFaults(context: Context) {
  const { plan, world } = context;
  const random = context.randomFor('AWS');
  const awsFaults: AwsFault[] = [];
  let throttled = { table: '', until: 0 };

  function shouldInject(share: number, isDelay = false) {
    const now = world.clock.now();
    const isTooSoon = plan.faultRate === 'rare' && now < (awsFaults.at(-1)?.at ?? 0) + RARE_GAP_MS;
    if (!context.faultsActive || isTooSoon || !random.chance(share)) return false;
    awsFaults.push({ at: now, isDelay });
    return true;
  }
  const has = (fault: (typeof plan.faults)[number]) => plan.faults.includes(fault);

  function faultFor({ service, operation, input }: Call): Fate | undefined {
    const isRead = /^(Get|BatchGet|Query|Scan)/.test(operation);
    // A lane is found only by its backlog entry, so faults on that table are made twice as likely.
    const share = plan.faultShare * (input.TableName === 'owed' && !isRead ? 2 : 1);
    if (has('crash') && shouldInject(service === 'http' ? 3 * share : isRead ? share / 3 : share))
      return { crash: random.pick(['before', 'after']) };
    if (service === 'http') return undefined;
    if (has('lostReply') && !isRead && shouldInject(3 * share))
      return { loseReply: true, replyDelayMs: random.spread(10, TIMEOUT_MS) };
    // The throttling outlasts the SDK's retries, so the caller sees the error.
    if (has('throttle') && service !== 's3' && shouldInject(share / 2)) {
      const until = world.clock.now() + random.spread(100, 10 * SECOND);
      throttled = { table: input.TableName ?? service, until };
    }
    if (throttled.table === (input.TableName ?? service) && world.clock.now() < throttled.until)
      return { throttle: true };
    if (has('delay') && shouldInject(5 * share, true))
      return { [random.pick(['delayMs', 'replyDelayMs'])]: random.spread(50, TIMEOUT_MS) };
    return undefined;
  }

  function carry(cargo: Cargo) {
    if (cargo === 'index')
      return plan.faultRate === 'none' ? undefined : [random.spread(10, 20 * SECOND)];
    if (!has(cargo === 'record' ? 'records' : 'timers') || !shouldInject(5 * plan.faultShare))
      return undefined;
    const late = () => random.spread(50, MINUTE);
    const copies =
      plan.faultRate === 'rare' ? [] : random.pick([[], [late()], [0, 0], [0, late()]]);
    context.note(`AWS delivers a ${cargo} ${copies.length} times, late by [${copies.join()}] ms`);
    return copies;
  }

  Object.assign(world.faults, { call: faultFor, carry });
  return awsFaults;
}
