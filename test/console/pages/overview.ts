import { expect, test } from '@jest/globals';
import { rename } from '../../support/bodies.ts';
import { eventually } from '../../support/eventually.ts';
import {
  addWebhook,
  api,
  button,
  dialog,
  expectShownAsText,
  expectText,
  expectUsable,
  fill,
  group,
  HOSTILE,
  jira,
  link,
  open,
  page,
  receiver,
  rows,
  service,
  visit,
} from '../browser.ts';

export function overview() {
  test('a recovered event is counted, and is marked in its timeline and its log row', async () => {
    await addWebhook({ events: ['issue'], immediate: true });
    await api('PUT', 'jira', { ...jira.connection, catchUpSeconds: 1, pollOnly: true });
    jira.create();
    await eventually(async () => expect((await api('GET', 'jira')).catchUp.recovered).toBe(1));
    await eventually(async () => expect((await api('GET', 'logs')).items).toHaveLength(1));
    await open('');
    await expectText(/polls Jira every 1 second.* recovered 1 event in the last 24 hours/);
    expect(await page.getByText('Get started').count()).toBe(0);
    await expectUsable();
    await visit('explain?issueKey=ABC-1');
    await expectText('Recovered by catch-up');
    await expectUsable();
    await link('See the log row').click();
    await expectText('Recovered by catch-up', dialog());
    await visit('logs');
    await expectText('Recovered', rows().first());
    await expectUsable();
  });

  test("shows the times in a trouble and in explain's note as it shows any other", async () => {
    const cause = 'None has come since about 2027-01-02T10:00:00.000Z, and so on';
    const trouble = { code: 'jira-silent', about: 'site', severity: 'warning', summary: 'Silent' };
    await page.route('**/api/overview*', async (route) => {
      const overview = await (await route.fetch()).json();
      await route.fulfill({ json: { ...overview, attention: [{ ...trouble, cause }] } });
    });
    await service.postEvent(rename(1));
    await open('');
    await expectText(/since about 2 Jan, \d\d:\d\d:00, and so on/);
    await visit('explain?issueKey=NONE-1');
    await expectText(/last sent an event at about \d+ \w+, \d\d:/);
  });

  test('the checklist leads to a first delivery, and the figures then count it', async () => {
    await open('');
    await expectText('0 of 4 steps');
    await expectUsable();
    await page.getByRole('link', { name: 'Create a webhook' }).click();
    await page.getByRole('link', { name: 'Send changes' }).click();
    await fill({ Name: 'First', URL: receiver.url });
    await button('Create webhook').click();
    await button('Done').click();
    await button('Send test').click();
    await button('Close').click();
    await link('Overview').click();
    await expectText('2 of 4 steps');
    for (const n of [1, 2, 3]) await service.postEvent(rename(n));

    await api('POST', 'delivery-queue/flush');
    await eventually(async () => expect((await api('GET', 'logs')).items).toHaveLength(2));
    await addWebhook({ name: HOSTILE, enabled: false, immediate: true });
    await service.postEvent(rename(4));
    await eventually(async () => expect((await api('GET', 'overview')).attention).toHaveLength(1));
    await page.reload();
    await expectText(/^2$/, group('Delivered'));
    await expectText(/^2$/, group('Edits saved'));
    await expectShownAsText();
    expect(await page.getByText('Get started').count()).toBe(0);
    await page.getByRole('img', { name: 'Delivered and Failed' }).press('ArrowLeft');
    await expectText(/^from /);
    await expectUsable();
  });
}
