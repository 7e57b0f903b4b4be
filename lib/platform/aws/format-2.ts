// Converts the items that release 0.2.0 stored into format 3. No other module knows format 2.
import { HOUR } from '../clock.ts';
import type { Host } from '../host.ts';
import { type Json, own } from '../json.ts';
import { compressJson, decompressJson } from './compression.ts';
import type { ReadRaw } from './format-1.ts';
import { FORMAT } from './items.ts';
import { getBlob } from './lazy-blobs.ts';
import type { TableName } from './resources.ts';

interface Conversion {
  table: TableName;
  /** Matches the partition keys of the items that it is for. */
  pk: RegExp;
  /**
   * An item that is updated in place keeps its format's number, and an index's rows have none. So
   * this must leave alone whatever is already in format 3.
   */
  convert(item: Json, host: Host, readRaw: ReadRaw): Json | Promise<Json>;
}

/** A webhook without `typedNames` has not had its names resolved, so its lists are as they were typed. */
function typedNamesOf({
  fields,
  watchFields,
  ignoreActors,
  groupBy,
  slack,
}: Json): Json | undefined {
  const lists = Object.entries({
    fields,
    watchFields,
    ignoreActors,
    groupBy: groupBy && [groupBy],
    'slack.mention': own(slack, 'mention'),
  }).filter(([, names]) => names);
  return lists.length > 0 ? Object.fromEntries(lists) : undefined;
}

/**
 * There was no `mirror`. A webhook served as one if it had its options, had nothing that it refuses,
 * and had been backfilled or verified. A run that began after the upgrade does not count.
 */
async function servedAsMirror(webhook: Json, readRaw: ReadRaw): Promise<boolean> {
  const { id, notifyOnLeave, reconcileSeconds, on, events = [] } = webhook;
  const refused = ['schedule', 'preset', 'slack', 'watchFields', 'ignoreActors'];
  if (!notifyOnLeave || !reconcileSeconds || on === 'enter') return false;
  if (refused.some((key) => webhook[key])) return false;
  const takes = (verb: string): boolean =>
    ['*', 'issue', `jira:issue_${verb}`, `avi:jira:${verb}:issue`].some((name) =>
      (events as string[]).includes(name),
    );
  if (!['created', 'updated', 'deleted'].every(takes)) return false;
  const runs = await readRaw(['backfill', 'verify'].map((pk) => ({ pk, sk: id as string })));
  return runs.some((run) => run.v !== FORMAT || run.predatesMirrors);
}

/** `includeRestricted` was true by default, except with a template or a chat message. */
async function convertWebhook(item: Json, _host: Host, readRaw: ReadRaw): Promise<Json> {
  const webhook = JSON.parse(item.json as string) as Json;
  webhook.includeRestricted ??= !(webhook.template ?? webhook.preset ?? webhook.slack);
  // It gets no `loadVersion`, so nothing is sent again.
  webhook.mirror ??= await servedAsMirror(webhook, readRaw);
  webhook.subscribedAt ??= webhook.updatedAt;
  if (webhook.reconcileSeconds) webhook.reconcilingSince ??= webhook.updatedAt;
  webhook.excludeBody ??= false;
  webhook.typedNames ??= typedNamesOf(webhook);
  return { ...item, json: JSON.stringify(webhook) };
}

/** The troubles that each type of event stood for. */
const TROUBLES_BY_EVENT: Record<string, string[]> = {
  'hookwell:webhook.failing': ['webhook-failing', 'delivery-stuck'],
  'hookwell:webhook.disabled': ['webhook-auto-disabled'],
  'hookwell:delivery.abandoned': ['delivery-abandoned'],
  'hookwell:queue.stuck': ['queue-stuck'],
  'hookwell:message.failed': ['message-failed'],
  'hookwell:job.failing': [
    'waiting-for-jira',
    'mirror-unverified',
    'failing-job',
    'overdue',
    'sweep-stopped',
  ],
  'hookwell:request.refused': ['bad-signature', 'bad-body', 'too-large'],
  'hookwell:jira.refused': ['jira-refused'],
};

/** Incidents were kept by the type of their event. The watch's next run drops the codes that do not apply. */
function convertWatch(item: Json): Json {
  const state = item.state as { incidents: Json } | undefined;
  if (!state) return item;
  const incidents = Object.entries(state.incidents).flatMap(([key, incident]) =>
    (TROUBLES_BY_EVENT[key] ?? [key]).map((code) => [code, incident]),
  );
  return { ...item, state: { ...state, incidents: Object.fromEntries(incidents) } };
}

/** Slack messages had no records. A thread names the one that its first message will be given. */
function convertThread(item: Json): Json {
  const thread = item.thread as Json | undefined;
  if (!thread || thread.messageId) return item;
  const [, webhookId] = (item.pk as string).split(' ');
  const messageId = `${webhookId} unrecorded ${thread.channel as string} ${thread.ts as string}`;
  return { ...item, thread: { ...thread, messageId, hasUnrecordedMessages: true } };
}

/** A session lasted eight hours, and only its end was stored. */
const convertSession = (item: Json): Json => ({
  signedInAt: (item.expiresAt as number) - 8 * HOUR,
  ...item,
});

interface OldRequest {
  inputs?: Json;
}

interface OldDelivery extends Json {
  newest: { id: string };
  attempts?: number;
  run?: number;
  request?: OldRequest;
  refused?: OldRequest;
}

interface OldLane {
  deliveries: OldDelivery[];
  highWaterMark?: Json;
  seenAt?: number;
  receiverHasIt?: { issueKey?: string };
  wasWithheld?: true;
  lostDelivery?: true;
  lastRun?: [run: number, outcome: string];
  tombstone?: { issueKey?: string };
  notes?: { filterId: string; points: { at: number; before: boolean; after: boolean }[] };
}

/** The newest state that was sent had been accepted, unless a delivery was lost or is still being tried. */
function receiverOf(lane: OldLane): Json {
  const { receiverHasIt, wasWithheld, tombstone, lostDelivery, highWaterMark, deliveries } = lane;
  if (!receiverHasIt)
    return { has: wasWithheld ? 'withheld' : 'nothing', issueKey: tombstone?.issueKey };
  const isInDoubt = lostDelivery ?? deliveries.some((each) => each.attempts ?? each.failures);
  const accepted = isInDoubt ? undefined : highWaterMark && { state: highWaterMark };
  return { has: 'copy', issueKey: receiverHasIt.issueKey, accepted };
}

function backfillOf({ deliveries, lastRun }: OldLane): Json | undefined {
  const waiting = deliveries.findLast(({ run }) => run);
  if (waiting) return { outcome: 'waiting', eventId: waiting.newest.id };
  return lastRun && { outcome: lastRun[1] };
}

/** An entry by an ignored actor was not recorded, so the issue may be in though it last left. */
const alertOf = ({ filterId, points }: NonNullable<OldLane['notes']>): Json => ({
  filterId,
  states: points.map(({ before, after, ...point }) => ({
    ...point,
    receivedAt: point.at,
    wasIn: before,
    isIn: after,
    isProven: before !== after || undefined,
    mayBeStale: !after || undefined,
  })),
});

/** The entries of `hookwell.history` had no ids, and chat messages gave Jira's values in other words. */
const convertRequest = (request: OldRequest | undefined, inputs?: Json): Json | undefined =>
  request && {
    ...request,
    inputs: { ...request.inputs, ...inputs, omitsHistoryIds: true, keepsOldWording: true },
  };

/** A request that may have landed is repeated byte for byte, and format 2 sent unpaired surrogates. */
const convertDelivery = ({ run: _run, request, refused, ...delivery }: OldDelivery): Json => ({
  ...delivery,
  request: convertRequest(request, { keepsSurrogates: true }),
  refused: convertRequest(refused),
});

/** The log shows a body by building it again from its request. */
function convertLogRow(item: Json): Json {
  if (!item.detail) return item;
  const detail = decompressJson<{ request?: OldRequest }>(item.detail as Uint8Array);
  return { ...item, detail: compressJson({ ...detail, request: convertRequest(detail.request) }) };
}

/** What the receiver has, and what mirrors and alerts know, were fields of the lane itself. */
async function convertLane({ state, blob, ...item }: Json, host: Host): Promise<Json> {
  const stored = blob ? await getBlob(host, blob as string) : state;
  if (!stored) return item;
  const old = decompressJson<OldLane>(stored as Uint8Array);
  const { seenAt, receiverHasIt, wasWithheld, lostDelivery, lastRun, notes, tombstone, ...rest } =
    old;
  const lane = {
    ...rest,
    deliveries: old.deliveries.map(convertDelivery),
    issueKeyAt: seenAt,
    tombstone: tombstone && { ...tombstone, issueKey: undefined },
    receiver: receiverOf(old),
    records: { mirror: { seenAt, backfill: backfillOf(old) }, alert: notes && alertOf(notes) },
  };
  return { ...item, state: compressJson(lane) };
}

/** How far a search by creation time had come. */
interface Place {
  condition?: string;
  after?: { recent: string[] };
  reached?: { createdAt: number };
}

/** What is left of a backfill is the issues from the creation time that it had reached, less its last page. */
function convertBackfill({ place, siteId = '', ...rest }: Json): Json {
  const backfill = { ...rest, predatesMirrors: true };
  if (!place) return backfill;
  const { condition, after, reached } = place as Place;
  const list = { siteId, condition, createdSince: reached?.createdAt, seenIds: after?.recent };
  return { ...backfill, list };
}

/** A verification lists Jira's issues again. The repairs that it has made stay counted. */
function convertVerification({ place, ...run }: Json): Json {
  const { status, checked, missing, stale, removed } = run;
  const repairs = Number(missing) + Number(stale);
  return {
    ...run,
    ...(place !== undefined && { sums: undefined, checked: 0 }),
    ...(run.trigger === 'project' && { trigger: 'event' }),
    predatesMirrors: true,
    // No content was compared, and every repair was taken to arrive.
    uncheckedMatches: status === 'running' ? 0 : Number(checked) - repairs,
    uncheckedRows: 0,
    tally: { delivered: repairs + Number(removed), failed: 0, skipped: 0, waiting: 0 },
  };
}

/**
 * A schedule's search had a cursor of another kind. With an empty one, it reads its list from the
 * start, and passes over what it has already dealt with.
 */
function convertSchedule(item: Json): Json {
  const converted = structuredClone(item);
  const search = own(converted, 'state', 'fire', 'progress') as Json | undefined;
  if (search && own(search, 'after', 'recent')) search.after = {};
  return converted;
}

/** A message on the FIFO queue held one push, in both earlier formats. */
export const convertPushRecord = ({ push, ...record }: Json): Json =>
  push ? { ...record, sentAt: own(push, 'pushedAt'), pushes: [push] } : record;

/** Release 0.2.0 kept no site's former ids. Only the default site's first is known, since it is empty. */
function convertSite(item: Json): Json {
  const { sk, replacedAt, formerIds } = item;
  if (sk !== 'default' || replacedAt === undefined || formerIds) return item;
  return { ...item, formerIds: [{ siteId: '', replacedAt }] };
}

const CONVERSIONS: Conversion[] = [
  { table: 'config', pk: /^backfill$/, convert: convertBackfill },
  { table: 'config', pk: /^verify$/, convert: convertVerification },
  { table: 'due', pk: /^schedule /, convert: convertSchedule },
  { table: 'lanes', pk: /^/, convert: convertLane },
  { table: 'logs', pk: /^/, convert: convertLogRow },
  { table: 'config', pk: /^session$/, convert: convertSession },
  { table: 'events', pk: /^thread /, convert: convertThread },
  { table: 'due', pk: /^watch /, convert: convertWatch },
  { table: 'config', pk: /^site$/, convert: convertSite },
  { table: 'config', pk: /^webhook$/, convert: convertWebhook },
];

/** Gives an item of format 2 in format 3. */
export async function convertFormat2(
  host: Host,
  table: TableName,
  item: Json,
  readRaw: ReadRaw,
): Promise<Json> {
  const conversion = CONVERSIONS.find(
    (each) => each.table === table && each.pk.test(item.pk as string),
  );
  return conversion ? conversion.convert(item, host, readRaw) : item;
}
