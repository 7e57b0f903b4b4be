// What happens beneath a mirror: changes that leave an issue's `updated` alone, and edits to comments
// and worklogs whose webhooks may never come.
import type { Body } from '../../lib/jira/events/body.ts';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Activity } from './activity.ts';
import { type Context, repeatDuringFaults } from './context.ts';

/** A change to a sprint, a user or a project. `isReported` says whether Hookwell accepted Jira's event for it. */
export interface SilentChange {
  at: number;
  isReported: boolean;
}

export function startSilentChanges(context: Context, activity: Activity) {
  const { plan, world, site, note } = context;
  const random = context.randomFor('silent changes');
  const { clock } = world;
  const { jira } = site;
  const { live } = activity;
  const changes: SilentChange[] = [];
  const archived: string[] = [];
  let count = 0;
  const newName = () => `Name ${++count}`;

  async function report(body: Body) {
    const change = { at: clock.now(), isReported: false };
    changes.push(change);
    activity.noteSilentChange();
    note(`Jira: ${String(body.webhookEvent)}`);
    if (random.chance(plan.post.lost)) return;
    if (random.chance(plan.post.late)) await clock.sleep(random.spread(100, 3 * MINUTE));
    for (let tries = 0; tries < 6 && !change.isReported; tries++) {
      change.isReported = (await site.post({ body, issueId: '', issueKey: '' })).status === 200;
      if (!change.isReported) await clock.sleep(random.spread(SECOND, MINUTE));
    }
  }

  function moveBetween(from: string[], to: string[], id: string, verb: 'archive' | 'restore') {
    from.splice(from.indexOf(id), 1);
    to.push(id);
    jira[verb](id);
    activity.noteSilentChange([id], { archived: verb === 'archive' });
    note(`Jira: ${verb}s ${id}`);
  }

  function change(id: string) {
    const { customfield_10020: sprints, reporter, project } = jira.issue(id)!.fields as any;
    const choices = [
      () => report(jira.closeSprint(sprints[0].id)),
      () => report(jira.renameSprint(sprints[0].id, newName())),
      () =>
        report(
          activity.renameUser(random.pick([activity.roleOf(reporter), 'Developer']), newName()),
        ),
      () => report(jira.changeProject(project.key, { name: newName() })),
      ...Array.from(
        { length: 3 },
        () => () => live.length > 1 && moveBetween(live, archived, id, 'archive'),
      ),
      () => (archived.length > 0 ? moveBetween(archived, live, archived[0], 'restore') : undefined),
      ...Array.from({ length: 3 }, () => () => activity.comment(id, { mayChange: true })),
      ...Array.from({ length: 3 }, () => () => activity.logWork(id)),
    ];
    return random.pick<() => unknown>(choices)();
  }

  if (plan.silentChanges)
    repeatDuringFaults(context, async () => {
      context.later(0, () => live.length > 0 && change(random.pick(live)));
      await clock.sleep(random.spread(2 * SECOND, 2 * MINUTE));
    });
  return changes;
}
