// Deliveries in every state, with the features that release 0.1.0 had.
import { hash } from 'node:crypto';
import { inflateRawSync } from 'node:zlib';
import type { DeliveriesFixture } from '../fixture.ts';
import { assertAll, type Release, startRecording } from './recording.ts';

/** The deliveries in a lane's `state`, in the same words for each format. */
const READ_LANE = {
  1: (state: string) =>
    JSON.parse(state).parcels.map(({ eventType, refusals, uncertain, ask, leave }) => ({
      eventType,
      wasRefused: refusals > 0,
      mayHaveLanded: uncertain,
      awaitsJira: ask,
      isLeave: leave,
    })),
  2: (state: Buffer) =>
    JSON.parse(inflateRawSync(state).toString()).deliveries.map((each) => ({
      eventType: each.eventType,
      wasRefused: each.refused,
      mayHaveLanded: each.state === 'unconfirmed',
      awaitsJira: each.state === 'awaiting-filter',
      isLeave: each.kind === 'leave',
      lease: each.lease,
    })),
};

export async function recordDeliveries(release: Release): Promise<DeliveriesFixture> {
  const { world, wait, inJira, edit, editAll, webhook, answer, stop } =
    await startRecording(release);
  const { ok, clock } = world;

  await world.connectJira();
  // Since release 0.2.0, one issue's failures do not disable a webhook.
  const disabled = await webhook('disabled', release.format === 1 ? 1 : 2);
  const history = await webhook('history', 3, {
    watchFields: ['status'],
    headers: { 'x-api-key': 'sealed-header' },
  });
  const bursts = await webhook('bursts', 2);
  const down = await webhook('down', 3);
  const refused = await webhook('refused', 1);
  const unconfirmed = await webhook('unconfirmed', 1);
  const crashed = await webhook('crashed', 1);
  const asking = await webhook('asking', 2, { jql: 'project = ASKING AND summary ~ wanted' });
  const leaving = await webhook('leaving', 2, { notifyOnLeave: true });
  const chat = await webhook('chat', 12, { preset: 'slack', summaryAbove: 5 });
  const limited = await webhook('limited', 6, { ratePerSecond: 0.02 });
  const stranded = await webhook('stranded', 1);
  const backfill = await webhook('backfill', 12);
  const reconciled = await webhook('reconciled', 1, { reconcileSeconds: 60 });
  const schedule = await webhook('schedule', 3, { schedule: { cron: '0 5 9 * * ?' } });
  answer(schedule, 503);

  // Scripts, queues and tokens.
  await ok('POST', '/api/scripts', { name: 'count', source: "return queue.size('tasks');" });
  await ok('POST', '/api/queues', { name: 'tasks' });
  for (const payload of ['done', 'failed', 'processing', 'pending'])
    await ok('POST', '/api/queues/tasks/push', { payload, idempotencyKey: payload });
  const taken = await ok('POST', '/api/queues/tasks/pull', { count: 3, leaseSeconds: 86_400 });
  const [done, failed, pulled] = taken.items;
  await ok('POST', `/api/messages/${done.id}/ack`, {});
  await ok('POST', `/api/messages/${failed.id}/reject`, {});
  const tokens: DeliveriesFixture['tokens'] = {};
  for (const access of [{ role: 'admin' }, { role: 'read' }, { role: 'queues', queues: ['tasks'] }])
    tokens[access.role] = (await ok('POST', '/api/tokens', { name: access.role, ...access })).token;

  // A webhook that is disabled for failing.
  await ok('PATCH', '/api/settings', { autoDisable: { failures: 2, afterSeconds: 60 } });
  answer(disabled, 503);
  await editAll(disabled, { summary: 'Held' });
  await wait(180);
  await ok('PATCH', '/api/settings', { autoDisable: null, retrySeconds: [] });

  // Log rows of each status.
  history.script = ({ body }) => ({ status: body.issue.id === history.issues[1] ? 400 : 200 });
  await edit(history.issues[0], { status: 'Done' });
  await edit(history.issues[1], { status: 'Done' });
  await edit(history.issues[2], { summary: 'Not watched' });
  await wait(30);
  await ok('PATCH', '/api/settings', { retrySeconds: null });

  // Earlier deliveries, so that `sequence` has somewhere to go back to.
  for (const summary of ['First', 'Second']) {
    for (const hook of [bursts, down, refused, unconfirmed, crashed, leaving, stranded, reconciled])
      await editAll(hook, { summary });
    await wait(30);
  }

  // Receivers that fail, each in its own way.
  answer(down, 503);
  answer(refused, 400);
  answer(unconfirmed, 504);
  answer(leaving, 503);
  for (const hook of [down, refused, unconfirmed]) await editAll(hook, { status: 'In Progress' });
  await world.post(inJira('move', leaving.issues[0], 'OPS'));
  await wait(60);
  for (const hook of [down, unconfirmed]) await editAll(hook, { status: 'Done' });
  await wait(120);

  // Jira goes down in the middle of a backfill.
  Object.assign(world.jira.behaviour, { pageSizes: [5], latencyMs: 4000 });
  await ok('POST', `/api/webhooks/${backfill.id}/backfill`);
  while (backfill.accepted.length === 0) await wait(1);
  Object.assign(world.jira.behaviour, { latencyMs: 0, outage: 503 });
  await edit(asking.issues[0], { summary: 'This is wanted' });
  await edit(asking.issues[1], { summary: 'This is another' });
  inJira('edit', reconciled.issues[0], { summary: 'Its webhook was lost' });
  await editAll(limited, { status: 'Done' });
  await wait(40);

  // A worker dies with its request in flight, and a bulk edit reaches a chat channel.
  world.faults.call = ({ service, input }) =>
    service === 'http' && input.url === crashed.url ? { crash: 'after' } : undefined;
  await editAll(crashed, { status: 'Done' });
  await wait(5);
  await editAll(chat, { priority: 'High' });
  await wait(32);

  // A replay dies after it has written the lane, and before it has marked the lane as owed.
  const [replayed] = (await ok('GET', `/api/logs?webhookId=${stranded.id}`)).items;
  world.faults.call = (call) =>
    call.function === 'admin' && call.input.TableName === 'owed' && call.operation !== 'GetItem'
      ? { crash: 'before' }
      : undefined;
  await world.api('POST', `/api/logs/${replayed.id}/replay`);
  world.faults.call = undefined;

  const log: DeliveriesFixture['log'] = [];
  for (const hook of [history, refused, unconfirmed, schedule]) {
    for (const { id } of (await ok('GET', `/api/logs?webhookId=${hook.id}`)).items) {
      const { webhookId, status, deliveryId, request } = await ok('GET', `/api/logs/${id}`);
      log.push({ id, webhookId, status, deliveryId, body: request?.body });
    }
  }

  // Open bursts. One holds a body that cannot be compressed to fit in a table.
  await edit(bursts.issues[0], { status: 'In Progress' });
  await edit(bursts.issues[0], { status: 'Done' });
  await edit(bursts.issues[0], { summary: 'Third' });
  const description = Array.from({ length: 1050 }, (_, n) => hash('sha256', `${n}`)).join('');
  await world.post(world.jira.edit(bursts.issues[1], { description }));
  await wait(0.5);

  const [lanes, due, events, owed] = await Promise.all(
    ['lanes', 'due', 'events', 'owed'].map((table) => world.items(table)),
  );
  const of = (items: any[], hook) => items.filter(({ pk }) => pk === hook.id);
  const waiting = (hook) =>
    of(lanes, hook).flatMap(({ state }) => READ_LANE[release.format](state));
  const run = await ok('GET', `/api/webhooks/${backfill.id}/backfill`);
  const laneCheck = `${release.format === 1 ? 'handover' : 'lane-check'} ${stranded.id}`;
  assertAll({
    'open bursts': due.some(({ members, status }) => status === 'PENDING' && members?.size === 3),
    'a backlog': waiting(down).length === 3,
    'a refused delivery': waiting(refused)[0]?.wasRefused,
    'a request that may have landed': waiting(unconfirmed)[0]?.mayHaveLanded,
    'a delivery behind that request': waiting(unconfirmed).length === 2,
    "a dead worker's lease":
      (of(lanes, crashed)[0].lease ?? waiting(crashed)[0].lease)?.until > clock.now(),
    'deliveries that wait for Jira':
      waiting(asking).filter(({ awaitsJira }) => awaitsJira).length === 2,
    'a leave notice': waiting(leaving)[0]?.isLeave,
    'a summary that is gathering': waiting(chat).some(({ eventType }) =>
      eventType.endsWith('summary'),
    ),
    'a rate limit': waiting(limited).length > 0 && limited.accepted.length > 0,
    'a disabled webhook': (await ok('GET', `/api/webhooks/${disabled.id}`)).disabledReason,
    'a row that checks a lane': due.some(({ pk }) => pk.startsWith(laneCheck)),
    'a lane with no marker': waiting(stranded).length === 1 && of(owed, stranded).length === 0,
    'a running backfill': run.status === 'running' && run.issues > 0 && run.issues < 12,
    reconciliation: due.some(({ pk }) => pk === `reconcile ${reconciled.id}`),
    'an unsent list': waiting(schedule).length === 1,
    'in format 1, events compressed against others':
      release.format > 1 || events.some(({ on }) => on),
    'a body in the bucket': events.some(({ blob }) => blob),
    'each log status': new Set(log.map(({ status }) => status)).size === 3,
  });
  return {
    ...(await stop()),
    tokens,
    log,
    pulled: { id: pulled.id, receipt: pulled.receipt },
    largeDescriptionHash: hash('sha256', description),
  };
}
