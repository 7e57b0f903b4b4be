import { expect, test } from '@jest/globals';
import { AT_0910, connectedWorld, scheduled } from '../schedules/rig.ts';
import { stringsAt } from './reading.ts';

const schedule = { cron: AT_0910 };
const digest = { jql: 'project = ABC', schedule, preset: 'slack' };

test('a schedule fetches the field that its digest is grouped by', async () => {
  const { world, hook } = await scheduled({ preset: 'slack', groupBy: 'Project' });
  await world.until('09:11');
  const text = stringsAt(hook.bodies()[0].blocks, ['text']).join('');
  expect(text).toMatch(/ABC project \(3\)ABC-\d/);
  expect(text).not.toContain('None');
});

test('a groupBy that cannot work is refused, and a misspelt path gets a warning', async () => {
  const world = await connectedWorld();
  const save = (more) =>
    world.api('POST', '/api/webhooks', { name: 'a', url: 'https://chat.example.com/', ...more });
  for (const [definition, cause] of [
    [{ ...digest, groupBy: 'status', preset: undefined }, /preset: is required with groupBy/],
    [{ events: ['issue'], preset: 'slack', groupBy: 'status' }, /schedule: is required/],
  ] as const) {
    const { status, body } = await save(definition);
    expect([status, JSON.stringify(body)]).toEqual([400, expect.stringMatching(cause)]);
  }
  const { body } = await save({ events: ['issue'], template: '"{{issue.feilds.summary}}"' });
  expect(body.warnings).toEqual([
    expect.stringMatching(/line 1, column 2.*issue\.fields\.summary/),
  ]);
});

test('the preview of a scheduled preset has its query and groups, saved or not', async () => {
  const world = await connectedWorld();
  const definition = { ...digest, groupBy: 'status' };
  const hook = await world.webhook(definition);
  const unsaved = await world.ok('POST', '/api/webhooks/preview', definition);
  expect(unsaved.body).toMatch(/jql=project%20%3D%20ABC.*In Progress \(2\).*To Do \(1\)/);
  expect(await world.ok('POST', `${hook.path}/preview`, {})).toEqual(unsaved);
  await world.ok('POST', `${hook.path}/test`);
  expect(hook.bodies()).toEqual([JSON.parse(unsaved.body)]);
  const edited = await world.ok('POST', `${hook.path}/preview`, { jql: 'project = WEB' });
  expect(edited.body).toContain('jql=project%20%3D%20WEB');
});

test('a template is given the search’s URL', async () => {
  const { world, hook } = await scheduled({ template: '{"url": "{{@searchUrl}}"}' });
  await world.until('09:11');
  expect(hook.bodies()).toEqual([{ url: expect.stringMatching(/\/\?jql=project%20%3D%20ABC$/) }]);
});
