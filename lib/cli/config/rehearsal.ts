// A throwaway service for `hookwell try`. It runs the real functions in this process, with their
// data in memory and with no way out: receivers accept everything, and Jira never answers.
import { setTimeout as sleep } from 'node:timers/promises';
import type { WebhookView } from '../../admin/webhooks/view.ts';
import { readSiteSecret } from '../../features/ingest/site-secrets.ts';
import { saveConnection } from '../../jira/connection.ts';
import { loadSites } from '../../jira/site-store.ts';
import { postEvent as postAsJira } from '../../local/post-event.ts';
import { startRuntime } from '../../local/runtime.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Send } from '../../platform/exchange.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { type Api, apiOf } from '../api.ts';
import { Failure } from '../failure.ts';
import { jiraUrlAt } from '../target.ts';
import { listWebhooks } from '../webhook-names.ts';

export interface Rehearsal extends AsyncDisposable {
  api: Api;
  /** With a connection, a filter that only Jira can evaluate is saved, and holds the event. */
  connectSites(this: void): Promise<void>;
  postEvent(this: void, body: string, site: string): Promise<Response>;
  /** Ends every debounce window, and gives the webhooks once they have done all that they can. */
  settle(this: void): Promise<WebhookView[]>;
}

const ABSENT_JIRA = 'https://jira.invalid';

/** It satisfies a receiver, an OAuth token server and Slack's API alike. */
const ACCEPTED = JSON.stringify({ ok: true, ts: '1.0', channel: 'C0', access_token: 'none' });

const send: Send = async ({ url }) =>
  url.startsWith(ABSENT_JIRA)
    ? { kind: 'unreachable', cause: 'not asked', mayHaveLanded: false }
    : { kind: 'reply', status: 200, headers: {}, body: ACCEPTED, truncated: false };

const POLL_MS = 50;
const TIMEOUT_MS = 30 * SECOND;

/** An alert that cannot list its first matches is unhealthy, and may still have a delivery to send. */
async function isAtRest(api: Api, { id, backlog, health }: WebhookView): Promise<boolean> {
  if (backlog === 0) return true;
  if (health.state === 'healthy') return false;
  const rows = await api.list('GET /webhooks/{id}/backlog', { id });
  return rows.every(({ nextAttemptAt: at }) => !at || Date.parse(at) > Date.now());
}

/** `siteUrl` is where links in chat messages lead. Without it they follow the event's own links. */
export async function startRehearsal(siteUrl: string | undefined): Promise<Rehearsal> {
  let running = 0;
  const runtime = await startRuntime({
    onLog: () => {},
    wrapHost: (host) => ({ ...host, send }),
    wrapHandler: (handler, name) =>
      name === 'deliver' || name === 'script'
        ? (event) => {
            running += 1;
            return handler(event).finally(() => (running -= 1));
          }
        : handler,
  });
  const {
    url,
    token,
    emulators: { host },
  } = runtime;
  const api = apiOf(async () => ({
    url,
    token,
    tokenSource: 'the rehearsal',
    jiraUrl: jiraUrlAt(url),
  }));

  async function connectSites(): Promise<void> {
    const absent = {
      baseUrl: ABSENT_JIRA,
      deployment: 'datacenter',
      token: 'none',
      siteUrl,
    } as const;
    for (const site of (await loadSites(host)).values()) await saveConnection(host, site, absent);
  }

  async function postEvent(body: string, site: string): Promise<Response> {
    const jiraSecret = await readSiteSecret(host, await requireSite(host, site));
    return postAsJira({ url, jiraSecret }, body, { site });
  }

  async function settle(): Promise<WebhookView[]> {
    const endAt = Date.now() + TIMEOUT_MS;
    await api.call('POST /delivery-queue/flush');
    while (Date.now() < endAt) {
      await sleep(POLL_MS);
      if ((await api.list('GET /delivery-queue')).length > 0 || running > 0) continue;
      const webhooks = await listWebhooks(api);
      const resting = await Promise.all(webhooks.map((webhook) => isAtRest(api, webhook)));
      if (running === 0 && resting.every(Boolean)) return listWebhooks(api);
    }
    if ((await api.list('GET /delivery-queue')).length === 0) return listWebhooks(api);
    throw new Failure(`The event was not processed within ${TIMEOUT_MS / SECOND} seconds.`);
  }

  return { api, connectSites, postEvent, settle, [Symbol.asyncDispose]: runtime.stop };
}
