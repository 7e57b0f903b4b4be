import { expect, test } from '@jest/globals';
import { AT_0910, connectedWorld, DEPLOYMENTS } from '../schedules/rig.ts';
import { stringsAt } from './reading.ts';

const DIGEST = { jql: 'project = ABC', schedule: { cron: AT_0910 }, preset: 'slack' };

async function start() {
  const world = await connectedWorld();
  const save = async (more: object) => {
    const base = { name: 'digest', url: 'https://chat.example.com/', ...DIGEST };
    return (await world.api('POST', '/api/webhooks', { ...base, ...more })).body;
  };
  return { world, jira: world.jira, save };
}

test.each(DEPLOYMENTS)(
  "on %s, groupBy takes a custom field's name, and shows it as typed",
  async (deployment) => {
    const world = await connectedWorld({ jira: { deployment } });
    world.jira.populate(3, (index) => ({ team: index === 0 ? 'Red' : 'Blue' }));
    const hooks = [
      await world.webhook({ ...DIGEST, groupBy: 'team' }),
      await world.webhook({ ...DIGEST, groupBy: 'Team', fields: ['customfield_10050'] }),
      await world.webhook({ ...DIGEST, groupBy: 'customfield_10050', fields: ['Team'] }),
    ];
    await world.until('09:11');
    for (const hook of hooks) {
      const text = stringsAt(hook.bodies()[0].blocks, ['text']);
      expect(text).toEqual(expect.arrayContaining(['Red (1)', 'Blue (2)']));
    }
    expect((await hooks[0].view()).groupBy).toBe('team');
  },
);

test.each([
  [{ groupBy: 'Teem' }, 'groupBy', /no field "Teem"\. Did you mean "Team"\?/],
  [{ groupBy: 'asignee' }, 'groupBy', /Did you mean "assignee"\?/],
  [{ groupBy: 'Summary' }, 'groupBy', /cannot be grouped by "Summary".*assignee, reporter/],
  [{ groupBy: 'Team', fields: ['summary'] }, 'fields', /must include "Team"/],
  [{ groupBy: 'Status', fields: ['summary'] }, 'fields', /must include "status"/],
])('%j is refused with its cause', async (definition, field, cause) => {
  const { save } = await start();
  expect(await save(definition)).toMatchObject({ field, detail: expect.stringMatching(cause) });
});

test('a name that two fields have is refused with their ids', async () => {
  const { jira, save } = await start();
  jira.customFields.customfield_10051 = 'Team';
  expect((await save({ groupBy: 'Team' })).detail).toMatch(/customfield_10050, customfield_10051/);
});

test('while Jira is down, a new name is refused, and an id or a saved name is kept', async () => {
  const { world, jira, save } = await start();
  jira.populate(1, () => ({ team: 'Red' }));
  const hook = await world.webhook({ ...DIGEST, groupBy: 'Team' });
  jira.behaviour.outage = 502;
  expect((await save({ groupBy: 'Sprint' })).detail).toMatch(/could not be looked up.*502/);
  expect((await save({ groupBy: 'customfield_10020' })).groupBy).toBe('customfield_10020');
  await hook.patch({ timeoutSeconds: 5 });
  jira.behaviour.outage = undefined;
  await world.until('09:11');
  expect(stringsAt(hook.bodies()[0].blocks, ['text'])).toContain('Red (1)');
  expect((await hook.patch({ groupBy: null })).groupBy).toBeUndefined();
});
