import { saveSite, type SiteRecord } from '../jira/site-store.ts';
import { DEFAULT_SITE } from '../jira/site.ts';
import type { Host } from '../platform/host.ts';
import { nearestName } from '../platform/nearest-name.ts';
import { CONCURRENT_CHANGE, conflict, invalid, notFound } from '../platform/problem.ts';
import { changeConfig, loadConfig, loadOwnTeam } from './config.ts';

/**
 * With no name, it is the site of the host's team, or else the default one. With `field`, the name
 * came in a body or a query, so an unknown one gets 400 and not 404.
 */
export async function requireSite(host: Host, given?: string, field?: string): Promise<SiteRecord> {
  const { sites } = await loadConfig(host);
  const name = given ?? (await loadOwnTeam(host))?.site ?? DEFAULT_SITE;
  const found = sites.get(name);
  if (found) return found;
  const what = `site named ${JSON.stringify(name.slice(0, 100))}`;
  if (!field) throw notFound(what);
  const nearest = nearestName(name, [...sites.keys()]);
  throw invalid(field, `there is no ${what}${nearest ? `. Did you mean "${nearest}"?` : ''}`);
}

/** Saves a changed site for every function. Throws if it has changed since it was read. */
export async function updateSite(host: Host, site: SiteRecord): Promise<void> {
  const isSaved = await changeConfig(host, () => saveSite(host, site));
  if (!isSaved)
    throw conflict(CONCURRENT_CHANGE, 'The site was changed or deleted meanwhile. Try again.');
}
