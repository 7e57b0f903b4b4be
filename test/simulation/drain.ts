// Waits for the service to finish its work, but no longer than the settings and the world explain.
import { HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { unfinishedWork } from './api-results.ts';
import type { Context, SavedHook } from './context.ts';

/** For a Retry-After, a rate limit, and the sweeps that recover a last lost timer or two. */
const ALLOWANCE_MS = 10 * MINUTE;

/** After each request that got no reply, or 502 to 504, a delivery may wait twice as long. */
function backOffMs({ plan }: Context, { requests }: SavedHook) {
  const failed = requests.filter(({ answer, timedOut }) => timedOut || answer.status);
  const hadNoReply = failed.some(
    ({ answer, timedOut }) => timedOut || /^(unreachable|50[234])$/.test(`${answer.status}`),
  );
  const byElement = Map.groupBy(failed, ({ body }) => body.hookwell?.elementId);
  const failures = Math.max(0, ...[...byElement.values()].map(({ length }) => length));
  return hadNoReply ? Math.min(plan.settings.probeSeconds * SECOND * 2 ** failures, HOUR) : 0;
}

/** The longest that any work may still take, if nothing goes wrong from now on. */
function longestWaitMs(context: Context) {
  const { debounceSeconds, retrySeconds, probeSeconds } = context.plan.settings;
  const definitions = context.hooks.flatMap(({ versions }) => versions.map((v) => v.definition));
  const escalationSeconds = Math.max(...definitions.map(({ afterSeconds = 0 }) => afterSeconds));
  const retryMs = Math.max(
    // A retry's wait is stretched by up to a fifth.
    1.2 * Math.max(...retrySeconds) * SECOND,
    ...context.hooks.map((hook) => backOffMs(context, hook)),
  );
  return (debounceSeconds + escalationSeconds + probeSeconds) * SECOND + retryMs + ALLOWANCE_MS;
}

/** Gives the work that is still unfinished at the deadline. */
export async function drain(contexts: Context[]) {
  const { world } = contexts[0];
  const deadline = world.clock.now() + Math.max(...contexts.map(longestWaitMs));
  for (let stepMs = 20 * SECOND; ; stepMs = Math.min(2 * stepMs, 140 * SECOND)) {
    await world.advance(stepMs);
    const left = await unfinishedWork(world);
    if (left.length === 0 || world.clock.now() > deadline) return left;
  }
}
