// An admin's verifications, and the end of a run that has a mirror.
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Activity } from './activity.ts';
import { type Context, presentDefinitionOf, type SavedHook } from './context.ts';
import type { JiraFaults } from './jira-faults.ts';

const HIDDEN_PROJECT = 'OPS';
const LONGEST_VERIFICATION_MS = 10 * MINUTE;
const COUNTS = ['missing', 'stale', 'extra', 'hidden', 'unchecked', 'unrepaired'];

export interface Verification {
  webhookId: string;
  /** When the admin read `view`. */
  readAt: number;
  view: { status: string; startedAt: string; finishedAt?: string; hidden: number } & Record<
    string,
    unknown
  >;
}

export const isClean = ({ view }: Verification) =>
  view.status === 'done' && COUNTS.every((count) => !view[count]);

/** Starts a verification and waits for it. Gives nothing if the API refuses or fails. */
export async function verify({ world, note }: Context, webhookId: string, body?: object) {
  const { api, clock } = world;
  const path = `/api/webhooks/${webhookId}/verify`;
  const giveUpAt = clock.now() + LONGEST_VERIFICATION_MS;
  let reply = await api('POST', path, body);
  while (reply.body?.status === 'running' && clock.now() < giveUpAt) {
    await clock.sleep(10 * SECOND);
    reply = await api('GET', path);
  }
  note(`Admin: verifies ${webhookId}: ${JSON.stringify(reply.body)}`);
  const verification: Verification = { webhookId, readAt: clock.now(), view: reply.body };
  return reply.status < 300 ? verification : undefined;
}

const mirrorsOf = ({ hooks }: Context) => hooks.filter((hook) => presentDefinitionOf(hook).mirror);

export const hasMirror = (context: Context) => mirrorsOf(context).length > 0;

/** If a mirror includes restricted issues, secures or opens one of its issues. */
export function secureAnIssue(context: Context, activity: Activity) {
  for (const { jql, includeRestricted } of mirrorsOf(context).map(presentDefinitionOf)) {
    const matching = jql ? context.site.jira.matching(jql) : activity.live;
    const id = matching.find((each) => activity.live.includes(each));
    if (includeRestricted && id) activity.toggleSecurity(id);
  }
}

interface Site {
  context: Context;
  activity: Activity;
  admin: { verifyHook(hook: SavedHook, body?: object): Promise<Verification | undefined> };
  jiraFaults: JiraFaults;
}

/** Verifies each mirror, and confirms its removals if asked. */
export function verifyMirrors({ context, admin }: Site) {
  async function verifyAndConfirm(mirror: SavedHook) {
    // Deleting a project's last issues looks like a lost permission, so the admin is asked.
    if ((await admin.verifyHook(mirror))?.view.status === 'needs-confirmation')
      await admin.verifyHook(mirror, { confirm: true });
  }
  return Promise.all(mirrorsOf(context).map(verifyAndConfirm));
}

/** Loses more deletes, and verifies while the token can see no secured issue, nor one project. */
export async function verifyWhileHidden(site: Site) {
  const { context, activity, jiraFaults } = site;
  if (!hasMirror(context)) return;
  for (const id of activity.live.filter(() => context.randomFor('lost deletes').chance(0.3)))
    activity.remove(id, { isLost: true });
  await context.world.clock.sleep(MINUTE);
  const secured = activity.live.filter((id) => context.site.jira.issue(id)?.fields?.security);
  const hiding = { hidden: new Set(secured), hiddenProjects: new Set([HIDDEN_PROJECT]) };
  await jiraFaults.during(hiding, () => verifyMirrors(site));
}
