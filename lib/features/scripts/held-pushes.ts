// A batch that fails is run again in other groups, and nothing says which item a push was for. So
// the pushes of a batch's run are held, and are made only if the run succeeds.
//
// That is safe only while the run has written nothing else. A write that outlasts a failed run, such
// as a mark in the store, can make the next run skip a push. So such a write ends the holding.
import type { Host } from '../../platform/host.ts';
import { Problem } from '../../platform/problem.ts';
import { MB } from '../../platform/sizes.ts';
import type { MessageView } from '../queues/message.ts';
import { preparePush, type PushRequest } from '../queues/push.ts';
import type { Queue } from '../queues/queue.ts';
import { MAX_HELD_PUSH_BYTES, MAX_HELD_PUSHES } from './limits.ts';

export interface HeldPushes {
  /** Gives the message as it will be. After `release`, the push is made at once. */
  hold(queue: Queue, request: PushRequest): Promise<MessageView>;
  /** Makes the held pushes, in their order, and holds no more. */
  release(): Promise<void>;
}

export function heldPushes(host: Host): HeldPushes {
  const sends: (() => Promise<unknown>)[] = [];
  let bytes = 0;
  let isReleased = false;
  return {
    async hold(queue, request) {
      const { message, send } = await preparePush(host, queue, request);
      if (!send) return message;
      if (isReleased) return send();
      bytes += Buffer.byteLength(JSON.stringify(request.payload));
      if (sends.length >= MAX_HELD_PUSHES || bytes > MAX_HELD_PUSH_BYTES) {
        const limit = `${MAX_HELD_PUSHES} pushes or ${MAX_HELD_PUSH_BYTES / MB} MB`;
        throw new Problem(413, `over the limit of ${limit} for one batch; lower batch.size`);
      }
      sends.push(send);
      return message;
    },
    async release() {
      // Each is removed only once it is made, so that after a failure the next call makes the rest.
      while (sends[0]) {
        await sends[0]();
        sends.shift();
      }
      isReleased = true;
    },
  };
}
