// The jobs that read a long list from a slow Jira, and the plain pager that they are compared with.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Credentials } from '../../../lib/jira/connection.ts';
import { callJira } from '../../../lib/jira/http.ts';
import type { Deployment } from '../../../lib/local/jira/model.ts';
import { MINUTE, SECOND } from '../../../lib/platform/clock.ts';
import type { Send } from '../../../lib/platform/exchange.ts';
import { startChild } from './children.ts';
import { startIsolated } from './isolated.ts';
import { processorMs, timed } from './report.ts';
import { startSink, until } from './sink.ts';

export const DEPLOYMENTS = [
  ['cloud', 'Cloud'],
  ['datacenter', 'Data Center'],
] as const;

export const WINDOW_MS = 2 * SECOND;

const JQL = 'project = ABC';
/** The receiver of the cost model. */
const REPLY_MS = 100;
const LIMIT_MS = 20 * MINUTE;

interface Site {
  deployment: Deployment;
  issues: number;
  /** For each issue. */
  changes?: number;
}

async function startSlowJira(site: Site & { resultWindow?: number }) {
  const jira = await startChild<{ connection: Credentials }>('slow-jira', site);
  async function takeCounts(): Promise<{ calls: number; mostAtOnce: number }> {
    jira.child.send({});
    return (await once(jira.child, 'message'))[0];
  }
  return { ...jira, takeCounts };
}

const plainSend: Send = async ({ url, method, headers, body }) => {
  const reply = await fetch(url, { method, headers, body: String(body) });
  const text = await reply.text();
  return { kind: 'reply', status: reply.status, headers: {}, body: text, truncated: false };
};

/** Reads 100 whole issues a call, one call after another, and does nothing with them. */
export async function timePager({ deployment, issues }: Site) {
  // Offsets would otherwise stop at Data Center's window of 10,000.
  await using jira = await startSlowJira({ deployment, issues, resultWindow: issues + 100 });
  const path = deployment === 'cloud' ? '/rest/api/2/search/jql' : '/rest/api/2/search';
  return await timed(async () => {
    let nextPageToken: string | undefined;
    for (let startAt = 0; startAt < issues;) {
      const start = deployment === 'cloud' ? { nextPageToken } : { startAt };
      const body = { jql: JQL, fields: ['*all'], maxResults: 100, ...start };
      const page: any = (await callJira(plainSend, jira.connection, { method: 'POST', path, body }))
        .body;
      assert.equal(page.issues.length, 100);
      startAt += page.issues.length;
      ({ nextPageToken } = page);
    }
  });
}

/** The service, connected to a slow Jira. Each job runs in a fresh process, so that its memory is its own. */
export async function startReading(site: Site) {
  const started = new AsyncDisposableStack();
  const jira = started.use(await startSlowJira(site));
  const service = started.use(
    await startIsolated(['batch', 'list'], { debounceSeconds: WINDOW_MS / SECOND }),
  );
  await service.ok('PUT', '/api/jira', jira.connection);

  const delivered = new Set<string>();
  let [changes, listTail] = [0, ''];
  function takeBatch(bytes: Buffer) {
    for (const { issue, hookwell } of JSON.parse(String(bytes)).deliveries) {
      delivered.add(issue.id);
      changes += hookwell.history.filter(({ id }) => id).length;
    }
  }
  const batches = started.use(await startSink(takeBatch, { replyMs: REPLY_MS }));
  const lists = started.use(
    await startSink((body) => void (listTail = String(body.subarray(-300)))),
  );

  async function addWebhook(name: string, definition: object) {
    const { id } = await service.ok('POST', '/api/webhooks', { name, jql: JQL, ...definition });
    return `/api/webhooks/${id}`;
  }
  const copy = await addWebhook('copy', {
    url: batches.url,
    events: ['issue'],
    notifyOnLeave: true,
    batch: { size: 100 },
  });

  async function statusAtEnd(job: string) {
    for (;;) {
      const view = await service.ok('GET', `${copy}/${job}`);
      if (view.status !== 'running') return view;
      await sleep(250);
    }
  }

  /** `peaks` has the megabytes of `batch`, and then of `list`. */
  async function measure(work: () => Promise<unknown>) {
    await service.restartFunctions();
    await jira.takeCounts();
    const before = { batch: await service.processorMsOf('batch'), emulators: processorMs() };
    const ms = await timed(work);
    const busyMs = {
      batch: (await service.processorMsOf('batch')) - before.batch,
      emulators: processorMs() - before.emulators,
    };
    return { ms, busyMs, peaks: await service.peaks(), ...(await jira.takeCounts()) };
  }

  return {
    service,
    [Symbol.asyncDispose]: () => started.disposeAsync(),

    /** From the request to the last delivery. `beside` runs for as long. */
    async backfill(request: object = {}, beside = async (_isOver: () => boolean) => {}) {
      delivered.clear();
      changes = 0;
      const isOver = () => delivered.size === site.issues;
      let besides: Promise<void> | undefined;
      const usage = await measure(async () => {
        await service.ok('POST', `${copy}/backfill`, request);
        besides = beside(isOver);
        await until(isOver, 'every issue', LIMIT_MS);
      });
      await besides;
      assert.equal((await statusAtEnd('backfill')).delivered, site.issues);
      return { ...usage, changes };
    },

    /** Call it after `backfill`. */
    verify: () =>
      measure(async () => {
        await service.ok('POST', `${copy}/verify`);
        assert.partialDeepStrictEqual(await statusAtEnd('verify'), {
          clean: true,
          checked: site.issues,
        });
      }),

    async list() {
      const schedule = { cron: '0 0 0 1 1 ? 2099' };
      const path = await addWebhook('export', { url: lists.url, schedule, timeoutSeconds: 60 });
      return measure(async () => {
        await service.ok('POST', `${path}/run`);
        await until(() => lists.requests > 0, 'the list', LIMIT_MS);
        assert.match(listTail, new RegExp(`"issueCount":${site.issues}\\b`));
      });
    },
  };
}
