// A site that has been connected to another Jira still holds the events of the one before.
import { expect, test } from '@jest/globals';
import { localEnv } from '../../lib/local/aws/environment.ts';
import { accountIdOf } from '../../lib/local/jira/entities.ts';
import { envNames } from '../../lib/platform/aws/resources.ts';
import { MINUTE } from '../../lib/platform/clock.ts';
import { addJira } from '../support/world/sites.ts';
import { dumpTables, loadTables } from '../upgrade/tables.ts';
import { echo, erasureWorld } from './rig.ts';

/** ABC-1 has the first id in the old Jira. In the new one it has the second, and OPS-1 has the first. */
async function afterAMigration() {
  const rig = await erasureWorld();
  const { world, jira: old, tell } = rig;
  await world.ok('POST', '/api/queues', { name: 'work' });
  await world.webhook({ url: undefined, queue: 'work' });
  const hook = await world.webhook({ events: ['issue', 'worklog'] }, echo);
  const held = await world.webhook({ enabled: false });
  await tell(old.create({ summary: 'Planted' }, 'Planted person'));
  await tell(old.create({ project: 'OPS', summary: 'Kept old' }));
  await tell(old.logWork('ABC-1', 60));
  const next = addJira(world, 'https://next.example.com');
  await world.ok('PUT', '/api/jira', { ...next.connection, replace: true });
  await tell(next.create({ project: 'OPS', summary: 'Kept new' }));
  return { ...rig, next, hook, held };
}

test("an issue's erasure reaches the old Jira's events by its key, and no issue that shares an id", async () => {
  const { world, next, hook, held, tell, erase, placesWith, messagesOf } = await afterAMigration();
  await tell(next.create({ summary: 'Planted' }));
  const report = await erase('ABC-1');
  expect(report).toMatchObject({ status: 'done', erased: { events: 3, messages: 2 } });
  expect(report.elsewhere.filter(({ webhookId }) => webhookId === hook.id)).toHaveLength(1);
  expect(await placesWith(/Planted/)).toEqual([]);
  expect((await world.ok('GET', '/api/erasures')).items).toEqual([report]);

  const summariesOf = (bodies) => bodies.map(({ issue }) => issue.fields.summary).sort();
  const payloads = (await messagesOf('work')).map(({ payload }) => payload);
  expect(summariesOf(payloads)).toEqual(['Kept new', 'Kept old']);
  await held.patch({ enabled: true });
  await world.advance(MINUTE);
  expect(summariesOf(held.bodies())).toEqual(['Kept new', 'Kept old']);
});

test("a person's erasure from one site reaches them too", async () => {
  const { erase, placesWith } = await afterAMigration();
  await erase({ accountId: accountIdOf('Planted person'), site: 'default' });
  expect(await placesWith(/Planted/)).toEqual([]);
});

test('so does an erasure on a default site whose Jira release 0.2.0 replaced', async () => {
  const { world, erase, placesWith } = await afterAMigration();
  const name = localEnv[envNames.table('config')];
  const items = (await dumpTables(world, [name]))[name];
  const { formerIds: _, ...site } = items.find(({ pk }) => pk.S === 'site');
  await loadTables(world, { [name]: [{ ...site, v: { N: '2' } }] });
  await world.advance(2 * MINUTE);
  await erase('ABC-1');
  expect(await placesWith(/Planted/)).toEqual([]);
});
