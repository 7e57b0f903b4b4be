import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { SentEvent } from './activity.ts';
import { type Definition, FILTERS } from './plan.ts';
import type { SavedHook, Context } from './context.ts';

/** A template that keeps the parts of Jira's body that the checks read, and adds its own name. */
const templateNamed = (name: string) =>
  `{"template": "${name}", ${[
    'timestamp',
    'webhookEvent',
    'issue',
    'comment',
    'changelog',
    'hookwell',
  ]
    .map((key) => `"${key}": {{${key}}}`)
    .join(', ')}}`;

/** If a save crashes before it notifies the other functions, they still see it within this time. */
const UNPUBLISHED_MS = MINUTE + SECOND;

/** Returns a function that edits one field of the webhook, and adds to its `versions`. */
export function createEditing(
  { world, random, note }: Context,
  hook: SavedHook,
  sent: SentEvent[],
) {
  const { clock } = world;
  const { pick } = random;
  const tokenServer = world.receiver(() => ({ body: '{"access_token":"token","expires_in":60}' }));
  const oauth = { tokenUrl: tokenServer.url, clientId: 'id', clientSecret: 'client-secret' };
  const word = () => random.bytes(4).toString('hex');
  const withoutFilter = { jql: null, notifyOnLeave: false, reconcileSeconds: null };

  /** These fields decide what may be sent, so they are edited more often. */
  const narrowing = [
    () => ({ url: `${hook.url}/${word()}` }),
    () => ({ includeRestricted: pick([true, false, false]) }),
    () => ({ fields: pick([null, ['summary'], ['summary', 'priority', 'updated', 'comment']]) }),
    () => (random.chance(0.8) ? { jql: pick(Object.values(FILTERS)) } : withoutFilter),
    () => ({ events: pick([['issue'], ['comment'], ['issue', 'comment'], ['issue', 'comment']]) }),
    () => ({ ignoreActors: pick([null, [pick(sent)?.actor ?? 'nobody']]) }),
  ];
  const others = [
    () => ({ name: word() }),
    () => ({ immediate: random.chance(0.5) }),
    () => ({ template: pick([null, templateNamed(word())]), preset: null, summaryAbove: null }),
    () => ({
      preset: 'slack',
      template: null,
      notifyOnLeave: false,
      summaryAbove: pick([null, 2]),
    }),
    () => ({ method: pick(['POST', 'PUT', 'PATCH']) }),
    () => ({ contentType: pick(['application/json', 'application/vnd.example+json']) }),
    () => ({ headers: { 'x-key': word() } }),
    () => ({ oauth: pick([null, oauth]) }),
    () => ({ secret: `whsec_${random.bytes(24).toString('base64')}` }),
    () => ({ timeoutSeconds: pick([3, 15, 60]) }),
    () => ({ ratePerSecond: pick([null, 0.6, 5]) }),
    () => ({ watchFields: pick([null, ['priority'], ['summary']]) }),
    () => ({ notifyOnLeave: random.chance(0.6) }),
    () => ({ reconcileSeconds: pick([null, 180]) }),
  ];

  const storedEtag = async () =>
    (await world.items('config')).find(({ sk }) => sk === hook.id).etag;

  // The API refuses some of these, such as `notifyOnLeave` without `jql`, and some saves crash.
  return async () => {
    const changes = pick(random.chance(0.55) ? narrowing : others)();
    const [from, etag] = [clock.now(), await storedEtag()];
    const { status } = await world.api('PATCH', `/api/webhooks/${hook.id}`, changes);
    const to = clock.now() + (status < 500 ? 0 : UNPUBLISHED_MS);
    note(`Admin: edits ${hook.name}: ${JSON.stringify(changes)}, answered ${status}`);
    if (status >= 500) await clock.sleep(10 * SECOND);
    if ((await storedEtag()) === etag) return;
    const merged = Object.entries({ ...hook.versions.at(-1)!.definition, ...changes });
    const definition = Object.fromEntries(merged.filter(([, value]) => value !== null));
    hook.versions.push({ definition: definition as unknown as Definition, from, to });
  };
}
