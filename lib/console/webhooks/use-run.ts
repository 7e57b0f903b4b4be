import { api, orNull } from '../api/client.ts';
import { type Data, REFRESH_MS, useData } from '../api/use-data.ts';

const PROGRESS_MS = 1000;

/** The latest backfill or verification, or null if there is none. It is read often while it runs. */
export const useRun = <Run extends { status: string }>(path: string): Data<Run | null> =>
  useData(path, (signal) => orNull(api<Run>('GET', path, undefined, { signal })), {
    refreshMs: (latest) => (latest?.status === 'running' ? PROGRESS_MS : REFRESH_MS),
  });
