import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { connectedWorld } from '../schedules/rig.ts';
import type { WorldOptions } from '../support/world/world.ts';

/**
 * A receiver that has been given `issues` issues: by a backfill, or with `mirror: true` by the mirror's own
 * load. No webhook from Jira reaches it unless posted.
 */
export async function mirrored(issues: number, definition: object = {}, options?: WorldOptions) {
  const world = await connectedWorld(options);
  const { jira } = world;
  const ids = jira.populate(issues);
  const hook = await world.webhook({ notifyOnLeave: true, fields: ['summary'], ...definition });
  const status = (job: string) => world.ok('GET', `${hook.path}/${job}`);
  async function run(job: string, body?: object) {
    await world.ok('POST', `${hook.path}/${job}`, body);
    const giveUpAt = world.clock.now() + 30 * MINUTE;
    do await world.advance(5 * SECOND);
    while ((await status(job)).status === 'running' && world.clock.now() < giveUpAt);
    return status(job);
  }
  /** The receiver's table, by the rule in the guide: each issue's summary, by id. */
  function rows() {
    const table: Record<string, string> = {};
    for (const { webhookEvent, issue, hookwell } of hook.bodies()) {
      if (hookwell.left || webhookEvent === 'jira:issue_deleted') delete table[issue.id];
      else table[issue.id] = issue.fields.summary;
    }
    return table;
  }
  if ('mirror' in definition) await world.advance(MINUTE);
  else if (issues > 0) await run('backfill');
  return {
    world,
    jira,
    behaviour: jira.behaviour,
    hook,
    ids,
    rows,
    status,
    backfill: (body?: object) => run('backfill', body),
    verify: (body?: object) => run('verify', body),
    truth: (jql = 'project is not EMPTY') =>
      Object.fromEntries(jira.matching(jql).map((id) => [id, jira.issue(id).fields.summary])),
    leaves: () =>
      Object.fromEntries(
        hook
          .bodies()
          .flatMap(({ issue, hookwell }) =>
            hookwell.left ? [[issue.id, hookwell.leftReason]] : [],
          ),
      ),
  };
}
