// A team-managed project restricts an issue to roles, with no security level. It counts as secured.
import { expect, test } from '@jest/globals';
import { MINUTE } from '../../lib/platform/clock.ts';
import { mirrored } from '../mirror/rig.ts';
import { AT_0910, connectedWorld } from '../schedules/rig.ts';
import { SLACK_TOKEN, slackApi } from '../support/slack-api.ts';

const RESTRICTED = { restrictedTo: 'Administrator', summary: 'SECRET' };
const FIELDS = [undefined, ['summary', 'comment', 'issuelinks', 'parent']];

/** ABC-1 is open, and ABC-2 is restricted. */
async function withIssues() {
  const world = await connectedWorld();
  const [open, restricted] = world.jira.populate(2, (n) => (n ? RESTRICTED : { summary: 'Open' }));
  return { world, jira: world.jira, open, restricted };
}
const textOf = (hook) => hook.requests.map(({ text }) => text).join('\n');
const keysOf = (hook) => hook.bodies().map(({ issue }) => issue.key);

test.each([{}, { fields: ['summary'] }, { jql: 'created > 0 OR summary ~ nowhere' }])(
  'its edits, comments and worklogs leave only with includeRestricted (%j)',
  async (definition) => {
    const { world, jira, open, restricted } = await withIssues();
    const events = ['issue', 'comment', 'worklog'];
    const hook = await world.webhook({ events, ...definition });
    const trusted = await world.webhook({ events, ...definition, includeRestricted: true });
    // No event has shown the restriction yet, so only Jira can tell.
    for (const id of [open, restricted]) {
      await world.post(jira.comment(id, 'A comment'));
      await world.post(jira.logWork(id, 60));
    }
    await world.advance(MINUTE);
    for (const id of [open, restricted]) await world.post(jira.edit(id, { status: 'Done' }));
    await world.advance(MINUTE);
    expect([hook.accepted.length, trusted.accepted.length]).toEqual([3, 6]);
    expect((await hook.log('skipped')).map(({ code }) => code)).toEqual(
      Array(3).fill('restricted'),
    );
    expect(textOf(hook)).not.toContain('SECRET');
  },
);

test('a body with no security level does not prove that its issue is open', async () => {
  const { world, open, restricted } = await withIssues();
  const hook = await world.webhook();
  for (const id of [open, restricted]) {
    const issue = { id, key: id, fields: { security: null } };
    await world.postEvent({ eventType: 'avi:jira:updated:issue', issue });
  }
  await world.advance(MINUTE);
  expect(keysOf(hook)).toEqual([open]);
});

test('a new restriction holds back what is unsent, and a mirror drops the issue until it is lifted', async () => {
  const { world, jira, ids, hook, rows, leaves } = await mirrored(1, {
    events: ['issue', 'comment'],
  });
  await world.post(jira.comment(ids[0], 'SECRET'));
  await world.post(jira.edit(ids[0], RESTRICTED));
  await world.advance(MINUTE);
  expect([rows(), leaves()]).toEqual([{}, { [ids[0]]: 'restricted' }]);
  expect(textOf(hook)).not.toContain('SECRET');

  await world.post(jira.edit(ids[0], { restrictedTo: null, summary: 'Open again' }));
  await world.post(jira.comment(ids[0], 'A later comment'));
  await world.advance(MINUTE);
  expect(rows()).toEqual({ [ids[0]]: 'Open again' });
  expect(textOf(hook)).toContain('A later comment');
});

test.each(FIELDS.map((fields) => [fields]))(
  'lists, backfills and links leave it out (fields: %j)',
  async (fields) => {
    const { world, jira, open, restricted } = await withIssues();
    jira.relate(open, { parent: restricted, links: [restricted] });
    jira.comment(open, 'An open comment');
    jira.comment(restricted, 'SECRET');
    const list = await world.webhook({ fields, jql: 'project = ABC', schedule: { cron: AT_0910 } });
    const hook = await world.webhook({ fields, events: ['issue', 'comment'] });
    await world.ok('POST', `${hook.path}/backfill`, { include: ['comments'] });
    await world.until('09:12:00');
    expect(list.bodies()).toMatchObject([{ issues: [{ id: open }] }]);
    expect(keysOf(hook)).toEqual(['ABC-1', 'ABC-1']);
    expect(textOf(hook)).toContain('ABC-2');
    expect(textOf(list) + textOf(hook)).not.toContain('SECRET');
  },
);

test('a verification removes it when its webhook was lost, and does not then miss it', async () => {
  const { jira, ids, verify, leaves } = await mirrored(2);
  jira.edit(ids[0], RESTRICTED);
  expect(await verify()).toMatchObject({ extra: 1, stale: 0 });
  expect(leaves()).toEqual({ [ids[0]]: 'restricted' });
  expect(await verify()).toMatchObject({ missing: 0, extra: 0, stale: 0 });
});

test('a preview leaves it out', async () => {
  const { world, jira, restricted } = await withIssues();
  const payload = jira.edit(restricted, { status: 'Done' }).body;
  const preview = async (includeRestricted?: boolean) =>
    (await world.ok('POST', '/api/webhooks/preview', { payload, includeRestricted })).body;
  expect(await preview()).not.toContain('SECRET');
  expect(await preview(true)).toContain('SECRET');
});

test("the Slack bot's message is cleared, though the edit has no changelog item and is ignored", async () => {
  const { world, jira, open } = await withIssues();
  const api = slackApi();
  const slack = { token: SLACK_TOKEN, channel: '#alerts', apiUrl: world.receiver(api.respond).url };
  await world.webhook({ url: undefined, slack, ignoreActors: ['release.bot@example.com'] });
  await world.post(jira.edit(open, { summary: 'Shown at first' }, 'Developer'));
  await world.advance(MINUTE);
  expect(JSON.stringify(api.messages)).toContain('Shown at first');
  await world.post(jira.edit(open, { restrictedTo: 'Administrator' }, 'Release bot'));
  await world.advance(MINUTE);
  expect(JSON.stringify(api.messages)).not.toContain('Shown at first');
});

test('Data Center, which has no such field, is not asked for it', async () => {
  const { jira, hook, verify } = await mirrored(1, {}, { jira: { deployment: 'datacenter' } });
  await verify();
  expect(hook.accepted).toHaveLength(1);
  expect(JSON.stringify(jira.calls)).toContain('security');
  expect(JSON.stringify(jira.calls)).not.toContain('issuerestriction');
});
