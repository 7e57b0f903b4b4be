import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { prepared } from './rig.ts';

// Each skip reads every waiting event, so one skip for each burst would take quadratic time.
test('held edits that are no entry are skipped together, and an entry among them is still sent', async () => {
  const definition = { on: 'enter', jql: 'priority = Highest', debounceSeconds: 1, enabled: false };
  const { world, jira, hook, id, skips } = await prepared(definition, {}, { priority: 'Highest' });
  const renames = (from: number) => [0, 1, 2, 3].map((n) => ({ summary: `Edit ${from + n}` }));
  for (const fields of [...renames(0), { priority: 'Low' }, { priority: 'Highest' }]) {
    await world.post(jira.edit(id, fields));
    await world.advance(5 * SECOND);
  }
  await hook.patch({ enabled: true });
  await world.advance(MINUTE);
  expect((await skips()).sort()).toEqual(['filtered', 'not-entered']);
  expect(hook.bodies()).toMatchObject([{ hookwell: { entered: true, eventCount: 1 } }]);
});
