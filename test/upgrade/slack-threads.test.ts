import { expect, test } from '@jest/globals';
import { toAttributes } from '../../lib/platform/aws/items.ts';
import { type BotRig, withBot } from '../take-back/rig.ts';

/** A first message and a reply about ABC-1, with the one item that release 0.2.0 stored about them. */
async function withThreadOfFormat2() {
  const rig = await withBot();
  const { world, jira, api, hook } = rig;
  const { issueId } = jira.create({ summary: 'Payroll' });
  const [channel, ts] = ['C0ALERTS', `${world.clock.now() / 1000 - 60}`.split('.')[0] + '.000100'];
  api.messages.push(
    { channel, ts, bot_id: 'B0BOT', text: 'ABC-1: Payroll' },
    { channel, ts: `${ts.slice(0, -1)}1`, thread_ts: ts, bot_id: 'B0BOT', text: 'Payroll reply' },
    { channel, ts: `${ts.slice(0, -1)}2`, thread_ts: ts, text: "A person's reply" },
  );
  const thread = { channel, ts, keepsText: false, deliveryId: 'msg_0' };
  const Item = toAttributes({ pk: `thread ${hook.id} 0 ${issueId}`, thread, v: 2 });
  await world.aws.services.dynamodb({
    method: 'POST',
    path: '/',
    headers: { 'x-amz-target': 'PutItem' },
    body: JSON.stringify({ TableName: 'events', Item }),
  });
  return rig;
}

test('a thread of format 2 takes replies, and its first message is kept up to date', async () => {
  const { jira, api, tell, shown, readable } = await withThreadOfFormat2();
  await tell(jira.edit('ABC-1', { status: 'Done' }));
  expect(api.messages[3].thread_ts).toBe(api.messages[0].ts);
  expect(shown(0)).toMatch('Done');
  await tell(jira.edit('ABC-1', { security: 'Staff' }));
  expect(readable()).not.toMatch('Payroll');
});

test.each<[string, (rig: BotRig) => unknown]>([
  ['is unchanged', () => {}],
  ['has another channel', ({ hook }) => hook.patch({ slack: { channel: '#other' } })],
  ['has been deleted', ({ world, hook }) => world.ok('DELETE', hook.path)],
])('a thread of format 2 is taken back if its webhook %s', async (_, change) => {
  const rig = await withThreadOfFormat2();
  await change(rig);
  await rig.tell(rig.jira.edit('ABC-1', { security: 'Staff' }));
  expect(rig.readable()).not.toMatch('Payroll');
  expect(rig.readable()).toMatch("A person's reply");
});

test('if the bot may not read such a thread, the log says that its replies remain', async () => {
  const { world, jira, api, hook, tell, shown } = await withThreadOfFormat2();
  api.channels.C0ALERTS.isMember = false;
  await tell(jira.edit('ABC-1', { security: 'Staff' }));
  expect(shown(0)).not.toMatch('Payroll');
  const [{ id }] = await hook.log('success');
  expect(JSON.stringify(await world.ok('GET', `/api/logs/${id}`))).toMatch('upgrade remain');
});
