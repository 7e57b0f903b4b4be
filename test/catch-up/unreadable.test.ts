// An issue that Jira lists, but fails to give.
import { describe, expect, test } from '@jest/globals';
import { HOUR, MINUTE } from '../../lib/platform/clock.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { catchingUp, eventsAt } from './rig.ts';

describe.each(DEPLOYMENTS)('on %s, an issue that Jira fails to give', (deployment) => {
  async function withBrokenIssue() {
    const world = await catchingUp({ jira: { deployment } });
    const hook = await world.webhook({ immediate: true });
    const onCall = await world.webhook({ events: ['hookwell'] });
    const { unreadable, brokenHistories } = world.jira.behaviour;
    const broken = deployment === 'cloud' ? unreadable : brokenHistories;
    const ids = await world.later(() => world.jira.populate(5));
    const lostAt = world.clock.now();
    broken.add(ids[1]);
    await world.advance(3 * MINUTE);
    const keys = () => hook.bodies().map(({ issue }) => issue.key);
    return { world, hook, onCall, broken, lostAt, keys };
  }

  test('holds up no other, is a trouble, and is recovered whole however much later', async () => {
    const { world, hook, onCall, broken, lostAt, keys } = await withBrokenIssue();
    expect(keys().sort()).toEqual(['ABC-1', 'ABC-3', 'ABC-4', 'ABC-5']);
    world.jira.edit('ABC-2', { priority: 'Low' });
    // Longer than any search goes back.
    await world.advance(4 * HOUR);
    world.jira.create();
    await world.advance(3 * MINUTE);
    expect(keys().slice(4)).toEqual(['ABC-6']);
    expect(await world.troubles()).toMatchObject([
      { code: 'catch-up-unreadable', cause: expect.stringContaining('ABC-2') },
    ]);
    expect(Date.parse((await world.status()).through)).toBeLessThanOrEqual(lostAt);

    broken.clear();
    await world.advance(20 * MINUTE);
    expect(eventsAt(hook).slice(5)).toEqual(['jira:issue_created', 'priority=Low']);
    expect(await world.troubles()).toEqual([]);
    expect(onCall.bodies()).toMatchObject([
      { eventType: 'hookwell:job.failing', data: { code: 'catch-up-unreadable' } },
      { eventType: 'hookwell:jira.recovered' },
    ]);
  });

  test('is no trouble once it has been deleted', async () => {
    const { world } = await withBrokenIssue();
    world.jira.delete('ABC-2');
    await world.advance(2 * MINUTE);
    expect(await world.troubles()).toEqual([]);
  });
});

test('more unreadable issues than one pass tries again each get their turn', async () => {
  const world = await catchingUp();
  const hook = await world.webhook({ immediate: true });
  const ids = await world.later(() => world.jira.populate(25));
  world.jira.behaviour.unreadable = new Set(ids);
  await world.advance(3 * MINUTE);
  world.jira.behaviour.unreadable.delete(ids[24]);
  await world.advance(3 * MINUTE);
  expect(hook.bodies()).toMatchObject([{ issue: { key: 'ABC-25' } }]);
});
