import { SECOND } from '../../lib/platform/clock.ts';
import type { Call, Fate } from '../support/world/faults.ts';
import type { Context } from './context.ts';
import type { AwsFault } from './aws-faults.ts';

interface Actors {
  edit(this: void, issueId: string): void;
  actAtRandom(this: void): Promise<void>;
  flush(this: void): Promise<void>;
  release(this: void, issueId: string): Promise<void>;
}

const STALL_MS = 4.5 * SECOND;

const issueIn = (key = '') => /issue:(\d+)/.exec(key)?.[1];

const issueClaimedBy = ({ input }: Call) =>
  input.UpdateExpression?.includes('#processingVersion = #version') && issueIn(input.Key.pk.S);

const issueLeavingBacklog = ({ operation, input }: Call) =>
  operation === 'DeleteItem' && input.TableName === 'owed' && issueIn(input.Key.sk.S);

/**
 * Forces the races that need several things to happen at once, which random faults almost never do.
 */
export function forceRaces(context: Context, awsFaults: AwsFault[], actors: Actors) {
  const { plan, world, later } = context;
  const random = context.randomFor('races');
  const { edit, actAtRandom, flush, release } = actors;
  const randomFaultFor = world.faults.call!;
  let stalled = { issueId: '', instance: 0, until: 0 };

  /** Edits the issue and flushes the queue, so that a second worker overtakes the stalled one. */
  const overtake = (issueId: string, first?: () => Promise<void>) =>
    later(10, async () => {
      edit(issueId);
      await world.clock.sleep(100);
      await first?.();
      await flush();
    });

  function raceFaultFor(call: Call): Fate | undefined {
    const [claimed, leavingBacklog] = [issueClaimedBy(call), issueLeavingBacklog(call)];
    if (call.at < stalled.until) {
      // The first worker is slow to finish, and the one that took its row over dies.
      const isFirst = call.instance === stalled.instance;
      if (isFirst && call.operation === 'DeleteItem') return { delayMs: STALL_MS };
      return !isFirst && claimed === stalled.issueId ? { crash: 'after' } : undefined;
    }
    // Crash after a replay or a search has written a lane. Unlike an event, it has no due row to
    // retry it.
    const fillsLane =
      call.function !== 'deliver' && call.input.TableName === 'lanes' && call.input.Item;
    if (fillsLane && random.chance(0.25)) return { crash: 'after' };
    if (claimed && random.chance(0.15)) {
      stalled = { issueId: claimed, instance: call.instance, until: call.at + STALL_MS };
      overtake(claimed, () => release(claimed));
    }
    if (!leavingBacklog || !random.chance(0.25)) return undefined;
    overtake(leavingBacklog);
    return { delayMs: STALL_MS };
  }

  world.faults.call = (call) => {
    const claimed = context.faultsActive && issueClaimedBy(call);
    if (claimed && random.chance(0.2)) later(random.spread(1, SECOND), () => edit(claimed));
    if (claimed && random.chance(0.25)) later(random.spread(1, 200), actAtRandom);
    const fate = context.faultsActive && plan.forcesRaces ? raceFaultFor(call) : undefined;
    if (fate) awsFaults.push({ at: call.at, isDelay: !fate.crash });
    return fate ?? randomFaultFor(call);
  };
}
