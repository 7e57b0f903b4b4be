// Creates and deletes sites, and saves their connections. A site gets a new id when its Jira is replaced.
import { wake } from '../../due/wake.ts';
import { retryWhatWaitsForJira } from '../../delivery/index.ts';
import { forgetLastSeen } from '../../features/ingest/last-seen.ts';
import { newSiteSecret } from '../../features/ingest/site-secrets.ts';
import { scriptStore } from '../../features/scripts/store.ts';
import { checkConnection } from '../../jira/check.ts';
import { jiraAt, savedJira } from '../../jira/client.ts';
import {
  type Connection,
  type Credentials,
  deleteConnection,
  describeConnection,
  saveConnection,
} from '../../jira/connection.ts';
import { isSameJira, sharesAddress, urlsOf } from '../../jira/identity.ts';
import {
  deleteSiteRecord,
  type JiraIdentity,
  newSiteId,
  saveSite,
  type SiteRecord,
} from '../../jira/site-store.ts';
import { DEFAULT_SITE } from '../../jira/site.ts';
import { seal } from '../../platform/aws/seal.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { conflict } from '../../platform/problem.ts';
import { catchUpRowOf } from '../../webhooks/catch-up.ts';
import { changeConfig, loadConfig } from '../../webhooks/config.ts';
import { updateSite } from '../../webhooks/sites.ts';
import { listTokens } from '../access/tokens.ts';
import { refuseIfUsed } from '../webhooks/in-use.ts';
import { loadAfterConnecting } from '../../webhooks/mirror-rows.ts';
import { recheckWebhooks } from '../webhooks/recheck.ts';
import {
  type CatchUpChanges,
  JQL_CHECK,
  withCatchUp,
  withoutCatchUp,
  requireValidJql,
} from './catch-up-settings.ts';
import { NOT_CHOSEN_WARNING } from './catch-up-summary.ts';

const MAX_SITES = 100;

export async function createSite(
  host: Host,
  name: string,
): Promise<{ site: SiteRecord; secret: string }> {
  const { sites } = await loadConfig(host);
  if (sites.size >= MAX_SITES) throw conflict('limit-reached', `The limit is ${MAX_SITES} sites`);
  const secret = newSiteSecret(host);
  const site = { site: name, siteId: newSiteId(host), secrets: await seal(host, { secret }) };
  const namesake = [...sites.keys()].find((each) => each.toLowerCase() === name.toLowerCase());
  const isSaved = namesake === undefined && (await changeConfig(host, () => saveSite(host, site)));
  if (isSaved) return { site, secret };
  throw conflict('name-taken', `there is already a site named "${namesake ?? name}"`, 'name');
}

export async function deleteSite(host: Host, site: SiteRecord): Promise<void> {
  if (site.site === DEFAULT_SITE)
    throw conflict('in-use', 'The default site always exists, and cannot be deleted');
  const [{ webhooks, teams }, scripts, tokens] = await Promise.all([
    loadConfig(host),
    scriptStore(host).allInScope(),
    listTokens(host),
  ]);
  const isOnSite = (user: { site?: string }): boolean => user.site === site.site;
  refuseIfUsed('site', {
    team: [...teams.values()].filter(isOnSite),
    webhook: webhooks.filter(isOnSite),
    script: scripts.filter(isOnSite),
    token: tokens.filter(isOnSite),
  });
  // The record goes last, so that a delete which fails halfway can be repeated.
  await deleteConnection(host, site);
  await forgetLastSeen(host, site.site);
  await changeConfig(host, () => deleteSiteRecord(host, site.site));
}

const MAX_FORMER_URLS = 20;

/** A site that was connected before sites had records is known only by its connection. */
async function loadPresentJira(
  host: Host,
  site: SiteRecord,
): Promise<{ jira?: JiraIdentity; isConnected: boolean }> {
  const saved = await describeConnection(host, site);
  return { jira: site.jira ?? (saved && { urls: urlsOf(saved) }), isConnected: Boolean(saved) };
}

/** The new connection is saved first, so no function sees the new id without one. */
async function replaceJira(
  host: Host,
  site: SiteRecord,
  connection: Connection,
  { before, after }: Record<'before' | 'after', JiraIdentity>,
): Promise<void> {
  const formerUrls = [...new Set([...before.urls, ...(site.formerUrls ?? [])])]
    .filter((url) => !after.urls.includes(url))
    .slice(0, MAX_FORMER_URLS);
  const replacedAt = host.clock.now();
  const formerIds = [...(site.formerIds ?? []), { siteId: site.siteId, replacedAt }];
  const catchUpSince = site.catchUpSeconds ? replacedAt : undefined;
  const replaced = {
    ...site,
    siteId: newSiteId(host),
    jira: after,
    formerIds,
    formerUrls,
    replacedAt,
    catchUpSince,
  };
  await saveConnection(host, replaced, connection);
  await updateSite(host, replaced);
  await deleteConnection(host, site);
}

/** Throws a `Problem` if Jira refuses the token, or if this would replace a Jira unasked. */
export async function connectSite(
  host: Host,
  saved: SiteRecord,
  credentials: Credentials,
  { replace, ...changes }: CatchUpChanges & { replace: boolean },
): Promise<{ connection: Connection; site: SiteRecord; warnings: string[] }> {
  const site = {
    ...withCatchUp(saved, changes, host.clock.now()),
    connectionRevision: randomId(host),
  };
  const { instanceId, ...connection } = await checkConnection(host, credentials);
  const after = { instanceId, urls: urlsOf(connection) };
  const { jira: before, isConnected } = await loadPresentJira(host, site);
  // A Data Center that was restored from another's backup has that one's id. Only the admin knows.
  const isCopy =
    replace && connection.deployment === 'datacenter' && before && !sharesAddress(before, after);
  const isAnother = before && (isCopy || !isSameJira(before, after));
  if (isAnother && isConnected && !replace) {
    throw conflict(
      'another-jira',
      `The site "${site.site}" is connected to another Jira, ${before.urls[0]}. ` +
        'To use both, add a site. To leave that one, give replace: true (--replace in a command)',
    );
  }
  if (site.jql && (isAnother || site.jql !== saved.jql))
    await requireValidJql(jiraAt(host, connection, JQL_CHECK), site.jql);

  const warnings = site.catchUpSeconds === undefined ? [NOT_CHOSEN_WARNING] : [];
  if (isAnother) {
    await replaceJira(host, site, connection, { before, after });
    warnings.push(
      `The site's Jira was ${before.urls[0]}. Delete the webhook there: its events are now ` +
        'ignored. Receivers still have its issues, whose ids the new Jira may use too.',
    );
  } else {
    const formerUrls = site.formerUrls?.filter((url) => !after.urls.includes(url));
    const jira = { ...after, instanceId: instanceId ?? before?.instanceId };
    await updateSite(host, { ...site, jira, formerUrls });
    await saveConnection(host, site, connection);
  }
  await retryWhatWaitsForJira(host, site.site);
  warnings.push(...(await recheckWebhooks(host, site.site)));
  await loadAfterConnecting(host, site.site, { isAnotherJira: isAnother });
  await wake(host, catchUpRowOf(site));
  return { connection, site, warnings };
}

/** Changes a connected site's catch-up settings. Throws a `Problem` unless Jira accepts a new `jql`. */
export async function changeCatchUp(
  host: Host,
  saved: SiteRecord,
  changes: CatchUpChanges,
): Promise<SiteRecord> {
  const site = withCatchUp(saved, changes, host.clock.now());
  if (site.jql && site.jql !== saved.jql)
    await requireValidJql(await savedJira(host, site, JQL_CHECK), site.jql);
  await updateSite(host, site);
  await wake(host, catchUpRowOf(site));
  return site;
}

/** The site remembers which Jira it had, so that a later connection to another gets a new id. */
export async function disconnectSite(host: Host, site: SiteRecord): Promise<void> {
  const { jira } = await loadPresentJira(host, site);
  if (jira) await updateSite(host, { ...withoutCatchUp(site), jira });
  await deleteConnection(host, site);
}
