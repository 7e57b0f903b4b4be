import { expect, test } from '@jest/globals';
import {
  api,
  button,
  dialog,
  expectFault,
  expectShownAsText,
  expectText,
  expectUsable,
  field,
  fill,
  group,
  HOSTILE,
  link,
  open,
  page,
  receiver,
  rows,
  write,
} from '../browser.ts';

export function queuesAndScripts() {
  test('a queue is made, and its messages are pushed, read, settled and purged', async () => {
    await open('queues');
    await button('New queue').click();
    await fill({ Name: 'tasks', 'Only these projects': 'not a key' });
    await button('Create queue').click();
    await expectFault('Only these projects', /project key/);
    await expectUsable();
    await fill({ 'Only these projects': '' });
    await button('Create queue').click();

    await button('Push a message').click();
    await fill({ Payload: '{text: 1}' });
    await button('Push').click();
    await expectFault('Payload', /not JSON/);
    await fill({
      Payload: JSON.stringify({ id: JSON.rawJSON('1234567890123456789'), text: HOSTILE }),
      Priority: '7',
    });
    await button('Push').click();
    await rows().getByText('Pending').click();
    await expectShownAsText(dialog());
    await expectText('1234567890123456789', dialog());
    await button('Close').click();

    expect((await api('POST', 'queues/tasks/pull')).items).toMatchObject([{ priority: 7 }]);
    await link('Processing').click();
    await button('Reject').click();
    await expectText(/^1$/, group('Failed'));
    await link('Failed').click();
    await button('Requeue').waitFor();
    await expectUsable();
    await button('Requeue').click();
    await expectText('No failed messages');
    await link('Queues').first().click();
    await expectText('1 pending');

    await link('tasks').click();
    await button('Push a message').click();
    await fill({ Payload: '"no list"' });
    await field('One message for each item').check();
    await button('Push').click();
    await expectFault('Payload', /must be a list/i);
    await fill({ Payload: '["a", "b"]' });
    await button('Push').click();
    await expectText('Pushed 2 messages');
    const { items } = await api('POST', 'queues/tasks/consume', { count: 3 });
    expect(items.slice(1).map(({ payload }) => payload)).toEqual(['a', 'b']);
    await api('POST', 'queues/tasks/push', { payload: 'to purge' });
    await button('Purge all').click();
    await button('Purge').click();
    await expectText('Deleted 1 message');
  });

  test('a connection is saved and given to a script, whose stored value is shown and deleted', async () => {
    await open('scripts');
    await link('Connections').click();
    await button('New connection').click();
    await fill({ Name: 'crm', 'Base URL': `${receiver.url}/api` });
    await button('Add header').click();
    await fill({ 'Header 1 name': 'X-Key', 'Header 1 value': 'crm-secret' });
    await expectUsable();
    await button('Create connection').click();
    await expectText('X-Key', rows());
    await button('Edit').click();
    await fill({ 'Base URL': `${receiver.url}/v2` });
    await button('Add header').click();
    await fill({ 'Header 2 name': 'X-Org', 'Header 2 value': 'north' });
    await field('Header 2 is secret').uncheck();
    await button('Save changes').click();
    await expectText(/\/v2/, rows());
    expect((await api('GET', 'connections/crm')).headers).toEqual({
      'X-Key': '***',
      'X-Org': { value: 'north', secret: false },
    });

    await link('All scripts').click();
    await link('New script').click();
    await fill({ Name: 'caller' });
    await group('Connections').getByText('crm').click();
    await write('Source', "store.set('last/status', request('crm', '/cases').status)");
    await button('Save script').click();
    await expectText('It has not run yet');
    await button('Run').click();
    await expectText('Succeeded', rows());
    expect(receiver.requests.at(-1)).toMatchObject({
      path: '/v2/cases',
      headers: { 'x-key': 'crm-secret' },
    });

    await link('Scripts').first().click();
    await link('Store').click();
    await expectText('last/status', rows());
    await expectUsable();
    await button('Delete').click();
    await button('Delete key').click();
    await expectText('The store is empty');
  });

  test('a script is written, run, saved and run again', async () => {
    await open('scripts');
    await link('New script').click();
    await fill({ Name: 'echo' });
    await write('Source', 'log(');
    await button('Save script').click();
    await expectText(/SyntaxError/, group('Source'));

    await fill({
      Event: JSON.stringify({ text: HOSTILE }),
    });
    await write('Source', 'log(event.text); return 6 * 7;');
    await page.keyboard.press('Control+Enter');
    await expectShownAsText(group('Log'));
    await expectText('42', group('Result'));
    await button('Save script').click();
    await expectText('It has not run yet');

    await button('Run').click();
    await expectText('Succeeded', rows());
    await expectUsable();
    expect(await api('GET', 'scripts/echo')).toMatchObject({
      source: 'log(event.text); return 6 * 7;',
    });
  });
}
