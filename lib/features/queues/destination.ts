// A script queue, as a webhook's destination.
import { type Destination, type Message, type Outcome, Unsendable } from '../../delivery/index.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { parseJson } from '../../platform/json.ts';
import { messageOf, Problem } from '../../platform/problem.ts';
import { MAX_PAYLOAD_BYTES } from './limits.ts';
import { pushMessage, storedJson } from './push.ts';
import { queueStore } from './queue.ts';

const PUSH_TIME_MS = 20 * SECOND;
const PUSHES_AT_ONCE = 16;

/** The delivery's id is the idempotency key, so a repeat adds nothing, while a replay does. */
async function push(host: Host, name: string, { deliveryId, body }: Message): Promise<Outcome> {
  try {
    const queue = await queueStore(host).find(name);
    if (!queue) {
      const error = `There is no queue named "${name}"`;
      return { kind: 'unavailable', code: 'refused', statusCode: 404, error };
    }
    const { message } = await pushMessage(host, queue, {
      payload: parseJson(body.toString()),
      idempotencyKey: `delivery ${deliveryId}`,
    });
    return { kind: 'accepted', statusCode: 200, response: JSON.stringify({ id: message.id }) };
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

export function queueDestination(host: Host, name: string): Destination {
  return {
    limits: {
      items: 1,
      bytes: MAX_PAYLOAD_BYTES,
      timeMs: PUSH_TIME_MS,
      concurrency: PUSHES_AT_ONCE,
    },
    check,
    send: ([message]) => push(host, name, message as Message),
  };
}
