import { MINUTE, SECOND } from '../../../lib/platform/clock.ts';
import { type Check, rule } from './rule.ts';
import { adminActionsOn, decidedBy, definitionsOf, idOf, kept } from './queries.ts';

const rate = rule('keepsTheRate/requests are as far apart as the limit says');
const retryAfter = rule('waitsWhenAsked/Retry-After is obeyed');
const disabled = rule('waitsWhenAsked/no request starts a second after a webhook is disabled');

/**
 * For this long after a `Retry-After`, a worker that read the webhook's status earlier may still
 * send.
 */
const STALE_STATUS_MS = 5 * SECOND;

export const keepsTheRate: Check = function* (_run, hook) {
  // The limit is on deliveries. One may be several calls to Slack, and a script makes its call when it likes.
  if (hook.slack ?? hook.definition.script) return;
  for (const [index, request] of hook.posted.entries()) {
    const lastAt = hook.posted[index - 1]?.at ?? 0;
    const definitions = definitionsOf(hook, { from: lastAt - MINUTE, to: request.at });
    const gapMs = SECOND / Math.max(...definitions.map((each) => each.ratePerSecond ?? Infinity));
    const sinceMs = request.at - lastAt;
    if (index > 0 && gapMs > 0)
      yield rate(
        sinceMs >= gapMs - 1,
        `${idOf(request)} came ${sinceMs} ms after the last request`,
      );
  }
};

export const waitsWhenAsked: Check = function* (run, hook) {
  // A bot that is disabled still takes back what has become restricted.
  const deliveries = hook.attempts.filter(({ url }) => !hook.slack || url.endsWith('postMessage'));
  for (const { from, to } of adminActionsOn(run, 'disabled', hook)) {
    const sent = deliveries.find((each) => decidedBy(run, each) > from && each.at < to);
    yield disabled(!sent, `A request came ${(sent?.at ?? 0) - from} ms after the reply at ${from}`);
  }
  // A fault can keep a worker from storing the `Retry-After`, and the script does not pass it on.
  if (run.plan.faultRate !== 'none' || hook.definition.script) return;
  for (const { answer, endedAt } of deliveries) {
    const text = answer.headers?.['retry-after'];
    if (!text || !kept(hook, ['url', 'slack'])) continue;
    const until = /^\d+$/.test(text) ? endedAt + Number(text) * SECOND : Date.parse(text);
    const early = deliveries.find(({ at }) => at > endedAt + STALE_STATUS_MS && at < until);
    yield retryAfter(!early, `A request came at ${early?.at}, before ${until}`);
  }
};
