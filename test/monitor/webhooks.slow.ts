import { expect, test } from '@jest/globals';
import { HOUR, isoTime, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { edit, issues } from '../delivery/editing.ts';
import { viewOf } from '../delivery/reading.ts';
import { rename } from '../support/bodies.ts';
import { refusing, startWatched } from './telling.ts';

test('an outage gives one event when it has lasted, one when it ends, and an alarm in between', async () => {
  const { world, pager, told, attention, metric } = await startWatched();
  const everything = await world.webhook({ events: ['*'] });
  const hook = await world.webhook({ name: 'CRM' }, () => ({ status: 503, body: 'a secret' }));
  await edit(world, issues(20), 4 * MINUTE);
  expect([told(), metric('NeedsAttention')]).toEqual([[], 0]);
  expect(await attention()).toMatchObject([{ summary: 'CRM is down, with 20 held' }]);

  await world.advance(20 * MINUTE);
  expect(pager.accepted.map(({ body }) => [body.hookwell.elementId, body.data])).toEqual([
    [
      hook.id,
      {
        webhookId: hook.id,
        name: 'CRM',
        code: 'webhook-failing',
        error: 'The last attempt ended with status 503',
        count: expect.any(Number),
      },
    ],
  ]);
  expect(metric('NewTrouble')).toBe(1);
  expect(metric('NeedsAttention')).toBeGreaterThan(15);

  hook.script = () => ({});
  await world.advance(4 * MINUTE);
  expect(told()).toEqual(['webhook.failing', 'webhook.recovered']);
  expect([await attention(), await world.items('due')]).toEqual([[], []]);
  expect(everything.accepted).toHaveLength(20);
});

test('a failure that ends within alertAfterSeconds gives no event', async () => {
  const { world, told } = await startWatched({ alertAfterSeconds: 600 });
  const hook = await world.webhook({}, () => ({ status: 503 }));
  await edit(world, rename(1), 8 * MINUTE);
  hook.script = () => ({});
  await world.advance(5 * MINUTE);
  expect([told(), hook.accepted.length]).toEqual([[], 1]);
});

test('a 410 is told at once, and the recovery once it is enabled', async () => {
  const { world, told } = await startWatched();
  const hook = await world.webhook({}, () => ({ status: 410 }));
  await edit(world, rename(1), 10 * SECOND);
  expect(told()).toEqual(['webhook.disabled']);
  hook.script = () => ({});
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
  await world.advance(2 * MINUTE);
  expect(told()).toEqual(['webhook.disabled', 'webhook.recovered']);
});

async function withOneGivenUp() {
  const watched = await startWatched({ retrySeconds: [5] });
  const hook = await watched.world.webhook({ name: 'CRM' }, refusing('1'));
  await edit(watched.world, rename(1, '1'));
  await edit(watched.world, rename(1, '2'), 2 * MINUTE);
  return { ...watched, hook };
}

test('a delivery that is given up while another succeeds is told, until a replay makes it good', async () => {
  const { world, hook, told, attention, metric } = await withOneGivenUp();
  expect(told()).toEqual(['delivery.abandoned']);
  expect(await attention()).toMatchObject([
    { code: 'delivery-abandoned', severity: 'error', summary: 'CRM gave up on 1 delivery' },
  ]);
  expect((await world.ok('GET', '/api/overview')).attention).toEqual(await attention());
  await world.advance(2 * MINUTE);
  expect(metric('NeedsAttention')).toBeGreaterThan(0);

  hook.script = () => ({});
  const since = isoTime(world.clock.now() - HOUR);
  await world.ok('POST', `/api/webhooks/${hook.id}/replay`, { since });
  await world.advance(6 * MINUTE);
  expect([await attention(), await world.items('due')]).toEqual([[], []]);
});

test('an admin can dismiss it, and the next one is told again', async () => {
  const { world, hook, told, attention } = await withOneGivenUp();
  const dismissed = await world.ok('DELETE', `/api/webhooks/${hook.id}/abandoned`);
  expect([dismissed, await attention()]).toEqual([{ deleted: 1, more: false }, []]);
  await world.advance(6 * MINUTE);
  await edit(world, rename(2, '1'));
  await edit(world, rename(2, '2'), 2 * MINUTE);
  expect(told()).toEqual(['delivery.abandoned', 'delivery.abandoned']);
});

test('sixty deliveries given up in half an hour are two events', async () => {
  const { world, pager } = await startWatched({ retrySeconds: [] });
  await world.webhook({}, () => ({ status: 400 }));
  for (const event of issues(60)) await edit(world, event, 30 * SECOND);
  await world.advance(HOUR);
  const abandoned = pager.accepted.filter(({ body }) => body.eventType.endsWith('abandoned'));
  expect(abandoned.map(({ body }) => body.data.count)).toEqual([1, 60]);
});

test('a record goes when its delivery succeeds after the worker that gave it up died', async () => {
  const { world } = await startWatched({ retrySeconds: [5] });
  const hook = await world.webhook({}, refusing('1'));
  world.faults.call = ({ operation, input }) => {
    if (operation !== 'PutItem' || !input.Item.sk?.S.startsWith('!abandoned')) return undefined;
    hook.script = () => ({});
    return { crash: 'after' };
  };
  await edit(world, rename(1, '1'));
  await edit(world, rename(1, '2'), 6 * MINUTE);
  expect([hook.accepted.length, (await viewOf(world, hook)).abandoned]).toEqual([2, 0]);
});

test('a delivery that is kept but keeps failing is told after an hour', async () => {
  const { world, told, attention } = await startWatched();
  await world.webhook({}, ({ body }) => ({ status: body.issue.id === '1' ? 502 : 200 }));
  await edit(world, rename(1, '1'));
  await edit(world, rename(1, '2'), 50 * MINUTE);
  expect([told(), await attention()]).toMatchObject([[], [{ code: 'delivery-stuck' }]]);
  await world.advance(11 * MINUTE);
  expect(told()).toEqual(['webhook.failing']);
});

test('an outage is told, and raises the alarm, though a stuck delivery has been told before', async () => {
  const { world, pager, metric } = await startWatched();
  const hook = await world.webhook({}, ({ body }) => ({
    status: body.issue.id === '1' ? 502 : 200,
  }));
  await edit(world, rename(1, '1'));
  await edit(world, rename(1, '2'), 62 * MINUTE);
  hook.script = () => ({ status: 503 });
  await edit(world, rename(1, '3'), 15 * MINUTE);
  const codes = pager.accepted.map(({ body }) => body.data.code);
  expect([codes, metric('NewTrouble')]).toEqual([['delivery-stuck', 'webhook-failing'], 2]);
});

test('two kinds of refused request in one window are two events', async () => {
  const { world, pager } = await startWatched();
  const stranger = world.clientWith({ jiraSecret: 'another secret' });
  for (let count = 0; count < 3; count++) await world.clock.until(stranger.postEvent(rename(1)));
  await world.postEvent([]);
  await world.advance(2 * MINUTE);
  const codes = pager.accepted.map(({ body }) => body.data.code);
  expect(codes.sort()).toEqual(['bad-body', 'bad-signature']);
});

test('two webhooks that refuse the events about each other cause no loop', async () => {
  const { world, pager } = await startWatched({ retrySeconds: [], alertAfterSeconds: 0 });
  pager.script = () => ({ status: 400 });
  const second = await world.webhook({ events: ['hookwell', 'issue'] }, () => ({ status: 400 }));
  await edit(world, rename(1), 10 * MINUTE);
  const requests = () => pager.requests.length + second.requests.length;
  const settled = requests();
  await world.advance(2.5 * HOUR);
  expect([settled, requests()]).toEqual([7, 7]);
});

test.each([
  ['before', 'PutItem', 'events'],
  ['after', 'PutItem', 'events'],
  ['after', 'UpdateItem', 'burst hookwell'],
] as const)('a crash %s the %s of %s still gives one event', async (crash, operation, what) => {
  const { world, pager } = await startWatched();
  await world.webhook({}, () => ({ status: 410 }));
  let crashes = 0;
  world.faults.call = (call) => {
    const { TableName, Key } = call.input;
    const isIt = call.operation === operation && (TableName === what || Key?.pk.S.startsWith(what));
    return call.function === 'deliver' && isIt && crashes++ === 0 ? { crash } : undefined;
  };
  await edit(world, rename(1), 10 * MINUTE);
  expect(crashes).toBeGreaterThan(0);
  expect(pager.accepted.map(({ body }) => body.hookwell.eventCount)).toEqual([1]);
});

test('while all is well, thirty webhooks cost no more calls than one', async () => {
  const { world, metric } = await startWatched();
  async function callsInAnHour() {
    await world.advance(2 * MINUTE);
    const before = world.calls.length;
    await world.advance(HOUR);
    // The Overview's tally of the log is not the monitor's work.
    return world.calls.slice(before).filter(({ input }) => input.TableName !== 'logs').length;
  }
  const withOne = await callsInAnHour();
  for (let count = 1; count < 30; count++) await world.webhook();
  await edit(world, rename(1));
  // An instance reads its configuration again on about every other sweep, at random.
  expect(await callsInAnHour()).toBeLessThan(withOne * 1.15);
  expect([await world.items('due'), metric('NeedsAttention')]).toEqual([[], 0]);
});
