// Reads a channel to find messages whose timestamps Slack never gave. Each post carries its
// delivery's id as metadata for this purpose. Nothing that is read is stored or logged.
import type { Failure, NotSent } from '../../delivery/index.ts';
import { MINUTE, SECOND } from '../../platform/clock.ts';
import { idAt, type Json, own } from '../../platform/json.ts';
import { type Call, isTemporary, type SlackReply } from './api.ts';
import type { MessageRecord } from './messages.ts';

export type Search =
  /** The record has the timestamps of all the copies that Slack showed. */
  | { kind: 'searched'; record: MessageRecord }
  /** The token may not read the channel. */
  | { kind: 'unreadable'; outcome: Failure }
  /** A later try may succeed. */
  | { kind: 'failed'; outcome: Failure | NotSent };

/** Allows for Slack's clock, and for a post that Slack acts on long after its sender gave up. */
const MARGIN_MS = 5 * MINUTE;

/** Undefined for a channel that is given by its id. */
export const channelNameOf = (channel: string): string | undefined =>
  /^[CGD][A-Z\d]+$/.test(channel) ? undefined : channel.replace(/^#/, '').toLowerCase();

export const metadataOf = (deliveryId: string): Json => ({
  event_type: 'hookwell_delivery',
  event_payload: { delivery_id: deliveryId },
});

/** Gives the items under `key` on every page, or the reply that failed. */
async function readAll(
  call: Call,
  method: string,
  key: string,
  query: Record<string, string>,
): Promise<unknown[] | SlackReply> {
  const items: unknown[] = [];
  let cursor: string | undefined;
  do {
    const page = new URLSearchParams({ ...query, limit: '100', ...(cursor && { cursor }) });
    const reply = await call(method, page);
    if (reply.outcome.kind !== 'accepted') return reply;
    items.push(...[own(reply.json, key) ?? []].flat());
    cursor = idAt(reply.json, 'response_metadata', 'next_cursor');
  } while (cursor);
  return items;
}

function failedSearch(reply: SlackReply): Search {
  const outcome = reply.outcome as Failure | NotSent;
  return outcome.kind === 'not-sent' || isTemporary(reply)
    ? { kind: 'failed', outcome }
    : { kind: 'unreadable', outcome };
}

/** Posting takes a channel's name, but reading needs its id. An unknown name is given back as it is. */
async function findChannelId(call: Call, channel: string): Promise<string | SlackReply> {
  const name = channelNameOf(channel);
  if (!name) return channel;
  const types = 'public_channel,private_channel';
  const channels = await readAll(call, 'users.conversations', 'channels', { types });
  if (!Array.isArray(channels)) return channels;
  const found = channels.find((each) => idAt(each, 'name') === name);
  return idAt(found, 'id') ?? channel;
}

/** A thread that has been deleted has no messages. */
async function readMessages(
  call: Call,
  query: Record<string, string>,
): Promise<unknown[] | SlackReply> {
  const method = query.ts ? 'conversations.replies' : 'conversations.history';
  const read = await readAll(call, method, 'messages', { ...query, include_all_metadata: 'true' });
  return !Array.isArray(read) && read.error === 'thread_not_found' ? [] : read;
}

const deliveryIdOf = (message: unknown): string | undefined =>
  idAt(message, 'metadata', 'event_payload', 'delivery_id');

function withCopies(record: MessageRecord, copies: unknown[]): MessageRecord {
  const found = copies.flatMap((copy) => idAt(copy, 'ts') ?? []).sort();
  return { ...record, timestamps: [...new Set([...record.timestamps, ...found])] };
}

/** Looks for the posts that may have landed. They stay unconfirmed while one could still land. */
export async function findUnconfirmed(
  call: Call,
  record: MessageRecord,
  now: number,
): Promise<Search> {
  const { unconfirmed, threadTs, busyUntil = 0 } = record;
  if (!unconfirmed) return { kind: 'searched', record };
  const channel = await findChannelId(call, record.channel);
  if (typeof channel !== 'string') return failedSearch(channel);
  const messages = await readMessages(call, {
    channel,
    ...(threadTs && { ts: threadTs }),
    oldest: ((unconfirmed.from - MARGIN_MS) / SECOND).toFixed(6),
    latest: ((unconfirmed.to + MARGIN_MS) / SECOND).toFixed(6),
  });
  if (!Array.isArray(messages)) return failedSearch(messages);
  const copies = messages.filter((message) => deliveryIdOf(message) === record.deliveryId);
  const searched = { ...record, channel, unconfirmed: now < busyUntil ? unconfirmed : undefined };
  return { kind: 'searched', record: withCopies(searched, copies) };
}

/** Adds the bot's replies that have no metadata, and so no records, to their first message's record. */
export async function findUnrecordedReplies(call: Call, record: MessageRecord): Promise<Search> {
  const [ts] = record.timestamps;
  if (!record.hasUnrecordedReplies || !ts) return { kind: 'searched', record };
  const messages = await readMessages(call, { channel: record.channel, ts });
  if (!Array.isArray(messages)) return failedSearch(messages);
  const botId = idAt(messages[0], 'bot_id');
  const replies = messages.filter(
    (message) => botId && idAt(message, 'bot_id') === botId && !deliveryIdOf(message),
  );
  const searched = { ...record, hasUnrecordedReplies: undefined };
  return { kind: 'searched', record: withCopies(searched, replies) };
}
