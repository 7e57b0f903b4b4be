import { expect, test } from '@jest/globals';
import { dueTable } from '../../../lib/due/row.ts';
import { rename } from '../../support/bodies.ts';
import {
  addWebhook,
  api,
  button,
  dialog,
  expectFault,
  expectRows,
  expectShownAsText,
  expectText,
  expectUsable,
  field,
  fill,
  HOSTILE,
  open,
  page,
  receiver,
  rows,
  service,
} from '../browser.ts';

const custom = (elementId: string) =>
  api('POST', 'events', { eventType: 'custom:ping', elementId });
const styleOf = (of, name: string) =>
  of.evaluate((element, key) => getComputedStyle(element)[key], name);

export function deliveryQueue() {
  test('a custom event can be sent, and the form says what is wrong with one', async () => {
    await addWebhook({ events: ['custom'], immediate: true });
    await open('webhooks');
    await button('Send an event').click();
    await fill({ 'Event type': 'deploy', Data: '{' });
    await button('Send', dialog()).click();
    await expectFault('Data', /not JSON/);
    await fill({ Data: '{"version": "1.4.0"}' });
    await button('Send', dialog()).click();
    await expectFault('Event type', /custom:<name>/);
    await fill({ 'Event type': 'custom:deploy' });
    await expectUsable();
    await button('Send', dialog()).click();
    await expectText('The event is queued');
    const [{ json }] = await receiver.waitFor(1);
    expect(json).toMatchObject({ eventType: 'custom:deploy', data: { version: '1.4.0' } });
  });

  test('filters on the client, while its header acts on the whole queue', async () => {
    await addWebhook();
    await page.clock.install();
    await open('delivery-queue');
    await expectText('The queue is empty');
    await Promise.all([service.postEvent(rename(1)), custom(HOSTILE), custom('2')]);
    await page.clock.fastForward(10_000);
    await expectRows(3);
    await expectShownAsText();
    expect((await field('Family').locator('option').allTextContents()).join(', ')).toBe(
      'All families, Issue, Comment, Worklog, Attachment, Issue Link, Project, Version, Component, ' +
        'User, Filter, Issue Type, Field, Field Context, Workflow, Custom, Hookwell, Other',
    );
    expect(await button('Release').count()).toBe(0);

    await button('Delete', rows().filter({ hasText: HOSTILE })).click();
    await expectRows(2);
    await field('Family').selectOption('Issue');
    await expectRows(1);
    await button('Delete all').click();
    await expectText('Delete all 2 queue row(s)? This cannot be undone.', dialog());
    await expectText('Rows that arrive before you confirm are deleted too', dialog());
    await button('Delete all', dialog()).click();
    await expectText('The queue is empty');
    expect(receiver.requests).toEqual([]);
  });

  test('shows a flushed row as PROCESSING and overdue, and releases it', async () => {
    await addWebhook();
    await addWebhook({ name: 'Paused', enabled: false });
    receiver.respond('hang');
    await service.postEvent(rename(1));
    await open('delivery-queue');
    await button('Flush now').click();
    await expectText('Flushed 1 row');
    await receiver.waitFor(1);
    // Its window ended long ago, as that of a row whose worker is stuck.
    const [row] = (await dueTable(service.host).all({})).filter(({ members }) => members);
    await dueTable(service.host).update(row, {
      set: ['#windowMs = :ms', '#maxWaitMs = :ms'],
      values: { ms: -60_000 },
    });
    await button('Refresh').click();
    await expectText('overdue', rows());
    await expectText('PROCESSING', rows());
    await expectText(/[12] held in backlogs/);
    expect(await styleOf(rows(), 'backgroundColor')).toBe('rgb(255, 247, 224)');
    expect(await styleOf(rows().locator('time'), 'color')).toBe('rgb(185, 28, 28)');
    await expectUsable();
    await button('Release').click();
    await expectText('Released');
  });

  test('a click never lands on a row that has just moved, and a delete says what it did', async () => {
    await addWebhook();
    for (const id of ['1', '2', '3']) await custom(id);
    await open('delivery-queue');
    await expectRows(3);
    await button('Delete').first().hover();
    const click = async (clickCount: number) => {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
    };
    // Stopping the page's animations makes the pause after a move last for as long as the test needs.
    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Animation.setPlaybackRate', { playbackRate: 0 });
    await click(1);
    await expectRows(2);
    await click(1);
    await devtools.send('Animation.setPlaybackRate', { playbackRate: 1 });
    await button('Delete').first().hover();
    await click(2);
    await button('Refresh').click();
    await expectText('Its events will not be sent');
    expect((await api('GET', 'delivery-queue')).items).toHaveLength(2);

    receiver.respond('hang');
    await api('POST', 'delivery-queue/flush');
    await receiver.waitFor(2);
    await button('Delete').first().click();
    await expectText('it may still be delivered');
  });

  test('holds 10,000 rows, and renders only those near the screen', async () => {
    await addWebhook();
    await custom('0');
    const [model] = (await api('GET', 'delivery-queue')).items;
    // The real row is multiplied here, since writing so many would take most of a minute.
    await page.route('**/api/delivery-queue?*', (route) => {
      const first = Number(new URL(route.request().url()).searchParams.get('cursor'));
      const items = Array.from({ length: 1000 }, (_, n) => ({
        ...model,
        id: String(first + n),
        elementId: `row-${first + n}`,
        debounceUntil: new Date(first + n).toISOString(),
      }));
      return route.fulfill({
        json: { items, cursor: first < 9000 ? String(first + 1000) : undefined },
      });
    });
    await open('delivery-queue');
    await expectText('10,000 rows');
    await page.keyboard.press('End');
    await expectText('row-9999');
    expect(await rows().count()).toBeLessThan(100);
  });
}
