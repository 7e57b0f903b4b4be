import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Call } from '../support/world/faults.ts';
import { createWorld, type World } from '../support/world/world.ts';
import { leftovers } from './leftovers.ts';

const isWrite = ({ operation }: Call) => /^(Put|Update|Delete)Item|SendMessage/.test(operation);

/**
 * Runs `scenario` once for each write that the function makes, with a crash just before that write.
 */
async function withEachCrash(
  name: Call['function'],
  scenario: (world: World, enableCrash: () => void) => Promise<void>,
) {
  for (let writesBeforeCrash = 0; ; writesBeforeCrash++) {
    const world = await createWorld({ settings: { debounceSeconds: 1 } });
    let writes = 0;
    await scenario(world, () => {
      world.faults.call = (call) =>
        call.function === name && isWrite(call) && writes++ === writesBeforeCrash
          ? { crash: 'before' }
          : undefined;
    });
    expect({ writesBeforeCrash, left: await leftovers(world) }).toEqual({
      writesBeforeCrash,
      left: [],
    });
    if (writes <= writesBeforeCrash) return;
  }
}

test('sends a burst within three minutes of its lost timer', async () => {
  const world = await createWorld({ settings: { debounceSeconds: 1 } });
  const hook = await world.webhook();
  world.faults.carry = (cargo) => (cargo === 'message' ? [] : undefined);
  await world.post(world.jira.create());
  await world.advance(2 * SECOND);
  world.faults.carry = undefined;
  expect(hook.requests).toHaveLength(0);
  await world.advance(3 * MINUTE);
  expect(hook.requests).toHaveLength(1);
});

test('leaves nothing behind, wherever a replay crashes', async () => {
  await withEachCrash('admin', async (world, enableCrash) => {
    const hook = await world.webhook();
    await world.post(world.jira.create());
    await world.advance(5 * SECOND);
    const [row] = (await world.ok('GET', '/api/logs')).items;
    enableCrash();
    const { status } = await world.api('POST', `/api/logs/${row.id}/replay`);
    await world.advance(3 * MINUTE);
    expect(hook.accepted.length).toBeGreaterThanOrEqual(status === 200 ? 2 : 1);
  });
});

test('sends what reconciliation found, wherever it crashes', async () => {
  await withEachCrash('batch', async (world, enableCrash) => {
    await world.connectJira();
    const hook = await world.webhook({ reconcileSeconds: 60 });
    await world.advance(10 * SECOND);
    world.jira.create();
    await world.advance(100 * SECOND);
    enableCrash();
    await world.advance(30 * SECOND);
    world.faults.call = undefined;
    await world.advance(4 * MINUTE);
    expect(hook.accepted).not.toEqual([]);
  });
});

test.each(['Delete', 'Delete all', 'Delete after Release'])(
  'leaves nothing behind when %s follows a crash at any point',
  async (action) => {
    await withEachCrash('deliver', async (world, enableCrash) => {
      await world.webhook({ ratePerSecond: 5 });
      await world.webhook();
      enableCrash();
      await world.post(world.jira.create());
      await world.advance(5 * SECOND);
      const [row] = (await world.ok('GET', '/api/delivery-queue')).items;
      if (row) {
        const path = `/api/delivery-queue${action === 'Delete all' ? '' : `/${row.id}`}`;
        // The released row's timer is slower than the admin.
        world.faults.carry = () => [10 * SECOND];
        if (action.endsWith('Release')) await world.api('POST', `${path}/release`);
        await world.ok('DELETE', path);
        world.faults.carry = undefined;
      }
      await world.advance(3 * MINUTE);
      const { items } = await world.ok('GET', '/api/webhooks');
      expect(items).toMatchObject([{ backlog: 0 }, { backlog: 0 }]);
    });
  },
);

test('sends what a slow worker held back while the webhook was being enabled', async () => {
  const world = await createWorld({ settings: { debounceSeconds: 0 } });
  const hook = await world.webhook({ enabled: false });
  world.faults.call = ({ input }) => (input.TableName === 'lanes' ? { delayMs: 3000 } : undefined);
  await world.post(world.jira.create());
  await world.advance(SECOND);
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
  await world.advance(3 * MINUTE);
  expect(hook.accepted).toHaveLength(1);
});

test('clears a backlog entry that a failed worker left on a lane which has since emptied', async () => {
  const world = await createWorld({ settings: { debounceSeconds: 0 } });
  const hook = await world.webhook({}, () => ({ afterMs: 1500 }));
  world.faults.call = ({ operation, input }) =>
    operation === 'PutItem' && input.TableName === 'owed' ? { crash: 'after' } : undefined;
  const created = world.jira.create();
  await world.post(created);
  await world.advance(500);
  await world.post(world.jira.edit(created.issueId, { summary: 'Behind the create' }));
  await world.advance(3 * MINUTE);
  expect(world.invocations.filter(({ death }) => death)).toHaveLength(1);
  expect(hook.accepted).toHaveLength(2);
  expect((await world.ok('GET', `/api/webhooks/${hook.id}`)).backlog).toBe(0);
});

test('sends a leave notice if a crash hid that the receiver accepted the issue', async () => {
  const world = await createWorld({ settings: { debounceSeconds: 0, retrySeconds: [] } });
  const hook = await world.webhook({ jql: 'project = ABC', notifyOnLeave: true });
  world.faults.call = ({ service }) => (service === 'http' ? { crash: 'after' } : undefined);
  const created = world.jira.create();
  await world.post(created);
  await world.advance(5 * SECOND);
  world.faults.call = undefined;
  hook.script = ({ body }) => ({ status: body.hookwell.left ? 200 : 409 });
  await world.advance(4 * MINUTE);
  await world.post(world.jira.move(created.issueId, 'OPS'));
  await world.advance(5 * SECOND);
  expect(hook.accepted.map(({ body }) => body.hookwell.left)).toEqual([undefined, true]);
});

test('keeps the rate limit when a round is late and then fails', async () => {
  const world = await createWorld({ settings: { debounceSeconds: 0 } });
  const hook = await world.webhook({ ratePerSecond: 0.2 });
  world.faults.call = ({ input }) => {
    if (hook.requests.length === 0) return input.Item?.lease ? { delayMs: 4000 } : undefined;
    return input.TableName === 'logs' && hook.requests.length === 1
      ? { throttle: true }
      : undefined;
  };
  await world.post(world.jira.create());
  await world.advance(2 * SECOND);
  await world.post(world.jira.create());
  await world.advance(3 * MINUTE);
  const [first, second] = hook.requests;
  expect(second.at - first.at).toBeGreaterThanOrEqual(5 * SECOND);
});

test('lets no later retry put off a backlog that was freed after a crash', async () => {
  const world = await createWorld({ settings: { debounceSeconds: 0, retrySeconds: [3600] } });
  const hook = await world.webhook({ enabled: false }, ({ body }) => ({
    status: body.issue.fields.summary === 'Refused' ? 400 : 200,
  }));
  await world.post(world.jira.create());
  await world.advance(5 * SECOND);
  world.faults.call = ({ input }) => (input.RequestItems?.lanes ? { crash: 'before' } : undefined);
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
  await world.advance(5 * SECOND);
  world.faults.call = undefined;

  // The sweep frees the row, and its timer is slower than the next event.
  world.faults.carry = (cargo) => (cargo === 'message' ? [10 * SECOND] : undefined);
  while ((await world.items('due'))[0].status === 'PROCESSING') await world.advance(SECOND);
  await world.advance(SECOND);
  world.faults.carry = undefined;
  await world.post(world.jira.create({ summary: 'Refused' }));
  await world.advance(3 * MINUTE);
  expect(hook.accepted).toHaveLength(1);
});
