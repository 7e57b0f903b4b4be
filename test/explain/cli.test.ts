import { expect, test } from '@jest/globals';
import { createJira } from '../../lib/local/jira/jira.ts';
import { systemClock } from '../../lib/platform/clock.ts';
import { useService } from '../cli/rig.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';

const { service, command } = useService({ settings: { retrySeconds: [600], debounceSeconds: 0 } });

test('explain, backlog, logs and replay tell the story of a refused delivery', async () => {
  const receiver = await startReceiver();
  receiver.respond({ status: 400, body: 'x'.repeat(3000) });
  const add = async (name, more) =>
    (
      await service.api('POST', '/api/webhooks', {
        name,
        url: `${receiver.url}/secret`,
        events: ['issue'],
        ...more,
      })
    ).body;
  const { id } = await add('crm', { method: 'PUT' });
  await add('pager', { jql: 'priority = Highest' });
  const { body, issueKey } = createJira({ clock: systemClock }).create({ priority: 'Low' });
  expect((await command(`explain ${issueKey}`)).stdout).toMatch(/^Nothing arrived/);
  await service.postEvent(body);

  const link = `https://jira.example.com/browse/${issueKey.toLowerCase()}`;
  await eventually(async () =>
    expect((await command(`explain ${link}`)).stdout).toMatch(
      /crm +retrying +1 attempt .*Next attempt/,
    ),
  );
  const { items } = (await command(`explain ${issueKey} --json -w crm`)).json();
  expect((await command(`explain ${issueKey}`)).stdout).toMatch(
    /pager +filtered .*priority was Low/,
  );
  await eventually(async () =>
    expect((await command(`backlog crm ${issueKey}`)).stdout).toContain(issueKey),
  );

  await service.api('PATCH', `/api/webhooks/${id}`, { method: 'POST', enabled: false });
  const shown = (await command(`logs ${items[0].logId}`)).stdout;
  expect(shown).toMatch(/PUT http:[^]*webhook-signature: [^]*only its start was kept/);
  expect(shown).not.toContain('/secret');
  expect((await command(`replay ${items[0].logId}`)).stdout).toMatch(
    /still waiting.*until you enable/,
  );
  await receiver.stop();
});

test('explain tells the edits of a burst apart, by what each changed and who made it', async () => {
  const receiver = await startReceiver();
  await service.api('POST', '/api/webhooks', { name: 'all', url: receiver.url, events: ['issue'] });
  const jira = createJira({ clock: systemClock });
  const [, id] = jira.populate(2, () => ({ project: 'WEB' }));
  await service.postEvent(jira.edit(id, { status: 'Done' }, 'Tester').body);
  await service.postEvent(jira.edit(id, { priority: 'Highest' }, 'Developer').body);
  await eventually(async () => {
    const { stdout } = await command('explain WEB-2');
    expect(stdout).toMatch(/changed status.*, by Tester\n/);
    expect(stdout).toContain('changed priority, by Developer\n');
  });
  await receiver.stop();
});
