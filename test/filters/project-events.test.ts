import { expect, test } from '@jest/globals';
import { MINUTE } from '../../lib/platform/clock.ts';
import { createWorld } from '../support/world/world.ts';

test.each([
  ['project = WEB', ['web']],
  ['project != WEB', ['ops']],
])('with no connection, a version waits until Jira can decide %s', async (jql, expected) => {
  const world = await createWorld();
  const { jira } = world;
  const hook = await world.webhook({ jql, events: ['jira:version_created'] });
  await world.post({ body: jira.createVersion('WEB', 'web') });
  await world.post({ body: jira.createVersion('OPS', 'ops') });
  await world.advance(5 * MINUTE);
  expect(hook.accepted).toEqual([]);

  await world.connectJira();
  await world.advance(5 * MINUTE);
  expect(hook.accepted.map(({ body }) => body.version.name)).toEqual(expected);
  const { items } = await world.ok('GET', '/api/logs?status=skipped');
  expect(items.map(({ code }) => code)).toEqual(['filtered']);
});

test('Jira is asked about a version if the filter names a project that it did not show at the save', async () => {
  const world = await createWorld();
  const { jira } = world;
  const versions = ['WEB', 'OPS'].map((key) => jira.createVersion(key, key));
  await world.connectJira();
  jira.behaviour.hiddenProjects.add('WEB');
  const hook = await world.webhook({ jql: 'project = WEB', events: ['jira:version_created'] });
  jira.behaviour.hiddenProjects.clear();
  for (const body of versions) await world.post({ body });
  await world.advance(MINUTE);
  expect(hook.accepted.map(({ body }) => body.version.name)).toEqual(['WEB']);
});
