// A message's place is its key in the `byState` index. Each queue's places sort in this order:
//
//   f  failed
//   h  pulled: those with no lease, then the latest lease end down to the earliest
//   p  ready, the next to be taken first
//   r  waiting for a consumer's retry: the latest down to the earliest
//   w  delayed: the earliest up to the latest
//
// The last three count as pending. A lease that runs out joins the pending range by the clock alone,
// with no write. Likewise the retries and delays that are due form one range, where `r` meets `w`.

import { END_OF_TIME, fromSortableTime, sortableTime } from '../../platform/clock.ts';

export type Status = 'pending' | 'processing' | 'failed';

/** A message's turn among those of the same priority. */
export interface Turn {
  /** From SQS FIFO: a decimal of up to 128 bits. */
  sequence: string;
  /** Orders the messages of a batch, which share a sequence number. The first has none. */
  position?: number;
}

/** All that decides a message's place. */
export interface Placement extends Turn {
  /** The stored status. Read it through `statusAt`, which allows for a lease that has ended. */
  status: Status;
  priority: number;
  leaseUntil?: number;
  /** When the consumer that failed on the message tries it again. */
  retryAt?: number;
  delayedUntil?: number;
}

/** Both ends are included. */
export interface Range {
  from: string;
  to: string;
}

const sortable = (value: bigint, width: number): string => value.toString(36).padStart(width, '0');

const turnText = ({ sequence, position }: Turn): string =>
  sortable(BigInt(sequence), 25) + (position ? sortable(BigInt(position), 3) : '');

export const laterTurn = (a: Turn, b: Turn): Turn => (turnText(a) < turnText(b) ? b : a);

export const nextTurn = ({ sequence, position = 0 }: Turn): Turn => ({
  sequence,
  position: position + 1,
});

const rankText = (message: Placement): string =>
  sortable(BigInt(Number.MAX_SAFE_INTEGER) - BigInt(message.priority), 11) + turnText(message);

const heldUntil = (at: number): string => `h${sortableTime(END_OF_TIME - at)}`;
const retriedAt = (at: number): string => `r${sortableTime(END_OF_TIME - at)}`;
const delayedTo = (at: number): string => `w${sortableTime(at)}`;

function prefixOf({ status, leaseUntil = END_OF_TIME, retryAt, delayedUntil }: Placement): string {
  if (status === 'failed') return 'f';
  if (status === 'processing') return heldUntil(leaseUntil);
  if (retryAt !== undefined) return retriedAt(retryAt);
  return delayedUntil === undefined ? 'p' : delayedTo(delayedUntil);
}

export const placeOf = (message: Placement): string => prefixOf(message) + rankText(message);

/** When the lease, retry wait or delay of a place ends; undefined for any other place. */
export function waitEndOf(place: string): number | undefined {
  const time = fromSortableTime(place.slice(1));
  if (place.startsWith('w')) return time;
  return /^[hr]/.test(place) ? END_OF_TIME - time : undefined;
}

export const rangesAt = (now: number): Record<Status | 'expired' | 'ready', Range> => ({
  failed: { from: 'f', to: 'g' },
  processing: { from: 'h', to: heldUntil(now) },
  pending: { from: heldUntil(now), to: 'x' },
  expired: { from: heldUntil(now), to: 'i' },
  ready: { from: heldUntil(now), to: 'q' },
});

/** The delayed messages that are due. `retries` says which of those that wait for a retry to add. */
export const dueAt = (now: number, retries: 'all' | 'due' | 'none'): Range => ({
  from: { all: 'r', due: retriedAt(now), none: 'w' }[retries],
  to: delayedTo(now + 1),
});

export const EVERY_PLACE: Range = { from: 'f', to: 'x' };
/** Stored as ready. Unlike `rangesAt(now).ready`, it leaves out messages whose lease has ended. */
export const WRITTEN_READY: Range = { from: 'p', to: 'q' };
export const READY_OR_LEASED: Range = { from: heldUntil(END_OF_TIME - 1), to: 'q' };
export const RETRYING: Range = { from: 'r', to: 's' };
export const DELAYED: Range = { from: 'w', to: 'x' };
