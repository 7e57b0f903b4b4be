// The lists inside an issue: its history, comments and worklogs. A search may give only part of each.
import type { Host } from '../platform/host.ts';
import { idAt, isObject, type Json, own } from '../platform/json.ts';
import type { Issue } from './events/body.ts';
import { failureOf, isNotShown } from './http.ts';
import { patientJira } from './reader.ts';
import { idOf, incompleteList } from './search.ts';
import type { Site } from './site.ts';

export const entriesIn = (list: unknown, key: string): Json[] =>
  [own(list, key)].flat().filter(isObject);

/** The entries of a list inside an issue, or undefined if Jira did not give all of them. */
export function wholeList(list: unknown, key: string): Json[] | undefined {
  const entries = entriesIn(list, key);
  return own(list, 'total') === entries.length ? entries : undefined;
}

/** Only Cloud cuts a history short, and only Cloud has this call. A deleted issue has no history. */
async function readHistoryPages(host: Host, site: Site, issueId: string): Promise<Json[]> {
  const jira = await patientJira(host, site);
  const edits: Json[] = [];
  for (;;) {
    const path = `/rest/api/2/issue/${issueId}/changelog?startAt=${edits.length}&maxResults=100`;
    const reply = await jira.call({ method: 'GET', path });
    if (isNotShown(reply)) return [];
    const total = own(reply.body, 'total');
    if (reply.status !== 200 || typeof total !== 'number')
      throw failureOf(reply, "a request for an issue's history");
    const page = entriesIn(reply.body, 'values');
    if (edits.push(...page) >= total) return edits;
    if (page.length === 0) throw incompleteList("an issue's history stopped short of its total");
  }
}

/** Every edit of an issue that was read `withChangelog`, oldest first. */
export async function readHistory(host: Host, site: Site, issue: Issue): Promise<Json[]> {
  const edits =
    wholeList(own(issue, 'changelog'), 'histories') ??
    (await readHistoryPages(host, site, idOf(issue)));
  const timeOf = (edit: Json): number => Date.parse(idAt(edit, 'created') ?? '');
  return edits.toSorted((a, b) => timeOf(a) - timeOf(b));
}
