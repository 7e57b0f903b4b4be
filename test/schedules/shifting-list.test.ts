import { expect, test } from '@jest/globals';
import { scheduled } from './rig.ts';

test('a sorted list on Data Center has an issue that moves to a page already read while another leaves', async () => {
  const { world, hook, ids, jira, behaviour } = await scheduled(
    { issues: 400, jql: 'project = ABC ORDER BY status DESC', fields: ['summary'] },
    { jira: { deployment: 'datacenter' } },
  );
  behaviour.pageSizes = [100];
  const [leaving, moving] = [ids[250], ids[150]];
  let hasShifted = false;
  world.faults.call = () => {
    if (hasShifted || !world.searches().some(({ input }) => input.startAt === 99)) return undefined;
    hasShifted = true;
    jira.delete(leaving);
    jira.edit(moving, { status: 'Waiting' });
    return undefined;
  };
  await world.until('09:12:00');
  const listed = hook.bodies()[0].issues.map(({ id }) => id);
  expect(hasShifted).toBe(true);
  expect(listed.filter((id) => id !== leaving).sort()).toEqual(ids.filter((id) => id !== leaving));
});
