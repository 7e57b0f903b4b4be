// The console and the CLI import this file, so it imports nothing.

/**
 * Says which Jira something belongs to. Every function that calls Jira takes one, and a `Webhook`
 * is one. Work that started with one id can reach only that Jira, whatever the name means later.
 */
export interface Site {
  /** The name that people use. */
  site: string;
  /** What keys carry. A site gets a new id when it is connected to another Jira. */
  siteId: string;
}

export const DEFAULT_SITE = 'default';

/** The default site until its Jira is first replaced. Its id is empty, so its keys have no prefix. */
export const ORIGINAL_SITE: Site = { site: DEFAULT_SITE, siteId: '' };

/** Reads the site from something stored, where absent attributes mean the original site. */
export const siteOf = ({ site = DEFAULT_SITE, siteId = '' }: Partial<Site> = {}): Site => ({
  site,
  siteId,
});

/** The name, or undefined for the default site, which is neither stored nor mentioned. */
export const unlessDefault = (name: string | undefined): string | undefined =>
  name === DEFAULT_SITE ? undefined : name;

/** The attributes to store, for `siteOf` to read. */
export const storedSite = ({ site, siteId }: Site): Partial<Site> => ({
  ...(site !== DEFAULT_SITE && { site }),
  ...(siteId !== '' && { siteId }),
});

/** Makes a key that is unique within one Jira, such as `issue:10001`, unique among all of them. */
export const siteKey = ({ siteId }: Site, key: string): string =>
  siteId === '' ? key : `@${siteId}/${key}`;

/** The reverse of `siteKey`. */
export function splitSiteKey(scoped: string): { siteId: string; key: string } {
  const [prefix = '', siteId = ''] = /^@([0-9a-f]{8})\//.exec(scoped) ?? [];
  return { siteId, key: scoped.slice(prefix.length) };
}

/** Where a site's Jira posts its webhooks. */
export const eventsPathOf = (name = DEFAULT_SITE): string =>
  name === DEFAULT_SITE ? '/jira/events' : `/jira/events/${name}`;

/** A site's connection in the REST API, from `/api` on. */
export const connectionPathOf = (name = DEFAULT_SITE): string =>
  name === DEFAULT_SITE ? '/jira' : `/sites/${encodeURIComponent(name)}/jira`;

/** The same path as the client takes it, with the site as the parameter `name`. */
export const connectionRouteOf = (name: string): '/jira' | '/sites/{name}/jira' =>
  name === DEFAULT_SITE ? '/jira' : '/sites/{name}/jira';
