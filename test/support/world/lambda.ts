import { create as admin } from '../../../lambdas/admin.ts';
import { create as batch } from '../../../lambdas/batch.ts';
import { create as deliver } from '../../../lambdas/deliver.ts';
import { create as ingest } from '../../../lambdas/ingest.ts';
import { create as list } from '../../../lambdas/list.ts';
import { create as script } from '../../../lambdas/script.ts';
import { create as timer } from '../../../lambdas/timer.ts';
// Loaded now, since reading a module from disk would take real time in the middle of a run.
import '../../../lib/platform/aws/blobs.ts';
import { type FunctionName, functions } from '../../../lib/platform/aws/resources.ts';
import { SECOND } from '../../../lib/platform/clock.ts';
import type { Host } from '../../../lib/platform/host.ts';
import type { Invoke } from '../../../lib/local/aws/lambda.ts';
import type { AnyHandler } from '../../../lib/local/functions.ts';
import type { VirtualClock } from './clock.ts';
import { sandboxOn } from './sandbox.ts';

const creators = { admin, batch, deliver, ingest, list, timer };

/** One instance of a function. It takes one event at a time. */
export interface Instance {
  id: number;
  name: FunctionName;
  /** From then on none of its sleeps or calls ends. */
  dead: boolean;
  kill(this: void, cause: string): void;
}

export interface Invocation {
  function: FunctionName;
  instance: number;
  at: number;
  endedAt?: number;
  /** Whether an instance had to be started for it. */
  isCold: boolean;
  /** Why the instance died during it. */
  death?: string;
}

/** An instance is not used again once it has been idle for `idleMs`, or is `ageMs` old. */
export interface InstanceLimits {
  idleMs: number;
  ageMs: number;
}

/** Lambda: an idle instance is used again, a busy one is not, and one that overruns is killed. */
export function createLambda(
  clock: VirtualClock,
  hostOf: (instance: Instance) => Host,
  limits: InstanceLimits = { idleMs: Infinity, ageMs: Infinity },
) {
  const idle: ReturnType<typeof start>[] = [];
  const invocations: Invocation[] = [];
  let count = 0;

  function start(name: FunctionName) {
    const { promise: death, resolve: die } = Promise.withResolvers<void>();
    const instance: Instance = { id: ++count, name, dead: false, kill() {} };
    const host = hostOf(instance);
    const handler =
      name === 'script' ? script(host, sandboxOn(clock, death)) : creators[name](host);
    const now = clock.now();
    return { instance, die, handler: handler as AnyHandler, startedAt: now, idleSince: now };
  }

  // An idle instance can still die, of a call that its last event left running.
  const isUsable = ({ instance, startedAt, idleSince }: ReturnType<typeof start>) =>
    !instance.dead &&
    clock.now() - idleSince < limits.idleMs &&
    clock.now() - startedAt < limits.ageMs;

  const invoke: Invoke = async (name, event) => {
    const warm = idle.findLastIndex((each) => each.instance.name === name && isUsable(each));
    const isCold = warm < 0;
    const started = isCold ? start(name) : idle.splice(warm, 1)[0]!;
    const { instance, die, handler } = started;
    const invocation: Invocation = {
      function: name,
      instance: instance.id,
      at: clock.now(),
      isCold,
    };
    invocations.push(invocation);
    const killed = new Promise<never>((_, reject) => {
      instance.kill = (cause) => {
        instance.dead = true;
        die();
        invocation.death = cause;
        reject(new Error(cause));
      };
    });
    const limitMs = functions[name].timeoutSeconds * SECOND;
    const cancel = clock.after(limitMs, () => instance.kill('The function timed out'));
    try {
      return await Promise.race([handler(event), killed]);
    } finally {
      cancel();
      invocation.endedAt = started.idleSince = clock.now();
      if (!instance.dead) idle.push(started);
    }
  };

  return { invoke, invocations };
}
