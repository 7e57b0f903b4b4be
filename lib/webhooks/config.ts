import { loadSites, type SiteRecord } from '../jira/site-store.ts';
import { type Site, siteOf } from '../jira/site.ts';
import { inPartition, type Key, type Table, table } from '../platform/aws/table.ts';
import { DAY, HOUR, MINUTE, sleepUntil } from '../platform/clock.ts';
import { type Host, perHost } from '../platform/host.ts';
import { randomId } from '../platform/ids.ts';
import { invalid, notFound } from '../platform/problem.ts';
import type { Settings } from './settings.ts';
import { adaptToCurrentJira, type StoredWebhook } from './stored.ts';
import { boundsOf, loadTeams, type Team } from './team.ts';
import { parseWebhook, type Webhook } from './webhook.ts';

export const MAX_RETENTION_DAYS = 365;

/** How long to keep a record that events rely on, whatever their retention period. */
export const PAST_ANY_RETENTION_MS = (MAX_RETENTION_DAYS + 5) * DAY;

export const DEFAULT_SETTINGS: Settings = {
  debounceSeconds: 25,
  maxWaitSeconds: 300,
  retrySeconds: [5, 30, 120, 600, 1800, 7200, 18_000, 36_000, 36_000],
  probeSeconds: 30,
  autoDisable: { failures: 20, afterSeconds: 259_200 },
  alertAfterSeconds: 300,
  retentionDays: 30,
};

export interface Config {
  revision?: string;
  settings: Settings;
  webhooks: Webhook[];
  webhooksById: Map<string, Webhook>;
  sites: Map<string, SiteRecord>;
  teams: Map<string, Team>;
  /** Whether `former-bots.ts` has kept any Slack bot. */
  hasFormerBots: boolean;
  /** Changes whenever the active erasures do. Absent until the first erasure. */
  erasureVersion?: string;
  /** Set while log rows go into the index by time. It has every row from this time on. */
  logIndexedSince?: number;
}

/** One item holds the settings that differ from the defaults, and a revision of all the config. */
interface Root extends Key, Partial<Settings> {
  revision?: string;
  hasFormerBots?: true;
  /** Set with the first team, so that a deployment with none never reads them. */
  hasTeams?: true;
  erasureVersion?: string;
  logIndexedSince?: number;
  /** By this time, the latest save of a webhook or a site has ended or died. */
  saveEndsBy?: number;
}

const ROOT_KEY = { pk: 'settings', sk: '-' };

const rootTable = (host: Host): Table<Root> => table(host, 'config');
export const webhookTable = (host: Host): Table<Key & { etag: string; json: string }> =>
  table(host, 'config');

/**
 * A cached read is trusted for this long. A save waits as long before it replies, so it then
 * applies everywhere.
 */
const TRUST_MS = 100;

/**
 * A reload is billed on the size of every webhook, so it is frequent only while the revision is in
 * doubt: after a save, which may have crashed before it updated the revision, and where there are
 * teams, whose projects ingest updates with no new revision.
 */
const RELOAD_MS = { inDoubt: MINUTE, otherwise: HOUR };

/** Twice the time for which the admin function can run. */
const LONGEST_SAVE_MS = MINUTE;

interface Cache {
  /** The latest read of the root item. */
  read?: { at: number; config: Promise<Config> };
  /** The webhooks, sites and teams, which are read again only when the revision has changed. */
  loaded?: Omit<Config, 'settings' | 'hasFormerBots'> & { at: number };
}

const cacheOf = perHost((): Cache => ({}));

function isCurrent(loaded: NonNullable<Cache['loaded']>, root: Root, now: number): boolean {
  const isInDoubt = root.hasTeams || loaded.at < (root.saveEndsBy ?? 0);
  const maxAgeMs = isInDoubt ? RELOAD_MS.inDoubt : RELOAD_MS.otherwise;
  return loaded.revision === root.revision && now - loaded.at <= maxAgeMs;
}

async function readConfig(host: Host, cache: Cache): Promise<Config> {
  const at = host.clock.now();
  const root: Root = (await rootTable(host).get(ROOT_KEY)) ?? ROOT_KEY;
  const {
    pk,
    sk,
    revision,
    hasFormerBots = false,
    hasTeams,
    erasureVersion,
    logIndexedSince,
    saveEndsBy,
    ...settings
  } = root;
  let { loaded } = cache;
  if (!loaded || !isCurrent(loaded, root, at)) {
    const [items, sites] = await Promise.all([
      webhookTable(host).all(inPartition('webhook')),
      loadSites(host),
    ]);
    const teams = hasTeams ? await loadTeams(host, sites) : new Map<string, Team>();
    const webhooks = items
      .map(({ json }) => JSON.parse(json) as StoredWebhook)
      .map((stored) => adaptToCurrentJira(stored, sites.get(siteOf(stored).site)))
      .map((stored) => parseWebhook(stored, boundsOf(teams, stored)));
    loaded = {
      at,
      revision,
      sites,
      teams,
      webhooks,
      webhooksById: new Map(webhooks.map((each) => [each.id, each])),
    };
    cache.loaded = loaded;
  }
  return {
    revision,
    settings: { ...DEFAULT_SETTINGS, ...settings },
    hasFormerBots,
    erasureVersion,
    logIndexedSince,
    sites: loaded.sites,
    teams: loaded.teams,
    webhooks: loaded.webhooks,
    webhooksById: loaded.webhooksById,
  };
}

function loadWholeConfig(host: Host, trustMs: number): Promise<Config> {
  const cache = cacheOf(host);
  const at = host.clock.now();
  if (cache.read && at - cache.read.at < trustMs) return cache.read.config;
  const config = readConfig(host, cache);
  cache.read = { at, config };
  config.catch(() => (cache.read = undefined));
  return config;
}

/** The config with only one team, its site and its webhooks. */
function limitedTo(name: string, config: Config): Config {
  const team = config.teams.get(name);
  const webhooks = config.webhooks.filter((webhook) => webhook.team === name);
  return {
    ...config,
    webhooks,
    webhooksById: new Map(webhooks.map((each) => [each.id, each])),
    sites: new Map([...config.sites].filter(([site]) => site === team?.site)),
    teams: new Map(team && [[name, team]]),
  };
}

/** A host that has a team gets only that team's part. */
export function loadConfig(host: Host, trustMs = TRUST_MS): Promise<Config> {
  const { team } = host;
  const whole = loadWholeConfig(host, trustMs);
  return team === undefined ? whole : whole.then((config) => limitedTo(team, config));
}

/** The host's team, if it has one. */
export const loadOwnTeam = async (host: Host): Promise<Team | undefined> =>
  host.team === undefined ? undefined : requireTeam(host, host.team);

export const webhooksOn = ({ webhooks }: Config, site: Site): Webhook[] =>
  webhooks.filter(({ siteId }) => siteId === site.siteId);

export async function requireWebhook(host: Host, id: string): Promise<Webhook> {
  const webhook = (await loadConfig(host)).webhooksById.get(id);
  if (!webhook) throw notFound(`webhook with the id ${id}`);
  return webhook;
}

/** With `field`, the name came in a body or a query, so an unknown one gets 400 and not 404. */
export async function requireTeam(host: Host, name: string, field?: string): Promise<Team> {
  const team = (await loadConfig(host)).teams.get(name);
  if (team) return team;
  const what = `team named ${JSON.stringify(name.slice(0, 100))}`;
  throw field ? invalid(field, `there is no ${what}`) : notFound(what);
}

/** Sets `hasFormerBots`. The flag is in the item that every function reads anyway, so it costs no read. */
export async function noteFormerBot(host: Host): Promise<void> {
  await rootTable(host).update(ROOT_KEY, { set: ['#hasFormerBots = :yes'], values: { yes: true } });
}

/** Undefined removes the time. One that is already saved is kept. */
export async function saveLogIndexedSince(host: Host, since: number | undefined): Promise<void> {
  const set = ['#logIndexedSince = if_not_exists(#logIndexedSince, :since)'];
  await rootTable(host).update(
    ROOT_KEY,
    since === undefined ? { remove: ['#logIndexedSince'] } : { set, values: { since } },
  );
}

/**
 * Makes every function reload the config, and saves any `settings` given. Call it after a write.
 * With `basedOn`, it writes nothing and returns false if the config has changed since that read.
 */
export async function publishConfig(
  host: Host,
  settings: Partial<Settings> & Pick<Root, 'hasTeams' | 'erasureVersion'> = {},
  basedOn?: Config,
): Promise<boolean> {
  const values = { ...settings, revision: randomId(host) };
  const published = await rootTable(host).update(ROOT_KEY, {
    set: Object.keys(values).map((key) => `#${key} = :${key}`),
    condition: basedOn && 'attribute_not_exists(#revision) OR #revision IN (:seen, :revision)',
    values: { ...values, seen: basedOn?.revision ?? '' },
  });
  await sleepUntil(host.clock, host.clock.now() + TRUST_MS);
  return published !== undefined;
}

/** Runs a write to a webhook or a site, and publishes it. If this crashes, every function still sees the write within a minute. */
export async function changeConfig<T>(host: Host, write: () => Promise<T>): Promise<T> {
  await rootTable(host).update(ROOT_KEY, {
    set: ['#saveEndsBy = :at'],
    values: { at: host.clock.now() + LONGEST_SAVE_MS },
  });
  const result = await write();
  await publishConfig(host);
  return result;
}
