import { expect, test } from '@jest/globals';
import { accountIdOf, emailOf } from '../../lib/local/jira/entities.ts';
import { MINUTE } from '../../lib/platform/clock.ts';
import { SLACK_TOKEN } from '../support/slack-api.ts';
import { withBot } from '../take-back/rig.ts';

test('an issue and its comments share a thread, whose first message is kept up to date', async () => {
  const { jira, api, tell, shown, threads } = await withBot();
  await tell(jira.create({ summary: 'First' }), jira.create());
  await tell(jira.edit('ABC-1', { status: 'Done' }), jira.comment('ABC-1', 'Fixed it'));
  const first = threads().find(({ text }) => text?.includes('ABC-1'))!;
  expect(threads()).toHaveLength(2);
  expect(api.messages.slice(2).map(({ thread_ts }) => thread_ts)).toEqual([first.ts, first.ts]);
  expect(shown(api.messages.indexOf(first))).toMatch(/ABC-1: First.*Status.*Done/);
});

test('events that are due together start one thread, and a comment that starts it is kept', async () => {
  const { jira, api, tell, shown, threads } = await withBot();
  const [id] = jira.populate(1);
  await tell(jira.comment(id, 'One'), jira.comment(id, 'Two'), jira.comment(id, 'Three'));
  await tell(jira.edit(id, { status: 'Done' }));
  expect([api.messages.length, threads().length]).toEqual([4, 1]);
  expect(shown(0)).toMatch(/"(One|Two|Three)".*attachments.*Done/);
});

test('with thread false, every message stands alone', async () => {
  const { jira, tell, threads } = await withBot({ thread: false });
  await tell(jira.create());
  await tell(jira.edit('ABC-1', { status: 'Done' }));
  expect(threads()).toHaveLength(2);
});

test('in a channel that allows no threads, replies are posted beside the first message', async () => {
  const { jira, api, hook, tell, shown, threads } = await withBot();
  api.channels.C0ALERTS.allowsThreads = false;
  await tell(jira.create());
  await tell(jira.comment('ABC-1', 'Fixed it'));
  await tell(jira.edit('ABC-1', { status: 'Done' }));
  expect(threads()).toHaveLength(3);
  expect(shown(0)).toMatch('Done');
  expect(await hook.log('failed')).toEqual([]);
  expect(api.calls.filter(({ method }) => method === 'chat.postMessage')).toHaveLength(4);
});

test('a failed update never repeats a post, and a lost thread is started again', async () => {
  const { jira, api, hook, tell, threads } = await withBot();
  await tell(jira.create());
  api.errors['chat.update'] = 'internal_error';
  await tell(jira.edit('ABC-1', { status: 'Done' }));
  await tell();
  expect(api.messages).toHaveLength(2);
  expect((await hook.log()).map(({ status }) => status)).toEqual(['success', 'success']);
  api.messages.length = 0;
  await tell(jira.edit('ABC-1', { priority: 'High' }));
  expect(threads()).toHaveLength(1);
});

test('the first message shows only what may leave, and is cleared when the issue is secured', async () => {
  const definition = { fields: ['summary', 'status'], notifyOnLeave: true };
  const { jira, api, tell, shown } = await withBot({ mention: ['assignee'] }, definition);
  await tell(jira.create({ summary: 'Public', assignee: 'Developer', description: 'Unlisted' }));
  await tell(jira.edit('ABC-1', { status: 'Done' }));
  expect(shown(0)).toMatch(/Public.*Done/);
  expect(shown(0)).not.toMatch(/Developer|Unlisted/);
  await tell(jira.edit('ABC-1', { security: 'Staff', summary: 'Confidential' }));
  expect(shown(0)).toMatch('now restricted');
  expect(JSON.stringify(api.messages)).not.toMatch('Confidential');
  expect(shown(0)).not.toMatch('Public');
});

const SECURE = { security: 'Staff', summary: 'Confidential' };

test.each([
  ['by default', {}, undefined],
  ['with on: enter', { on: 'enter', jql: 'project = ABC' }, undefined],
  ['if that takes it out of the filter', { jql: 'summary ~ "Public"' }, undefined],
  ['after it has left the filter', { jql: 'status != Done' }, { status: 'Done' }],
  ['by an ignored actor', { ignoreActors: [accountIdOf('Release bot')] }, undefined],
])(
  'securing an issue clears its first message and posts nothing, %s',
  async (_, definition, earlier) => {
    const { jira, api, tell, shown } = await withBot({}, definition);
    await tell(jira.create({ summary: 'Public' }));
    if (earlier) await tell(jira.edit('ABC-1', earlier));
    expect(shown(0)).toMatch('Public');
    await tell(jira.edit('ABC-1', SECURE, 'Release bot'));
    await tell(jira.comment('ABC-1', 'Confidential'));
    expect(api.messages).toHaveLength(1);
    expect(shown(0)).toMatch('now restricted');
    expect(shown(0)).not.toMatch(/Public|Confidential/);
  },
);

test.each([false, true])(
  'clearing is tried until it works (notifyOnLeave: %s)',
  async (notifyOnLeave) => {
    const { world, jira, api, tell, shown } = await withBot({}, { notifyOnLeave });
    await tell(jira.create({ summary: 'Public' }));
    api.errors['chat.update'] = 'service_unavailable';
    await tell(jira.edit('ABC-1', SECURE));
    api.errors['chat.update'] = undefined;
    await world.advance(2 * MINUTE);
    expect(shown(0)).not.toMatch('Public');
    expect(api.messages).toHaveLength(notifyOnLeave ? 2 : 1);
  },
);

test('a summary does not stand in for clearing a first message', async () => {
  const { jira, api, hook, tell, shown } = await withBot({}, { summaryAbove: 2 });
  await tell(jira.create({ summary: 'Public' }));
  await hook.patch({ enabled: false });
  await tell(jira.edit('ABC-1', SECURE), jira.create(), jira.create(), jira.create());
  await hook.patch({ enabled: true });
  await tell();
  expect(await hook.log('skipped')).toContainEqual(expect.objectContaining({ code: 'summarised' }));
  expect(api.messages).toHaveLength(2);
  expect(shown(0)).not.toMatch('Public');
});

test('a repeat updates the first message only with what fields allows by then', async () => {
  const { jira, api, hook, tell, shown } = await withBot({}, { fields: ['summary', 'status'] });
  await tell(jira.create({ description: 'Unlisted' }));
  await hook.patch({ fields: ['summary', 'status', 'description'] });
  api.errors['chat.postMessage'] = 'internal_error';
  await tell(jira.edit('ABC-1', { status: 'Done' }));
  await hook.patch({ fields: ['summary', 'status'] });
  api.errors['chat.postMessage'] = undefined;
  await tell();
  expect(shown(0)).toMatch('Done');
  expect(shown(0)).not.toMatch('Unlisted');
});

test('only the listed fields are mentioned, by the map or else by e-mail address', async () => {
  const users = { [accountIdOf('Developer')]: 'U0DEV' };
  const mapped = await withBot({ users });
  await mapped.tell(mapped.jira.create({ assignee: 'Developer' }));
  await mapped.hook.patch({ slack: { mention: ['assignee'] } });
  await mapped.tell(mapped.jira.edit('ABC-1', { status: 'Done' }));
  expect(mapped.server.requests[0].text).not.toMatch('U0DEV');
  expect(mapped.shown(1)).toMatch('{"type":"user","user_id":"U0DEV"}');

  const found = await withBot(
    { mention: ['assignee'] },
    {},
    { jira: { deployment: 'datacenter' } },
  );
  found.api.members[emailOf('Developer')] = 'U0FOUND';
  await found.tell(found.jira.create({ assignee: 'Developer' }));
  expect(found.shown(0)).toMatch('U0FOUND');
  const [{ id }] = await found.hook.log();
  expect((await found.world.ok('GET', `/api/logs/${id}`)).request.body).toMatch('U0FOUND');
});

test("mention takes a custom field's name, and refuses one that Jira does not know", async () => {
  const { world, jira, hook, tell, shown } = await withBot({ users: { approver: 'U0APP' } });
  jira.customFields.customfield_10031 = 'Approvers';
  const misspelt = await world.api('PATCH', hook.path, { slack: { mention: ['Aprovers'] } });
  expect(misspelt.body).toMatchObject({ status: 400, field: 'slack.mention' });
  const saved = await hook.patch({ slack: { mention: ['Approvers'] } });
  expect(saved.slack.mention).toEqual(['Approvers']);
  const event = jira.create();
  event.body.issue!.fields!.customfield_10031 = [
    { accountId: 'approver', displayName: 'Approver' },
  ];
  await tell(event);
  expect(shown(0)).toMatch('{"type":"user","user_id":"U0APP"}');
});

test('an error that waits for a person holds deliveries, which go out once it is put right', async () => {
  const { world, jira, api, hook, tell } = await withBot();
  api.errors['chat.postMessage'] = 'not_in_channel';
  await tell(jira.create(), jira.create());
  await world.advance(3 * MINUTE);
  expect(await hook.view()).toMatchObject({
    enabled: true,
    backlog: 2,
    health: { state: 'down', lastError: expect.stringMatching('invite the bot') },
  });
  api.errors['chat.postMessage'] = undefined;
  await tell();
  expect(api.messages).toHaveLength(2);
});

test("it has the preset's defaults, and its token is never shown or sent to a new address", async () => {
  const { world, jira, api, hook, tell } = await withBot({}, { summaryAbove: 3 });
  await tell(...Array.from({ length: 8 }, () => jira.create()));
  await tell(jira.create({ security: 'Staff' }));
  expect(api.messages.length).toBeLessThan(4);
  expect(api.messages.at(-1)?.text).toMatch(/changes to \d issues/);
  const tested = await world.ok('POST', `${hook.path}/test`);
  const view = await hook.view();
  expect(tested.status).toBe('success');
  expect(view).toMatchObject({ includeRestricted: false, slack: { token: '***', thread: true } });
  expect(JSON.stringify([view, tested, await world.items('config')])).not.toMatch(SLACK_TOKEN);
  await hook.patch(view);
  const moved = await world.api('PATCH', hook.path, { slack: { apiUrl: world.receiver().url } });
  expect(moved.body.code).toBe('credential-required');
});
