import { expect, test } from '@jest/globals';
import { HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { issueEvent, rename, serverComment, SIX_EDITS, START } from '../support/bodies.ts';
import { createWorld } from '../support/world/world.ts';
import { logOf, summaries } from './reading.ts';

async function withWebhook(definition?, options?) {
  const world = await createWorld(options);
  return { world, hook: await world.webhook(definition) };
}

test('six edits in any order are one delivery, once the window has been quiet', async () => {
  const { world, hook } = await withWebhook();
  let lastSentAt = 0;
  for (const index of [4, 5, 0, 3, 2, 1]) {
    await world.advance(10 * SECOND);
    lastSentAt = world.clock.now();
    await world.postEvent(SIX_EDITS[index]);
  }
  await world.advance(5 * MINUTE);
  expect(hook.requests).toMatchObject([
    { body: { issue: SIX_EDITS[5].issue, hookwell: { eventCount: 6 } } },
  ]);
  expect(hook.requests[0].body.changelog.items.map(({ field }) => field)).toEqual([
    'summary',
    'description',
    'assignee',
  ]);
  expect(Math.floor((hook.requests[0].at - lastSentAt) / SECOND)).toBe(25);
});

test.each([
  ['one', 'an identifier'],
  [null, 'the same body'],
])('a repeat, known by %p (%s), moves no deadline and sends nothing more', async (identifier) => {
  const { world, hook } = await withWebhook();
  const post = async () => (await world.postEvent(rename(1), { identifier })).body.outcome;
  expect(await post()).toBe('queued');
  const queue = await world.ok('GET', '/api/delivery-queue');
  await world.advance(10 * SECOND);
  expect(await post()).toBe('duplicate');
  expect(await world.ok('GET', '/api/delivery-queue')).toEqual(queue);
  for (const wait of [MINUTE, 75 * MINUTE, 2 * HOUR]) {
    await world.advance(wait);
    expect(await post()).toBe('duplicate');
  }
  await world.advance(MINUTE);
  expect(hook.requests).toHaveLength(1);
});

test('an older edit that comes after a newer one was delivered has its change sent with the newer state', async () => {
  const { world, hook } = await withWebhook();
  for (const n of [2, 1]) {
    await world.postEvent(rename(n));
    await world.advance(MINUTE);
  }
  expect(hook.requests[1].body).toMatchObject({
    issue: rename(2).issue,
    changelog: rename(1).changelog,
    hookwell: { sequence: expect.any(Number) },
  });
});

test('an update that comes after the delete was delivered is logged as skipped', async () => {
  const { world, hook } = await withWebhook();
  for (const event of [issueEvent('deleted', 2), rename(1), rename(3)]) {
    await world.postEvent(event);
    await world.advance(MINUTE);
  }
  expect(hook.requests).toHaveLength(1);
  const skipped = { status: 'skipped', error: 'It has since been deleted' };
  expect(await logOf(world, 'issueKey=web-10040')).toMatchObject([
    { status: 'success' },
    skipped,
    skipped,
  ]);
});

test('what can come back follows time: a late removal does not undo a restore', async () => {
  const { world, hook } = await withWebhook({ events: ['project'] });
  for (const [verb, second] of [
    ['restored_deleted', 2],
    ['soft_deleted', 1],
    ['soft_deleted', 3],
    ['restored_deleted', 4],
  ]) {
    await world.postEvent({
      webhookEvent: `project_${verb}`,
      timestamp: START + second,
      project: { id: 1 },
    });
    await world.advance(MINUTE);
  }
  expect(hook.requests.map(({ body }) => body.timestamp - START)).toEqual([2, 3, 4]);
});

test('an update waits for a create that came after it', async () => {
  const { world, hook } = await withWebhook();
  await world.postEvent(rename(2));
  await world.advance(20 * SECOND);
  await world.postEvent(issueEvent('created', 1));
  await world.advance(24 * SECOND);
  expect(hook.requests).toEqual([]);
  await world.advance(3 * SECOND);
  expect(hook.requests.map(({ body }) => body.webhookEvent)).toEqual([
    'jira:issue_created',
    'jira:issue_updated',
  ]);
});

test('edits that never pause are delivered at each max wait, and none is lost', async () => {
  const { world, hook } = await withWebhook(
    {},
    { settings: { debounceSeconds: 10, maxWaitSeconds: 30 } },
  );
  const start = world.clock.now();
  for (let n = 1; n <= 120; n++) {
    await world.postEvent(rename(n));
    await world.advance(start + n * 800 - world.clock.now());
  }
  const seconds = hook.requests.map(
    ({ at }, index) => (at - (hook.requests[index - 1]?.at ?? start)) / SECOND,
  );
  expect(seconds.map((gap) => gap >= 30 && gap < 32)).toEqual([true, true, true]);
  await world.advance(MINUTE);
  expect(hook.requests.flatMap(({ body }) => body.hookwell.history)).toHaveLength(120);
});

test('a row fires at 500 events, whatever its window', async () => {
  const { world, hook } = await withWebhook({}, { settings: { debounceSeconds: 3600 } });
  for (let n = 1; n <= 500; n++) await world.postEvent(rename(n));
  await world.advance(2 * SECOND);
  expect(hook.requests).toMatchObject([
    { body: { changelog: { items: [{ fromString: 'v0', toString: 'v500' }] } } },
  ]);
});

test('an immediate webhook skips the window that another keeps', async () => {
  const { world, hook } = await withWebhook();
  const urgent = await world.webhook({ immediate: true });
  for (const n of [1, 2]) {
    await world.postEvent(rename(n));
    await world.advance(SECOND);
  }
  expect([summaries(urgent.requests), hook.requests]).toEqual([['v1', 'v2'], []]);
  await world.advance(MINUTE);
  expect([summaries(urgent.requests), summaries(hook.requests)]).toEqual([['v1', 'v2'], ['v2']]);
});

test.each([
  [false, 1],
  [true, 61],
])(
  'with schedulerOnly %p, a window of an hour goes through Scheduler and is under %i s late',
  async (schedulerOnly, most) => {
    const { world, hook } = await withWebhook(
      {},
      { schedulerOnly, settings: { debounceSeconds: 3600 } },
    );
    const dueAt = world.clock.now() + HOUR;
    await world.postEvent(rename(1));
    await world.advance(HOUR + 2 * MINUTE);
    expect(world.calls.filter(({ service }) => service === 'scheduler')).toHaveLength(1);
    expect(hook.requests.map(({ at }) => at >= dueAt && at < dueAt + most * SECOND)).toEqual([
      true,
    ]);
  },
);

test('two comments in one millisecond, with no identifier, are two deliveries', async () => {
  const { world, hook } = await withWebhook({ events: ['comment'], includeRestricted: true });
  for (const id of ['1', '2']) await world.postEvent(serverComment(id)[0], { identifier: null });
  await world.advance(MINUTE);
  expect(hook.requests.map(({ body }) => body.comment.id).sort()).toEqual(['1', '2']);
});

test.each([
  [[0, 1], {}],
  [[1, 0], {}],
  [[0, 1], { immediate: true, jql: 'project = WEB' }],
])(
  "Data Center's two webhooks for a comment, in the order %j, are one delivery with the issue (%j)",
  async (order, definition) => {
    const { world, hook } = await withWebhook({ events: ['comment'], ...definition });
    for (const index of order) {
      await world.postEvent(serverComment()[index], { identifier: null });
      await world.advance(SECOND);
    }
    await world.advance(MINUTE);
    expect(hook.requests).toMatchObject([
      {
        body: {
          webhookEvent: 'comment_created',
          issue: { key: 'WEB-10040' },
          hookwell: { elementId: '500', eventCount: 1 },
        },
      },
    ]);
  },
);

test("Jira's own name takes only that webhook, where two share an event type", async () => {
  const { world } = await withWebhook({ events: ['comment_updated'] });
  expect((await world.postEvent(serverComment()[0])).body.outcome).toBe('ignored');
  expect(
    (await world.postEvent({ ...serverComment()[0], webhookEvent: 'comment_updated' })).body
      .outcome,
  ).toBe('queued');
});

test('a saved change applies to the very next event', async () => {
  const { world, hook } = await withWebhook();
  expect((await world.postEvent(rename(1))).body.outcome).toBe('queued');
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { events: ['user'] });
  expect((await world.postEvent(rename(2))).body.outcome).toBe('ignored');
});
