import { isDeepStrictEqual } from 'node:util';
import { CLOSED_CIRCUIT, retryNow, updateTimeIndex } from '../../delivery/index.ts';
import { newSigningSecret } from '../../destinations/signing.ts';
import { rowKey } from '../../due/row.ts';
import { wake } from '../../due/wake.ts';
import { recheckMessages } from '../../events/take-backs.ts';
import {
  followInitialMatches,
  startInitialMatches,
} from '../../features/alerts/initial-matches.ts';
import { siteOf } from '../../jira/site.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import { startLoadIfDue } from '../../features/mirror/backfill.ts';
import { DataKeyChanged, seal, tryUnseal, unseal } from '../../platform/aws/seal.ts';
import { ifUnchanged, IS_NEW, type Key, table } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import { DAY, MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId, randomId } from '../../platform/ids.ts';
import type { Json } from '../../platform/json.ts';
import { CONCURRENT_CHANGE, conflict, invalid, Problem } from '../../platform/problem.ts';
import { inTeam, qualifiedName, sharesNames } from '../../platform/team-scope.ts';
import { changeConfig, loadConfig, requireTeam, webhookTable } from '../../webhooks/config.ts';
import type { Definition } from '../../webhooks/definition.ts';
import { receiverOf, secretDestinationOf } from '../../webhooks/destination.ts';
import { formatOf, storeFormat } from '../../webhooks/format.ts';
import { isBot, keepFormerBot } from '../../webhooks/former-bots.ts';
import { retireWebhook, siteSpansAfterSave } from '../../webhooks/history.ts';
import { DESTINATION_KINDS } from '../../webhooks/kinds.ts';
import { followEdit } from '../../webhooks/mirror-rows.ts';
import { HIDDEN } from '../../webhooks/redaction.ts';
import { resolvedLists, withNames } from '../../webhooks/resolved-names.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { backlogRowOf, standingRowsOf } from '../../webhooks/standing-rows.ts';
import {
  type Credentials,
  type OpenDefinition,
  openDefinitionOf,
  type StoredWebhook,
} from '../../webhooks/stored.ts';
import { boundsOf } from '../../webhooks/team.ts';
import { parseWebhook, tracksIssues, type Webhook } from '../../webhooks/webhook.ts';
import { openOverlapEnd, overlapWarning } from '../credentials/overlap.ts';
import { checkDefinition, checkReferences } from './check.ts';
import { splitByMove } from './in-use.ts';
import { patchedDefinition } from './patch.ts';
import { resolveNames } from './resolve-names.ts';
import { checkTeamAllows } from './team-limits.ts';

const MAX_WEBHOOKS = 1000;

/** Sealing makes credentials a third larger, and the whole must fit in one item of 400 KB. */
const MAX_DEFINITION_KB = 256;

/** A checked change that has not been saved. */
export interface Draft {
  definition: Definition;
  /** The id of the site whose Jira checked it. */
  siteId: string;
  filter?: StoredWebhook['filter'];
  typedNames?: StoredWebhook['typedNames'];
  previous?: Credentials['previous'];
  warnings: string[];
  /** The keys whose values differ from what is saved. */
  changed: string[];
  /** Set if its deliveries would go to another receiver. */
  move?: { from: string; to: string };
}

export interface Saved {
  webhook: Webhook;
  secret: string;
  /** Whether the secret was made by this save, so that nobody has seen it yet. */
  isSecretNew: boolean;
  warnings: string[];
}

const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));

function checkSize(...parts: unknown[]): void {
  const kilobytes = Math.ceil(Buffer.byteLength(JSON.stringify(parts)) / 1024);
  if (kilobytes <= MAX_DEFINITION_KB) return;
  const cause = `The webhook takes ${kilobytes} KB, over the limit of ${MAX_DEFINITION_KB} KB`;
  throw new Problem(413, `${cause}; shorten its headers, template, jql or lists`);
}

const FILTER_KEYS = ['team', 'site', 'events', 'jql', 'ignoreActors'];

/** A mirror is loaded when one of these changes, or its destination does. */
const LOAD_KEYS = ['mirror', 'site', 'fields', 'template'];

const nextVersion = (
  version: number | undefined,
  isEdited: boolean | undefined,
): number | undefined => (isEdited ? (version ?? 0) + 1 : version);

/** A receiver keeps its number, so that the lanes still say what it has if the webhook comes back to it. */
function receiversAfter(
  { id, receivers, receiverNumber }: StoredWebhook,
  move: Draft['move'],
): Pick<StoredWebhook, 'receivers' | 'receiverNumber'> {
  if (!move) return { receivers, receiverNumber };
  // A URL's path can be a secret.
  const hashOf = (receiver: string): string => derivedId(`${id} ${receiver}`);
  const all = [...new Set([...(receivers ?? [hashOf(move.from)]), hashOf(move.to)])];
  return { receivers: all, receiverNumber: all.indexOf(hashOf(move.to)) || undefined };
}

const CREDENTIALS_REPLACED =
  'The data key has changed, so the webhook has only the headers and oauth given now. Its signing secret is new, unless one was given.';

/**
 * If the saved credentials cannot be read, a save must give them again. Otherwise it would leave no
 * destination, and overwrite credentials that the old data key could still open.
 */
function requireCredentials(definition: Definition): void {
  const hasDestination = DESTINATION_KINDS.some((kind) => definition[kind] !== undefined);
  const isMasked = JSON.stringify(secretDestinationOf(definition)).includes(`"${HIDDEN}"`);
  if (!hasDestination || isMasked) throw new DataKeyChanged();
}

/** A team's new webhook is on the team's site unless it names one, and no other site is accepted. */
async function onSiteOfTeam(
  host: Host,
  definition: Definition,
  changes: Json,
  before?: Webhook,
): Promise<Definition> {
  if (definition.team === undefined) return definition;
  const { name, site } = await requireTeam(host, definition.team, 'team');
  const isChosen = before !== undefined || typeof changes.site === 'string';
  if (isChosen && definition.site !== site)
    throw invalid('site', `must be "${site}", which is the site of the team "${name}"`);
  return { ...definition, site };
}

/** Makes every check but that of the script or the queue which the webhook names. */
export async function draftChanges(asker: Host, changes: Json, before?: Webhook): Promise<Draft> {
  const unsealed = before && (await tryUnseal(asker, before.credentials));
  const lostCredentials = before !== undefined && unsealed === undefined;
  const { previous, ...credentials }: Partial<Credentials> = unsealed ?? {};
  const old: Partial<Definition> = {
    ...(before && openDefinitionOf(before.stored)),
    ...credentials,
  };
  const given = patchedDefinition(
    old,
    before ? changes : { ...changes, team: changes.team ?? asker.team },
  );
  const host = inTeam(asker, given.team);
  const definition = await onSiteOfTeam(host, given, changes, before);
  if (lostCredentials) requireCredentials(definition);
  if (before && Boolean(before.stored.schedule) !== Boolean(definition.schedule)) {
    throw invalid(
      'schedule',
      'a webhook cannot change between events and a schedule; make a new one',
    );
  }
  const keys = Object.keys({ ...old, ...definition }) as (keyof Definition)[];
  const changed = keys.filter(
    (key) => !isDeepStrictEqual(asJson(old[key]), asJson(definition[key])),
  );
  const site = siteOf(await requireSite(host, definition.site, 'site'));
  // What one Jira said about the filter and the names is of no use with another.
  const known = before?.siteId === site.siteId ? before.stored : undefined;
  await checkTeamAllows(host, definition, changed);
  const checked = await checkDefinition(host, site, definition, known);
  const { typedNames, warnings } = await resolveNames(host, site, definition, known?.typedNames);
  checkSize(definition, checked.filter, typedNames);
  const isSecretReplaced = changed.includes('secret');
  const overlapEnd = openOverlapEnd(previous?.until, host.clock.now());
  const [from = '', to = ''] = [old, definition].map(receiverOf);
  return {
    definition,
    siteId: site.siteId,
    ...checked,
    typedNames,
    warnings: [
      ...checked.warnings,
      ...warnings,
      ...(isSecretReplaced && overlapEnd ? [overlapWarning(overlapEnd)] : []),
      ...(lostCredentials ? [CREDENTIALS_REPLACED] : []),
    ],
    changed,
    move: from === to ? undefined : { from, to },
    previous: isSecretReplaced ? undefined : previous,
  };
}

export async function checkChanges(host: Host, changes: Json, before?: Webhook): Promise<Draft> {
  const draft = await draftChanges(host, changes, before);
  const { definition, changed } = draft;
  for (const kind of ['script', 'queue'] as const) {
    const name = definition[kind];
    // The other team may have one of the same name, which must not get the backlog by accident.
    if (before && name !== undefined && changed.includes('team') && !(kind in changes))
      throw splitByMove({ kind: 'webhook', name: before.name }, { kind, name });
  }
  await checkReferences(inTeam(host, definition.team), definition);
  return draft;
}

const sameTimes = (a: OpenDefinition, b: OpenDefinition): boolean =>
  a.enabled === b.enabled &&
  a.schedule?.cron === b.schedule?.cron &&
  a.schedule?.timeZone === b.schedule?.timeZone;

/** Prepares for taking back what a Slack bot has posted. It comes before the save, so that no crash skips it. */
async function followBotEdit(
  host: Host,
  before: Webhook,
  after: Webhook,
  changed: string[],
): Promise<void> {
  if (!isBot(before)) return;
  if (changed.includes('slack')) await keepFormerBot(host, before);
  if (before.privacy.includeRestricted && !after.privacy.includeRestricted)
    await recheckMessages(host, before.id, host.clock.now() + 2 * SECOND);
}

/** Longer than a request can run, so that a lock never expires while it is in use. */
const NAME_LOCK_MS = MINUTE;

/** Runs `save` while no other save can take the name, and only if no other webhook of the host's team has it. */
async function withNameLock(
  host: Host,
  name: string,
  webhookId: string,
  save: () => Promise<void>,
): Promise<void> {
  const locks = table<Key & { webhookId: string; until: number; ttl: number }>(host, 'config');
  const key = { pk: 'webhook-name', sk: qualifiedName({ team: host.team, name }) };
  const now = host.clock.now();
  const taken = conflict('name-taken', `another webhook is named "${name}"`, 'name');
  const isMine = { condition: '#webhookId = :webhookId', values: { webhookId, now } };
  const lock = { ...key, webhookId, until: now + NAME_LOCK_MS, ttl: ttlAt(now + DAY) };
  const condition = `${IS_NEW} OR #until < :now OR ${isMine.condition}`;
  if (!(await locks.put(lock, { ...isMine, condition }))) throw taken;
  try {
    const { webhooks } = await loadConfig(host);
    if (
      webhooks.some(
        (other) => sharesNames(host, other) && other.name === name && other.id !== webhookId,
      )
    )
      throw taken;
    await save();
  } finally {
    await locks.delete(key, isMine);
  }
}

async function store(
  asker: Host,
  { definition, siteId, filter, typedNames, previous, warnings, changed, move }: Draft,
  before?: Webhook,
): Promise<Saved> {
  const host = inTeam(asker, definition.team);
  const isInSameTeam = before?.team === definition.team;
  const { url, headers, oauth, secret = newSigningSecret(host), ...typed } = definition;
  const masked = { ...typed, ...secretDestinationOf(definition, HIDDEN) };
  const open = { ...withNames(masked, resolvedLists(typedNames ?? {})), typedNames };
  const bounds = boundsOf((await loadConfig(host)).teams, open);
  const recorded = await startInitialMatches(
    host,
    { ...open, siteId, filter },
    bounds,
    before?.stored,
  );
  const format = formatOf({ ...open, filter });
  const now = host.clock.now();
  const isMoved = move !== undefined;
  const isFilterEdited = before && FILTER_KEYS.some((key) => changed.includes(key));
  const stored: StoredWebhook = {
    ...open,
    id: before?.id ?? host.randomBytes(6).toString('hex'),
    siteId,
    etag: randomId(host),
    createdAt: before?.createdAt ?? now,
    updatedAt: now,
    firesSince:
      open.schedule && (before && sameTimes(before.stored, open) ? before.stored.firesSince : now),
    credentials: await seal<Credentials>(host, {
      url,
      headers,
      oauth,
      secret,
      previous,
      ...secretDestinationOf(definition),
    }),
    filter,
    matchesId: recorded.matchesId,
    filterSavedAt: recorded.filterSavedAt,
    // The parsed version includes the team's. Counting on from there keeps it rising in another team.
    filterVersion: nextVersion(
      isInSameTeam ? before?.stored.filterVersion : before?.filterVersion,
      // An alert takes no comments or deletes, so `on` also decides which waiting events may go.
      isFilterEdited || (before && changed.includes('on')),
    ),
    subscribedAt: before && !isFilterEdited ? before.stored.subscribedAt : now,
    reconcilingSince:
      open.mirror || open.reconcileSeconds ? (before?.stored.reconcilingSince ?? now) : undefined,
    destinationVersion: nextVersion(before?.destinationVersion, before && isMoved),
    movedAt: before && isMoved ? now : before?.movedAt,
    ...(before && receiversAfter(before.stored, move)),
    hasTrackedIssues: before && (tracksIssues(before) || before.hasTrackedIssues),
    loadVersion: nextVersion(
      before?.stored.loadVersion,
      open.mirror && (isMoved || LOAD_KEYS.some((key) => changed.includes(key))),
    ),
    siteSpans: before && siteSpansAfterSave(before, siteOf(definition).site, now),
    teamSince: before && !isInSameTeam ? now : before?.stored.teamSince,
    formatId: await storeFormat(host, format),
    unrestrictedFormatId:
      bounds && format.includeRestricted
        ? await storeFormat(host, { ...format, includeRestricted: false })
        : undefined,
  };
  const webhook = parseWebhook(stored, bounds);
  if (before) await followBotEdit(host, before, webhook, changed);
  const { id, etag, name } = stored;
  async function write(): Promise<void> {
    const saved = await changeConfig(host, () =>
      webhookTable(host).put(
        { pk: 'webhook', sk: id, etag, json: JSON.stringify(stored) },
        ifUnchanged('etag', before?.stored.etag, etag),
      ),
    );
    if (!saved)
      throw conflict(CONCURRENT_CHANGE, 'The webhook was changed or deleted meanwhile. Try again.');
  }
  // No other webhook can take a name that this one has, so only a new name needs a lock.
  await (name === before?.name && isInSameTeam ? write() : withNameLock(host, name, id, write));
  // A mirror's own job would start this a moment later, but its owner may ask for the progress at once.
  await startLoadIfDue(host, webhook);
  await eachOf(standingRowsOf(webhook), 2, (key) => wake(host, key));
  await followInitialMatches(host, before, webhook);
  return {
    webhook,
    secret,
    isSecretNew: definition.secret === undefined,
    warnings: [...warnings, ...recorded.warnings],
  };
}

export async function createWebhook(host: Host, definition: Json): Promise<Saved> {
  if ((await loadConfig(inTeam(host, undefined))).webhooks.length >= MAX_WEBHOOKS)
    throw conflict('limit-reached', `The limit is ${MAX_WEBHOOKS} webhooks`);
  const saved = await store(host, await checkChanges(host, definition));
  await updateTimeIndex(host);
  return saved;
}

/** Saves changes, and retries the backlog at once, since the changes may have fixed the failure. */
export async function updateWebhook(asker: Host, before: Webhook, changes: Json): Promise<Saved> {
  const draft = await checkChanges(asker, changes, before);
  const host = inTeam(asker, draft.definition.team);
  const saved = await store(host, draft, before);
  await followEdit(host, before, saved.webhook);
  const enabled = changes.enabled === true && { ...CLOSED_CIRCUIT, disabledReason: undefined };
  const moved = DESTINATION_KINDS.some((kind) => draft.changed.includes(kind)) && {
    retryAfter: undefined,
    maxBatchBytes: undefined,
    checkedAt: undefined,
    foundAt: undefined,
  };
  const resized = draft.changed.includes('batch') && { maxBatchBytes: undefined };
  await retryNow(host, saved.webhook, { ...enabled, ...moved, ...resized });
  return saved;
}

/** Starts the work that an edit would, for a webhook whose team has been changed. */
export async function followTeamChange(host: Host, before: Webhook, after: Webhook): Promise<void> {
  await followBotEdit(host, before, after, []);
  await followInitialMatches(host, before, after);
  await followEdit(host, before, after);
  await retryNow(host, after, {});
}

/** Saves a webhook unchanged, so that Jira checks its filter and its names. Gives the warnings. */
export async function recheckWebhook(host: Host, before: Webhook): Promise<string[]> {
  const { webhook, warnings } = await store(host, await checkChanges(host, {}, before), before);
  await followEdit(host, before, webhook);
  return warnings;
}

export async function rotateSecret(
  host: Host,
  before: Webhook,
  { secret, overlapSeconds }: { secret?: string; overlapSeconds: number },
): Promise<Saved> {
  const old = await unseal(host, before.credentials);
  const previous = { secret: old.secret, until: host.clock.now() + overlapSeconds * SECOND };
  const draft = await checkChanges(host, { secret: secret ?? null }, before);
  // A request that is repeated with the same secret must not end the overlap that it began.
  return store(host, secret === old.secret ? draft : { ...draft, previous }, before);
}

export async function deleteWebhook(host: Host, webhook: Webhook): Promise<void> {
  await retireWebhook(host, webhook.stored);
  if (isBot(webhook)) await keepFormerBot(host, webhook);
  await changeConfig(host, () => webhookTable(host).delete({ pk: 'webhook', sk: webhook.id }));
  await followInitialMatches(host, webhook);
  // Wake the webhook's jobs. Each finds that it is deleted, cleans up and ends.
  const rows = [backlogRowOf(webhook), ...standingRowsOf(webhook)];
  if (webhook.stored.loadVersion) rows.push(rowKey('backfill', webhook.id));
  await eachOf(rows, 3, (key) => wake(host, key));
  await updateTimeIndex(host);
}
