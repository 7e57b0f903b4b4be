import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { MINUTE } from '../../lib/platform/clock.ts';
import { envFor } from '../cli/rig.ts';
import { runInShell } from '../guides/shell.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { startService } from '../support/service.ts';
import { addSite } from '../support/world/sites.ts';
import { createWorld } from '../support/world/world.ts';

async function withRule() {
  const world = await createWorld();
  const { jira } = await addSite(world, 'other');
  const rule = { name: 'rule', role: 'automation', site: 'other' };
  const asRule = world.apiAs((await world.ok('POST', '/api/tokens', rule)).token);
  const send = (body, query = '') => asRule('POST', `/jira/automation/other${query}`, body);
  const [id] = jira.populate(1);
  const bare = () => ({
    ...jira.issue(id),
    id: Number(id),
    changelog: { total: 0, histories: null },
  });
  return { world, jira, asRule, send, id, bare };
}

test.each([
  ['Automation', (issue) => issue],
  ['Jira', (issue) => ({ issue, user: { accountId: 'rule' } })],
])('the %s format is delivered as an update, each time it is sent', async (_, wrap) => {
  const { world, send, id, bare } = await withRule();
  const hook = await world.webhook({ site: 'other', jql: 'project = ABC' });
  const chat = await world.webhook({ site: 'other', preset: 'slack' });
  for (let time = 0; time < 2; time++) {
    expect((await send(wrap(bare()), '?unknown=1')).body).toEqual({ outcome: 'queued' });
    await world.advance(MINUTE);
  }
  const delivery = {
    webhookEvent: 'jira:issue_updated',
    issue: { id },
    hookwell: { site: 'other' },
  };
  expect(hook.accepted.map(({ body }) => body)).toMatchObject([delivery, delivery]);
  expect(chat.accepted).toHaveLength(2);
});

test('the URL can say that the issue was created', async () => {
  const { world, send, bare } = await withRule();
  const hook = await world.webhook({ site: 'other', events: ['jira:issue_created'] });
  await send(bare(), '?event=created');
  expect((await send(bare(), '?event=closed')).body).toMatchObject({ status: 400, field: 'event' });
  await world.advance(MINUTE);
  expect(hook.accepted).toHaveLength(1);
});

test('a hand-written body that leaves out the security level does not reach a chat channel', async () => {
  const { world, jira, send, id } = await withRule();
  const chat = await world.webhook({ site: 'other', preset: 'slack' });
  jira.edit(id, { security: 'Staff' });
  await send({ id, key: 'ABC-1', fields: { summary: 'Confidential' } });
  await world.advance(MINUTE);
  expect(chat.requests).toEqual([]);
  expect((await world.ok('GET', '/api/logs')).items).toMatchObject([{ code: 'restricted' }]);
});

test('a body with no issue says what to choose in the rule', async () => {
  const { send } = await withRule();
  for (const body of [undefined, { text: 'Hello' }])
    expect((await send(body)).body).toMatchObject({
      status: 400,
      detail: expect.stringContaining('Issue data'),
    });
});

test("only the site's own automation token may post", async () => {
  const { world, asRule, bare } = await withRule();
  const replies = [
    await asRule('POST', '/jira/automation/default', bare()),
    await world.api('POST', '/jira/automation/other', bare()),
    await world.apiAs('wrong')('POST', '/jira/automation/other', bare()),
  ];
  expect(replies.map(({ status }) => status)).toEqual([403, 403, 401]);
});

test("the guide's commands lead to a delivery", async () => {
  const guide = readFileSync(new URL('../../docs/guides/automation.md', import.meta.url), 'utf8');
  const [makeToken, post] = [...guide.matchAll(/```sh\n([^]*?)```/g)].map(([, block]) => block);
  const service = await startService({ settings: { debounceSeconds: 0 } });
  const receiver = await startReceiver();
  try {
    await service.api('POST', '/api/webhooks', {
      name: 'all',
      url: receiver.url,
      events: ['issue'],
    });
    const reply = await runInShell(makeToken + post, envFor(service));
    expect(JSON.parse(reply)).toEqual({ outcome: 'queued' });
    await eventually(async () => {
      const { body } = await service.api('GET', '/api/logs');
      expect(body.items).toMatchObject([{ status: 'success', issueKey: 'WEB-1' }]);
    });
  } finally {
    await Promise.all([service.stop(), receiver.stop()]);
  }
});
