import type { Reply } from '../../admin/client.ts';
import { api, orNull } from '../api/client.ts';
import { type Data, REFRESH_MS, useData } from '../api/use-data.ts';

const PROGRESS_MS = 1000;

/** The latest backfill or verification, or null if there is none. It is read often while it runs. */
export const useRun = <Op extends `GET /webhooks/{id}/${'backfill' | 'verify'}`>(
  operation: Op,
  id: string,
): Data<Reply<Op> | null> =>
  useData(
    `${operation} ${id}`,
    (signal) => orNull(api<typeof operation>(operation, ...([{ id, signal }] as never))),
    {
      refreshMs: (latest) => (latest?.status === 'running' ? PROGRESS_MS : REFRESH_MS),
    },
  );
