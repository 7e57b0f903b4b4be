// Calls every route as the team `web`, with what others own in each input that the route's `touches`
// declares. A new route is included by its declaration, and fails here until it has what it needs below.
import { beforeAll, describe, expect, jest, test } from '@jest/globals';
import { routes } from '../../lib/admin/routes/index.ts';
import { inTeam } from '../../lib/platform/team-scope.ts';
import { createOwners } from './owners.ts';

type Owners = Awaited<ReturnType<typeof createOwners>>;

const operationOf = ({ method, path }) => `${method.toUpperCase()} ${path}`;
const TEAM_ROUTES = routes.filter(({ touches }) => touches !== 'deployment');

const WEBHOOK = { name: 'new', url: 'https://new.example.com', events: ['issue'] };

/** What a route needs beside its path, if a request with nothing else would be invalid. */
const SAMPLES: Record<string, (own: Owners['own']) => { query?: object; body?: object }> = {
  'POST /api/events': () => ({ body: { eventType: 'custom:new', elementId: '1' } }),
  'POST /api/webhooks': () => ({ body: WEBHOOK }),
  'POST /api/webhooks/check': () => ({ body: { ...WEBHOOK, name: 'checked' } }),
  'POST /api/webhooks/{id}/replay': () => ({ body: { since: '2027-01-01' } }),
  'GET /api/webhooks/{id}/copies': (own) => ({ query: { logId: own.logRow[0] } }),
  'POST /api/cron/preview': () => ({ body: { cron: '0 0 9 * * ?' } }),
  'GET /api/explain': (own) => ({ query: { issueKey: own.issue[0] } }),
  'POST /api/queues': () => ({ body: { name: 'new' } }),
  'POST /api/queues/{name}/push': () => ({ body: { payload: 1 } }),
  'POST /api/queues/{name}/ack': () => ({ body: { messages: [] } }),
  'POST /api/scripts': () => ({ body: { name: 'new', source: '' } }),
  'POST /api/scripts/run': () => ({ body: { source: '' } }),
  'POST /api/connections': () => ({ body: { name: 'new', baseUrl: WEBHOOK.url } }),
  'POST /api/jql/check': () => ({ body: { jql: 'project = WEB' } }),
  'POST /api/tokens': () => ({ body: { name: 'new', role: 'read' } }),
};

/** Where one input cannot be given with the sample's, or needs another, the keys to set beside it. */
const BESIDE = {
  'body.script': { url: null },
  'body.queue': { url: null },
  'body.queues': { role: 'queues' },
  'query.elementId': { issueKey: '' },
};

/** Routes that are only for a kind of webhook which `own.webhook[0]` is not, and so refuse it. */
const FOR_OTHER_WEBHOOKS = ['run', 'verify', 'matches'].map((end) => `/api/webhooks/{id}/${end}`);

/** Each pair is a kind of object, and the input that names one. */
const inputsOf = ({ touches }): [string, string][] =>
  typeof touches === 'string'
    ? []
    : Object.entries<string>(touches).filter(([kind]) => !['lists', 'creates'].includes(kind));

/** Calls a route as `web` with its own objects, but for one input. */
function call({ web, own }: Owners, route, input?: string, value?: string) {
  const sample = SAMPLES[operationOf(route)]?.(own);
  const parts = { params: {}, query: { ...sample?.query }, body: { ...sample?.body } };
  for (const [kind, each] of inputsOf(route))
    if (each.startsWith('params.')) parts.params[each.slice('params.'.length)] = own[kind][0];
  if (input) {
    const [part, key] = input.split('.');
    const lists = { connections: [value], queues: [value], messages: [{ id: value }] };
    Object.assign(parts[part], BESIDE[input], { [key]: lists[key] ?? value });
  }
  const path = route.path.replaceAll(/\{(\w+)\}/g, (_, key) =>
    encodeURIComponent(parts.params[key] ?? 'default'),
  );
  const body = route.body && route.method !== 'get' ? parts.body : undefined;
  return web.api(route.method.toUpperCase(), `${path}?${new URLSearchParams(parts.query)}`, body);
}

/** Text that only the others' objects and issues have. */
function plantedIn({ others }: Owners) {
  const ids = others.flatMap(({ webhook, logRow, deliveryQueueRow, session }) =>
    [webhook, logRow, deliveryQueueRow, session].flat(),
  );
  return new RegExp(['zebra', 'walrus', '\\b(OPS|ABC)-\\d', ...ids].join('|'), 'i');
}

/** A value of the same form that names nothing. */
function nonexistent(kind: string, value: string) {
  if (['issue', 'element'].includes(kind)) return `${value}999`;
  // The end of these ids says which row of an element it is, and the start of the others.
  if (kind === 'deliveryQueueRow') return `${value.slice(0, -8)}AAAAAAAA`;
  return `xxxxx${value.slice(5)}`;
}

/** What one route gives away when it is called with what others own. */
async function findLeaks(owners: Owners, route) {
  const planted = plantedIn(owners);
  const leaks: string[] = [];
  for (const [kind, input] of [...inputsOf(route), ['team', 'query.team']]) {
    // A team's custom event types are its own, so any name is one that it may use.
    if (kind === 'eventType') continue;
    const values = owners.others.flatMap((other) => other[kind]?.slice(0, 6) ?? []);
    if (values.length === 0) throw new Error(`owners.ts makes no ${kind} for others to own`);
    for (const value of values) {
      // A reply may repeat what the request said.
      const ask = async (asked: string) => {
        const { status, body } = await call(owners, route, input, asked);
        const text = JSON.stringify(body).replaceAll(asked.split('~')[0], '…');
        return {
          status,
          text,
          detail: status >= 400 ? text.replace(/~[\w-]+/, '') : body.items?.length,
        };
      };
      const reply = await ask(value);
      const report = (fault: string) =>
        leaks.push(`${input} = ${value} ${fault}: ${reply.status} ${reply.text.slice(0, 300)}`);
      if (planted.test(reply.text)) report('shows planted text');
      // Deleting a key that is not there succeeds.
      const isAbsent = reply.status === 404 || (kind === 'storeKey' && reply.status === 204);
      if (input.startsWith('params.') && !isAbsent) report('is found');
      if (kind === 'team' && !input.startsWith('params.') && reply.status !== 403)
        report('is not refused');
      // A route that succeeded may have changed the team's own objects, so it cannot be asked twice.
      if (kind === 'jql' || (reply.status < 300 && route.method !== 'get')) continue;
      const { status, detail } = await ask(nonexistent(kind, value));
      if (status !== reply.status || detail !== reply.detail)
        report(`is told from one that does not exist (${status} ${detail})`);
    }
  }
  return leaks;
}

/** Every stored item that is the others', but for the audit trail and when a token was last used. */
async function itemsOfOthers(owners: Owners) {
  const { world, others } = owners;
  const planted = plantedIn(owners);
  const elements = others.flatMap(({ element }) => element);
  const tables = ['config', 'messages', 'lanes', 'owed', 'due'] as const;
  const items = (await Promise.all(tables.map(world.items))).flat();
  const isJob = ({ pk }) => /^(watch|backlog) /.test(pk);
  const isTheirBurst = ({ pk }) => elements.some((id) => pk.startsWith('burst') && pk.endsWith(id));
  return items
    .filter((item) => item.pk !== 'audit' && !item.sk.startsWith('web/') && !isJob(item))
    .filter((item) => planted.test(JSON.stringify(item)) || isTheirBurst(item))
    .map(({ lastUsedAt: _, ...item }) => JSON.stringify(item));
}

describe('a team that is given what others own', () => {
  let owners: Owners, before;
  beforeAll(async () => {
    owners = await createOwners();
    before = await itemsOfOthers(owners);
  }, 60_000);
  const each = (some) => some.map((route) => [operationOf(route), route]);

  test.each(each(routes.filter((route) => !TEAM_ROUTES.includes(route))))(
    'is refused %s',
    async (_, route) => {
      const { status, body } = await call(owners, route);
      expect([status, body.code]).toEqual([403, 'outside-team']);
    },
  );

  // These come first, since later requests put what they ask for into the team's own audit trail.
  test.each(each(TEAM_ROUTES.filter(({ method }) => method === 'get')))(
    'reads only its own from %s',
    async (_, route) => {
      const { status, body } = await call(owners, route);
      expect(JSON.stringify(body)).not.toMatch(plantedIn(owners));
      // A list that showed nothing at all would pass too.
      expect(route.touches.lists && (status !== 200 || body.items?.length === 0)).toBeFalsy();
    },
  );

  test.each(each(TEAM_ROUTES))('learns nothing from %s', async (_, route) => {
    expect(await findLeaks(owners, route)).toEqual([]);
  });

  // A sample that is invalid would stop a request before it could give anything away.
  const writes = TEAM_ROUTES.filter(({ method }) => method !== 'get');
  const deletesLast = writes.toSorted(
    (a, b) => Number(a.method === 'delete') - Number(b.method === 'delete'),
  );
  test.each(each(deletesLast))('may itself call %s', async (_, route) => {
    const { status, body } = await call(owners, route);
    expect(JSON.stringify(body)).not.toMatch(plantedIn(owners));
    const refusals = FOR_OTHER_WEBHOOKS.includes(route.path) ? [403] : [400, 403];
    expect(refusals.includes(status) ? body.detail : 'accepted').toBe('accepted');
  });

  test("has changed nothing of the others'", async () => {
    expect(before.length).toBeGreaterThan(40);
    expect(await itemsOfOthers(owners)).toEqual(before);
  });
});

describe('the check fails for a handler that leaves its team', () => {
  let owners: Owners;
  beforeAll(async () => void (owners = await createOwners()), 60_000);

  function unscoped(operation: string) {
    const route = routes.find((each) => operationOf(each) === operation)!;
    const handle = route.handle.bind(route);
    jest
      .spyOn(route, 'handle')
      .mockImplementation((given) => handle({ ...given, host: inTeam(given.host, undefined) }));
    return route;
  }

  test.each([
    'GET /api/webhooks/{id}',
    'GET /api/logs',
    'GET /api/explain',
    'GET /api/scripts/{name}',
    'POST /api/webhooks/preview',
    'POST /api/queues/{name}/peek',
  ])('%s', async (operation) => {
    expect(await findLeaks(owners, unscoped(operation))).not.toEqual([]);
  });

  test('a list', async () => {
    const { body } = await call(owners, unscoped('GET /api/attention'));
    expect(JSON.stringify(body)).toMatch(plantedIn(owners));
  });

  test('a change that shows nothing', async () => {
    const before = await itemsOfOthers(owners);
    expect(await findLeaks(owners, unscoped('DELETE /api/store/{key}'))).toEqual([]);
    expect(await itemsOfOthers(owners)).not.toEqual(before);
  });
});
