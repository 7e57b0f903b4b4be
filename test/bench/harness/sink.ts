import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../../../lib/platform/http/listen.ts';

/** A receiver that keeps nothing. `take` is told when the last byte came, and may give a status. */
export async function startSink(
  take: (body: Buffer, at: number) => number | void = () => {},
  { replyMs = 0 } = {},
) {
  const sink = { requests: 0 };
  const server = createServer((request, response) => {
    buffer(request).then(
      (body) => {
        sink.requests++;
        response.statusCode = take(body, Date.now()) ?? 200;
        if (replyMs > 0) setTimeout(() => response.end(), replyMs);
        else response.end();
      },
      () => response.destroy(),
    );
  });
  const listening = await listen(server);
  return Object.assign(sink, {
    url: listening.url,
    [Symbol.asyncDispose]: () => listening.close(),
  });
}

export async function until(holds: () => boolean, what: string, limitMs = 60_000) {
  const deadline = Date.now() + limitMs;
  while (!holds()) {
    if (Date.now() > deadline) throw new Error(`After ${limitMs} ms, still waiting for ${what}`);
    await sleep(5);
  }
}
