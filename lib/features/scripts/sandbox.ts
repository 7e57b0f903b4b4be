import { alongside, type Clock, SECOND } from '../../platform/clock.ts';
import { MB } from '../../platform/sizes.ts';
import {
  MAX_CALL_BYTES,
  MAX_CONCURRENT_RUNS,
  MAX_RESULT_BYTES,
  OVER_TIME_LIMIT,
  SCRIPT_TIME_LIMIT_SECONDS,
} from './limits.ts';
import { type Answer, type Ending, failure, type FromWorker, type Program } from './protocol.ts';
import type { ScriptRun } from './runs.ts';
import { startThread, type Thread } from './thread.ts';

/** Answers a script's call. It never rejects. */
export type Calls = (method: string, args: unknown[]) => Promise<Answer>;

export type Sandbox = (program: Program, calls: Calls) => Promise<ScriptRun>;

interface End {
  ending: Ending;
  reusable: boolean;
}

async function answerCall(calls: Calls, method: string, args: string): Promise<Answer> {
  if (args.length > MAX_CALL_BYTES) {
    const what = method.startsWith('queue.push') ? 'payload' : 'request';
    return { error: `The call is over ${MAX_CALL_BYTES / MB} MB, far past the ${what} size limit` };
  }
  // Each argument arrives as a list of one value, or an empty list, because JSON has no undefined.
  return calls(
    method,
    (JSON.parse(args) as unknown[][]).map(([arg]) => arg),
  );
}

function runOn(
  thread: Thread,
  clock: Clock,
  program: Program,
  { calls, logs }: { calls: Calls; logs: string[] },
): Promise<End> {
  const { promise, resolve, reject } = Promise.withResolvers<End>();
  thread.worker.on('error', reject).on('message', (message: FromWorker) => {
    if (message.kind === 'log') logs.push(message.text);
    else if (message.kind === 'end') resolve(message);
    else
      void answerCall(calls, message.method, message.args)
        .catch(() => ({ error: 'The arguments of the call are not JSON' }))
        .then((answer) => thread.answer(answer));
  });
  thread.worker.ref();
  thread.worker.postMessage(program);

  return alongside(
    () => promise,
    async (ended) => {
      await clock.sleep(SCRIPT_TIME_LIMIT_SECONDS * SECOND, ended);
      resolve({ ending: failure(OVER_TIME_LIMIT), reusable: false });
    },
  );
}

function runOf(ending: Ending, logs: string[]): ScriptRun {
  if ('error' in ending) return { ok: false, logs, ...ending };
  const { result = 'null' } = ending;
  if (Buffer.byteLength(result) <= MAX_RESULT_BYTES)
    return { ok: true, result: JSON.parse(result), logs };
  const error = `The result is over the result size limit of ${MAX_RESULT_BYTES / MB} MB`;
  return { ok: false, logs, error };
}

/**
 * Idle threads by the URL of their entry. Nothing closes a sandbox, so the sandboxes of a process
 * share their threads. Otherwise each service that has stopped would leave its own threads behind.
 */
const idleThreads = new Map<string, Thread[]>();

/** Runs scripts in threads started from `entry`, one at a time in each, and keeps healthy ones. */
export function openSandbox(clock: Clock, entry: URL): Sandbox {
  const idle = idleThreads.get(entry.href) ?? [];
  idleThreads.set(entry.href, idle);
  return async (program, calls) => {
    const thread = idle.pop() ?? startThread(entry);
    const logs: string[] = [];
    const { ending, reusable } = await runOn(thread, clock, program, { calls, logs });
    thread.worker.removeAllListeners('message');
    if (reusable && idle.length < MAX_CONCURRENT_RUNS) {
      thread.worker.removeAllListeners('error').unref();
      idle.push(thread);
    } else {
      await thread.worker.terminate();
    }
    return runOf(ending, logs);
  };
}
