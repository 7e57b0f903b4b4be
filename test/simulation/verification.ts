// The end of a run with a mirror: some issues are hidden from Hookwell's token, and an admin
// verifies the mirror.
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Activity } from './activity.ts';
import type { Context } from './context.ts';

export const HIDDEN_PROJECT = 'OPS';

export const mirrorOf = ({ hooks }: Context) =>
  hooks.find(({ definition }) => definition.reconcileSeconds);

/** If the mirror includes restricted issues, sets a security level on one of its issues. */
export function secureAnIssue(context: Context, activity: Activity) {
  const { jql, includeRestricted } = mirrorOf(context)?.definition ?? {};
  const [id] = includeRestricted ? context.site.jira.matching(jql!) : [];
  if (id) activity.toggleSecurity(id);
}

/** Loses more deletes, hides every secured issue and a project, and waits for a verification. */
export async function verifyMirror(context: Context, activity: Activity) {
  const {
    world,
    site: { jira },
    random,
    note,
  } = context;
  const mirror = mirrorOf(context);
  if (!mirror) return undefined;
  for (const id of activity.live.filter(() => random.chance(0.3)))
    activity.remove(id, { isLost: true });
  jira.behaviour.hiddenProjects.add(HIDDEN_PROJECT);
  const secured = jira
    .matching('project is not EMPTY')
    .filter((id) => jira.issue(id)?.fields?.security);
  jira.behaviour.hidden = new Set(secured);

  const at = world.clock.now();
  const path = `/api/webhooks/${mirror.id}/verify`;
  async function verify(body?: object) {
    let view = await world.ok('POST', path, body);
    while (view.status === 'running' && world.clock.now() < at + 10 * MINUTE) {
      await world.clock.sleep(10 * SECOND);
      view = await world.ok('GET', path);
    }
    return view;
  }
  let result = await verify();
  // Deleting a project's last issues looks like a lost permission, so the admin is asked.
  if (result.status === 'needs-confirmation') result = await verify({ confirm: true });
  note(
    `Verified, with ${HIDDEN_PROJECT} and [${secured.join()}] hidden: ${JSON.stringify(result)}`,
  );
  return { at, status: result.status as string };
}
