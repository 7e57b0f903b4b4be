// Gives today's code the world in which a release was stopped.
import assert from 'node:assert/strict';
import { MINUTE } from '../../lib/platform/clock.ts';
import type { Receiver } from '../support/world/network.ts';
import { createWorld } from '../support/world/world.ts';
import type { FixtureWebhook, WorldFixture } from './fixture.ts';
import { loadTables } from './tables.ts';

export type Hook = FixtureWebhook & { receiver: Receiver };

export const bodiesOf = ({ receiver }: Hook) => receiver.accepted.map(({ body }) => body);
export const issuesOf = (hook: Hook) => bodiesOf(hook).map(({ issue }) => issue.id);
export const statusesOf = (hook: Hook) =>
  bodiesOf(hook).map(({ issue }) => issue.fields.status.name);

/** The bodies that a receiver accepted before the upgrade and after it. */
export const allBodiesOf = (hook: Hook) => [
  ...hook.requests.filter(({ status }) => status === 200).map(({ text }) => JSON.parse(text)),
  ...bodiesOf(hook),
];
export const allIssuesOf = (hook: Hook) => allBodiesOf(hook).map(({ issue }) => issue.id);

/** Its clock stands at the time of the stop. Jira and every receiver are well. */
export async function restoreWorld(fixture: WorldFixture) {
  const world = await createWorld({ startAt: fixture.startedAt });
  for (const { at, method, args } of fixture.jiraEdits) {
    await world.advance(at - world.clock.now());
    world.jira[method](...args);
  }
  await world.advance(fixture.stoppedAt - world.clock.now());
  const hooks: Record<string, Hook> = {};
  for (const [name, webhook] of Object.entries(fixture.webhooks)) {
    hooks[name] = { ...webhook, receiver: world.receiver() };
    assert.equal(hooks[name].receiver.url, webhook.url);
  }
  await loadTables(world, fixture.tables);
  for (const [path, bytes] of Object.entries(fixture.blobs))
    world.aws.blobs.set(path, Buffer.from(bytes, 'base64'));
  for (const { queue, body, at } of fixture.timers)
    world.aws.queues[queue].send(body, at - world.clock.now());

  /** What the receiver accepts in the minute after `action`. */
  async function sentAfter(hook: Hook, action: () => Promise<unknown>) {
    const before = hook.receiver.accepted.length;
    await action();
    await world.advance(MINUTE);
    return bodiesOf(hook).slice(before);
  }
  const viewOf = ({ id }: Hook) => world.ok('GET', `/api/webhooks/${id}`);
  return { world, hooks, viewOf, sentAfter };
}
