import { expect, test } from '@jest/globals';
import { HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { issueEvent, rename } from '../support/bodies.ts';
import { edit, issues, start } from './editing.ts';
import { inTurn, logOf, summaries, viewOf } from './reading.ts';

const deleted = (second, id = '1') => issueEvent('deleted', second, { summary: 'last' }, [], id);
const verbOf = ({ body }) =>
  body.hookwell.left ? 'left' : body.webhookEvent.replace('jira:issue_', '');
const refusingEdits = (request) => ({ status: verbOf(request) === 'updated' ? 422 : 200 });
const skips = async (world) => (await logOf(world, 'status=skipped')).map(({ code }) => code);

test('410 from the URL of one issue fails that delivery alone', async () => {
  const world = await start({ retrySeconds: [5] });
  const hook = await world.webhook({}, ({ body }) => ({
    status: Number(body.issue.id) <= 3 ? 410 : 200,
  }));
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { url: `${hook.url}/{{issue.key}}` });
  await edit(world, issues(3));
  await edit(world, rename(1, '4'));
  expect(hook.accepted).toHaveLength(1);
  await world.advance(MINUTE);
  expect(await viewOf(world, hook)).toMatchObject({
    enabled: true,
    abandoned: 3,
    health: { state: 'healthy' },
  });
});

test('a few records that get 422 neither open the circuit nor disable the webhook, but many open it', async () => {
  const world = await start({ autoDisable: { failures: 5, afterSeconds: 60 } });
  const hook = await world.webhook({}, refusingEdits);
  await edit(world, issues(5), 3 * MINUTE);
  expect((await viewOf(world, hook)).health.state).toBe('failing');
  await edit(world, issueEvent('created', 1, {}, [], '99'));
  expect(hook.accepted).toHaveLength(1);

  await edit(world, issues(30).slice(5), 10 * SECOND);
  expect((await viewOf(world, hook)).health.state).toBe('down');
});

test.each([
  ['a refusal', { status: 422 }],
  ['a timeout', { status: 504 }],
])(
  'after %s, a delete follows the next refusal of the edit, which is skipped',
  async (_, first) => {
    const world = await start({ retrySeconds: [30] });
    const hook = await world.webhook({}, inTurn(first, { status: 422 }));
    await edit(world, rename(1, '1'));
    await edit(world, deleted(2));
    expect(hook.requests).toHaveLength(1);
    await world.advance(40 * SECOND);
    expect(hook.requests.map(verbOf)).toEqual(['updated', 'updated', 'deleted']);
    expect(hook.requests[2].at - hook.requests[1].endedAt).toBeLessThan(SECOND);
    expect(await skips(world)).toEqual(['deleted-since']);
    expect(await viewOf(world, hook)).toMatchObject({ backlog: 0, abandoned: 0 });
  },
);

test('a leave notice overtakes a refused edit in the same way', async () => {
  const world = await start();
  const hook = await world.webhook({ jql: 'labels = kept', notifyOnLeave: true }, refusingEdits);
  await edit(world, issueEvent('created', 1, { labels: ['kept'] }));
  await edit(world, issueEvent('updated', 2, { labels: ['kept'] }, [['summary', 'a', 'b']]));
  await edit(world, issueEvent('updated', 3, { labels: [] }, [['labels', 'kept', '']]), MINUTE);
  expect(hook.requests.map(verbOf)).toEqual(['created', 'updated', 'updated', 'left']);
  expect(await skips(world)).toEqual(['left-since']);
});

test('if the delete is refused too, the edit keeps its place and its own state', async () => {
  const world = await start();
  const hook = await world.webhook({}, () => ({ status: 500 }));
  await edit(world, rename(1, '1'));
  await edit(world, deleted(2), MINUTE);
  expect(hook.requests.map(verbOf).join()).toBe('updated,updated,deleted,updated,deleted');
  hook.script = () => ({});
  await world.advance(5 * MINUTE);
  expect(summaries(hook.accepted)).toEqual(['v1', 'last']);
});

test('a delete that overtook and may have landed is repeated, and the edit never follows it', async () => {
  const world = await start();
  const hook = await world.webhook({}, inTurn({ status: 422 }, { status: 422 }, { status: 504 }));
  await edit(world, rename(1, '1'));
  await edit(world, deleted(2), 5 * MINUTE);
  expect(hook.requests.map(verbOf)).toEqual(['updated', 'updated', 'deleted', 'deleted']);
  expect((await viewOf(world, hook)).backlog).toBe(0);
});

test("a delete waits an hour at most for the refused edit's next attempt", async () => {
  const world = await start({ retrySeconds: [36_000, 36_000] });
  const hook = await world.webhook({}, refusingEdits);
  await edit(world, rename(1, '1'));
  await edit(world, issueEvent('created', 1, {}, [], '2'), 6 * MINUTE);
  await edit(world, deleted(2), HOUR);
  expect(hook.accepted.map(verbOf)).toEqual(['created', 'deleted']);
});

test('a refused create is sent with the state of the edit that corrects it', async () => {
  const world = await start();
  const hook = await world.webhook({}, ({ body }) => ({
    status: body.issue.fields.summary === 'bad' ? 422 : 200,
  }));
  await edit(world, issueEvent('created', 0, { summary: 'bad' }, [], '1'));
  await edit(world, rename(1, '1'), 10 * SECOND);
  expect(hook.accepted.map(verbOf)).toEqual(['created', 'updated']);
  expect(summaries(hook.accepted)).toEqual(['v1', 'v1']);
});

test.each([['1,2,3'], ['2,9,14'], ['4,5,6,7'], ['14,15,16']])(
  'the bad items %s that are left from a batch are at fault, and the receiver is healthy',
  async (list) => {
    const bad = list.split(',');
    const world = await start({ retrySeconds: [30, 30] });
    const hook = await world.webhook({ batch: { size: 16, waitSeconds: 1 } }, ({ body }) => ({
      status: body.deliveries.some(({ issue }) => bad.includes(issue.id)) ? 400 : 200,
    }));
    await edit(world, issues(16), 50 * SECOND);
    expect(hook.accepted.flatMap(({ body }) => body.deliveries)).toHaveLength(16 - bad.length);
    expect((await viewOf(world, hook)).health.state).toBe('healthy');
    await world.advance(3 * MINUTE);
    expect(await viewOf(world, hook)).toMatchObject({ backlog: 0, abandoned: bad.length });
  },
);
