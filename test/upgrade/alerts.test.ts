import { expect, test } from '@jest/globals';
import { compressJson } from '../../lib/platform/aws/compression.ts';
import { toAttributes } from '../../lib/platform/aws/items.ts';
import { MINUTE } from '../../lib/platform/clock.ts';
import { derivedId } from '../../lib/platform/ids.ts';
import { type FeaturesFixture, readFixture } from './fixture.ts';
import { issuesOf, restoreWorld } from './restore.ts';
import { loadTables } from './tables.ts';

// Release 0.2.0 recorded no entry by an ignored actor, and none under a filter that was later undone.
test('an issue whose last recorded change was an exit, but which is inside, is not announced', async () => {
  const { world, hooks } = await restoreWorld(readFixture<FeaturesFixture>('format-2-features'));
  const { escalation } = hooks;
  const [id] = world.jira.populate(1, () => ({ project: 'ESCALATION', priority: 'Highest' }));
  const notes = {
    filterId: derivedId('undefined project = ESCALATION AND priority = Highest'),
    points: [{ id: 'exit', at: world.clock.now() - MINUTE, before: true, after: false }],
  };
  const state = compressJson({ elementId: id, deliveries: [], notes });
  const lane = toAttributes({ pk: escalation.id, sk: `issue:${id}`, revision: 1, v: 2 });
  await loadTables(world, {
    lanes: [{ ...lane, state: { B: Buffer.from(state).toString('base64') } }],
  });
  await world.post(world.jira.edit(id, { summary: 'Still urgent' }));
  await world.advance(15 * MINUTE);
  expect(issuesOf(escalation).toSorted()).toEqual(escalation.issues);
});
