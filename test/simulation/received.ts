import type { Arrival } from '../support/world/network.ts';
import type { SavedHook } from './context.ts';

/** The text of each object in a batch's list, exactly as it was sent. */
function itemTextsOf(text: string) {
  const texts: string[] = [];
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]+|\\.)*"|[{}]/g)) {
    if (token === '{' && ++depth === 2) start = index;
    if (token === '}' && depth-- === 2) texts.push(text.slice(start, index + 1));
  }
  return texts;
}

/** Each item of a batch, as if it had been sent alone. */
function itemsOf(request: Arrival): Arrival[] {
  if (!request.body.deliveries) return [request];
  return itemTextsOf(request.text).map((text, index) => {
    const body = request.body.deliveries[index];
    const headers = { ...request.headers, 'webhook-id': body.hookwell.deliveryId };
    return { ...request, headers, text, body, batch: request };
  });
}

/**
 * What a webhook's receiver got. `posted` has the HTTP requests. In the other lists, each batch is
 * replaced by its items. `attempts` is split into chat `messages`, and `requests` with Jira's structure.
 */
export function asReceived(hook: SavedHook) {
  const items = new Map(hook.requests.map((request) => [request, itemsOf(request)]));
  const attempts = [...items.values()].flat();
  return {
    ...hook,
    posted: hook.requests,
    attempts,
    accepted: hook.accepted.flatMap((request) => items.get(request)!),
    requests: attempts.filter(({ body }) => body.hookwell),
    messages: attempts.filter(({ body }) => !body.hookwell),
  };
}
