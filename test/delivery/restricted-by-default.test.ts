// What a webhook that says nothing about restrictions lets leave, and what its owner is told.
import { expect, test } from '@jest/globals';
import { MINUTE } from '../../lib/platform/clock.ts';
import { connectedWorld } from '../schedules/rig.ts';
import { createWorld } from '../support/world/world.ts';

test('an internal note and a secured issue stay in Jira, also after a chat format is dropped', async () => {
  const world = await connectedWorld();
  const { jira } = world;
  const events = ['issue', 'comment'];
  const hooks = [await world.webhook({ events }), await world.webhook({ events, preset: 'slack' })];
  await hooks[1].patch({ preset: null });
  const [request] = jira.populate(1, () => ({ project: 'HELP' }));
  await world.post(jira.comment(request, 'For agents', { internal: true }));
  await world.post(jira.comment(request, 'For the customer'));
  await world.post(jira.create({ security: 'Staff' }));
  await world.advance(MINUTE);
  for (const hook of hooks)
    expect(hook.bodies()).toMatchObject([{ comment: { body: 'For the customer' } }]);
});

test.each([
  ['a connection', (world) => world.connectJira()],
  ['includeRestricted', (world, path) => world.ok('PATCH', path, { includeRestricted: true })],
])('a save says that comments will be held, and %s releases them', async (_, remedy) => {
  const world = await createWorld();
  const hook = await world.webhook({ events: ['comment'] });
  const path = `/api/webhooks/${hook.id}`;
  expect((await world.ok('PATCH', path, {})).warnings).toEqual([
    expect.stringMatching(/will be held.*hookwell connect.*set includeRestricted/),
  ]);
  await world.post(world.jira.comment(world.jira.populate(1)[0], 'Held'));
  await world.advance(MINUTE);
  expect(hook.requests).toEqual([]);

  await remedy(world, path);
  await world.advance(MINUTE);
  expect(hook.accepted).toMatchObject([{ body: { comment: { body: 'Held' } } }]);
  expect((await world.ok('PATCH', path, {})).warnings).toEqual([]);
});

test('a webhook for issues alone needs no connection, and gets no warning', async () => {
  const world = await createWorld();
  const hook = await world.webhook();
  expect((await world.ok('PATCH', `/api/webhooks/${hook.id}`, {})).warnings).toEqual([]);
  await world.post(world.jira.create());
  await world.advance(MINUTE);
  expect(hook.accepted).toHaveLength(1);
});

test('a save says so when restricted content would now go to a chat channel', async () => {
  const world = await connectedWorld();
  const hook = await world.webhook({ includeRestricted: true });
  expect((await hook.patch({ preset: 'teams' })).warnings).toEqual([
    expect.stringContaining('includeRestricted is on'),
  ]);
  expect((await hook.patch({ name: 'Renamed' })).warnings).toEqual([]);
});
