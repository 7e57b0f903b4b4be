import { expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { rowKey } from '../../../lib/due/row.ts';
import { wake } from '../../../lib/due/wake.ts';
import { HOUR, SECOND } from '../../../lib/platform/clock.ts';
import { eventually } from '../../support/eventually.ts';
import {
  addWebhook,
  api,
  crowdLane,
  expectItems,
  expectScheduled,
  itemsOf,
  jira,
  longText,
  NEVER_DUE,
  post,
  receiver,
  stack,
} from '../rig.ts';

export function deliveries() {
  test('serve the console, with its files, and the description of the API', async () => {
    const page = await (await fetch(stack.url)).text();
    const files = [...page.matchAll(/"(assets\/[^"]+)"/g)].map(([, file]) => file);
    expect(files).not.toEqual([]);
    for (const path of [...files, 'health', 'openapi.json'])
      expect([path, (await fetch(`${stack.url}/${path}`)).status]).toEqual([path, 200]);
  });

  test('flush a burst as one signed delivery, and know a repeat before and after', async () => {
    await api('PATCH', 'settings', { debounceSeconds: 200 });
    const { secret } = await addWebhook();
    const { issueId } = jira.create({ summary: 'First' });
    const edits = ['Second', 'Third'].map((summary) => jira.edit(issueId, { summary }));
    const outcomes = [await post(edits[0]), await post(edits[1]), await post(edits[0])];
    expect(outcomes).toEqual(['queued', 'queued', 'duplicate']);

    expect(await api('POST', 'delivery-queue/flush')).toEqual({ flushed: 1 });
    const [{ body, headers }] = await receiver.waitFor(1);
    expect(new Webhook(secret).verify(body, headers)).toMatchObject({
      changelog: { items: [{ fromString: 'First', toString: 'Third' }] },
    });
    await expectItems('delivery-queue', []);
    expect(await post(edits[1])).toBe('duplicate');
  });

  test('finish a flush in the job that a long queue is left to', async () => {
    await api('PATCH', 'settings', { debounceSeconds: 200 });
    await addWebhook();
    const event = jira.create();
    await post(event);
    await wake(stack.host, rowKey('flush', String(stack.clock.now())));
    expect((await receiver.waitFor(1))[0].json.issue.id).toBe(event.issueId);
  });

  test('carry a long window through Scheduler', async () => {
    await api('PATCH', 'settings', { debounceSeconds: 600 });
    await addWebhook();
    const event = jira.create();
    await post(event);
    await expectScheduled(event.issueId);
    await stack.skip(600 * SECOND);
    expect((await receiver.waitFor(1))[0].json.issue.id).toBe(event.issueId);
  });

  test('let an admin see, and delete, what is waiting', async () => {
    await api('PATCH', 'settings', { debounceSeconds: 200 });
    await addWebhook();
    await post(jira.create());
    const [{ id }] = await itemsOf('delivery-queue');
    expect(await api('GET', 'status')).toMatchObject({ deliveryQueue: { rows: 1 } });
    expect((await stack.api('POST', `/api/delivery-queue/${id}/release`)).status).toBe(409);
    expect(await api('DELETE', 'delivery-queue')).toEqual({ deleted: 1 });
  });

  test('pass large bodies through S3', async () => {
    await addWebhook();
    const text = longText();
    await post(jira.create({ summary: text }));
    await receiver.waitFor(1);
    await api('POST', 'events', { eventType: 'custom:report', elementId: 'large', data: text });
    const [issue, custom] = await receiver.waitFor(2);
    expect([issue.json.issue.fields.summary, custom.json.data]).toEqual([text, text]);
    const [{ id }] = await expectItems('logs?elementId=large', [{ status: 'success' }]);
    expect(JSON.stringify(await api('GET', `logs/${id}`))).toContain(text.slice(0, 100));
  });

  test('keep a lane that has outgrown its item in S3, and find its old event in the log', async () => {
    const { id } = await addWebhook({ enabled: false });
    const event = jira.create();
    await post(event);
    await expectItems('webhooks', [{ backlog: 1 }]);
    await crowdLane(id, `issue:${event.issueId}`, 1);
    await api('PATCH', `webhooks/${id}`, { enabled: true });
    await expectItems('webhooks', [{ backlog: 0 }]);

    // The lane has forgotten the event, so only the log can show that this is a repeat.
    expect(await post(event)).toBe('duplicate');
    expect(receiver.requests).toHaveLength(1);
    // Now it may have forgotten the next event too, so the worker must look in the log as well.
    await crowdLane(id, `issue:${event.issueId}`, stack.clock.now() + HOUR);
    await crowdLane(id, `issue:${event.issueId}`, 1);
    const edit = jira.edit(event.issueId, { summary: 'Second' });
    await post(edit);
    await receiver.waitFor(2);
    await expectItems('delivery-queue', []);
    expect(await post(edit)).toBe('duplicate');
  });

  test('learn from an event that an issue is restricted, and hold it back', async () => {
    const { id } = await addWebhook({ includeRestricted: false });
    await post(jira.create({ security: 'Staff' }));
    await expectItems(`logs?webhookId=${id}`, [{ code: 'restricted' }]);
  });

  test('know that an issue which matched when its webhook was saved has not entered', async () => {
    const { issueId } = jira.create({ project: 'ENTER', summary: 'An outage' });
    const { id } = await addWebhook({ on: 'enter', jql: 'project = ENTER AND summary ~ "outage"' });
    await post(jira.edit(issueId, { summary: 'A long outage' }));
    await expectItems(`logs?webhookId=${id}`, [{ code: 'not-entered' }]);
  });

  test("share Jira's answer about a name between a message and an admin's copy of it", async () => {
    const { id } = await addWebhook({ preset: 'slack', events: ['worklog'] });
    const { issueId } = jira.create({ summary: 'Slow checkout' });
    receiver.respond({ status: 503 });
    const worklog = { id: '7', issueId, timeSpent: '1h' };
    const timestamp = stack.clock.now();
    await post({ body: { webhookEvent: 'worklog_created', timestamp, worklog } });
    const [{ body }] = await receiver.waitFor(1);
    expect(body).toContain('Slow checkout');
    const [{ entity }] = await expectItems(`webhooks/${id}/copies/held`, [{}]);
    await expectItems(`webhooks/${id}/copies?entity=${entity}`, [{ request: { body } }]);
  });

  test('ask Jira about a filter, render a template, and log and replay the result', async () => {
    const { id } = await addWebhook({ jql: 'summary ~ "outage"', template: '["{{issue.key}}"]' });
    const [other, wanted] = ['A typo', 'An outage'].map((summary) => jira.create({ summary }));
    for (const event of [other, wanted]) await post(event);
    await expectItems(`logs?issueKey=${other.issueKey}`, [{ status: 'skipped' }]);
    const [row] = await expectItems(`logs?webhookId=${id}&status=success`, [{ attempt: 1 }]);

    await api('POST', `logs/${row.id}/replay`);
    await receiver.waitFor(2);
    const since = new Date(0).toISOString();
    await api('POST', `webhooks/${id}/replay`, { since, status: 'success' });
    const bodies = (await receiver.waitFor(3)).map(({ json }) => json).slice(0, 3);
    expect(bodies).toEqual(Array(3).fill([wanted.issueKey]));
    expect(await api('POST', `webhooks/${id}/test`)).toMatchObject({ status: 'success' });
  });

  test.each([
    ['an event', {}],
    ['a list', { schedule: NEVER_DUE, jql: 'project = ABC' }],
  ])('hold %s through an outage, and repeat it as it was prepared', async (_, source: any) => {
    const { id } = await addWebhook({ ...source, template: '["old"]' });
    receiver.respond('reset');
    const event = jira.create();
    await (source.schedule ? api('POST', `webhooks/${id}/run`) : post(event));
    await eventually(async () => expect((await api('GET', `webhooks/${id}`)).backlog).toBe(1));

    receiver.respond({});
    await api('PATCH', `webhooks/${id}`, { template: '["new"]' });
    await expectItems(`logs?webhookId=${id}&status=success`, [{ attempt: 2 }]);
    expect(receiver.requests.at(-1)!.json).toEqual(['old']);
  });

  test("sum up a chat webhook's backlog, and drop another's", async () => {
    const chat = await addWebhook({ preset: 'slack', summaryAbove: 1, enabled: false });
    const other = await addWebhook({ enabled: false });
    for (let count = 0; count < 3; count++) await post(jira.create());
    await expectItems('webhooks', [{ backlog: 3 }, { backlog: 3 }]);
    expect(await api('DELETE', `webhooks/${other.id}/backlog`)).toMatchObject({ deleted: 3 });
    await api('PATCH', `webhooks/${chat.id}`, { enabled: true });
    expect((await receiver.waitFor(1))[0].body).toContain('3 issues');
  });
}
