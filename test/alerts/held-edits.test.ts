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

test.each([
  ['a flush', {}],
  ['a flush, with afterSeconds', { afterSeconds: 20 }],
])('an issue that returns is sent, though %s had skipped its entry', async (_name, extra) => {
  const definition = { on: 'enter', jql: 'priority = Highest', debounceSeconds: 10, ...extra };
  const { world, jira, hook, id, skips } = await prepared(definition, {}, { priority: 'Low' });
  // Each edit is within the window of the one before, though the first and the third are not.
  for (const fields of [{ priority: 'Highest' }, { summary: 'Renamed' }, { priority: 'Low' }]) {
    await world.advance(6 * SECOND);
    await world.post(jira.edit(id, fields));
  }
  await world.ok('POST', '/api/delivery-queue/flush');
  await world.advance(2 * SECOND);
  expect(await skips()).toEqual(['left-in-window']);
  await world.post(jira.edit(id, { priority: 'Highest' }));
  await world.advance(MINUTE);
  expect(hook.bodies()).toMatchObject([{ hookwell: { entered: true, eventCount: 1 } }]);
});
