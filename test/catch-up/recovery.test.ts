import { describe, expect, test } from '@jest/globals';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { catchingUp, EVERYTHING, eventsAt } from './rig.ts';

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  const options = { jira: { deployment } };

  test('lost edits arrive in order, each with its own author, time and items', async () => {
    const world = await catchingUp(options);
    const hook = await world.webhook();
    const { issueId } = await world.send(world.jira.create({ summary: 'one' }));
    const lost = [
      await world.later(
        () => world.jira.edit(issueId, { summary: 'two' }, 'Release bot'),
        3.5 * MINUTE,
      ),
      await world.later(() => world.jira.edit(issueId, { priority: 'High' }, 'Customer'), SECOND),
    ];
    await world.advance(10 * MINUTE);
    const [created, updated, ...more] = hook.bodies();
    expect([created.hookwell.recovered, updated.hookwell.recovered, more]).toEqual([
      undefined,
      true,
      [],
    ]);
    expect(updated.hookwell.history).toEqual(
      lost.map(({ body }: any) => ({
        id: body.changelog.id,
        timestamp: body.timestamp,
        user: body.user,
        items: body.changelog.items,
      })),
    );
    expect(updated.issue.fields).toMatchObject({ summary: 'two', priority: { name: 'High' } });
    expect(updated.issue.changelog).toBeUndefined();
    expect((await world.explain('ABC-1', hook)).map(({ recovered }) => recovered)).toEqual([
      undefined,
      true,
      true,
    ]);
    expect(await world.status()).toMatchObject({ recovered: 2 });
  });

  test('a history that is longer than Jira embeds is read whole', async () => {
    const world = await catchingUp(options);
    const hook = await world.webhook({ jql: 'priority = High' });
    const { issueId } = world.jira.create({ priority: 'Low' });
    world.jira.edit(issueId, { priority: 'High' });
    const summaries = Array.from({ length: 120 }, (_, n) => `edit ${n}`);
    for (const summary of summaries) world.jira.edit(issueId, { summary });
    await world.advance(10 * MINUTE);
    expect(eventsAt(hook)).toEqual([
      'priority=High',
      ...summaries.map((each) => `summary=${each}`),
    ]);
  });

  test('the edit of a comment that Jira does not embed is found, and so is a late worklog', async () => {
    const world = await catchingUp(options);
    const [issueId] = world.jira.populate(1);
    const comments = Array.from({ length: 130 }, (_, n) => world.jira.comment(issueId, `old ${n}`));
    for (let n = 0; n < 25; n++) world.jira.logWork(issueId, 60);
    await world.advance(MINUTE);
    const hook = await world.webhook({ events: ['comment', 'worklog'] });
    await world.later(() =>
      world.jira.editComment(issueId, comments[60].commentId, { text: 'new' }),
    );
    await world.later(() => world.jira.logWork(issueId, 3600));
    await world.advance(10 * MINUTE);
    expect(hook.bodies().toSorted((a, b) => a.timestamp - b.timestamp)).toMatchObject([
      { webhookEvent: 'comment_updated', comment: { body: 'new' } },
      { webhookEvent: 'worklog_created', worklog: { timeSpentSeconds: 3600 } },
    ]);
  });

  test.each([true, false])(
    'of two equal edits within a second, the lost one is recovered (ids match: %s)',
    async (historyIdsMatch) => {
      const world = await catchingUp({ jira: { deployment, behaviour: { historyIdsMatch } } });
      const hook = await world.webhook();
      const { issueId } = await world.send(world.jira.create({ priority: 'Low' }));
      world.jira.edit(issueId, { priority: 'High' });
      for (const priority of ['Low', 'High'])
        await world.send(world.jira.edit(issueId, { priority }));
      await world.advance(10 * MINUTE);
      expect(eventsAt(hook).toSorted()).toEqual([
        'jira:issue_created',
        'priority=High',
        'priority=High',
        'priority=Low',
      ]);
    },
  );

  test('a deleted comment is not recovered, and its text is not sent', async () => {
    const world = await catchingUp(options);
    const hook = await world.webhook(EVERYTHING);
    const { issueId } = world.jira.create();
    world.jira.deleteComment(issueId, world.jira.comment(issueId, 'regretted').commentId);
    await world.advance(10 * MINUTE);
    expect(eventsAt(hook)).toEqual(['jira:issue_created']);
    expect(JSON.stringify(hook.bodies())).not.toContain('regretted');
  });

  test('a recovered state is not overwritten by the webhook of an edit that came between', async () => {
    const world = await catchingUp(options);
    await world.ok('PATCH', '/api/jira', { catchUpSeconds: 600 });
    const hook = await world.webhook({ immediate: true });
    const { issueId } = await world.send(world.jira.create({ summary: 'one' }));
    await world.until('09:09:30');
    world.jira.edit(issueId, { summary: 'two' });
    await world.until('09:19:30');
    const between = world.jira.edit(issueId, { summary: 'three' });
    await world.later(() => world.jira.edit(issueId, { summary: 'four' }));
    await world.until('09:20:20');
    await world.send(between);
    await world.advance(30 * MINUTE);
    expect(eventsAt(hook).slice(1)).toEqual(['summary=two', 'summary=three', 'summary=four']);
    expect(hook.bodies().map(({ issue }) => issue.fields.summary)).toEqual([
      'one',
      'four',
      'four',
      'four',
    ]);
  });

  test("a mirror's row follows a comment, which moves `updated` and sends no state", async () => {
    const world = await catchingUp(options);
    const [mirror, relay] = [await world.webhook({ mirror: true }), await world.webhook()];
    await world.advance(MINUTE);
    const { issueId } = await world.send(world.jira.create());
    await world.advance(5 * MINUTE);
    await world.send(world.jira.comment(issueId, 'hello'));
    await world.advance(30 * MINUTE);
    expect(mirror.bodies().at(-1).issue.fields.updated).toBe(
      (world.jira.issue(issueId) as any).fields.updated,
    );
    expect(mirror.bodies()).toHaveLength(relay.bodies().length + 1);
    expect(await world.status()).toMatchObject({ recovered: 0 });
  });
});

test('the lost update of a worklog is recovered once Jira has been seen to send such updates', async () => {
  const world = await catchingUp({ jira: { behaviour: { worklogSendsUpdate: true } } });
  const hook = await world.webhook();
  const { issueId } = await world.send(world.jira.create());
  await world.send(world.jira.logWork(issueId, 60));
  await world.advance(5 * MINUTE);
  await world.post(world.jira.logWork(issueId, 60));
  await world.advance(5 * MINUTE);
  expect(eventsAt(hook).filter((event) => event.includes('WorklogId'))).toHaveLength(2);
});

test('a webhook that comes after its recovery goes only to those that were not given it', async () => {
  const world = await catchingUp({}, { catchUpSeconds: 0 });
  const [served, other] = [await world.webhook({ reconcileSeconds: 60 }), await world.webhook()];
  const late = world.jira.create();
  await world.advance(HOUR);
  expect([served.accepted.length, other.accepted.length]).toEqual([1, 0]);
  await world.post(late);
  await world.post(late);
  await world.advance(HOUR);
  expect([served.accepted.length, other.accepted.length]).toEqual([1, 1]);
  expect(await world.explain('ABC-1', served)).toMatchObject([
    { outcome: 'delivered', recovered: true },
    { outcome: 'skipped', reason: expect.stringMatching(/already recovered/) },
  ]);
  expect(await world.explain('ABC-1', other)).toMatchObject([
    { outcome: 'skipped', recovered: true, reason: expect.stringMatching(/Catch-up was not on/) },
    { outcome: 'delivered' },
  ]);
});

test('a late webhook still goes to a webhook from which its recovery was withheld', async () => {
  const world = await catchingUp();
  const hook = await world.webhook();
  const late = world.jira.create({ summary: 'one' });
  await world.later(() => world.jira.edit(late.issueId, { security: 'Staff' }));
  await world.advance(10 * MINUTE);
  await world.send(world.jira.edit(late.issueId, { security: null }));
  await world.send(late);
  await world.advance(10 * MINUTE);
  expect(eventsAt(hook)).toEqual(['jira:issue_created', 'security=null']);
});

test.each([true, false])(
  'a webhook that races its recovery arrives once (ids match: %s)',
  async (historyIdsMatch) => {
    const world = await catchingUp(
      { jira: { behaviour: { historyIdsMatch } } },
      { catchUpSeconds: 5 },
    );
    const ids = world.jira.populate(60);
    await world.advance(SECOND);
    const hook = await world.webhook();
    const edits = ids.map((id) => world.jira.edit(id, { summary: 'raced' }));
    // The webhooks start to arrive as catch-up reads the issues, and go on for as long as it works.
    const reads = () => world.jira.calls.filter(({ path }) => path.endsWith('issue/bulkfetch'));
    while (reads().length === 0) await world.advance(5);
    await Promise.all(
      edits.map(async (edit, index) => {
        await world.advance(index * 3);
        await world.post(edit);
      }),
    );
    await world.advance(5 * MINUTE);
    expect(eventsAt(hook)).toEqual(ids.map(() => 'summary=raced'));
    const { recovered } = await world.status();
    expect(recovered > 0 && recovered < ids.length).toBe(true);
  },
);

test('an event that was stored but never queued is recovered, and its retry is a duplicate', async () => {
  const world = await catchingUp();
  const hook = await world.webhook();
  const created = world.jira.create();
  world.faults.call = (call) =>
    call.function === 'ingest' && call.input.TableName === 'due' ? { crash: 'before' } : undefined;
  expect((await world.post(created)).status).toBeGreaterThanOrEqual(500);
  world.faults.call = undefined;
  await world.advance(10 * MINUTE);
  await world.post(created);
  await world.advance(10 * MINUTE);
  expect(eventsAt(hook)).toEqual(['jira:issue_created']);
});

test('it resumes after a day without Jira', async () => {
  const world = await catchingUp({ settings: { probeSeconds: 3600 } }, { catchUpSeconds: 3600 });
  const hook = await world.webhook();
  const { issueId } = await world.send(world.jira.create());
  world.jira.behaviour.outage = 503;
  await world.later(() => world.jira.edit(issueId, { summary: 'lost' }));
  await world.advance(DAY / 2);
  await world.send(world.jira.edit(issueId, { summary: 'sent' }));
  await world.advance(DAY / 2);
  world.jira.behaviour.outage = undefined;
  await world.advance(3 * HOUR);
  expect(eventsAt(hook)).toEqual(['jira:issue_created', 'summary=sent', 'summary=lost']);
  expect(hook.bodies().at(-1).issue.fields.summary).toBe('sent');
});

test("Forge's other events about an issue do not pass for its lost update", async () => {
  const world = await catchingUp();
  const hook = await world.webhook({ events: ['jira:issue_updated', 'avi:jira:viewed:issue'] });
  const { issue, timestamp } = world.jira.edit(world.jira.populate(1)[0], { summary: 'lost' }).body;
  await world.postEvent({ eventType: 'avi:jira:viewed:issue', issue, timestamp });
  await world.advance(5 * MINUTE);
  expect(eventsAt(hook)).toContain('summary=lost');
});

test.each(['ingest', 'batch'])(
  'an event that %s queued for only one of its two windows reaches the other',
  async (name) => {
    const world = await catchingUp();
    const hooks = [await world.webhook(), await world.webhook({ immediate: true })];
    const created = await world.later(() => world.jira.create());
    world.faults.call = ({ function: caller, input }) => {
      if (caller !== name || !input.Key?.sk?.S.startsWith('windowed')) return undefined;
      return { throttle: true };
    };
    if (name === 'ingest') await world.post(created);
    while (hooks[1].requests.length === 0) await world.advance(SECOND);
    await world.advance(10 * SECOND);
    world.faults.call = undefined;
    await world.advance(10 * MINUTE);
    expect(hooks.map(eventsAt)).toEqual([['jira:issue_created'], ['jira:issue_created']]);
  },
);

test('an event that an admin deleted from one of its two windows stays deleted', async () => {
  const world = await catchingUp();
  const hooks = [await world.webhook(), await world.webhook({ immediate: true })];
  await world.send(await world.later(() => world.jira.create()));
  await world.advance(5 * SECOND);
  const [row] = (await world.ok('GET', '/api/delivery-queue')).items;
  await world.ok('DELETE', `/api/delivery-queue/${row.id}`);
  await world.advance(10 * MINUTE);
  expect(hooks.map(eventsAt)).toEqual([[], ['jira:issue_created']]);
});

test('a recovered change is not taken for the same change made again later', async () => {
  const world = await catchingUp({ jira: { behaviour: { historyIdsMatch: false } } });
  const hook = await world.webhook();
  const { issueId } = await world.send(world.jira.create({ priority: 'Low' }));
  const edit = (priority: string) =>
    world.later(() => world.jira.edit(issueId, { priority }), 20 * SECOND);
  await edit('High');
  await world.send(await edit('Low'));
  await world.send(await edit('High'));
  await world.advance(10 * MINUTE);
  const times = hook
    .bodies()
    .flatMap(({ hookwell }) => hookwell.history.map((each) => each.timestamp));
  expect([times.length, new Set(times).size]).toEqual([4, 4]);
});

test("a burst has a recovered event's state, if that is newer than its last event's", async () => {
  const world = await catchingUp({ settings: { debounceSeconds: 200 } });
  const hook = await world.webhook();
  const { issueId: id } = await world.send(world.jira.create());
  await world.later(() => world.jira.edit(id, { summary: 'lost' }));
  await world.send(await world.later(() => world.jira.edit(id, { priority: 'High' })));
  await world.later(() => world.jira.comment(id, 'This moves `updated`'));
  await world.advance(10 * MINUTE);
  expect(eventsAt(hook)).toEqual(['jira:issue_created', 'summary=lost', 'priority=High']);
  expect(hook.bodies()[1].issue.fields.updated).toBe(world.jira.issue(id).fields.updated);
});
