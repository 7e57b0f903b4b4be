import { forgetLastEvent } from '../../features/ingest/last-seen.ts';
import { newSiteSecret } from '../../features/ingest/site-secrets.ts';
import { scriptStore } from '../../features/scripts/store.ts';
import { deleteConnection } from '../../jira/connection.ts';
import { deleteSiteRecord, newSiteId, saveSite, type SiteRecord } from '../../jira/site-store.ts';
import { DEFAULT_SITE } from '../../jira/site.ts';
import { seal } from '../../platform/aws/seal.ts';
import type { Host } from '../../platform/host.ts';
import { conflict } from '../../platform/problem.ts';
import { loadConfig, publishConfig } from '../../webhooks/config.ts';
import { listTokens } from '../access/tokens.ts';
import { refuseIfUsed } from '../webhooks/in-use.ts';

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
  const isSaved = namesake === undefined && (await saveSite(host, site));
  await publishConfig(host);
  if (isSaved) return { site, secret };
  throw conflict('name-taken', `there is already a site named "${namesake ?? name}"`, 'name');
}

export async function deleteSite(host: Host, site: SiteRecord): Promise<void> {
  if (site.site === DEFAULT_SITE)
    throw conflict('in-use', 'The default site always exists, and cannot be deleted');
  const [{ webhooks }, scripts, tokens] = await Promise.all([
    loadConfig(host),
    scriptStore(host).all(),
    listTokens(host),
  ]);
  const isOnSite = (user: { site?: string }): boolean => user.site === site.site;
  refuseIfUsed('site', {
    webhook: webhooks.filter(isOnSite),
    script: scripts.filter(isOnSite),
    token: tokens.filter(isOnSite),
  });
  // The record goes last, so that a delete which fails halfway can be repeated.
  await deleteConnection(host, site);
  await forgetLastEvent(host, site.site);
  await deleteSiteRecord(host, site.site);
  await publishConfig(host);
}
