import { type Check, rule } from './rule.ts';
import { definitionsFor, definitionsOf, entityNamedBy, idOf } from './queries.ts';

const withinSize = rule('batchesAreSound/a request is a batch of at most the size');
const oneItemEach = rule('batchesAreSound/an element is in a batch at most once');
const sameBatch = rule('batchesAreSound/a webhook-id always has the same bytes');
const sameItem = rule('batchesAreSound/an item has the same bytes in every batch');

/** Every other check sees a batch's items as if each had been sent alone. */
export const batchesAreSound: Check = function* (run, hook) {
  if (!definitionsOf(hook).some(({ batch }) => batch)) return;
  for (const request of hook.posted) {
    const sizes = definitionsFor(run, hook, request).map(({ batch }) => batch?.size ?? 0);
    if (sizes.includes(0)) continue;
    const items: any[] = request.body.deliveries ?? [];
    const entities = items.map(({ hookwell }) => entityNamedBy(hookwell));
    const problem = `${idOf(request)} has [${entities.join()}]`;
    yield withinSize(items.length > 0 && items.length <= Math.max(...sizes), problem);
    if (items.length > 1) yield oneItemEach(new Set(entities).size === items.length, problem);
  }
  for (const [id, [first, ...repeats]] of Map.groupBy(hook.posted, idOf))
    for (const { text } of repeats) yield sameBatch(text === first.text, `${id} had two bodies`);
  for (const [id, [first, ...repeats]] of Map.groupBy(hook.attempts, idOf)) {
    for (const { text } of repeats.filter(
      ({ batch }) => batch && idOf(batch) !== idOf(first.batch ?? first),
    ))
      yield sameItem(text === first.text, `${id} had two bodies`);
  }
};
