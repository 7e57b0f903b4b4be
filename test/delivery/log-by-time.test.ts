// The list of every webhook's log rows, in a deployment that has many webhooks.
import { expect, test } from '@jest/globals';
import { localEnv } from '../../lib/local/aws/environment.ts';
import { envNames } from '../../lib/platform/aws/resources.ts';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { createWorld } from '../support/world/world.ts';
import { dumpTables, loadTables } from '../upgrade/tables.ts';

async function withWebhooks(count: number) {
  const world = await createWorld({ settings: { debounceSeconds: 0, retrySeconds: [3600] } });
  const add = (n: number) =>
    world.webhook({ events: [`custom:e${n}`] }, () => ({ status: n === 0 ? 422 : 200 }));
  const hooks = [];
  for (let n = 0; n < count; n++) hooks.push(await add(n));
  const sent: string[] = [];
  async function send(...numbers: number[]) {
    for (const n of numbers) {
      sent.unshift(`element-${sent.length}`);
      await world.ok('POST', '/api/events', { eventType: `custom:e${n}`, elementId: sent[0] });
      await world.advance(15 * SECOND);
    }
  }
  async function listAll(query = '') {
    const listed: string[] = [];
    for (let after = ''; ;) {
      const { items, cursor } = await world.ok('GET', `/api/logs?limit=3${query}${after}`);
      listed.push(...items.map(({ elementId }) => elementId));
      if (!cursor) return listed;
      after = `&cursor=${cursor}`;
    }
  }
  async function indexesQueriedBy(path: string) {
    const names: string[] = [];
    world.faults.call = ({ function: name, input }) => {
      if (name === 'admin' && input?.IndexName) names.push(input.IndexName);
      return undefined;
    };
    await world.ok('GET', path);
    return names;
  }
  const indexedRows = async () => (await world.items('logs')).filter(({ shard }) => shard).length;
  return { world, hooks, add, sent, send, listAll, indexesQueriedBy, indexedRows };
}

test('a page takes six queries, however many webhooks there are', async () => {
  const { world, send, indexesQueriedBy } = await withWebhooks(30);
  await world.advance(MINUTE);
  await send(1, 2, 3, 4);
  expect(await indexesQueriedBy('/api/logs?limit=3')).toEqual(Array(6).fill('byTime'));
});

test('a page that reaches back before the index asks only the webhooks that existed then', async () => {
  const { world, add, indexesQueriedBy } = await withWebhooks(17);
  await world.advance(3 * MINUTE);
  for (let n = 17; n < 22; n++) await add(n);
  expect(await indexesQueriedBy('/api/logs?status=failed')).toHaveLength(1 + 17);
});

test('each row is listed and counted once, as the 17th webhook comes, goes and comes again', async () => {
  const { world, add, sent, send, listAll, indexedRows } = await withWebhooks(16);
  await send(1, 2);
  expect(await indexedRows()).toBe(0);
  const extra = await add(16);
  await send(3, 16, 4, 5, 6, 16, 0);
  expect(await listAll()).toEqual(sent);
  expect(await listAll('&status=failed')).toEqual([sent[0]]);

  await world.ok('DELETE', `/api/webhooks/${extra.id}`);
  await world.advance(MINUTE);
  const before = await indexedRows();
  await send(7, 8);
  expect([await listAll(), await indexedRows()]).toEqual([sent, before]);

  await add(17);
  await send(17, 9, 10, 11, 12, 13);
  expect(await listAll()).toEqual(sent);
  await world.advance(10 * MINUTE);
  expect((await world.ok('GET', '/api/overview')).totals.success).toBe(sent.length - 1);
});

test('a deployment that had many webhooks before the index starts it at the first look at its log', async () => {
  const { world, sent, send, listAll, indexesQueriedBy } = await withWebhooks(17);
  const name = localEnv[envNames.table('config')];
  const items = (await dumpTables(world, [name]))[name];
  const { logIndexedSince: _, ...settings } = items.find(({ pk }) => pk.S === 'settings');
  await loadTables(world, { [name]: [settings] });
  await world.advance(MINUTE);
  await send(1, 2);
  await listAll();
  await world.advance(MINUTE);
  await send(3, 4);
  expect(await indexesQueriedBy('/api/logs?limit=1')).not.toContain('byFeed');
  expect(await listAll()).toEqual(sent);
});
