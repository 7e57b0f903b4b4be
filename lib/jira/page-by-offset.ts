import { own } from '../platform/json.ts';
import type { Jira } from './client.ts';
import {
  fetchDataCenterPage,
  idOf,
  issuesIn,
  MAX_STALLS,
  incompleteList,
  type Query,
  type SearchCursor,
  type SearchPage,
  takeUnseen,
} from './search-page.ts';

const STEP_BACK = 50;
const MAX_PASSES = 3;

/** Pages overlap by one issue, unless that would leave no room to advance. */
const overlaps = (idsBefore: string[]): boolean => idsBefore.length > 1;

/**
 * Pages through a Data Center search, whose results shift as issues are edited. When an issue
 * leaves the results, later issues move back past the offset, so each page must begin with an issue
 * that was already seen. When an issue moves to a page that was already read, the count ends short
 * of the total, and the list is read again.
 */
export async function* pageByOffset(
  jira: Jira,
  query: Query,
  after?: SearchCursor,
): AsyncGenerator<SearchPage> {
  const seen = new Set(after?.seen ?? after?.recent);
  let { startAt = 0, recent = [] } = after ?? {};
  let [furthest, stalls, pass] = [0, 0, 1];
  for (;;) {
    if (stalls++ > MAX_STALLS) throw incompleteList('its pages stopped short of the total');
    const reply = await fetchDataCenterPage(jira, query, startAt);
    const listed = issuesIn(reply);
    const total = own(reply.body, 'total');
    if (typeof total !== 'number') throw incompleteList('it gave no total');

    const ids = listed.map(idOf);
    if (startAt > 0 && overlaps(recent) && !seen.has(ids[0] ?? '')) {
      startAt = Math.max(0, startAt - STEP_BACK);
      continue;
    }

    const issues = takeUnseen(listed, seen);
    const end = startAt + ids.length;
    if (issues.length > 0 || end > furthest) stalls = 0;
    // A resumed search that did not keep the ids it had seen cannot check the count.
    const allSeen = (after && !after.seen) || seen.size >= total;
    if (allSeen && (end >= total || pass > 1)) return yield { issues };

    if (end < total) {
      [startAt, recent, furthest] = [overlaps(ids) ? end - 1 : end, ids, Math.max(furthest, end)];
    } else if (pass++ < MAX_PASSES) {
      [startAt, recent, furthest] = [0, [], 0];
    } else {
      throw incompleteList(`it counted ${total} issues and listed ${seen.size}`);
    }
    yield { issues, next: { startAt, recent } };
  }
}
