// Rules that matter only when several things coincide, which seeds seldom arrange. Each has a
// planted bug that must fail this file.
import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { connectedWorld } from '../schedules/rig.ts';

test('a verification sends no leave notice for an issue whose own delete is waiting in its window', async () => {
  const world = await connectedWorld({ settings: { debounceSeconds: 200 } });
  const [id] = world.jira.populate(3);
  const hook = await world.webhook({ notifyOnLeave: true });
  await world.ok('POST', `${hook.path}/backfill`, {});
  await world.advance(MINUTE);
  expect(hook.accepted.splice(0)).toHaveLength(3);

  await world.post(world.jira.delete(id));
  await world.ok('POST', `${hook.path}/verify`);
  await world.advance(10 * MINUTE);
  expect(hook.bodies()).toMatchObject([{ webhookEvent: 'jira:issue_deleted', issue: { id } }]);
  expect(hook.bodies()[0].hookwell.left).toBeUndefined();
});

test('a late reply to a request from before an outage does not make a delivery in the outage use its retries', async () => {
  const world = await connectedWorld({ settings: { retrySeconds: [5] } });
  const [slow, refused] = world.jira.populate(2);
  const hook = await world.webhook({ immediate: true, enabled: false }, ({ body }) =>
    body.issue.id === slow ? { afterMs: 3 * SECOND } : { status: 500, afterMs: SECOND },
  );
  for (const id of [slow, refused]) await world.post(world.jira.edit(id, { summary: 'New' }));
  await world.advance(10 * SECOND);
  // The backlog starts both requests together.
  await hook.patch({ enabled: true });
  await world.advance(10 * MINUTE);
  const [first, second] = hook.requests;
  expect(second.at).toBeLessThan(first.endedAt);

  hook.script = () => ({});
  await world.advance(10 * MINUTE);
  expect(hook.bodies().map(({ issue }) => issue.id)).toEqual([slow, refused]);
});

test('a delete that timed out is not repeated with a newer state that an edited filter excludes', async () => {
  const world = await connectedWorld({ settings: { debounceSeconds: 1 } });
  const { jira } = world;
  const [id] = jira.populate(1, () => ({ priority: 'High' }));
  const hook = await world.webhook();
  const template = jira.edit(id, { summary: 'Open' }).body;
  const edit = jira.edit(id, { priority: 'Low', summary: 'Excluded' });
  await world.post(edit);
  await world.advance(MINUTE);

  // Jira can stamp a delete before an edit that raced with it. The delete then has the edit's state.
  hook.script = () => ({ afterMs: Infinity });
  const { issue, user } = template;
  const timestamp = Number(edit.body.timestamp) - 1;
  await world.postEvent({ webhookEvent: 'jira:issue_deleted', timestamp, issue, user });
  await world.advance(10 * SECOND);
  expect(hook.requests.at(-1)!.body).toMatchObject({
    webhookEvent: 'jira:issue_deleted',
    issue: { fields: { summary: 'Excluded' } },
  });

  await hook.patch({ jql: 'priority = High' });
  hook.script = () => ({});
  await world.advance(5 * MINUTE);
  expect(hook.bodies().at(-1).webhookEvent).toBe('jira:issue_deleted');
  expect(hook.accepted.at(-1)!.text).not.toContain('Excluded');
});

test("an issue that was in an alert's old filter is announced when it enters the new one", async () => {
  const world = await connectedWorld();
  const { jira } = world;
  const [id] = jira.populate(1, () => ({ description: 'routine' }));
  const hook = await world.webhook({ on: 'enter', jql: 'description ~ "urgent"' });
  async function describeAs(description: string) {
    await world.post(jira.edit(id, { description }));
    await world.advance(2 * MINUTE);
  }
  await describeAs('urgent');
  await hook.patch({ jql: 'description ~ "outage"' });
  await world.advance(2 * MINUTE);
  await describeAs('outage');
  expect(hook.bodies().map(({ issue }) => issue.fields.description)).toEqual(['urgent', 'outage']);
});
