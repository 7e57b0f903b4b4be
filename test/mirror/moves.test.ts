// What a receiver still holds from before its webhook was pointed elsewhere, or read another Jira.
import { expect, test } from '@jest/globals';
import { MINUTE } from '../../lib/platform/clock.ts';
import { addJira, addSite } from '../support/world/sites.ts';
import { mirrored } from './rig.ts';

const mirror = { mirror: true, jql: 'project = ABC' };

test('a receiver that the mirror comes back to loses the rows that were removed meanwhile', async () => {
  const { world, jira, hook, ids, rows, truth, verify } = await mirrored(30, mirror);
  const other = world.receiver();
  await hook.patch({ url: other.url });
  await world.advance(MINUTE);
  await world.post(jira.move(ids[0], 'OPS'));
  await world.post(jira.edit(ids[1], { security: 'Staff' }));
  for (const id of ids.slice(2, 28)) await world.post(jira.delete(id));
  await world.advance(MINUTE);
  expect(await verify()).toMatchObject({ clean: true });
  expect((await world.items('lanes')).filter(({ ttl }) => ttl)).toEqual([]);

  await hook.patch({ url: hook.url });
  await world.advance(2 * MINUTE);
  expect(rows()).toEqual(truth('project = ABC AND level is EMPTY'));
  expect(await verify()).toMatchObject({ clean: true });

  const sentElsewhere = other.accepted.length;
  await hook.patch({ url: other.url });
  await world.advance(2 * MINUTE);
  expect(other.accepted).toHaveLength(sentElsewhere + 2);
});

test('such rows are not clean while the receiver refuses to remove them', async () => {
  const { world, jira, hook, ids, verify } = await mirrored(
    2,
    {},
    { settings: { retrySeconds: [] } },
  );
  await hook.patch({ url: world.receiver().url });
  await verify();
  await world.post(jira.delete(ids[0]));
  await world.advance(MINUTE);
  await hook.patch({ url: hook.url });
  hook.script = ({ body }) => ({ status: body.hookwell.left ? 400 : 200 });
  expect(await verify()).toMatchObject({ extra: 1, unrepaired: 1 });
  expect(await verify()).toMatchObject({ clean: false });
});

test("on another site, the first site's rows are removed, but not those whose ids the new one has", async () => {
  const { world, hook, ids, rows, truth, verify } = await mirrored(3, mirror);
  const { jira } = await addSite(world, 'second');
  expect(jira.populate(1, () => ({ summary: 'From the second' }))).toEqual([ids[0]]);
  await hook.patch({ site: 'second' });
  await world.advance(2 * MINUTE);
  expect(rows()).toEqual({ [ids[0]]: 'From the second' });
  expect(await verify()).toMatchObject({ clean: true });

  await hook.patch({ site: 'default' });
  await world.advance(2 * MINUTE);
  expect(rows()).toEqual(truth());
  expect(await verify()).toMatchObject({ clean: true });
});

test('many rows from an earlier site wait for an admin, and a new receiver is told of none', async () => {
  const { world, hook, rows, status, verify } = await mirrored(25, mirror);
  await addSite(world, 'second');
  const other = world.receiver();
  await hook.patch({ site: 'second', url: other.url });
  await world.advance(2 * MINUTE);
  expect([other.accepted, await status('verify')]).toMatchObject([[], { clean: true }]);
  await hook.patch({ url: hook.url });
  await world.advance(2 * MINUTE);
  expect(await status('verify')).toMatchObject({ status: 'needs-confirmation', extra: 25 });
  await verify({ confirm: true });
  expect(rows()).toEqual({});
});

test('a webhook that is no longer a mirror still remembers its rows', async () => {
  const { world, jira, hook, ids } = await mirrored(1, mirror);
  await hook.patch({ mirror: false, notifyOnLeave: false });
  await hook.patch({ name: 'Saved again' });
  await world.post(jira.edit(ids[0], { summary: 'Edited' }));
  await world.advance(MINUTE);
  expect([hook.accepted.length, (await world.items('lanes'))[0].ttl]).toEqual([2, undefined]);
});

test("when the site is connected to another Jira, the old one's rows are removed", async () => {
  const { world, rows } = await mirrored(2, mirror);
  const jira = addJira(world, 'https://new.example.com', { idsAfter: 20_000 });
  const ids = jira.populate(1);
  await world.ok('PUT', '/api/jira', { ...jira.connection, replace: true });
  await world.advance(2 * MINUTE);
  expect(Object.keys(rows())).toEqual(ids);
});

test('the notice to a receiver that the mirror comes back to is dated no earlier than the last one', async () => {
  const { world, jira, hook, ids } = await mirrored(1, mirror);
  const other = world.receiver();
  await hook.patch({ url: other.url });
  await world.advance(MINUTE);
  jira.behaviour.timestampLagMs = 500;
  await world.post(jira.move(ids[0], 'OPS'));
  await world.advance(MINUTE);
  await hook.patch({ url: hook.url });
  await world.advance(2 * MINUTE);
  const [first, second] = [other.accepted.at(-1)!.body, hook.bodies().at(-1)];
  expect([first.hookwell.left, second.hookwell.left]).toEqual([true, true]);
  expect(second.timestamp).toBeGreaterThanOrEqual(first.timestamp);
});
