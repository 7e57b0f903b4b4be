// Starts the whole service in one process: it builds the console, restarts the last process's work,
// and runs the triggers that AWS would.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { endAllLeases, openEndpoint } from '../delivery/index.ts';
import { release } from '../due/claim.ts';
import { dueTable } from '../due/row.ts';
import { rearm } from '../due/wake.ts';
import { plugins } from '../features/plugins.ts';
import { envNames, queues, sweepEvent } from '../platform/aws/resources.ts';
import { sendMessage } from '../platform/aws/sqs.ts';
import { type Clock, HOUR, MINUTE, SECOND, systemClock } from '../platform/clock.ts';
import type { Host, Log } from '../platform/host.ts';
import { listen } from '../platform/http/listen.ts';
import { loadConfig } from '../webhooks/config.ts';
import { queueNames } from './aws/environment.ts';
import { expireBlobs, expireItems } from './aws/expiry.ts';
import { gateway } from './aws/gateway.ts';
import { pollQueue } from './aws/poller.ts';
import { fireSchedules } from './aws/scheduler.ts';
import { type EmulatorOptions, type Emulators, openEmulators } from './emulators.ts';
import { printEntry } from './log.ts';
import { explainFolder, explainPort } from './start-errors.ts';

interface LocalConsole extends AsyncDisposable {
  folder: string;
  /** Wraps a listener, so that a request for the console waits until the console is built. */
  before(listener: RequestListener, log: Log): RequestListener;
}

/** Builds the console on the first request for it, unless a `prebuilt` folder is given. */
function localConsole(prebuilt?: string): LocalConsole {
  const folder = prebuilt ?? join(tmpdir(), `hookwell-console-${randomUUID()}`);
  let built: Promise<void> | undefined;
  return {
    folder,
    before: (listener, log) => (request, response) => {
      if (prebuilt || !/^\/($|\?|assets\/)/.test(request.url ?? ''))
        return listener(request, response);
      built ??= import('../console/build.ts')
        .then(({ buildConsole }) => buildConsole(folder))
        .catch((error: unknown) => log.error('Could not build the console', { error }));
      void built.then(() => listener(request, response));
    },
    async [Symbol.asyncDispose]() {
      await built?.then(() => rm(folder, { recursive: true, force: true }));
    },
  };
}

const AT_ONCE = { concurrency: 16 };

/**
 * Restarts the work that the last process left. Its Stream records, schedules and workers ended
 * with it, so leases are freed at once instead of being left to expire. Run this before any worker
 * can take a new lease.
 */
async function recoverWork(host: Host): Promise<void> {
  for (const webhook of (await loadConfig(host)).webhooks)
    await endAllLeases(host, await openEndpoint(host, plugins, webhook));
  for await (const rows of dueTable(host).pages({})) {
    await pMap(
      rows,
      async (row) => (row.status === 'PENDING' ? rearm : release)(host, row),
      AT_ONCE,
    );
  }
}

/**
 * Runs the background work that AWS would do. Resolves after `stopped`, once running work has
 * ended.
 */
async function runTriggers(
  { host, invoke, fauxqs, stream, scheduler }: Emulators,
  stopped: AbortSignal,
): Promise<void> {
  const { clock, log } = host;

  async function every(
    periodMs: number,
    name: string,
    task: () => Promise<unknown>,
  ): Promise<void> {
    while (!stopped.aborted) {
      await task().catch((error: unknown) =>
        log.error(`${name} failed, and will run again`, { error }),
      );
      await clock.sleep(periodMs, stopped);
    }
  }

  await Promise.all([
    stream.poll((event) => invoke('timer', event), stopped),
    ...queueNames.map((queue) => {
      const handler = (event: unknown): Promise<unknown> => invoke(queues[queue].worker, event);
      return pollQueue({ queue, source: fauxqs.sourceOf(queue), handler, log }, stopped);
    }),
    every(SECOND, 'Scheduler', () =>
      fireSchedules(scheduler, clock.now(), ({ queue, input }) =>
        sendMessage(host, queue, JSON.parse(input), {}),
      ),
    ),
    every(MINUTE, 'The sweep', () => invoke('timer', sweepEvent)),
    every(HOUR, 'Expiry', async () => {
      expireBlobs(fauxqs, clock.now());
      await expireItems(host);
    }),
  ]);
}

export interface RuntimeOptions extends EmulatorOptions {
  /** By default, a free one. */
  port?: number;
}

interface Runtime {
  url: string;
  token: string;
  jiraSecret: string;
  emulators: Emulators;
  stop(this: void): Promise<void>;
}

/** How long a stop waits for running work. Work that is cut off resumes at the next start. */
const GRACE_MS = 2 * SECOND;

/**
 * A clock whose sleeps never end once the runtime has stopped, like those of a frozen Lambda
 * instance.
 */
const freezing = (clock: Clock, ended: AbortSignal): Clock => ({
  now: () => clock.now(),
  async sleep(ms, signal) {
    await clock.sleep(ms, signal ? AbortSignal.any([signal, ended]) : ended);
    if (ended.aborted) await new Promise(() => {});
  },
});

/** The whole service in this process: the emulators, the functions, their triggers and the API. */
export async function startRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const { port = 0, folder, clock = systemClock, onLog = printEntry } = options;
  const [stopping, ended] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal, ended.signal);
  await using started = new AsyncDisposableStack();

  if (folder) await mkdir(folder, { recursive: true, mode: 0o700 }).catch(explainFolder(folder));
  const pages = started.use(localConsole(options.env?.[envNames.consoleDir]));
  const emulators = await openEmulators({
    ...options,
    env: { ...options.env, [envNames.consoleDir]: pages.folder },
    clock: freezing(clock, ended.signal),
    onLog: (entry) => ended.signal.aborted || onLog(entry),
  }).catch(explainFolder(folder));
  started.defer(() => emulators.close());
  await recoverWork(emulators.host);

  const listener = pages.before(gateway(emulators.host, emulators.invoke), emulators.host.log);
  const api = await listen(createServer(listener), port).catch(explainPort(port));
  const triggers = runTriggers(emulators, stopping.signal);
  started.defer(async () => {
    stopping.abort();
    await api.close();
    await Promise.race([triggers, sleep(GRACE_MS, undefined, { signal: ended.signal })]);
    ended.abort();
  });

  const running = started.move();
  return {
    url: api.url,
    token: emulators.vault.get('adminToken').value,
    jiraSecret: emulators.vault.get('jiraSecret').value,
    emulators,
    stop: () => running.disposeAsync(),
  };
}
