// One fire of a schedule: it gathers the list and puts it in its lane, or records why it could not.
import {
  CLOSED_CIRCUIT,
  type Endpoint,
  enqueue,
  type LogCode,
  recordFailure,
  updateStatus,
  writeLog,
} from '../../delivery/index.ts';
import { type EventMeta, internalEvent } from '../../events/event.ts';
import { loadEvents, type StoredEvent, storeOrLoadEvent } from '../../events/store.ts';
import { JiraUnavailable, unlessUnavailable } from '../../jira/errors.ts';
import { SCHEDULED } from '../../jira/events/catalogue.ts';
import { listPayload } from '../../payloads/kinds.ts';
import { HOUR, isoTime, MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId } from '../../platform/ids.ts';
import { counted } from '../../platform/words.ts';
import { loadConfig } from '../../webhooks/config.ts';
import type { Settings } from '../../webhooks/settings.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { clearReadFailure, reportReadFailure } from '../reads/failures.ts';
import { gather, type Progress, scheduleOf, sourceOf } from './gather.ts';
import type { Fire } from './plan.ts';

interface Slot {
  scheduledFor: number;
  run?: string;
}

/** The same slot always has the same id, so its lane takes it once however often it is enqueued. */
function listMeta(host: Host, webhook: Webhook, { scheduledFor, run }: Slot): EventMeta {
  const id = derivedId(`${SCHEDULED} ${webhook.id} ${run ?? scheduledFor}`);
  return {
    ...internalEvent(webhook, id, SCHEDULED, webhook.id, host.clock.now()),
    at: scheduledFor,
  };
}

/** A long list is left to the backlog, where each run has an instance to itself. */
async function enqueueList(host: Host, endpoint: Endpoint, list: StoredEvent): Promise<void> {
  const filterVersion = list.filterVersions?.[endpoint.webhook.id] ?? 0;
  await enqueue(
    host,
    endpoint,
    [{ event: list, result: 'yes', filterVersion, payload: listPayload }],
    {
      send: list.parts ? undefined : 'now',
      cache: new Map([[list.id, list]]),
    },
  );
}

/**
 * Finishes a fire whose worker crashed after storing the list. False if the list was not stored.
 */
export async function enqueueIfStored(
  host: Host,
  endpoint: Endpoint,
  slot: Slot,
): Promise<boolean> {
  const [list] = await loadEvents(host, [listMeta(host, endpoint.webhook, slot).id]);
  if (list) await enqueueList(host, endpoint, list);
  return list !== undefined;
}

export async function logUnsent(
  host: Host,
  endpoint: Endpoint,
  code: LogCode,
  error: string,
): Promise<void> {
  const elementId = endpoint.webhook.id;
  await writeLog(host, endpoint, {
    status: 'skipped',
    code,
    eventType: SCHEDULED,
    elementId,
    error,
  });
}

/** Retries stop after this long, because an old list is of little use. */
const RETRY_FOR_MS = HOUR;

/** The fire with the time of its next search, or undefined if it will not be retried. */
function retryOf(
  fire: Fire,
  { reason, retryAt = 0 }: JiraUnavailable,
  { retrySeconds }: Settings,
  now: number,
): Fire | undefined {
  const { failures = 0, progress } = fire;
  const waitSeconds = retrySeconds[failures];
  if (waitSeconds === undefined || reason === 'query') return undefined;
  const at = Math.max(retryAt, now + waitSeconds * SECOND);
  const waitedMs = retrySeconds.slice(0, failures).reduce((sum, each) => sum + each * SECOND, 0);
  if (waitedMs + at - now > RETRY_FOR_MS) return undefined;
  // One of Jira's page tokens or offsets may be what broke.
  const startsAfresh = reason === 'partial' && progress?.after?.page;
  return { ...fire, at, failures: failures + 1, progress: startsAfresh ? undefined : progress };
}

/** A search that gave no list counts toward auto-disable, as a failed request does. */
async function recordFailedSearch(
  host: Host,
  endpoint: Endpoint,
  { scheduledFor, failures = 0 }: Fire,
  { cause, isFinal }: { cause: string; isFinal: boolean },
): Promise<void> {
  const element = isoTime(scheduledFor);
  const then = isFinal ? 'Nothing was sent' : 'It will be tried again';
  const outcome = `The search for ${element} failed on try ${failures + 1}. ${then}.`;
  await reportReadFailure(host, endpoint, 'schedule', {
    cause,
    outcome,
    isFinal,
    logsEachTry: true,
  });
  // It says nothing about the receiver, so the circuit stays as it was.
  const failure = { kind: 'refused', statusCode: 0, error: cause } as const;
  await recordFailure(host, endpoint, { failure, fault: 'unknown', element });
}

/** Resets the failure count. An empty list is not sent, so there may be no delivery to reset it. */
async function recordGoodSearch(host: Host, endpoint: Endpoint): Promise<void> {
  const { searchError, lastError, probeAt } = endpoint.status;
  if (searchError !== undefined && lastError === searchError && probeAt === undefined)
    await updateStatus(host, endpoint, CLOSED_CIRCUIT);
  await clearReadFailure(host, endpoint, 'schedule');
}

/**
 * Leaves time for one more page, with its waits for Jira, and a delivery before the function times
 * out.
 */
const SEARCH_MS = 5 * MINUTE;

/** The endpoint as it is saved now, or undefined if an edit during the search affects the list. */
async function unlessEdited(host: Host, endpoint: Endpoint): Promise<Endpoint | undefined> {
  const { webhooksById, settings } = await loadConfig(host);
  const webhook = webhooksById.get(endpoint.webhook.id);
  if (!webhook || scheduleOf(webhook).firesSince !== scheduleOf(endpoint.webhook).firesSince)
    return undefined;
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
    await recordFailedSearch(host, endpoint, fire, { cause: found.message, isFinal: !retry });
    return retry;
  }
  if (found.kind === 'paused') return fire;
  if (found.kind === 'too-large') {
    await recordFailedSearch(host, endpoint, fire, { cause: found.cause, isFinal: true });
    return undefined;
  }

  const { parts, bytes, issues, withheld } = found.totals;
  await recordGoodSearch(host, endpoint);
  if (withheld > 0) {
    const what = `${counted(withheld, 'restricted issue')} out of the list for ${isoTime(meta.at)}`;
    await logUnsent(
      host,
      endpoint,
      'restricted',
      `The webhook does not have includeRestricted, which left ${what}`,
    );
  }
  if (issues === 0 && !scheduleOf(endpoint.webhook).sendIfEmpty) return undefined;

  const list = {
    ...meta,
    bytes,
    filterVersions: { [endpoint.webhook.id]: endpoint.webhook.filterVersion },
    ...(parts.length > 0 && { parts }),
  };
  const body = { issues: found.issues, scheduledFor: isoTime(meta.at) };
  await enqueueList(host, endpoint, await storeOrLoadEvent(host, list, body, endpoint.settings));
  return undefined;
}
