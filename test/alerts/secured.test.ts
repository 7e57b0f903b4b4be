import { describe, expect, test } from '@jest/globals';
import { accountIdOf } from '../../lib/local/jira/entities.ts';
import { MINUTE } from '../../lib/platform/clock.ts';
import { prepared } from './rig.ts';

const MIRROR = { notifyOnLeave: true, includeRestricted: false };
const SECURE = { security: 'Staff', summary: 'Confidential' };

/** A mirror that has been sent its one issue. */
async function mirrorWithIssue(definition: object) {
  const rig = await prepared({ ...MIRROR, ...definition });
  await rig.tell(rig.jira.edit(rig.id, { summary: 'Public' }));
  expect(rig.hook.accepted).toHaveLength(1);
  return { ...rig, laterBodies: () => rig.hook.bodies().slice(1) };
}

describe('an ignored actor secures an issue, and includeRestricted is then turned on', () => {
  const ignoring = { ignoreActors: [accountIdOf('Release bot')] };

  test('the waiting edit is skipped', async () => {
    const { world, jira, hook, id, skips, laterBodies } = await mirrorWithIssue(ignoring);
    await world.post(jira.edit(id, SECURE, 'Release bot'));
    await hook.patch({ includeRestricted: true });
    await world.advance(MINUTE);
    expect([laterBodies(), await skips()]).toEqual([[], ['ignored']]);
  });

  test.each([{}, { jql: 'project = ABC AND created > 0 OR summary ~ nowhere' }])(
    "it is left out of another person's edit in the same window (%j)",
    async (filter) => {
      const { world, jira, hook, id, laterBodies } = await mirrorWithIssue({
        ...ignoring,
        ...filter,
      });
      await world.post(jira.edit(id, { priority: 'High' }, 'Developer'));
      await world.post(jira.edit(id, SECURE, 'Release bot'));
      await hook.patch({ includeRestricted: true });
      await world.advance(MINUTE);
      expect(laterBodies()).toMatchObject([{ issue: { fields: { summary: 'Public' } } }]);
      expect(JSON.stringify(laterBodies())).not.toContain(SECURE.summary);
    },
  );

  test('a replay of the skipped edit sends nothing of it', async () => {
    const { world, jira, hook, id, tell, laterBodies } = await mirrorWithIssue(ignoring);
    await tell(jira.edit(id, SECURE, 'Release bot'));
    await hook.patch({ includeRestricted: true });
    const [skipped] = await hook.log('skipped');
    await world.ok('POST', `/api/logs/${skipped.id}/replay`);
    await world.advance(MINUTE);
    expect(laterBodies()).toMatchObject([{ hookwell: { left: true, leftReason: 'restricted' } }]);
  });

  test('their delete of it goes with ids alone', async () => {
    const { world, jira, hook, id, laterBodies } = await mirrorWithIssue(ignoring);
    jira.edit(id, SECURE);
    await world.post(jira.delete(id, 'Release bot'));
    await hook.patch({ includeRestricted: true });
    await world.advance(MINUTE);
    expect(laterBodies().map(({ issue }) => issue)).toEqual([{ id, key: 'ABC-1' }]);
  });
});

test('a mirror drops an issue whose new security level hides it from the Jira token', async () => {
  const jql = 'project = ABC AND created > 0 OR summary ~ nowhere';
  const { world, jira, id, tell, laterBodies } = await mirrorWithIssue({ jql });
  jira.behaviour.hidden.add(id);
  await tell(jira.edit(id, SECURE));
  await world.advance(10 * MINUTE);
  expect(laterBodies()).toMatchObject([{ hookwell: { left: true, leftReason: 'restricted' } }]);
});
