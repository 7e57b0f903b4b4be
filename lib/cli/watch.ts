import { inSteps } from '../admin/routes/in-steps.ts';
import { SECOND } from '../platform/clock.ts';
import { hasStatus } from './api.ts';
import type { Session } from './session.ts';

const POLL_MS = 2 * SECOND;
/** A short job should not take a whole poll interval, so the first waits grow from this. */
const FIRST_POLL_MS = 250;

/** Waits and then calls `read`. It keeps trying while the service is down. */
export async function nextPoll<T>(
  session: Session,
  read: () => Promise<T>,
  firstWaitMs = POLL_MS,
): Promise<T> {
  for (let waitMs = firstWaitMs; ; waitMs = POLL_MS) {
    await session.terminal.clock.sleep(waitMs);
    try {
      return await read();
    } catch (error) {
      if (!hasStatus(error, 0, 429, 500, 502, 503, 504)) throw error;
      session.progress(`${error.message} Still trying.`);
    }
  }
}

/** Shows the progress of a backfill or a verification until it ends, and gives its last view. */
export async function watchRun<View extends { status: string }>(
  session: Session,
  first: View,
  read: () => Promise<View>,
  describe: (view: View) => string,
): Promise<View> {
  session.note('Ctrl-C stops watching, but the job keeps running.');
  let view = first;
  for (
    let waitMs = FIRST_POLL_MS;
    view.status === 'running';
    waitMs = Math.min(2 * waitMs, POLL_MS)
  ) {
    session.progress(describe(view));
    view = await nextPoll(session, read, waitMs);
  }
  return view;
}

export const deleteAll = (session: Session, route: string): Promise<number> =>
  inSteps(
    'deleted',
    () => session.api.call('DELETE', route),
    (total) => session.progress(`Deleted ${total} so far`),
  );
