import { expect, test } from '@jest/globals';
import { writeLog } from '../../../lib/delivery/log/row.ts';
import { requireEndpoint } from '../../../lib/features/plugins.ts';
import { eventually } from '../../support/eventually.ts';
import {
  addWebhook,
  api,
  button,
  dialog,
  expectRows,
  expectShownAsText,
  expectText,
  expectUsable,
  field,
  fill,
  group,
  HOSTILE,
  jira,
  open,
  page,
  receiver,
  rows,
  service,
} from '../browser.ts';

export function logs() {
  test("finds an issue's attempts, shows what was exchanged as text, and replays it", async () => {
    await api('PATCH', 'settings', { retrySeconds: [1] });
    await addWebhook({ immediate: true });
    const [wanted, other] = [HOSTILE, 'Other'].map((summary) =>
      jira.create({ project: 'WEB', summary }),
    );
    receiver.respond(({ json }) =>
      json.issue.key === wanted.issueKey ? { status: 500, body: HOSTILE } : {},
    );
    // A delivery is given up only if the receiver accepts another after it has failed.
    await service.postEvent(wanted.body);
    await eventually(async () => expect((await api('GET', 'logs')).items).not.toEqual([]));
    await service.postEvent(other.body);
    await eventually(async () => expect((await api('GET', 'logs')).items[0].final).toBe(true));
    const attempts = (await api('GET', 'logs')).items.length;

    await open('logs?status=success');
    await expectRows(1);
    await field('Status').selectOption('');
    await expectRows(attempts);
    await fill({ 'Issue key': `https://jira.example.com/browse/${wanted.issueKey.toLowerCase()}` });
    await expectRows(attempts - 1);
    await expectUsable();

    await rows().first().getByRole('link').press('Enter');
    await expectText('It will not be tried again');
    await page.reload();
    await expectShownAsText(group('Response body'));
    await expectShownAsText(group('Request body'));
    await dialog().getByRole('link', { name: 'Attempt 1' }).click();
    await page.locator('[aria-current=true]', { hasText: 'Attempt 1' }).waitFor();
    await expectUsable();

    receiver.respond({});
    await button('Replay').click();
    expect((await receiver.waitFor(attempts + 1))[attempts].json.issue.key).toBe(wanted.issueKey);
    await page.keyboard.press('Escape');
    await page.waitForURL(/#\/logs\?issueKey=/);
  });

  test('loads older rows when asked', async () => {
    const { id } = await addWebhook();
    const target = await requireEndpoint(service.host, id);
    for (let n = 0; n < 120; n++)
      await writeLog(service.host, target, {
        status: 'skipped',
        code: 'filtered',
        eventType: 'custom:ping',
        elementId: `e${n}`,
        issueKey: `INFRASTRUCTURE-${12_345 + n}`,
      });
    await open('logs');
    await button('Load more').click();
    await page.locator('table[aria-rowcount="121"]').waitFor();
    expect(await button('Load more').count()).toBe(0);
    await expectUsable();
  });
}
