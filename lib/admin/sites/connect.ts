// Saves and forgets a site's connection, and gives the site a new id when its Jira is replaced.
import { retryWhatWaitsForJira } from '../../delivery/index.ts';
import { checkConnection } from '../../jira/check.ts';
import {
  type Connection,
  type Credentials,
  deleteConnection,
  describeConnection,
  saveConnection,
} from '../../jira/connection.ts';
import { isSameJira, sharesAddress, urlsOf } from '../../jira/identity.ts';
import { type JiraIdentity, newSiteId, type SiteRecord } from '../../jira/site-store.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { conflict } from '../../platform/problem.ts';
import { updateSite } from '../../webhooks/sites.ts';
import { recheckWebhooks } from '../webhooks/recheck.ts';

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
  const replaced = { ...site, siteId: newSiteId(host), jira: after, formerUrls, replacedAt };
  await saveConnection(host, replaced, connection);
  await updateSite(host, replaced);
  await deleteConnection(host, site);
}

/** Throws a `Problem` if Jira refuses the token, or if this would replace a Jira unasked. */
export async function connectSite(
  host: Host,
  saved: SiteRecord,
  credentials: Credentials,
  replace: boolean,
): Promise<{ connection: Connection; connectionRevision: string; warnings: string[] }> {
  const connectionRevision = randomId(host);
  const site = { ...saved, connectionRevision };
  const { instanceId, ...connection } = await checkConnection(host, credentials);
  const after = { instanceId, urls: urlsOf(connection) };
  const { jira: before, isConnected } = await loadPresentJira(host, site);
  // A Data Center that was restored from another's backup has that one's id. Only the admin knows.
  const isCopy =
    replace && connection.deployment === 'datacenter' && before && !sharesAddress(before, after);
  const warnings: string[] = [];

  if (before && (isCopy || !isSameJira(before, after))) {
    if (isConnected && !replace) {
      throw conflict(
        'another-jira',
        `The site "${site.site}" is connected to another Jira, ${before.urls[0]}. ` +
          'To use both, add a site. To leave that one, give replace: true (--replace in a command)',
      );
    }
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
  return { connection, connectionRevision, warnings };
}

/** The site remembers which Jira it had, so that a later connection to another gets a new id. */
export async function disconnectSite(host: Host, site: SiteRecord): Promise<void> {
  const { jira } = await loadPresentJira(host, site);
  if (jira && !site.jira) await updateSite(host, { ...site, jira });
  await deleteConnection(host, site);
}
