// What is remembered about one entity for one webhook, besides the order of its deliveries: what the
// receiver has, and whatever features record. These are stored in the lane's item, so they change in
// the same write as the lane does, and cost none of their own. This file does no I/O.
import type { Position } from '../events/event.ts';
import type { Json } from '../platform/json.ts';
import {
  dropNeedlessLeaves,
  emptyLane,
  type Fact,
  givesEntity,
  type Lane,
  type LaneInput,
  type LaneKey,
  type Step,
  step,
} from './lane.ts';
import type { PreparedRequest } from './log/content.ts';

/** The last request about an entity that the receiver accepted. */
export interface Accepted extends Partial<
  Pick<PreparedRequest, 'destinationVersion' | 'formatId'>
> {
  state: Position;
  fingerprint?: string;
}

/** What the receiver has of an entity. `issueKey` is the key by which it knows, or knew, the issue. */
export type Receiver = { issueKey?: string } & (
  | { has: 'nothing' }
  /** It has nothing, because the content was restricted. Even a delete would tell it too much. */
  | { has: 'withheld' }
  /** Without `accepted`, a request may have landed, so nobody knows which state it has. */
  | { has: 'copy'; accepted?: Accepted }
);

/** Each feature's record, by name. The delivery core stores these, and never reads them. */
export type Records = Record<string, Json | undefined>;

/** Goes with a decision. If the record is no longer `from`, the whole decision is void. */
export interface RecordChange {
  name: string;
  from: Json | undefined;
  to: Json;
}

export type Input = LaneInput & { record?: RecordChange };

export interface StoredLane extends Lane {
  receiver: Receiver;
  records: Records;
}

export const newLane = (key: LaneKey): StoredLane => ({
  ...emptyLane(key),
  receiver: { has: 'nothing' },
  records: {},
});

function receiverAfter(receiver: Receiver, fact: Fact, lane: Lane): Receiver {
  const { issueKey } = receiver;
  if (fact.type === 'skipped' && fact.code === 'restricted' && receiver.has === 'nothing')
    return { has: 'withheld', issueKey };
  if (fact.type !== 'attempted' || fact.arrived === 'no') return receiver;

  const { delivery, request, state, shown, arrived } = fact;
  if (!givesEntity(delivery)) {
    if (receiver.has !== 'copy') return receiver;
    if (arrived === 'maybe') return { has: 'copy', issueKey };
    return { has: delivery.leftReason === 'restricted' ? 'withheld' : 'nothing', issueKey };
  }
  const known =
    shown?.issueKey ?? (receiver.has === 'copy' ? issueKey : undefined) ?? lane.issueKey;
  if (arrived === 'maybe') return { has: 'copy', issueKey: known };
  const { destinationVersion, formatId } = request;
  const accepted = { destinationVersion, formatId, state, fingerprint: shown?.fingerprint };
  return { has: 'copy', issueKey: known, accepted };
}

export type Applied = Step & { lane: StoredLane };

/** Gives the same lane object if nothing changed. */
export function applyInputs(stored: StoredLane, inputs: Input[], now: number): Applied {
  const result: Applied = { lane: stored, log: [], facts: [] };
  const hasCopy = (): boolean => result.lane.receiver.has === 'copy';

  function take({ lane, log, facts }: Step, change?: RecordChange): void {
    if (lane === result.lane) return;
    const { receiver, records } = result.lane;
    result.lane = {
      ...lane,
      receiver: facts.reduce((before, fact) => receiverAfter(before, fact, lane), receiver),
      records: change ? { ...records, [change.name]: change.to } : records,
    };
    result.log.push(...log);
    result.facts.push(...facts);
  }

  take(dropNeedlessLeaves(stored, hasCopy(), now));
  for (const input of inputs) {
    const { record } = input;
    if (record && !isSameJson(result.lane.records[record.name], record.from)) continue;
    take(step(result.lane, input, hasCopy(), now), record);
    take(dropNeedlessLeaves(result.lane, hasCopy(), now));
  }
  return result;
}

/** A record that has been stored and read again lacks the keys whose values were undefined. */
const isSameJson = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
