import { describe, expect, test } from '@jest/globals';
import { UNCONFIRMED } from '../../lib/local/jira/behaviour.ts';
import type { webhooksOf } from '../../lib/local/jira/jira.ts';
import { MINUTE } from '../../lib/platform/clock.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { catchingUp, EVERYTHING, eventsAt } from './rig.ts';

/** The stand-in's default for every switch, and then each of its other values, with the other switches' in turn. */
const SETTINGS = [0, 1, 2].map((turn) =>
  Object.fromEntries(
    Object.entries(UNCONFIRMED).map(([name, values]) => [name, values[turn % values.length]]),
  ),
);

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  /** Makes one edit of each kind. Each is given time to be recovered before the next. */
  async function work(fate: 'prompt' | 'late' | 'lost', behaviour: object) {
    const world = await catchingUp({ jira: { deployment, behaviour } });
    const hook = await world.webhook(EVERYTHING);
    const { jira } = world;
    const made: any[] = [];
    async function edit<T extends Parameters<typeof webhooksOf>[0]>(event: T) {
      made.push(event);
      if (fate === 'prompt') await world.send(event);
      await world.advance(3 * MINUTE);
      return event;
    }
    const { issueId } = await edit(jira.create());
    const other = (await edit(jira.create())).issueId;
    for (const priority of ['High', 'Low', 'High', 'Low'])
      await edit(jira.edit(issueId, { priority }));
    const { commentId } = await edit(jira.comment(issueId, 'first'));
    await edit(jira.editComment(issueId, commentId, { text: 'second' }));
    const { worklogId } = await edit(jira.logWork(issueId, 60));
    await edit(jira.editWorklog(issueId, worklogId, 120));
    await edit(jira.deleteWorklog(issueId, worklogId));
    const { attachmentId } = await edit(jira.attach(issueId, 'plan.pdf'));
    await edit(jira.deleteAttachment(issueId, attachmentId));
    await edit(jira.link(issueId, other));
    await edit(jira.move(issueId, 'OPS'));
    if (fate === 'late') for (const event of made) await world.send(event);
    await world.advance(5 * MINUTE);
    return { events: eventsAt(hook), status: await world.status() };
  }

  test.each(SETTINGS)(
    'each event arrives once, whether its webhook is prompt, late or lost, with the settings %#',
    async (behaviour) => {
      const prompt = await work('prompt', behaviour);
      const [late, lost] = [await work('late', behaviour), await work('lost', behaviour)];
      expect(prompt.status.recovered).toBe(0);
      expect(late.events.toSorted()).toEqual(lost.events.toSorted());
      // With no webhook to go by, a worklog or a link is taken to update its issue too.
      const isOwn = (event: string) => !/WorklogId=|Link=/.test(event);
      expect(lost.events.filter(isOwn).toSorted()).toEqual(prompt.events.filter(isOwn).toSorted());
      expect(lost.events).toEqual(expect.arrayContaining(prompt.events));
      expect(lost.events).toEqual(
        expect.arrayContaining(['comment_updated', 'worklog_deleted', 'issuelink_created']),
      );
    },
  );
});
