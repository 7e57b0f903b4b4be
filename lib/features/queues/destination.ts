// A script queue, as a webhook's destination.
import { type Destination, type Message, type Outcome, Unsendable } from '../../delivery/index.ts';
import { subjectsOf } from '../../events/erasures.ts';
import { mentionsIn, storedMentions } from '../../events/mentions.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { eventsIn } from '../../jira/events/naming.ts';
import { siteOf } from '../../jira/site.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { own, parseJson } from '../../platform/json.ts';
import { messageOf, Problem } from '../../platform/problem.ts';
import { MB } from '../../platform/sizes.ts';
import { inTeam } from '../../platform/team-scope.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { sendWithoutCopies } from './admit.ts';
import { ledgerOf } from './ledger.ts';
import { MAX_PAYLOAD_BYTES } from './limits.ts';
import type { Message as QueuedMessage, Origin } from './message.ts';
import { keyFor, pushMessages, storedJson } from './push.ts';
import { type Queue, queueStore } from './queue.ts';

const PUSH_TIME_MS = 20 * SECOND;
const CALLS_AT_ONCE = 16;
/** A batch is written one message after another, so a larger one would keep its last message waiting. */
const MESSAGES_PER_CALL = 25;

/** The delivery's id is the idempotency key, so a repeat adds nothing, while a replay does. */
const idempotencyKeyOf = (deliveryId: string): string => `delivery ${deliveryId}`;

export const keyOfDelivery = (queue: Queue, deliveryId: string): string =>
  keyFor(queue, idempotencyKeyOf(deliveryId));

/**
 * Keeps the message of a request that is being given up from reaching its queue late. If it
 * has reached the queue already, it is left there, and returned.
 */
export async function excludeDelivery(
  host: Host,
  { destination, team }: Webhook,
  deliveryId: string,
): Promise<{ queue: Queue; message: QueuedMessage } | undefined> {
  const queue =
    destination.kind === 'queue' && (await queueStore(inTeam(host, team)).find(destination.name));
  if (!queue) return undefined;
  const [ledger, key] = [ledgerOf(host, queue.id), keyOfDelivery(queue, deliveryId)];
  for (;;) {
    const message = (await ledger.find([key])).get(key);
    if (message) return message === 'deleted' ? undefined : { queue, message };
    if (await ledger.exclude(key)) return undefined;
  }
}

function originOf({
  deliveryId,
  eventType,
  elementId,
  format,
  payload,
}: Message): Origin | undefined {
  if (format.template === undefined) return undefined;
  // A leave notice has nothing to erase.
  const shown = own(payload, 'hookwell', 'left') ? undefined : payload;
  const subjects = shown ? eventsIn(shown).flatMap((event) => subjectsOf(event)) : [];
  return {
    site: siteOf(format).site,
    deliveryId,
    elementId,
    entity: `${typeNamed(eventType).noun}:${elementId}`,
    mentions: storedMentions(new Set([...subjects, ...mentionsIn(shown)])),
  };
}

async function push(host: Host, name: string, sent: Message[]): Promise<Outcome | Outcome[]> {
  try {
    const queue = await queueStore(host).find(name);
    if (!queue) {
      const error = `There is no queue named "${name}"`;
      return { kind: 'unavailable', code: 'refused', statusCode: 404, error };
    }
    const requests = sent.map((message) => ({
      payload: parseJson(message.body.toString()),
      idempotencyKey: idempotencyKeyOf(message.deliveryId),
      origin: originOf(message),
    }));
    return (await pushMessages(host, queue, requests, sendWithoutCopies)).map(({ id }) => ({
      kind: 'accepted',
      statusCode: 200,
      response: JSON.stringify({ id }),
    }));
  } catch (error) {
    const isRefusal = error instanceof Problem && error.status < 500;
    return {
      ...(isRefusal
        ? { kind: 'refused', code: 'refused', statusCode: error.status }
        : { kind: 'no-reply', code: 'no-reply', statusCode: 0, mayHaveLanded: true }),
      error: isRefusal ? 'The queue refused the message' : 'The message could not be stored',
      privateError: messageOf(error),
    };
  }
}

/** A payload that no queue takes says nothing about this queue's health, so it is never pushed. */
async function check({ body }: Message): Promise<void> {
  try {
    storedJson('payload', parseJson(body.toString()));
  } catch (error) {
    throw new Unsendable(`A queue cannot take this body: ${messageOf(error)}`);
  }
}

export function queueDestination(host: Host, webhook: Webhook, name: string): Destination {
  return {
    limits: {
      // A rate limit counts calls, and for a queue it must count messages.
      items: webhook.ratePerSecond === undefined ? MESSAGES_PER_CALL : 1,
      bytes: MAX_PAYLOAD_BYTES,
      batchBytes: MB,
      timeMs: PUSH_TIME_MS,
      concurrency: CALLS_AT_ONCE,
    },
    check,
    send: (messages) => push(host, name, messages),
  };
}
