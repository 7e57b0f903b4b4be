import { idAt, own } from '../platform/json.ts';
import type { Jira } from './client.ts';
import {
  fetchCloudPage,
  idOf,
  issuesIn,
  MAX_STALLS,
  incompleteList,
  type Query,
  type SearchCursor,
  type SearchPage,
  takeUnseen,
} from './search-page.ts';

/**
 * Pages through a Cloud search. Only a missing token marks the end: a page can be short or empty.
 */
export async function* pageByToken(
  jira: Jira,
  query: Query,
  after?: SearchCursor,
): AsyncGenerator<SearchPage> {
  const seen = new Set(after?.seen ?? after?.recent);
  const used = new Set<string | undefined>();
  let token = after?.token;
  let stalls = 0;
  for (;;) {
    used.add(token);
    const reply = await fetchCloudPage(jira, query, token);
    const listed = issuesIn(reply);
    const issues = takeUnseen(listed, seen);
    const isLast = own(reply.body, 'isLast');
    token = idAt(reply.body, 'nextPageToken');
    if (isLast === true || (!token && isLast !== false)) return yield { issues };

    stalls = issues.length > 0 ? 0 : stalls + 1;
    if (!token) throw incompleteList('it reported more pages, but gave no page token');
    if (used.has(token)) throw incompleteList('it repeated a page token');
    if (stalls > MAX_STALLS) throw incompleteList(`${stalls} pages in a row had nothing new`);
    yield { issues, next: { token, recent: listed.map(idOf) } };
  }
}
