// A running service, and the means to time one feature through each way of reaching it.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startJira } from '../../../lib/local/jira/server.ts';
import type { Host } from '../../../lib/platform/host.ts';
import { TABLE_ROW } from '../../support/chromium.ts';
import { runCommand } from '../../support/process.ts';
import { startService } from '../../support/service.ts';
import { scratchFolder } from '../harness/children.ts';
import { senderTo } from '../harness/load.ts';
import { printTrouble } from '../harness/log.ts';
import { repeated, REPEATS, timed } from '../harness/report.ts';
import { okOf } from '../harness/sides.ts';
import { startSink } from '../harness/sink.ts';
import { openConsole } from './console.ts';
import type { Sizes } from './stock.ts';

type Size = keyof Sizes | undefined;

export interface Result {
  /** The input that differs between the small tour and the large one. */
  size: Size;
  /** Milliseconds. */
  samples: number[];
  /** The fewest calls to DynamoDB in one sample, by all functions. */
  calls: number;
  /** The same for Jira. */
  jiraCalls: number;
}

const countingCalls =
  (onCall: () => void) =>
  (host: Host): Host => ({
    ...host,
    clientOptions(service) {
      const options: any = host.clientOptions!(service);
      if (service !== 'dynamodb') return options;
      const handle = (request: unknown) => (onCall(), options.requestHandler.handle(request));
      return { ...options, requestHandler: { handle } };
    },
  });

export async function openCourse() {
  const folder = scratchFolder();
  const [sink, jira] = [await startSink(), await startJira()];
  let calls = 0;
  const service = await startService({
    folder,
    settings: { debounceSeconds: 280 },
    onLog: printTrouble,
    wrapHost: countingCalls(() => calls++),
  });
  const ok = okOf(service);
  const tab = await openConsole(service);
  const results = new Map<string, Result>();

  async function sample(name: string, size: Size, repeats: number, work: () => Promise<unknown>) {
    const counts: number[] = [];
    const jiraCounts: number[] = [];
    const samples = await repeated(repeats, async () => {
      const [before, jiraBefore] = [calls, jira.calls.length];
      const ms = await timed(work);
      counts.push(calls - before);
      jiraCounts.push(jira.calls.length - jiraBefore);
      return ms;
    });
    assert(!results.has(name), `"${name}" is timed twice`);
    results.set(name, {
      size,
      samples,
      calls: Math.min(...counts),
      jiraCalls: Math.min(...jiraCounts),
    });
  }
  /** For work that changes the service, and so cannot be repeated. */
  const once = (name: string, size: Size, work: () => Promise<unknown>) =>
    sample(name, size, 1, work);
  /** Repeats the work, after a call that warms it. */
  async function time(name: string, size: Size, work: () => Promise<unknown>) {
    await work();
    await sample(name, size, REPEATS, work);
  }
  async function hookwell(...args: string[]) {
    const env = {
      HOOKWELL_URL: service.url,
      HOOKWELL_TOKEN: service.token,
      HOOKWELL_JIRA_ADMIN_EMAIL: jira.connection.email,
      HOOKWELL_JIRA_ADMIN_TOKEN: jira.connection.token,
    };
    const { code, stdout, stderr } = await runCommand(args, env).exited;
    assert.equal(code, 0, stdout + stderr);
  }
  /** A webhook's id differs between tours, so it is left out of a feature's name. */
  const general = (path: string) => path.replace(/\b[\da-f]{12}\b/, '{id}');

  return {
    ...service,
    ...senderTo(service),
    sink,
    jira,
    folder,
    ok,
    results,
    once,
    time,
    hookwell,
    get: (path: string, size?: Size) => time(`GET ${general(path)}`, size, () => ok('GET', path)),
    command: (line: string, size?: Size) =>
      once(`hookwell ${line}`, size, () => hookwell(...line.split(' '))),
    async page(this: void, path: string, size?: Size, selector = TABLE_ROW, team?: string) {
      const address = `/${team ? `?team=${team}` : ''}#/${path}`;
      if (tab) await time(`Console: ${general(address)}`, size, () => tab.load(address, selector));
    },
    async runScript(this: void, source: string, more?: object) {
      assert.equal((await ok('POST', '/api/scripts/run', { source, ...more })).error, undefined);
    },
    /** Reads a path until its reply passes the test. */
    async untilReply(this: void, path: string, holds: (reply: any) => boolean) {
      for (let waitMs = 10; !holds(await ok('GET', path)); waitMs = Math.min(2 * waitMs, 200))
        await sleep(waitMs);
    },
    async stop() {
      await Promise.all([tab?.close(), service.stop()]);
      await Promise.all([jira.stop(), sink[Symbol.asyncDispose]()]);
    },
  };
}

export type Course = Awaited<ReturnType<typeof openCourse>>;
