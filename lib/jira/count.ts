import type { Host } from '../platform/host.ts';
import { own } from '../platform/json.ts';
import { savedJira } from './client.ts';
import { fetchDataCenterPage } from './search-page.ts';
import type { Site } from './site.ts';

/** Jira's estimate of how many issues match, if it gives one. */
export async function estimateCount(
  host: Host,
  site: Site,
  jql: string,
): Promise<number | undefined> {
  const jira = await savedJira(host, site);
  const path = '/rest/api/2/search/approximate-count';
  const { body } = await (jira.deployment === 'cloud'
    ? jira.call({ method: 'POST', path, body: { jql } })
    : fetchDataCenterPage(jira, { jql, fields: ['id'] }, 0, 0));
  const count = own(body, 'count') ?? own(body, 'total');
  return typeof count === 'number' ? count : undefined;
}
