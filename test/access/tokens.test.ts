import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { HOUR, systemClock } from '../../lib/platform/clock.ts';
import { clientOf } from '../support/client.ts';
import { envFor, hookwell } from '../cli/rig.ts';
import { startService } from '../support/service.ts';

let service, api;
beforeAll(async () => void ({ api } = service = await startService()));
afterAll(() => service.stop());

const holderOf = async (token) =>
  clientOf({ ...service, token: (await api('POST', '/api/tokens', token)).body.token }).api;

test('a named token works until it is revoked, and each change names it', async () => {
  const deployer = await holderOf({ name: 'deploy bot', role: 'admin' });
  expect((await deployer('PATCH', '/api/settings', { probeSeconds: 7 })).status).toBe(200);
  expect((await api('POST', '/api/tokens', { name: 'deploy bot', role: 'read' })).status).toBe(409);
  expect((await api('GET', '/api/tokens')).body.items).toEqual([
    {
      name: 'deploy bot',
      role: 'admin',
      createdAt: expect.any(String),
      lastUsedAt: expect.any(String),
    },
  ]);
  await api('DELETE', '/api/tokens/deploy%20bot');
  expect((await deployer('GET', '/api/settings')).status).toBe(401);

  const change = {
    token: 'deploy bot',
    method: 'PATCH',
    path: '/api/settings',
    fields: ['probeSeconds'],
  };
  const first = (await api('GET', '/api/audit?limit=1')).body;
  expect(first.items).toMatchObject([{ token: '(admin token)', method: 'DELETE' }]);
  expect((await api('GET', `/api/audit?limit=1&cursor=${first.cursor}`)).body.items).toMatchObject([
    change,
  ]);
  expect(JSON.stringify(service.logs)).toContain('"token":"deploy bot"');
});

test('a token shows when it was last used, and stops working when it expires', async () => {
  let aheadMs = 0;
  const own = await startService({ clock: { ...systemClock, now: () => Date.now() + aheadMs } });
  const made = await hookwell('tokens create ci --role read --expires 2h', { env: envFor(own) });
  const env = envFor({ ...own, token: made.stdout.trim() });
  const lastUsedAt = async () => (await own.api('GET', '/api/tokens')).body.items[0].lastUsedAt;
  expect(await lastUsedAt()).toBeUndefined();
  aheadMs = HOUR;
  expect((await hookwell('webhooks list', { env })).code).toBe(0);
  const used = await lastUsedAt();
  expect(Date.parse(used)).toBeGreaterThan(Date.now() + HOUR / 2);
  aheadMs = 2 * HOUR;
  expect((await hookwell('webhooks list', { env })).stderr).toContain('has expired');
  expect(await lastUsedAt()).toBe(used);
  await own.stop();
});

test('a token cannot be made to expire in the past', async () => {
  const { body } = await api('POST', '/api/tokens', {
    name: 'late',
    role: 'read',
    expiresAt: '2020-01-01',
  });
  expect(body).toMatchObject({ status: 400, field: 'expiresAt' });
});

test("a queue token reaches its own queues' messages and nothing else", async () => {
  for (const name of ['mine', 'theirs']) await api('POST', '/api/queues', { name });
  const theirs = (await api('POST', '/api/queues/theirs/push', { payload: 1 })).body;
  const worker = await holderOf({ name: 'worker', role: 'queues', queues: ['mine'] });
  await worker('POST', '/api/queues/mine/push', { payload: 2 });
  const [mine] = (await worker('POST', '/api/queues/mine/pull')).body.items;
  expect((await worker('POST', `/api/messages/${mine.id}/ack`)).status).toBe(200);
  const refused = [
    ['POST', '/api/queues/theirs/pull'],
    ['POST', `/api/messages/${theirs.id}/ack`],
    ['DELETE', '/api/queues/mine'],
    ['GET', '/api/webhooks'],
    ['POST', '/api/scripts/run'],
  ];
  for (const [method, path] of refused)
    expect([path, (await worker(method, path)).status]).toEqual([path, 403]);
});

test('a rotated secret works at once, and the old one until its overlap ends', async () => {
  let aheadMs = 0;
  const own = await startService({ clock: { ...systemClock, now: () => Date.now() + aheadMs } });
  const statuses = async (client) => [
    (await client.api('GET', '/api/settings')).status,
    (await client.postEvent({})).status,
  ];
  expect(await statuses(own)).toEqual([200, 200]);
  const jiraSecret = (await own.api('POST', '/api/secrets/jira/rotate')).body.secret;
  const token = (await own.api('POST', '/api/secrets/admin/rotate')).body.secret;
  const rotated = clientOf({ url: own.url, token, jiraSecret });
  expect([await statuses(rotated), await statuses(own)]).toEqual([
    [200, 200],
    [200, 200],
  ]);
  aheadMs = 2 * 3600_000;
  expect(await statuses(own)).toEqual([401, 200]);
  aheadMs = 8 * 24 * 3600_000;
  expect([await statuses(rotated), await statuses(own)]).toEqual([
    [200, 200],
    [401, 401],
  ]);
  await rotated.api('POST', '/api/secrets/admin/rotate', { overlap: false });
  expect((await statuses(rotated))[0]).toBe(401);
  await own.stop();
});

test("address ranges limit the admin API, and not Jira's events", async () => {
  const own = await startService({ env: { HOOKWELL_ADMIN_RANGES: '192.0.2.0/24' } });
  expect([
    (await own.api('GET', '/api/settings')).status,
    (await own.postEvent({})).status,
  ]).toEqual([403, 200]);
  await own.stop();
});
