// The receiver of each webhook: how it is set up, how it fails, and what it got.
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { SLACK_TOKEN, slackApi } from '../support/slack-api.ts';
import type { Answer, Arrival, Receiver } from '../support/world/network.ts';
import { type HookPlan, RECEIVER_FAULTS } from './plan.ts';
import type { Context, SavedHook, Version } from './context.ts';
import type { Definition } from './purposes.ts';
import { asWritten } from './teams.ts';

/** A receiver with a `poisonStatus` refuses every issue that has this word in its summary. */
export const POISON = 'poison';

export const isPoisoned = (body: any): boolean => body.issue?.fields?.summary?.includes(POISON);

/** A receiver that alternates between healthy periods and periods with the plan's kind of fault. */
function answersOf(
  context: Context,
  { name, receiverKind, definition, poisonStatus }: HookPlan,
): Receiver['script'] {
  const { world } = context;
  const random = context.randomFor(`receiver of ${name}`);
  const timeoutMs = (definition.timeoutSeconds ?? 15) * SECOND;
  const faultyAnswers: Record<(typeof RECEIVER_FAULTS)[number], () => Answer> = {
    flaps: () => ({ status: random.pick(['unreachable', 502, 503, 504] as const) }),
    hangs: () => ({ afterMs: random.pick([Infinity, timeoutMs + random.spread(100, MINUTE)]) }),
    refuses: () => ({ status: random.pick([400, 404, 500]), afterMs: random.spread(10, 1500) }),
    slow: () => ({ afterMs: random.between(SECOND, timeoutMs - 1) }),
    asksToWait() {
      const seconds = random.between(1, 90);
      const date = new Date(world.clock.now() + seconds * SECOND).toUTCString();
      const headers = { 'retry-after': random.pick([String(seconds), date]) };
      return { status: random.pick([429, 503]), headers };
    },
    erratic: () => (random.chance(0.4) ? {} : faultyAnswers[random.pick(RECEIVER_FAULTS)]()),
  };
  let period = { isHealthy: true, until: 0 };
  return ({ at, body }) => {
    const { outage } = context;
    if (outage && at >= outage.from && at < outage.to) return outage.answer;
    if (context.faultsActive && poisonStatus && (body.deliveries ?? [body]).some(isPoisoned))
      return { status: poisonStatus };
    if (at > period.until)
      period = { isHealthy: random.chance(0.45), until: at + random.spread(SECOND, 3 * MINUTE) };
    return receiverKind === 'healthy' || period.isHealthy || !context.faultsActive
      ? { afterMs: random.spread(10, 300) }
      : faultyAnswers[receiverKind]();
  };
}

/** Passes the script's event on to the receiver, so that the checks see it as they see a request. */
const forwardingTo = (connection: string) => `
  const idOf = ({ hookwell }) => hookwell.deliveryId;
  const id = event.deliveries ? 'batch of ' + event.deliveries.map(idOf) : idOf(event);
  const options = { method: 'POST', headers: { 'webhook-id': id }, body: event };
  const { ok, status } = request('${connection}', '', options);
  if (!ok) throw new Error('The receiver answered ' + status);`;

/** The keys of a definition that lead to the receiver at `url`. A script is saved first. */
async function setUpDestination(
  { world }: Context,
  { slack, script, team }: Definition,
  url: string,
) {
  if (slack) return { slack: { ...slack, token: SLACK_TOKEN, apiUrl: url } };
  if (!script) return { url };
  const name = `${script}-${new URL(url).hostname.split('.')[0]}`;
  await world.ok('POST', '/api/connections', { name, team, baseUrl: url });
  await world.ok('POST', '/api/scripts', {
    name,
    team,
    source: forwardingTo(name),
    connections: [name],
  });
  return { script: name };
}

/** Saves a webhook, with a receiver of its own. */
export async function saveHook(context: Context, hook: HookPlan): Promise<SavedHook> {
  const { world, site } = context;
  const slack = hook.definition.slack && slackApi();
  const answerTo = answersOf(context, hook);
  const receiver = world.receiver((request) => {
    const answer = answerTo(request);
    const reachesSlack = slack && !answer.status && answer.afterMs !== Infinity;
    return reachesSlack ? { ...answer, ...slack.respond(request) } : answer;
  });
  const destination = await setUpDestination(context, hook.definition, receiver.url);
  const definition: Definition = { ...hook.definition, ...destination, site: site.name };
  const body = { ...asWritten(definition), name: hook.name };
  const { id, secret } = await world.ok('POST', '/api/webhooks', body);
  const versions: Version[] = [{ definition: { ...definition, secret }, from: 0, to: 0 }];
  return { ...hook, ...receiver, id, savedAt: world.clock.now(), slack, versions };
}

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
 * replaced by its items. `attempts` is split into `requests` with Jira's structure, a schedule's
 * `lists`, and chat `messages`.
 */
export function asReceived(hook: SavedHook) {
  const items = new Map(hook.requests.map((request) => [request, itemsOf(request)]));
  const attempts = [...items.values()].flat();
  const kindOf = ({ body }: Arrival) =>
    !body.hookwell ? 'messages' : hook.definition.schedule ? 'lists' : 'requests';
  const { requests = [], lists = [], messages = [] } = Object.groupBy(attempts, kindOf);
  return {
    ...hook,
    isEdited: hook.versions.length > 1,
    posted: hook.requests,
    attempts,
    accepted: hook.accepted.flatMap((request) => items.get(request)!),
    requests,
    lists,
    messages,
  };
}
