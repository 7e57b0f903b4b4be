import type { Issue } from './events/body.ts';
import { chunked } from '../platform/batches.ts';
import { SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { type Jira, savedJira } from './client.ts';
import { fieldIdOf, isCustomNameEntry } from './fields.ts';
import { pageByOffset } from './page-by-offset.ts';
import { pageByToken } from './page-by-token.ts';
import { idOf, PAGE_SIZE, type Query, type SearchCursor, type SearchPage } from './search-page.ts';
import type { Site } from './site.ts';

export interface Search extends Omit<Query, 'fields'> {
  /** Fields in any spelling; by default the navigable ones. `security` and `updated` always come too. */
  fields?: string[];
  after?: SearchCursor;
}

const MAX_WAIT_MS = 30 * SECOND;

const pagesOf = (jira: Jira, query: Query, after?: SearchCursor): AsyncGenerator<SearchPage> =>
  (jira.deployment === 'cloud' ? pageByToken : pageByOffset)(jira, query, after);

/**
 * Cuts long pages into short ones, so that a caller can stop after any 100 issues. A cursor inside a
 * long page points at the start of that page, and lists the issues to pass over when it is read again.
 */
async function* inShortPages(
  pages: AsyncGenerator<SearchPage>,
  after: SearchCursor = { recent: [] },
): AsyncGenerator<SearchPage> {
  let cursor = after;
  for await (const { issues, next } of pages) {
    const parts = chunked(issues, PAGE_SIZE);
    for (const part of parts.slice(0, -1)) {
      cursor = { ...cursor, recent: [...cursor.recent, ...part.map(idOf)] };
      yield { issues: part, next: cursor };
    }
    yield { issues: parts.at(-1) ?? [], next };
    cursor = next ?? cursor;
  }
}

/** Yields each match once, at most 100 at a time. Throws `JiraUnavailable` if the list cannot be read to its end. */
export async function* searchPages(
  host: Host,
  site: Site,
  { fields = ['*navigable'], after, ...query }: Search,
): AsyncGenerator<SearchPage> {
  const jira = await savedJira(host, site, { maxWaitMs: MAX_WAIT_MS });
  const ids = fields
    .filter((field) => !isCustomNameEntry(field))
    .flatMap((field) => [field, fieldIdOf(field)]);
  // Without `security`, a restricted issue would look public. `updated` orders it among events.
  const allFields = [...new Set([...ids, 'security', 'updated'])];
  yield* inShortPages(pagesOf(jira, { ...query, fields: allFields }, after), after);
}

/** Reads every match into memory, so use it only for short lists. */
export async function searchAll(jira: Jira, query: Query): Promise<Issue[]> {
  return (await Array.fromAsync(pagesOf(jira, query))).flatMap((page) => page.issues);
}
