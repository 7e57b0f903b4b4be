import { describe, expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { AT_0910 } from '../schedules/rig.ts';
import { SLACK_SCOPES, SLACK_TOKEN } from '../support/slack-api.ts';
import { createWorld } from '../support/world/world.ts';
import { type BotRig, codesOf, expectTakenBack, postThread, SECURE, withBot } from './rig.ts';

const isPost = ({ service, input }) => service === 'http' && input.url.endsWith('chat.postMessage');

/** Slack takes the next post, and its sender dies before it hears so. */
function crashAfterNextPost({ world }: BotRig) {
  world.faults.call = (call) => {
    if (!isPost(call)) return undefined;
    world.faults.call = undefined;
    return { crash: 'after' };
  };
}

describe('securing an issue', () => {
  test('adds no deliveries to the Overview', async () => {
    const rig = await withBot();
    await postThread(rig);
    const countDelivered = async () => (await rig.world.ok('GET', '/api/overview')).totals.success;
    const before = await countDelivered();
    await rig.tell(rig.jira.edit('ABC-1', SECURE));
    expectTakenBack(rig);
    expect([before > 0, await countDelivered()]).toEqual([true, before]);
  });

  test.each([
    ['by default', {}, {}],
    ['without threads', { thread: false }, {}],
    ['if the webhook takes only creates', {}, { events: ['jira:issue_created'] }],
    ['with notifyOnLeave', {}, { notifyOnLeave: true }],
  ])('leaves only the key in each of its messages, %s', async (_, slack, definition) => {
    const rig = await withBot(slack, definition);
    await postThread(rig);
    const count = rig.api.readable().filter((text) => text.includes('Payroll')).length;
    await rig.tell(rig.jira.edit('ABC-1', SECURE));
    expectTakenBack(rig);
    const texts = rig.api.messages.map(({ text }) => text).filter((t) => !t?.includes('ABC-2'));
    expect(new Set(texts)).toEqual(new Set(['ABC-1 · This issue is now restricted']));
    expect((await codesOf(rig)).filter((code) => code === 'taken-back')).toHaveLength(count);
  });

  test.each<[string, (rig: BotRig) => Promise<unknown>]>([
    ['given another channel', ({ hook }) => hook.patch({ slack: { channel: '#other' } })],
    ['disabled', ({ hook }) => hook.patch({ enabled: false })],
    ['given another filter', ({ hook }) => hook.patch({ jql: 'status = "To Do"' })],
    ['pointed at a URL', ({ hook }) => hook.patch({ slack: null, url: hook.url })],
    ['deleted', ({ world, hook }) => world.ok('DELETE', hook.path)],
    [
      "given another app's token",
      ({ api, hook }) => {
        api.apps['xoxb-other'] = { botId: 'B0OTHER', scopes: SLACK_SCOPES };
        return hook.patch({ slack: { token: 'xoxb-other' } });
      },
    ],
    [
      'given a new token in place of a revoked one',
      ({ api, hook }) => {
        api.apps['xoxb-new'] = { ...api.apps[SLACK_TOKEN] };
        api.apps[SLACK_TOKEN].isRevoked = true;
        return hook.patch({ slack: { token: 'xoxb-new' } });
      },
    ],
  ])('clears the messages of a webhook that has since been %s', async (_, change) => {
    const rig = await withBot();
    await postThread(rig);
    await change(rig);
    await rig.tell(rig.jira.edit('ABC-1', SECURE));
    expectTakenBack(rig);
    expect(JSON.stringify(await rig.world.items('config'))).not.toMatch(/xoxb|Payroll/);
  });

  test('includes restricting it to a role, which can be lifted too', async () => {
    const rig = await withBot();
    await postThread(rig);
    await rig.tell(rig.jira.edit('ABC-1', { restrictedTo: 'Administrator' }));
    expectTakenBack(rig);
    await rig.tell(rig.jira.edit('ABC-1', { restrictedTo: null, priority: 'High' }));
    expect(rig.shown(0)).toMatch('Payroll is wrong');
  });

  test('clears a thread that a comment began', async () => {
    const { jira, tell, readable } = await withBot({}, { events: ['comment'] });
    await tell(jira.create({ summary: 'Payroll' }), jira.comment('ABC-1', 'Payroll for March'));
    expect(readable()).toMatch('March');
    await tell(jira.edit('ABC-1', SECURE));
    expect(readable()).not.toMatch('Payroll');
  });

  test("is acted on when only Jira's answer tells of it", async () => {
    const rig = await withBot();
    await postThread(rig);
    rig.jira.edit('ABC-1', SECURE);
    await rig.tell(rig.jira.comment('ABC-1', 'Payroll again'));
    expectTakenBack(rig);
  });

  test("clears its subtasks' messages", async () => {
    const { jira, tell, readable } = await withBot();
    const [parent, subtask] = [jira.create(), jira.create({ summary: 'Payroll' })];
    await tell(parent, subtask);
    const secured = jira.edit('ABC-1', SECURE);
    secured.body.issue!.fields!.subtasks = [{ id: subtask.issueId }];
    await tell(secured);
    expect(readable()).not.toMatch('Payroll');
  });

  test('clears a link to it, and a worklog on it', async () => {
    const { world, jira, api, tell } = await withBot({}, { events: ['issue-link', 'worklog'] });
    const [from, to] = [jira.create(), jira.create({ summary: 'Payroll' })];
    const timestamp = world.clock.now();
    const issueLink = { id: 1, sourceIssueId: from.issueId, destinationIssueId: to.issueId };
    await world.postEvent({ webhookEvent: 'issuelink_created', timestamp, issueLink });
    const worklog = { id: '7', issueId: to.issueId, timeSpent: '1h' };
    await world.postEvent({ webhookEvent: 'worklog_created', timestamp, worklog });
    await tell();
    expect(api.readable()).toEqual(Array(2).fill(expect.stringMatching('Payroll')));
    await tell(jira.edit('ABC-2', SECURE));
    expect(api.readable().join()).not.toMatch('Payroll');
    expect(api.messages.map(({ text }) => text!.slice(0, 5)).sort()).toEqual(['ABC-1', 'ABC-2']);
  });

  test('clears a scheduled list that shows it, and no list that only counts it', async () => {
    const definition = { events: undefined, jql: 'project = ABC ORDER BY id' };
    const rig = await withBot({}, { ...definition, schedule: { cron: AT_0910 } });
    const { world, jira, api, tell, readable } = rig;
    jira.create({ summary: 'Payroll' });
    const ids = jira.populate(120);
    await world.advance(11 * MINUTE);
    await tell(jira.edit(ids.at(-1)!, SECURE));
    expect(readable()).toMatch('Payroll');
    await tell(jira.edit('ABC-1', SECURE));
    expect(readable()).not.toMatch('Payroll');
    expect(api.messages[0].text).toMatch(/^ABC-1, ABC-2, /);
  });

  test("clears a backlog's summary that shows it", async () => {
    const { jira, hook, tell, readable } = await withBot({}, { summaryAbove: 2, enabled: false });
    await tell(jira.create({ summary: 'Payroll' }), jira.create(), jira.create());
    await hook.patch({ enabled: true });
    await tell();
    expect(readable()).toMatch(/3 issues.*Payroll/);
    await tell(jira.edit('ABC-1', SECURE));
    expect(readable()).not.toMatch('Payroll');
  });

  test('does not hold back what is posted after it is lifted, and can happen again', async () => {
    const rig = await withBot();
    const { jira, tell, shown } = rig;
    await postThread(rig);
    await tell(jira.edit('ABC-1', SECURE));
    await tell(jira.edit('ABC-1', { security: null }));
    expect(shown(0)).toMatch('Payroll is wrong');
    await tell(jira.edit('ABC-1', SECURE));
    expectTakenBack(rig);
  });

  test('changes nothing with includeRestricted, until that is turned off', async () => {
    const rig = await withBot({}, { includeRestricted: true });
    const { jira, hook, tell } = rig;
    await postThread(rig);
    await tell(jira.edit('ABC-1', SECURE), jira.create({ summary: 'Payroll', ...SECURE }));
    await tell(jira.comment('ABC-2', 'Payroll note', { internal: true }));
    expect(await codesOf(rig)).not.toContain('taken-back');
    await hook.patch({ includeRestricted: false });
    await tell();
    expectTakenBack(rig);
    await rig.world.advance(5 * MINUTE);
    expect(await rig.world.items('due')).toEqual([]);
  });
});

describe('deleting', () => {
  test("a project clears its issues' messages, but not those of a new project with its key", async () => {
    const { world, jira, tell, readable } = await withBot();
    await tell(
      jira.create({ summary: 'Payroll' }),
      jira.create({ project: 'XYZ', summary: 'Kept' }),
    );
    const project = { id: 1, key: 'ABC' };
    await world.postEvent({
      webhookEvent: 'project_deleted',
      timestamp: world.clock.now(),
      project,
    });
    await tell(jira.create({ summary: 'Newer' }));
    await world.advance(5 * MINUTE);
    expect(readable()).not.toMatch('Payroll');
    expect(readable()).toMatch(/Kept.*Newer/s);
  });

  test.each([false, true])(
    'an issue leaves only its key, in the notice too (includeRestricted: %s)',
    async (includeRestricted) => {
      const rig = await withBot({}, { includeRestricted });
      await postThread(rig);
      await rig.tell(rig.jira.delete('ABC-1'));
      expectTakenBack(rig);
      expect(rig.api.messages.at(-1)?.text).toMatch(/^ABC-1 · Issue deleted by/);
    },
  );

  test.each([20, 2])(
    'an issue keeps its held deliveries out of Slack (summaryAbove: %i)',
    async (summaryAbove) => {
      const rig = await withBot({}, { enabled: false, summaryAbove });
      const { jira, hook, tell } = rig;
      await tell(jira.create({ summary: 'Payroll' }), jira.create({ summary: 'Unrelated' }));
      await tell(jira.create(), jira.create());
      await hook.patch({ enabled: summaryAbove === 2 });
      await rig.world.advance(5 * SECOND);
      await tell(jira.delete('ABC-1'));
      await hook.patch({ enabled: true });
      await tell();
      expectTakenBack(rig);
    },
  );
});

describe.each(['cloud', 'datacenter'] as const)('on %s, a comment', (deployment) => {
  test.each<[string, (rig: BotRig, id: string) => any]>([
    ['deleted', ({ jira }, id) => jira.deleteComment('ABC-1', id)],
    ['made internal', ({ jira }, id) => jira.editComment('ABC-1', id, { internal: true })],
    ['limited to a role', ({ jira }, id) => jira.editComment('ABC-1', id, { role: 'Staff' })],
  ])('that is %s is taken back alone', async (_, change) => {
    const rig = await withBot({}, {}, { jira: { deployment } });
    const tell = (event) => rig.tell(event, ...(event.twin ? [event.twin] : []));
    await tell(rig.jira.create({ summary: 'Unrelated' }));
    const comment = rig.jira.comment('ABC-1', 'Payroll for March');
    await tell(comment);
    await tell(rig.jira.editComment('ABC-1', comment.commentId, { text: 'Payroll for April' }));
    await tell(rig.jira.comment('ABC-1', 'Still public'));
    expect(rig.readable()).toMatch(/March.*April/s);
    await tell(change(rig, comment.commentId));
    expectTakenBack(rig);
    expect(rig.readable()).toMatch('Still public');
  });
});

describe('a post that may have landed', () => {
  test.each(['first message', 'reply'])('is found and not repeated, as a %s', async (kind) => {
    const rig = await withBot();
    const { world, jira, api, tell, threads } = rig;
    api.workspace.pageSize = 1;
    await tell(jira.create({ summary: 'Unrelated' }));
    if (kind === 'first message') crashAfterNextPost(rig);
    await tell(jira.create({ summary: 'Payroll' }));
    await world.advance(4 * MINUTE);
    if (kind === 'reply') crashAfterNextPost(rig);
    await tell(jira.comment('ABC-2', 'Payroll for March'));
    await world.advance(4 * MINUTE);
    expect(world.faults.call).toBeUndefined();
    expect([api.messages.length, threads().length]).toEqual([3, 2]);
    await tell(jira.edit('ABC-2', SECURE));
    expectTakenBack(rig);
  });

  test('is repeated if the bot may not read, and a trouble lasts until the copy is found', async () => {
    const rig = await withBot();
    const { world, jira, api, tell, readable, troubles } = rig;
    api.channels.C0ALERTS.isMember = false;
    crashAfterNextPost(rig);
    await tell(jira.create({ summary: 'Payroll' }));
    await world.advance(4 * MINUTE);
    expect(api.messages).toHaveLength(2);
    await tell(jira.edit('ABC-1', SECURE));
    expect(api.readable().filter((text) => text.includes('Payroll'))).toHaveLength(1);
    expect(await troubles()).toMatchObject([
      { code: 'not-taken-back', cause: expect.stringMatching('archives/C0ALERTS.*invite the bot') },
    ]);
    api.channels.C0ALERTS.isMember = true;
    await world.advance(2 * MINUTE);
    expect(readable()).not.toMatch('Payroll');
    expect(await troubles()).toEqual([]);
  });

  test('has a trouble that links to its channel by name, if Slack never gave the id', async () => {
    const rig = await withBot();
    rig.api.channels.C0ALERTS.isMember = false;
    crashAfterNextPost(rig);
    await rig.world.post(rig.jira.create());
    await rig.world.advance(30 * SECOND);
    await rig.tell(rig.jira.edit('ABC-1', SECURE));
    const cause = expect.stringContaining('https://slack.com/app_redirect?channel=alerts ');
    expect(await rig.troubles()).toMatchObject([{ code: 'not-taken-back', cause }]);
  });

  test('is taken back though its delivery is never tried again', async () => {
    const rig = await withBot();
    crashAfterNextPost(rig);
    await rig.world.post(rig.jira.create({ summary: 'Payroll' }));
    await rig.world.advance(30 * SECOND);
    expect(rig.readable()).toMatch('Payroll');
    await rig.world.ok('DELETE', rig.hook.path);
    await rig.tell(rig.jira.edit('ABC-1', SECURE));
    expect(rig.readable()).not.toMatch('Payroll');
  });
});

test('a deployment without a bot stores and schedules nothing for taking back', async () => {
  const world = await createWorld();
  await world.webhook({ preset: 'slack' });
  const { jira } = world;
  for (const event of [jira.create(), jira.edit('ABC-1', SECURE), jira.delete('ABC-1')])
    await world.post(event);
  await world.advance(MINUTE);
  await world.ok('GET', '/api/overview');
  const calls = world.calls.filter(({ service }) => service === 'dynamodb');
  expect(JSON.stringify(calls.map(({ input }) => input))).not.toMatch(
    /take-back|slack-|former-bot/,
  );
});
