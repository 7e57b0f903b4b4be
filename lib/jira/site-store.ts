import type { Sealed } from '../platform/aws/seal.ts';
import { ifUnchanged, inPartition, type Key, type Table, table } from '../platform/aws/table.ts';
import type { Host } from '../platform/host.ts';
import { randomId } from '../platform/ids.ts';
import { DEFAULT_SITE, ORIGINAL_SITE, type Site } from './site.ts';

/** What tells one Jira from another. */
export interface JiraIdentity {
  /** Cloud's cloud id, or Data Center's application id. It survives a change of address. */
  instanceId?: string;
  /** The addresses of its API and of its pages. */
  urls: string[];
}

export interface SiteSecrets {
  secret: string;
  /** The secret before the last rotation, which is honoured until `until`. */
  previous?: { secret: string; until: number };
}

/** They are kept with the site, which every function has cached, and go when its connection is deleted. */
export interface CatchUpSettings {
  /** How often to look for events that never arrived. 0 is never. So is absent, where nobody has chosen. */
  catchUpSeconds?: number;
  /** When catch-up was turned on for the present Jira. Absent while it is off. */
  catchUpSince?: number;
  /** Catch-up reads only the issues that match this condition. It has no ORDER BY. */
  jql?: string;
  /** When `jql` was last set, changed or removed. */
  jqlSince?: number;
  /** Jira is not meant to send webhooks, so catch-up finds every event. */
  pollOnly?: boolean;
}

export interface SiteRecord extends Site, CatchUpSettings {
  /** The default site has none here, since its secret is the stack's own. */
  secrets?: Sealed<SiteSecrets>;
  /** The Jira that the site was last connected to. It is kept when the connection is deleted. */
  jira?: JiraIdentity;
  /** Changes with each save of its connection, even one that changes only the token. */
  connectionRevision?: string;
  /** When the site was last connected to another Jira. */
  replacedAt?: number;
  /** The ids that it had before, oldest first. Erasure finds the events of those Jiras by them. */
  formerIds?: { siteId: string; replacedAt: number }[];
  /** The addresses of the Jiras that it was connected to before, which may still be posting to it. */
  formerUrls?: string[];
  /** Changes with each save. The default site has none until it is first connected. */
  revision?: string;
}

const records = (host: Host): Table<SiteRecord & Key> => table(host, 'config');
const keyOf = (name: string): Key => ({ pk: 'site', sk: name });

export const newSiteId = (host: Host): string => host.randomBytes(4).toString('hex');

export async function loadSite(host: Host, name: string): Promise<SiteRecord | undefined> {
  const stored = await records(host).get(keyOf(name));
  return stored ?? (name === DEFAULT_SITE ? ORIGINAL_SITE : undefined);
}

/** Every site by its name, with the default one first. */
export async function loadSites(host: Host): Promise<Map<string, SiteRecord>> {
  const stored = await records(host).all(inPartition('site'));
  return new Map([ORIGINAL_SITE, ...stored].map((record) => [record.site, record]));
}

/** Returns false if the stored site no longer has the record's `revision`. */
export function saveSite(host: Host, record: SiteRecord): Promise<boolean> {
  const revision = randomId(host);
  return records(host).put(
    { ...record, ...keyOf(record.site), revision },
    ifUnchanged('revision', record.revision, revision),
  );
}

export async function deleteSiteRecord(host: Host, name: string): Promise<void> {
  await records(host).delete(keyOf(name));
}
