// What is sent after an erasure, and what is not.
import { describe, expect, test } from '@jest/globals';
import { accountIdOf } from '../../lib/local/jira/entities.ts';
import { HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { withBot } from '../take-back/rig.ts';
import { echo, erase as eraseIn, erasureWorld, largeText } from './rig.ts';

const PLANTED = /Planted/;
const NEVER = { cron: '0 0 0 1 1 ? 2099' };
const codesOf = async (hook) => (await hook.log()).map(({ code }) => code);

describe('a waiting delivery', () => {
  test('is dropped with the code erased, and the other issues of its batch go out', async () => {
    const { world, jira, tell, erase } = await erasureWorld();
    const hook = await world.webhook({ enabled: false, batch: { size: 10, waitSeconds: 1 } });
    await tell(jira.create({ summary: 'Planted' }), jira.create({ summary: 'Kept' }));
    expect(await erase('ABC-1')).toMatchObject({
      status: 'done',
      erased: { events: 1, deliveries: 1 },
      elsewhere: [],
    });
    expect((await world.ok('GET', `${hook.path}/backlog`)).items).toMatchObject([
      { issueKey: 'ABC-2' },
    ]);
    await hook.patch({ enabled: true });
    await world.advance(MINUTE);
    expect(hook.bodies()).toMatchObject([{ deliveries: [{ issue: { key: 'ABC-2' } }] }]);
    expect(await codesOf(hook)).toEqual(['erased', 'delivered']);
    const { items } = await world.ok('GET', '/api/explain?issueKey=ABC-1');
    expect(items).toMatchObject([
      { outcome: 'skipped', reason: expect.stringContaining('erased') },
    ]);
  });

  test('that is still in its window is skipped, while a later edit in the same burst is sent', async () => {
    const { world, jira, post, tell, erase } = await erasureWorld();
    const hook = await world.webhook();
    await tell(jira.create({ summary: 'First' }));
    await post(jira.edit('ABC-1', { labels: ['Planted'] }), jira.edit('ABC-1', { labels: [] }));
    await erase('ABC-1');
    await tell(jira.edit('ABC-1', { summary: 'Later' }));
    expect(hook.bodies().map(({ issue }) => issue.fields.summary)).toEqual(['First', 'Later']);
    expect(hook.requests[1].text).not.toMatch(PLANTED);
  });

  test('does not wait for a Jira that cannot be asked', async () => {
    const { world, jira, post, erase } = await erasureWorld();
    const hook = await world.webhook({ events: ['comment'] });
    jira.create();
    jira.behaviour.outage = 503;
    await post(jira.comment('ABC-1', 'Planted'));
    await erase('ABC-1');
    await world.advance(MINUTE);
    expect(await codesOf(hook)).toEqual(['erased']);
  });

  test('that is a delete goes with ids alone, under a new id if it may have landed', async () => {
    const { world, jira, tell, erase, placesWith } = await erasureWorld();
    const hook = await world.webhook();
    const created = jira.create({ summary: 'Planted' });
    await tell(created);
    hook.script = () => ({ status: 504 });
    await tell(jira.delete('ABC-1'));
    await erase('ABC-1');
    hook.script = () => ({});
    await world.advance(HOUR);
    const [first, last] = [hook.requests[1], hook.accepted.at(-1)!];
    expect(first.text).toMatch(PLANTED);
    expect(last.body).toEqual({
      timestamp: first.body.timestamp,
      webhookEvent: 'jira:issue_deleted',
      issue: { id: created.issueId, key: 'ABC-1' },
      hookwell: expect.objectContaining({ history: [] }),
    });
    expect(last.headers['webhook-id']).not.toBe(first.headers['webhook-id']);
    expect(await placesWith(PLANTED)).toEqual([]);
  });

  test.each([
    ['left the filter', 'status != Done', { status: 'Done' }, 'filter'],
    [
      'left a filter that only Jira can evaluate',
      'summary ~ "Planted"',
      { summary: 'Other' },
      'filter',
    ],
    ['been secured', 'project = ABC', { security: 'Staff' }, 'restricted'],
  ])('still becomes a leave notice if its issue has %s', async (_, jql, edit, leftReason) => {
    const { world, jira, post, tell, erase } = await erasureWorld();
    const hook = await world.webhook({ jql, notifyOnLeave: true });
    await tell(jira.create({ summary: 'Planted' }));
    await post(jira.edit('ABC-1', edit));
    await erase('ABC-1');
    await world.advance(2 * MINUTE);
    expect(hook.bodies().slice(1)).toMatchObject([
      { issue: { key: 'ABC-1' }, hookwell: { left: true, leftReason } },
    ]);
  });

  test('that was given up is no longer a trouble, and cannot be replayed', async () => {
    const { world, jira, tell, erase } = await erasureWorld({ settings: { retrySeconds: [] } });
    const hook = await world.webhook({}, ({ text }) => ({
      status: PLANTED.test(text) ? 422 : 200,
    }));
    await tell(jira.create({ summary: 'Planted' }), jira.create());
    await tell(jira.create());
    const troubles = async () =>
      (await world.ok('GET', '/api/overview')).attention.map(({ code }) => code);
    expect(await troubles()).toContain('delivery-abandoned');
    await erase('ABC-1');
    expect(await troubles()).not.toContain('delivery-abandoned');
    const row = (await hook.log('failed')).at(-1);
    expect(await world.ok('GET', `/api/logs/${row.id}`)).toMatchObject({
      code: 'erased',
      replayable: false,
      request: { unavailable: expect.stringContaining('erased') },
    });
    expect((await world.api('POST', `/api/logs/${row.id}/replay`)).status).toBe(409);
  });
});

test('a known restriction stays known', async () => {
  const { world, jira, tell, erase } = await erasureWorld();
  const hook = await world.webhook();
  await tell(jira.create({ summary: 'Planted', security: 'Staff' }));
  await erase('ABC-1');
  jira.behaviour.bareDeletes = true;
  await tell(jira.delete('ABC-1'));
  expect(hook.requests).toEqual([]);
});

describe('a list', () => {
  async function withHeldList(summaries: string[]) {
    const rig = await erasureWorld();
    for (const summary of summaries) rig.jira.create({ summary });
    const hook = await rig.world.webhook({ jql: 'project = ABC', schedule: NEVER }, () => ({
      status: 504,
    }));
    await rig.world.ok('POST', `${hook.path}/run`);
    await rig.world.advance(2 * SECOND);
    await rig.erase('ABC-1');
    hook.script = () => ({});
    await rig.world.advance(10 * MINUTE);
    return hook;
  }

  test('goes out without the issue, under a new id', async () => {
    const hook = await withHeldList(['Planted', 'Kept']);
    expect(hook.bodies()).toMatchObject([
      { issues: [{ key: 'ABC-2' }], hookwell: { issueCount: 1 } },
    ]);
    expect(hook.accepted[0].headers['webhook-id']).not.toBe(hook.requests[0].headers['webhook-id']);
  });

  test('is not sent if nothing is left of it', async () => {
    const hook = await withHeldList(['Planted']);
    expect(hook.accepted).toEqual([]);
    expect((await codesOf(hook)).at(-1)).toBe('erased');
  });

  test('loses the issue from whichever part holds it', async () => {
    const { world, jira, erase, placesWith } = await erasureWorld();
    jira.populate(5100, (index) => ({ summary: index === 5050 ? 'Planted' : 'Kept' }));
    const hook = await world.webhook({
      jql: 'project = ABC',
      schedule: NEVER,
      fields: ['summary'],
    });
    await world.ok('POST', `${hook.path}/run`);
    await world.advance(MINUTE);
    await erase('ABC-5051');
    expect(await placesWith(PLANTED)).toEqual([]);
    await world.ok('POST', `/api/logs/${(await hook.log())[0].id}/replay`);
    await world.advance(MINUTE);
    expect(hook.bodies().map(({ issues }) => issues.length)).toEqual([5100, 5099]);
  });
});

describe('work that is in flight', () => {
  test("Jira's retry of a large event does not bring its blob back", async () => {
    const { world, jira, tell, erase, placesWith } = await erasureWorld();
    const hook = await world.webhook();
    const created = jira.create({ description: largeText('Planted') });
    await tell(created);
    await erase('ABC-1');
    await tell(created);
    expect(await placesWith(PLANTED)).toEqual([]);
    await world.advance(3 * HOUR);
    await tell(created);
    expect(await placesWith(PLANTED)).toEqual([]);
    expect(hook.requests).toHaveLength(1);
  });

  test('an event from before the erasure that arrives after it is neither kept nor sent', async () => {
    const { world, jira, tell, erase, placesWith } = await erasureWorld();
    const hook = await world.webhook({ jql: 'labels = wanted' });
    const late = [
      jira.create({ labels: ['Planted'] }),
      jira.edit('ABC-1', { labels: ['wanted', 'Planted'] }),
    ];
    await world.advance(SECOND);
    await erase('ABC-1');
    await world.advance(HOUR);
    await tell(...late);
    expect(await placesWith(PLANTED)).toEqual([]);
    expect(hook.requests).toEqual([]);
  });

  test('an event that is stored behind the erasure is not sent, and the recheck erases it', async () => {
    const { world, jira, tell, erase, placesWith } = await erasureWorld();
    const hook = await world.webhook();
    await tell(jira.create());
    world.faults.call = ({ function: name, operation, input }) =>
      name === 'ingest' && operation === 'PutItem' && input.TableName === 'events'
        ? { delayMs: 15 * SECOND }
        : undefined;
    const { body } = jira.edit('ABC-1', { summary: 'Planted' });
    void world.clientWith({}).postEvent(body);
    await world.advance(SECOND);
    await erase('ABC-1');
    await world.advance(20 * SECOND);
    expect(await placesWith(PLANTED)).toHaveLength(1);
    await world.advance(3 * MINUTE);
    expect(await placesWith(PLANTED)).toEqual([]);
    expect(hook.requests).toHaveLength(1);
  });

  test('a request that was prepared before the erasure is not made after it', async () => {
    const { world, jira, post, erase } = await erasureWorld();
    const hook = await world.webhook({ immediate: true });
    let delays = 1;
    world.faults.call = ({ operation, input }) =>
      operation === 'PutItem' && input.TableName === 'lanes' && delays-- > 0
        ? { delayMs: 10 * SECOND }
        : undefined;
    await post(jira.create({ summary: 'Planted' }));
    await world.advance(2 * SECOND);
    expect(delays).toBe(0);
    await erase('ABC-1');
    await world.advance(2 * MINUTE);
    expect(hook.requests).toEqual([]);
    expect(await codesOf(hook)).toEqual(['erased']);
  });

  test('the erasure waits for a request that has left, and erases its reply', async () => {
    const { world, jira, post, erase, placesWith } = await erasureWorld();
    const hook = await world.webhook({ immediate: true }, (request) => ({
      ...echo(request),
      afterMs: 8 * SECOND,
    }));
    await post(jira.create({ summary: 'Planted' }));
    await world.advance(2 * SECOND);
    expect((await erase('ABC-1')).elsewhere).toMatchObject([
      { webhookId: hook.id, destination: 'http' },
    ]);
    expect(await codesOf(hook)).toEqual(['erased']);
    expect(await placesWith(PLANTED)).toEqual([]);
  });

  test('a page that a backfill read before the erasure is read again', async () => {
    const { world, jira, erase, placesWith } = await erasureWorld();
    const hook = await world.webhook();
    jira.populate(2, (index) => ({ summary: ['Planted', 'Kept'][index] }));
    world.serve(jira.connection.baseUrl, async (request) => {
      const reply = await jira.send(request);
      if (PLANTED.test(JSON.stringify(reply))) await world.clock.sleep(8 * SECOND);
      return reply;
    });
    await world.ok('POST', `${hook.path}/backfill`);
    await world.advance(2 * SECOND);
    jira.delete('ABC-1');
    await erase('ABC-1');
    await world.advance(MINUTE);
    expect(hook.bodies().map(({ issue }) => issue.fields.summary)).toEqual(['Kept']);
    expect(await placesWith(PLANTED)).toEqual([]);
  });

  test('a replay that is waiting is not sent', async () => {
    const { world, jira, tell, erase } = await erasureWorld();
    const hook = await world.webhook();
    await tell(jira.create({ summary: 'Planted' }));
    await hook.patch({ enabled: false });
    await world.ok('POST', `/api/logs/${(await hook.log())[0].id}/replay`);
    await erase('ABC-1');
    await hook.patch({ enabled: true });
    await world.advance(MINUTE);
    expect(hook.requests).toHaveLength(1);
  });

  test('a push that was cut short does not reach its queue', async () => {
    const { world, jira, post, erase, placesWith, messagesOf } = await erasureWorld();
    await world.ok('POST', '/api/queues', { name: 'work' });
    await world.webhook({ url: undefined, queue: 'work', immediate: true });
    world.faults.call = ({ service, input }) =>
      service === 'sqs' && input.MessageGroupId ? { crash: 'after' } : undefined;
    await post(jira.create({ summary: 'Planted' }));
    await world.advance(2 * SECOND);
    await erase('ABC-1');
    await world.advance(40 * MINUTE);
    expect(await messagesOf('work')).toEqual([]);
    expect(await placesWith(PLANTED)).toEqual([]);
  });
});

test("an erasure's writes do not grow with the webhooks that have no backlog", async () => {
  async function countWrites(idleWebhooks: number) {
    const { world, jira, tell, erase } = await erasureWorld();
    await world.webhook();
    for (let n = 0; n < idleWebhooks; n++) await world.webhook({ events: ['custom'] });
    await tell(jira.create());
    let writes = 0;
    world.faults.call = ({ input }) => void (writes += input?.Item?.pk.S === 'erasure' ? 1 : 0);
    await erase('ABC-1');
    return writes;
  }
  expect(await countWrites(10)).toBe(await countWrites(0));
});

describe('a queue', () => {
  test("is given an issue's text without SQS, whose dead-letter queues no erasure can reach", async () => {
    const { world, jira, tell, messagesOf } = await erasureWorld();
    await world.ok('POST', '/api/queues', { name: 'work' });
    await world.webhook({ url: undefined, queue: 'work' });
    const carried: string[] = [];
    world.faults.carry = (_, body = '') => void carried.push(body);
    await tell(jira.create({ summary: 'Planted' }));
    expect(JSON.stringify(await messagesOf('work'))).toMatch(PLANTED);
    expect(carried.join()).toContain('"work"');
    expect(carried.join()).not.toMatch(PLANTED);
  });

  test.each([
    ['SQS has its record', ({ input }) => input.MessageGroupId],
    ['the ledger has its message', ({ input }) => input.Item?.place],
  ])(
    'and its consumer get a delivery once, if the pusher dies as soon as %s',
    async (_, isLast) => {
      const { world, jira, tell } = await erasureWorld();
      const source = `for (const { id } of queue.pull('work', 10)) { queue.ack(id); store.increment('got') }`;
      await world.ok('POST', '/api/scripts', { name: 'count', source });
      await world.ok('POST', '/api/queues', { name: 'work', consumer: 'count' });
      await world.webhook({ url: undefined, queue: 'work' });
      await world.advance(MINUTE);
      let crashes = 0;
      world.faults.call = (call) =>
        isLast(call) && crashes++ === 0 ? { crash: 'after' } : undefined;
      await tell(jira.create());
      await world.advance(10 * MINUTE);
      expect(crashes).toBeGreaterThan(0);
      expect((await world.ok('GET', '/api/store')).items).toMatchObject([{ key: 'got', value: 1 }]);
    },
  );

  test('keeps a delete with ids alone, and whatever a program pushed, even after the log has expired', async () => {
    const { world, jira, tell, erase, messagesOf } = await erasureWorld({
      settings: { retentionDays: 1 },
    });
    await world.ok('POST', '/api/queues', { name: 'work' });
    await world.webhook({ url: undefined, queue: 'work' });
    await world.webhook({
      url: undefined,
      queue: 'work',
      events: ['jira:issue_created'],
      template: '{"text": "{{issue.fields.summary}}"}',
    });
    await tell(jira.create({ summary: 'Planted' }));
    await tell(jira.delete('ABC-1'));
    await world.ok('POST', '/api/queues/work/push', {
      payload: { issue: { key: 'ABC-1', note: 'Mine' } },
    });
    for (const TableName of ['logs', 'events'] as const) {
      for (const { pk, sk } of await world.items(TableName)) {
        const body = JSON.stringify({
          TableName,
          Key: { pk: { S: pk }, ...(sk && { sk: { S: sk } }) },
        });
        await world.aws.services.dynamodb({
          method: 'POST',
          path: '/',
          headers: { 'x-amz-target': 'DeleteItem' },
          body,
        });
      }
    }
    expect((await erase('ABC-1')).erased.messages).toBe(3);
    const payloads = (await messagesOf('work')).map(({ payload }) => payload);
    expect(payloads).toMatchObject([
      { webhookEvent: 'jira:issue_deleted', issue: { key: 'ABC-1' } },
      { issue: { note: 'Mine' } },
    ]);
    expect(JSON.stringify(payloads)).not.toMatch(PLANTED);
  });
});

describe("a mirror's verification", () => {
  async function verify(world, hook) {
    await world.ok('POST', `${hook.path}/verify`);
    await world.advance(2 * MINUTE);
    return world.ok('GET', `${hook.path}/verify`);
  }

  test('is clean if the receiver has it all, and sends nothing', async () => {
    const { world, jira, tell, erase, placesWith } = await erasureWorld();
    const hook = await world.webhook({ mirror: true });
    await world.advance(MINUTE);
    await tell(jira.create({ summary: 'Planted' }), jira.create());
    await tell(jira.link('ABC-2', 'ABC-1'));
    await erase('ABC-1');
    expect(await verify(world, hook)).toMatchObject({ clean: true, checked: 2 });
    expect(await placesWith(PLANTED)).toEqual([]);
  });

  test('finds and repairs the edit that was erased before it was sent', async () => {
    const { world, jira, post, tell, erase } = await erasureWorld();
    const hook = await world.webhook({ mirror: true });
    await world.advance(MINUTE);
    await tell(jira.create());
    await post(jira.edit('ABC-1', { summary: 'Planted' }));
    await erase('ABC-1');
    await world.advance(20 * MINUTE);
    expect(JSON.stringify(hook.bodies())).not.toMatch(PLANTED);
    expect(await verify(world, hook)).toMatchObject({ clean: false, stale: 1, unrepaired: 0 });
    expect(hook.bodies().at(-1).issue.fields.summary).toBe('Planted');
  });

  test('finds the comment and the worklog that were erased unsent, and not those that were sent', async () => {
    const { world, jira, post, tell, erase } = await erasureWorld();
    const hook = await world.webhook({ mirror: true, events: ['issue', 'comment', 'worklog'] });
    await world.advance(MINUTE);
    await tell(jira.create());
    await tell(jira.comment('ABC-1', 'Sent'), jira.logWork('ABC-1', 60));
    await post(jira.comment('ABC-1', 'Planted'), jira.logWork('ABC-1', 120));
    await erase('ABC-1');
    await world.advance(20 * MINUTE);
    expect(JSON.stringify(hook.bodies())).not.toMatch(PLANTED);
    expect(await verify(world, hook)).toMatchObject({ clean: false, missing: 2, unrepaired: 0 });
    expect(hook.bodies().flatMap(({ comment }) => comment?.body ?? [])).toEqual([
      'Sent',
      'Planted',
    ]);
    expect(await verify(world, hook)).toMatchObject({ clean: true });
  });

  test('does not count a message that was erased from its queue as accepted', async () => {
    const { world, jira, tell, erase, messagesOf } = await erasureWorld();
    await world.ok('POST', '/api/queues', { name: 'work' });
    const hook = await world.webhook({ mirror: true, url: undefined, queue: 'work' });
    await world.advance(MINUTE);
    await tell(jira.create({ summary: 'Planted' }));
    await erase('ABC-1');
    expect(await messagesOf('work')).toEqual([]);
    expect(await verify(world, hook)).toMatchObject({ clean: false, stale: 1 });
    expect(await messagesOf('work')).toHaveLength(1);
  });
});

describe('Slack', () => {
  test("takes back a person's messages, and leaves the issue's others", async () => {
    const { world, jira, tell, readable } = await withBot();
    await tell(jira.create({ summary: 'Kept' }));
    await tell(jira.comment('ABC-1', 'Planted remark', { author: 'Planted person' }));
    await tell(jira.comment('ABC-1', 'Another remark'));
    expect(
      (await eraseIn(world, { accountId: accountIdOf('Planted person') })).erased.slackMessages,
    ).toBe(1);
    expect(readable()).not.toMatch(PLANTED);
    expect(readable()).toMatch(/Kept[^]*Another remark/);
  });

  test('a message that cannot be taken back is named in the report', async () => {
    const { world, jira, api, tell, hook } = await withBot();
    await tell(jira.create({ summary: 'Planted' }));
    api.errors['chat.update'] = 'service_unavailable';
    expect(await eraseIn(world, 'ABC-1')).toMatchObject({
      status: 'done',
      erased: { slackMessages: 0 },
      elsewhere: [
        { webhookId: hook.id, locations: [expect.stringContaining('slack.com/archives')] },
      ],
    });
  });
});
