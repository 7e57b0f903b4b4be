import { useState } from 'preact/hooks';
import type { List } from '../../admin/routes/paging.ts';
import { api, withQuery } from './client.ts';
import { type Data, type DataOptions, REFRESH_MS, useData } from './use-data.ts';

const LARGEST_PAGE = 1000;
const FIRST_ROWS = 100;

/** Reads pages until it has `wanted` items. Any other keys are those of the last page. */
export async function listOf<T, Page extends List<T> = List<T>>(
  path: string,
  signal?: AbortSignal,
  wanted = Infinity,
): Promise<Page> {
  const items: T[] = [];
  let page: Page | undefined;
  do {
    const limit = String(Math.min(wanted - items.length, LARGEST_PAGE));
    page = await api<Page>('GET', withQuery(path, { limit, cursor: page?.cursor }), undefined, {
      signal,
    });
    items.push(...page.items);
  } while (page.cursor && items.length < wanted);
  return { ...page, items };
}

/** Every page of a list. */
export const useAll = <T>(path: string | undefined, options?: DataOptions<T[]>): Data<T[]> =>
  useData(path, async (signal) => (await listOf<T>(path ?? '', signal)).items, options);

export interface Pages<T> extends Data<T[]> {
  /** Absent at the end of the list. */
  more?: () => void;
}

/** The start of a long list. It stops refreshing once the user loads more. */
export function usePages<T>(path: string): Pages<T> {
  const [asked, setAsked] = useState({ path, rows: FIRST_ROWS });
  const rows = asked.path === path ? asked.rows : FIRST_ROWS;
  const data = useData(path, (signal) => listOf<T>(path, signal, rows), {
    variant: rows,
    refreshMs: rows === FIRST_ROWS ? REFRESH_MS : undefined,
  });
  // Each step reads from the top again. Tripling the rows keeps the total work linear.
  const more = (): void => setAsked({ path, rows: rows * 3 });
  return { ...data, value: data.value?.items, more: data.value?.cursor ? more : undefined };
}
