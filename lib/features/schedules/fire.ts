import type { Endpoint } from '../../delivery/index.ts';
import { storeOrLoadEvent } from '../../events/store.ts';
import { JiraUnavailable, unlessUnavailable } from '../../jira/errors.ts';
import { isoTime, MINUTE } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { counted } from '../../platform/words.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { filterVersionOf } from '../../webhooks/webhook.ts';
import { noteFailedSearch, noteGoodSearch, retryOf } from './failure.ts';
import { gather, type Progress, sourceOf } from './gather.ts';
import { enqueueList, listMeta, logUnsent } from './list.ts';
import type { Fire } from './plan.ts';

/**
 * Leaves time for one more page, with its waits for Jira, and a delivery before the function times
 * out.
 */
const SEARCH_MS = 5 * MINUTE;

/** The endpoint as it is saved now, or undefined if an edit during the search affects the list. */
async function unlessEdited(host: Host, endpoint: Endpoint): Promise<Endpoint | undefined> {
  const { webhooksById, settings } = await loadConfig(host);
  const webhook = webhooksById.get(endpoint.webhook.id);
  if (!webhook || webhook.firesSince !== endpoint.webhook.firesSince) return undefined;
  return sourceOf(webhook) === sourceOf(endpoint.webhook)
    ? { ...endpoint, webhook, settings }
    : undefined;
}

/**
 * Runs the search, and puts the list in its lane. Returns the fire if it has more to do. `save`
 * stores the fire's progress, and says whether this worker may continue.
 */
export async function runFire(
  host: Host,
  opened: Endpoint,
  begun: Fire,
  save: (fire: Fire) => Promise<boolean>,
): Promise<Fire | undefined> {
  let fire = begun;
  const meta = listMeta(host, opened.webhook, fire);
  async function goesOn(progress: Progress): Promise<boolean> {
    fire = { ...fire, progress, at: host.clock.now() };
    return (await save(fire)) && (await unlessEdited(host, opened)) !== undefined;
  }
  const stopAt = host.clock.now() + SEARCH_MS;
  const found = await unlessUnavailable(
    gather(host, opened, { meta, from: fire.progress, stopAt, goesOn }),
    (error) => error,
  );

  const endpoint = await unlessEdited(host, opened);
  if (!endpoint) return { ...fire, at: host.clock.now() };
  if (found instanceof JiraUnavailable) {
    const retry = retryOf(fire, found, endpoint.settings, host.clock.now());
    await noteFailedSearch(host, endpoint, fire, { cause: found.message, isFinal: !retry });
    return retry;
  }
  if (found.kind === 'paused') return fire;
  if (found.kind === 'too-large') {
    await noteFailedSearch(host, endpoint, fire, { cause: found.cause, isFinal: true });
    return undefined;
  }

  const { parts, bytes, issues, withheld } = found.totals;
  await noteGoodSearch(host, endpoint);
  if (withheld > 0) {
    const what = `${counted(withheld, 'restricted issue')} out of the list for ${isoTime(meta.at)}`;
    await logUnsent(
      host,
      endpoint,
      'restricted',
      `The webhook does not have includeRestricted, which left ${what}`,
    );
  }
  if (issues === 0 && !endpoint.webhook.schedule?.sendIfEmpty) return undefined;

  const list = {
    ...meta,
    bytes,
    filterVersions: { [endpoint.webhook.id]: filterVersionOf(endpoint.webhook) },
    ...(parts.length > 0 && { parts }),
  };
  const body = { issues: found.issues, scheduledFor: isoTime(meta.at) };
  await enqueueList(host, endpoint, await storeOrLoadEvent(host, list, body, endpoint.settings));
  return undefined;
}
