// A watch is a due row for one thing that may be in trouble, such as a webhook. Any function can
// start one with a signal. Its job, in `features/monitor`, runs until the trouble is over, so nothing
// is spent on monitoring while all is well.
import { MINUTE, SECOND } from '../platform/clock.ts';
import { type Host, perHost } from '../platform/host.ts';
import { type DueRow, dueTable, rowKey, subjectOf } from './row.ts';
import { bringForward } from './wake.ts';

/** The job reads the state of these, so a signal only says that it should look. */
type Inspected = 'webhook' | 'queue' | 'sweep' | 'take-back';

/** Nothing but the signals records these. */
export type Signalled =
  'failing-job' | 'overdue' | 'jira-refused' | 'bad-signature' | 'bad-body' | 'too-large';

export type Topic = Inspected | Signalled;

export interface Signals {
  firstSignalAt: number;
  lastSignalAt: number;
  /** A lower bound, since an instance that signals often holds some back. */
  signals: number;
  /** From the last signal. */
  detail?: string;
}

export type Watch = DueRow & Signals;

/** A watch lasts this long after a signal, so it sees the writes that follow the signal. */
export const LINGER_MS = MINUTE;

const FIRST_LOOK_MS = 5 * SECOND;
const QUOTA_PERIOD_MS = LINGER_MS / 2;
const WRITES_PER_PERIOD = 3;

interface Quota {
  since: number;
  writes: number;
  heldBack: number;
  lastWrite?: Promise<void>;
}

const quotasOf = perHost(() => new Map<string, Quota>());

export function topicOf({ pk }: DueRow): { topic: Topic; id: string } {
  const [topic, ...id] = subjectOf(pk).split(' ');
  return { topic: topic as Topic, id: id.join(' ') };
}

async function writeSignal(
  host: Host,
  subject: string,
  count: number,
  detail: string,
): Promise<void> {
  const key = rowKey('watch', subject);
  const now = host.clock.now();
  const row = await dueTable(host).update(key, {
    set: [
      '#status = if_not_exists(#status, :pending)',
      '#dueAt = if_not_exists(#dueAt, :soon)',
      '#firstSignalAt = if_not_exists(#firstSignalAt, :now)',
      '#lastSignalAt = :now',
      '#detail = :detail',
    ],
    remove: ['#arm'],
    add: ['#version :one', '#signals :count'],
    values: { pending: 'PENDING', soon: now + FIRST_LOOK_MS, now, detail, one: 1, count },
  });
  if ((row?.dueAt ?? 0) > now + LINGER_MS) await bringForward(host, key, now + LINGER_MS);
}

/**
 * Has the monitor look at something. Call it before the write that records a trouble, so that a
 * crash between the two hides nothing. However often it is called, it makes a few writes a minute.
 */
export function signal(host: Host, topic: Topic, id: string, detail = ''): Promise<void> {
  const subject = `${topic} ${id}`;
  const now = host.clock.now();
  const quota = quotasOf(host).get(subject) ?? { since: now, writes: 0, heldBack: 0 };
  quotasOf(host).set(subject, quota);
  if (now - quota.since >= QUOTA_PERIOD_MS) Object.assign(quota, { since: now, writes: 0 });
  quota.heldBack++;
  if (quota.lastWrite && quota.writes >= WRITES_PER_PERIOD) return quota.lastWrite;

  quota.lastWrite = writeSignal(host, subject, quota.heldBack, detail);
  quota.lastWrite.catch(() => (quota.lastWrite = undefined));
  quota.heldBack = 0;
  quota.writes++;
  return quota.lastWrite;
}

/** For a caller whose own outcome must not depend on the signal. */
export const trySignal = (...args: Parameters<typeof signal>): Promise<void> =>
  signal(...args).catch((error: unknown) =>
    args[0].log.warn('Could not signal a trouble', { topic: args[1], error }),
  );

/** Forgets the signals so far, once their cause is known to have gone. */
export async function endWatch(host: Host, topic: Signalled, id: string): Promise<void> {
  await dueTable(host).delete(rowKey('watch', `${topic} ${id}`));
}
