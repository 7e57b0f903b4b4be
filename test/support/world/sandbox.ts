import { openSandbox } from '../../../lib/features/scripts/sandbox.ts';
import type { Clock } from '../../../lib/platform/clock.ts';
import type { VirtualClock } from './clock.ts';

/**
 * The real sandbox, for an instance that is killed at `death`. A script's thread runs in real time,
 * so the world stands still until the script makes a call or ends. A script that loops without end
 * therefore never reaches its time limit here.
 */
export const sandboxOn =
  (clock: VirtualClock, death: Promise<void>): typeof openSandbox =>
  (_instanceClock, entry) =>
  async (program, calls) => {
    let [hasEnded, isDead] = [false, false];
    let resumeWorld = () => {};
    const pauseWorld = () =>
      new Promise<void>((paused) => {
        clock.after(0, () => {
          paused();
          return hasEnded || new Promise<void>((resolve) => (resumeWorld = resolve));
        });
      });
    // At the time limit the sandbox stops the thread, which takes real time too.
    const limitClock: Clock = {
      now: clock.now,
      async sleep(ms, signal) {
        await clock.sleep(ms, signal);
        if (!signal?.aborted) await pauseWorld();
      },
    };
    // A dead instance's calls never end. They fail instead, so that the thread is free again.
    const failedCall = death.then(() => {
      isDead = true;
      return { error: 'The instance has died' };
    });

    await pauseWorld();
    const run = await openSandbox(limitClock, entry)(program, async (method, args) => {
      resumeWorld();
      const answer = await Promise.race([failedCall, calls(method, args)]);
      await pauseWorld();
      return answer;
    }).finally(() => {
      hasEnded = true;
      resumeWorld();
    });
    return isDead ? new Promise<never>(() => {}) : run;
  };
