// Jira's history still has all that an erasure removed, and catch-up reads that history.
import { describe, expect, test } from '@jest/globals';
import { accountIdOf, usernameOf } from '../../lib/local/jira/entities.ts';
import { HOUR, MINUTE } from '../../lib/platform/clock.ts';
import { catchingUp, eventsAt, EVERYTHING } from '../catch-up/rig.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { erase, placesWith } from './rig.ts';

const PERSON = 'Planted person';

describe.each(DEPLOYMENTS)('on %s, catch-up', (deployment) => {
  const accountId = deployment === 'cloud' ? accountIdOf(PERSON) : usernameOf(PERSON);

  async function withAnIssue() {
    const world = await catchingUp({ jira: { deployment } }, { catchUpSeconds: 600 });
    const hook = await world.webhook(EVERYTHING);
    await world.send(await world.later(() => world.jira.create()));
    await world.advance(15 * MINUTE);
    return { world, jira: world.jira, hook };
  }

  test("recovers none of an erased issue's events from before the erasure, and those from after it", async () => {
    const { world, jira, hook } = await withAnIssue();
    await world.send(await world.later(() => jira.edit('ABC-1', { summary: 'Planted' })));
    await world.later(() => jira.comment('ABC-1', 'Planted remark'));
    await world.later(() => jira.edit('ABC-1', { summary: 'Harmless' }));
    const before = eventsAt(hook);
    await erase(world, 'ABC-1');
    await world.advance(30 * MINUTE);
    expect(eventsAt(hook)).toEqual(before);
    expect(await placesWith(world, /Planted/)).toEqual([]);

    jira.edit('ABC-1', { priority: 'Low' });
    await world.advance(30 * MINUTE);
    expect(eventsAt(hook)).toEqual([...before, 'priority=Low']);
  });

  test('recovers no lost event of an erased issue, however long after the erasure it gets to read it', async () => {
    const { world, jira, hook } = await withAnIssue();
    await world.ok('PATCH', '/api/settings', { probeSeconds: 600 });
    await world.later(() => jira.edit('ABC-1', { summary: 'Planted' }));
    await erase(world, 'ABC-1');
    jira.behaviour.outage = 503;
    await world.advance(4 * HOUR);
    jira.behaviour.outage = undefined;
    await world.advance(30 * MINUTE);
    expect(eventsAt(hook)).toEqual(['jira:issue_created']);
  });

  test("leaves out an erased person's lost edit, and recovers another's", async () => {
    const { world, jira, hook } = await withAnIssue();
    await world.later(() => jira.edit('ABC-1', { priority: 'Low' }, PERSON));
    await world.later(() => jira.edit('ABC-1', { priority: 'High' }));
    await erase(world, { accountId });
    await world.advance(30 * MINUTE);
    expect(eventsAt(hook)).toEqual(['jira:issue_created', 'priority=High']);
    expect(await placesWith(world, /Planted/)).toEqual([]);
  });

  test("does not take an erased event for lost, when Jira's history no longer shows the person in it", async () => {
    const { world, jira, hook } = await withAnIssue();
    const mention = `[~${deployment === 'cloud' ? 'accountid:' : ''}${accountId}]`;
    const edit = await world.later(() => jira.edit('ABC-1', { priority: 'Low' }));
    // A calculated field, such as the last comment, has no history.
    (edit.body.issue as any).fields.customfield_19999 = `Ask ${mention}`;
    await world.send(edit);
    await world.advance(MINUTE);
    expect((await erase(world, { accountId })).erased.events).toBe(1);
    await world.advance(30 * MINUTE);
    expect(eventsAt(hook)).toEqual(['jira:issue_created', 'priority=Low']);
  });
});

test("catch-up recovers no attachment of an erased issue, though the erasure could not learn the file's id", async () => {
  const world = await catchingUp({}, { catchUpSeconds: 600 });
  const hook = await world.webhook({ ...EVERYTHING, includeRestricted: true });
  await world.send(await world.later(() => world.jira.create()));
  await world.later(() => world.jira.attach('ABC-1', 'Planted.pdf'));
  world.jira.behaviour.outage = 503;
  await erase(world, 'ABC-1');
  world.jira.behaviour.outage = undefined;
  await world.advance(30 * MINUTE);
  expect(eventsAt(hook)).toEqual(['jira:issue_created']);
});
