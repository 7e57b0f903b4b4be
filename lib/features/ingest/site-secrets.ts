// The secrets with which each site's Jira signs. The default site's is the stack's own, in Secrets
// Manager. The others are sealed in their site's record, where they cost nothing to keep or read.
import { type SiteRecord, type SiteSecrets } from '../../jira/site-store.ts';
import { DEFAULT_SITE } from '../../jira/site.ts';
import { seal, type Sealed, unseal } from '../../platform/aws/seal.ts';
import {
  loadOverlapEnd,
  OVERLAP_MS,
  readSecret,
  replaceSecret,
  secretAccepts,
} from '../../platform/aws/secrets.ts';
import type { Host } from '../../platform/host.ts';
import { updateSite } from '../../webhooks/sites.ts';

export const newSiteSecret = (host: Host): string => host.randomBytes(24).toString('hex');

const unsealSecrets = (host: Host, { secrets }: SiteRecord): Promise<SiteSecrets> =>
  unseal(host, secrets as Sealed<SiteSecrets>);

export async function readSiteSecret(host: Host, site: SiteRecord): Promise<string> {
  if (site.site === DEFAULT_SITE) return readSecret(host, 'jiraSecret', 0);
  return (await unsealSecrets(host, site)).secret;
}

/** Whether `matches` holds for a secret of the site that is still honoured. */
export async function siteAccepts(
  host: Host,
  site: SiteRecord,
  matches: (secret: string) => boolean,
): Promise<boolean> {
  if (site.site === DEFAULT_SITE) return secretAccepts(host, 'jiraSecret', matches);
  const { secret, previous } = await unsealSecrets(host, site);
  if (matches(secret)) return true;
  return previous !== undefined && previous.until > host.clock.now() && matches(previous.secret);
}

/** When the secret from before the last rotation stops, or stopped, being accepted. */
export async function loadSiteOverlapEnd(
  host: Host,
  site: SiteRecord,
): Promise<number | undefined> {
  if (site.site === DEFAULT_SITE) return loadOverlapEnd(host, 'jiraSecret');
  return (await unsealSecrets(host, site)).previous?.until;
}

/** Returns the new secret once every function would accept it. */
export async function rotateSiteSecret(
  host: Host,
  site: SiteRecord,
  { overlap }: { overlap: boolean },
): Promise<string> {
  if (site.site === DEFAULT_SITE) return replaceSecret(host, 'jiraSecret', { overlap });
  const until = host.clock.now() + OVERLAP_MS.jiraSecret;
  const previous = overlap ? { secret: await readSiteSecret(host, site), until } : undefined;
  const secret = newSiteSecret(host);
  await updateSite(host, { ...site, secrets: await seal(host, { secret, previous }) });
  return secret;
}
