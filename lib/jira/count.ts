import type { Host } from '../platform/host.ts';
import { savedJira } from './client.ts';
import { estimateCount as estimateWith } from './search.ts';
import type { Site } from './site.ts';

/** Jira's estimate of how many issues of a site match, if it gives one. */
export async function estimateCount(
  host: Host,
  site: Site,
  jql: string,
): Promise<number | undefined> {
  return estimateWith(await savedJira(host, site), jql);
}
