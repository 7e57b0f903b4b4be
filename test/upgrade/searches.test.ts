// The fixtures have no schedule that was stopped in mid-search, so this rewrites the cursor of a
// running one into the form in which release 0.2.0 stored it.
import { expect, test } from '@jest/globals';
import { SECOND } from '../../lib/platform/clock.ts';
import { scheduled } from '../schedules/rig.ts';
import { dumpTables, loadTables } from './tables.ts';

test.each([
  ['cloud', 'project = ABC', { token: { S: 'expired' } }],
  ['cloud', 'project = ABC ORDER BY created', { token: { S: 'expired' } }],
  ['datacenter', 'project = ABC ORDER BY created', { startAt: { N: '34' } }],
] as const)('on %s, a half-read list for %s is finished', async (deployment, jql, position) => {
  const definition = { issues: 90, fields: ['summary'], jql };
  const { world, hook, ids, behaviour } = await scheduled(definition, { jira: { deployment } });
  Object.assign(behaviour, { pageSizes: [5], latencyMs: 25 * SECOND });
  await world.until('09:16:30');
  // The search now waits for its next try, so no worker holds its row.
  Object.assign(behaviour, { latencyMs: 0, throttledUntil: world.clock.now() + 120 * SECOND });
  await world.until('09:17:30');

  const { due } = await dumpTables(world, ['due']);
  const row: any = due.find(({ pk }: any) => pk.S === `schedule ${hook.id}`);
  const progress = row.state.M.fire.M.progress.M;
  expect(Number(progress.issues.N)).toBeGreaterThan(0);
  progress.after = { M: { ...position, recent: { L: [{ S: ids[0] }] } } };
  await loadTables(world, { due: [{ ...row, v: { N: '2' } }] });

  await world.until('09:20');
  expect(hook.bodies().map(({ issues }) => issues.map(({ id }) => id).sort())).toEqual([ids]);
});
