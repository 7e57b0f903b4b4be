// An admin who edits any field of a webhook, and often changes it back.
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Random } from '../support/world/random.ts';
import type { SentEvent } from './activity.ts';
import { type Context, presentDefinitionOf, type SavedHook } from './context.ts';
import {
  anyBatch,
  anyFilter,
  CRON_PERIODS_MS,
  type Definition,
  SOME_FIELDS,
  templateNamed,
} from './purposes.ts';
import { asWritten, within } from './teams.ts';

/** A site with no issues. A webhook that is moved there is always moved back. */
export const SPARE_SITE = 'spare';

/** If a save crashes before it notifies the other functions, they still see it within this time. */
export const UNPUBLISHED_MS = MINUTE + SECOND;

type Changes = Record<string, unknown>;

/** Returns a function that picks an edit. The API refuses some, such as `on` for a schedule. */
function editPicker({ world }: Context, random: Random, hook: SavedHook, sent: SentEvent[]) {
  const { pick, chance } = random;
  const { slack, script, schedule } = presentDefinitionOf(hook);
  const tokenServer = world.receiver(() => ({ body: '{"access_token":"token","expires_in":60}' }));
  const oauth = { tokenUrl: tokenServer.url, clientId: 'id', clientSecret: 'client-secret' };
  const word = () => random.bytes(4).toString('hex');
  const withoutFilter = { jql: null, notifyOnLeave: false, reconcileSeconds: null };
  const only = (isApt: unknown, ...edits: (() => Changes)[]) => (isApt ? edits : []);

  /** These decide what may be sent and where, so they are edited more often. */
  const deciding = [
    () => ({ includeRestricted: pick([true, false, false]) }),
    () => ({ fields: pick([null, ['summary'], SOME_FIELDS]) }),
    () => (chance(0.8) ? { jql: anyFilter(random) } : withoutFilter),
    ...only(!slack && !script, () => ({ url: `${hook.url}/${word()}` })),
    ...only(slack, () => ({
      slack: { ...slack, channel: pick(['#alerts', '#other']), thread: chance(0.8) },
    })),
    ...only(schedule, () => ({
      schedule: { cron: pick(Object.keys(CRON_PERIODS_MS).slice(0, 2)), sendIfEmpty: chance(0.5) },
    })),
    ...only(
      !schedule,
      () => ({
        events: pick([['issue'], ['comment'], ['issue', 'comment'], ['issue', 'comment']]),
      }),
      () => ({ ignoreActors: pick([null, [pick(sent)?.actor ?? 'nobody']]) }),
    ),
  ];
  const others = [
    () => ({ name: word() }),
    () => ({ site: SPARE_SITE }),
    () => ({ timeoutSeconds: pick([3, 15, 60]) }),
    () => ({ ratePerSecond: pick([null, 0.6, 5]) }),
    ...only(
      !schedule,
      () => ({ immediate: chance(0.5), debounceSeconds: null, maxWaitSeconds: null }),
      () => ({ debounceSeconds: pick([null, 1, 20]), maxWaitSeconds: pick([null, 40]) }),
      () => ({ mergeCreate: pick([null, true]) }),
      () => ({ watchFields: pick([null, ['priority'], ['summary']]) }),
      () => ({ notifyOnLeave: chance(0.6) }),
      () => ({ reconcileSeconds: pick([null, 180]) }),
      () => ({ mirror: chance(0.5) }),
      () =>
        pick([
          { on: 'enter' },
          { on: 'enter', afterSeconds: 30 },
          { on: null, afterSeconds: null },
        ]),
      () => ({ batch: pick([null, anyBatch(random)]) }),
    ),
    ...only(
      !slack && !script,
      () => ({ template: pick([null, templateNamed(word())]), preset: null, summaryAbove: null }),
      () => ({ preset: 'slack', template: null, summaryAbove: schedule ? null : pick([null, 2]) }),
      () => ({ method: pick(['POST', 'PUT', 'PATCH']) }),
      () => ({ contentType: pick(['application/json', 'application/vnd.example+json']) }),
      () => ({ headers: { 'x-key': word() } }),
      () => ({ oauth: pick([null, oauth]) }),
      () => ({ secret: `whsec_${random.bytes(24).toString('base64')}` }),
    ),
  ];
  return (mustDecide: boolean) =>
    pick<() => Changes>(mustDecide || chance(0.5) ? deciding : others)();
}

/** Returns a function that edits the webhook, and adds to its `versions`. */
export function createEditing(context: Context, hook: SavedHook, sent: SentEvent[]) {
  const { world, note } = context;
  const random = context.randomFor(`edits of ${hook.name}`);
  const { clock } = world;
  const pickEdit = editPicker(context, random, hook, sent);
  const storedEtag = async () =>
    (await world.items('config')).find(({ pk, sk }) => pk === 'webhook' && sk === hook.id).etag;

  /** Says whether the changes were stored, which a save that crashed leaves open. */
  async function save(changes: Changes) {
    const [from, etag] = [clock.now(), await storedEtag()];
    const { status } = await world.api('PATCH', `/api/webhooks/${hook.id}`, changes);
    const to = clock.now() + (status < 500 ? 0 : UNPUBLISHED_MS);
    note(`Admin: edits ${hook.name}: ${JSON.stringify(changes)}, answered ${status}`);
    if (status >= 500) await clock.sleep(10 * SECOND);
    if ((await storedEtag()) === etag) return false;
    const present = presentDefinitionOf(hook);
    const merged = Object.entries({ ...asWritten(present), ...changes });
    const written: Definition = Object.fromEntries(merged.filter(([, value]) => value !== null));
    hook.versions.push({ definition: within(present.bounds?.projects, written), from, to });
    return true;
  }

  async function edit(mustDecide: boolean) {
    const before: Changes = { name: hook.name, ...asWritten(presentDefinitionOf(hook)) };
    const changes = pickEdit(mustDecide);
    if (!(await save(changes)) || !(changes.site || random.chance(0.4))) return;
    await clock.sleep(random.spread(200, MINUTE));
    const reversal = Object.fromEntries(
      Object.keys(changes).map((key) => [key, before[key] ?? null]),
    );
    while (!(await save(reversal)) && changes.site) await clock.sleep(20 * SECOND);
  }

  // Edits matter most while a request may have landed, so the admin then makes more of them.
  return async () => {
    await edit(false);
    for (let n = 0; n < 4 && hook.requests.at(-1)?.timedOut; n++) await edit(true);
  };
}
