import { expect, test } from '@jest/globals';
import { localEnv } from '../../lib/local/aws/environment.ts';
import { envNames } from '../../lib/platform/aws/resources.ts';
import { MINUTE } from '../../lib/platform/clock.ts';
import { createWorld } from '../support/world/world.ts';
import { dumpTables, loadTables } from './tables.ts';

test('the names of a webhook that 0.1.0 stored are resolved when Jira is connected', async () => {
  const world = await createWorld({ settings: { debounceSeconds: 0 } });
  const [id] = world.jira.populate(1);
  const hook = await world.webhook({ fields: ['story points'] });

  const name = localEnv[envNames.table('config')];
  const item = (await dumpTables(world, [name]))[name].find(({ pk }) => pk.S === 'webhook');
  const { typedNames: _, formatId: shapeId, ...webhook } = JSON.parse(item.json.S);
  const json = { S: JSON.stringify({ ...webhook, shapeId }) };
  await loadTables(world, { [name]: [{ ...item, json, v: { N: '1' } }] });
  await world.advance(2 * MINUTE);

  await world.connectJira();
  await world.post(world.jira.edit(id, { storyPoints: 5 }));
  await world.advance(MINUTE);
  expect(hook.requests.map(({ body }) => body.issue.fields)).toEqual([{ customfield_10016: 5 }]);
});
