import { expect, test } from '@jest/globals';
import { eventually } from '../../support/eventually.ts';
import { SLACK_TOKEN, slackApi } from '../../support/slack-api.ts';
import { addWebhook, api, jira, NEVER_DUE, post, receiver, stack } from '../rig.ts';

export function slack() {
  test("record a bot's messages, and take them back after its webhook has gone", async () => {
    const workspace = slackApi();
    receiver.respond(({ path, headers, body, at }) =>
      workspace.respond({ at, url: path, headers, text: body }),
    );
    const bot = {
      url: undefined,
      slack: { token: SLACK_TOKEN, channel: '#alerts', apiUrl: receiver.url },
    };
    const expectReadable = (count: number) =>
      eventually(() =>
        expect(workspace.readable().filter((text) => text.includes('Payroll'))).toHaveLength(count),
      );
    const threads = await addWebhook({ ...bot, events: ['issue'], includeRestricted: true });
    const created = jira.create({ project: 'SLACK', summary: 'Payroll' });
    await post(created);
    await expectReadable(1);
    await post(jira.edit(created.issueId, { status: 'Done' }));
    await eventually(() => expect(workspace.readable()[0]).toMatch('Done'));
    const list = await addWebhook({ ...bot, schedule: NEVER_DUE, jql: 'project = SLACK' });
    await api('POST', `webhooks/${list.id}/run`);
    await expectReadable(3);

    await api('DELETE', `webhooks/${threads.id}`);
    workspace.errors['chat.update'] = 'service_unavailable';
    await post(jira.edit(created.issueId, { security: 'Staff' }));
    const codes = async () => (await api('GET', 'overview')).attention.map(({ code }) => code);
    await eventually(async () => expect(await codes()).toContain('not-taken-back'));
    workspace.errors['chat.update'] = undefined;
    await stack.skip(10_000);
    await expectReadable(0);
    await eventually(async () => expect(await codes()).not.toContain('not-taken-back'));
  });
}
