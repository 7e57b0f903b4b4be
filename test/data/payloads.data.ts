import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { knownType } from '../../lib/jira/events/catalogue.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { startService } from '../support/service.ts';

const read = (...path) =>
  readFileSync(join(process.env.HOOKWELL_REFERENCE_DATA as string, ...path), 'utf8');
const [, ...index] = read('jira-payloads', 'index.tsv')
  .trim()
  .split('\n')
  .map((line) => line.split('\t'));

let service, receiver;
beforeAll(async () => {
  [service, receiver] = await Promise.all([
    startService({ settings: { debounceSeconds: 600 } }),
    startReceiver(),
  ]);
});
afterAll(() => Promise.all([service.stop(), receiver.stop()]));

/** What a webhook of its own gets of the files, so that no other file's delete bears on it. */
async function deliveriesOf(files, events = ['*']) {
  receiver.requests.length = 0;
  // There is no Jira to ask whether a comment is restricted.
  const definition = { name: 'one', url: receiver.url, events, includeRestricted: true };
  const { id } = (await service.api('POST', '/api/webhooks', definition)).body;
  for (const file of files)
    expect((await service.postEvent(read('jira-payloads', file))).body).toEqual({
      outcome: 'queued',
    });
  const requests = await receiver.waitFor(
    (await service.api('POST', '/api/delivery-queue/flush')).body.flushed,
  );
  await eventually(async () =>
    expect((await service.api('GET', '/api/delivery-queue')).body.items).toEqual([]),
  );
  await service.api('DELETE', `/api/webhooks/${id}`);
  return requests.map(({ json }) => json);
}

test.each(index.map((row) => [row[0], row[5]]))(
  '%s is delivered unchanged as element %s',
  async (file, elementId) => {
    const { hookwell, ...body } = (await deliveriesOf([file])).find(
      (each) => each.hookwell.elementId === elementId,
    );
    expect(body).toEqual(JSON.parse(read('jira-payloads', file)));
    expect(knownType(hookwell.eventType)).toBeDefined();
  },
);

test('six real edits of one issue, out of order, are one delivery', async () => {
  const edits = ['reopened', 'assigned', 'renamed', 'resolved', 'status', 'description'];
  const [delivery, ...more] = await deliveriesOf(
    edits.map((edit) => `mattermost--cloud-issue-updated-${edit}.json`),
  );
  expect(more).toEqual([]);
  expect(delivery.issue).toEqual(
    JSON.parse(read('jira-payloads', 'mattermost--cloud-issue-updated-assigned.json')).issue,
  );
  expect(delivery.changelog.items.map(({ field }) => field)).toEqual([
    'summary',
    'description',
    'assignee',
  ]);
  expect(delivery.hookwell.history).toHaveLength(6);
});

test.each([
  ['comment-created', 'issue-updated-commented'],
  ['issue-updated-comment-edited', 'comment-updated'],
])("Server's %s and %s are one comment delivery, with the issue", async (...names) => {
  const deliveries = await deliveriesOf(
    names.map((name) => `mattermost--server-${name}.json`),
    ['comment'],
  );
  expect(deliveries).toMatchObject([{ issue: { id: '10013' }, hookwell: { eventCount: 1 } }]);
});

test('every Forge event key is known', () => {
  expect(
    read('forge-event-keys.txt')
      .trim()
      .split('\n')
      .filter((key) => !knownType(key)),
  ).toEqual([]);
});
