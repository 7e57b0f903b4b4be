import type { LogRow } from '../../lib/admin/logs/view.ts';
import { DEFAULT_SITE } from '../../lib/jira/site.ts';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { memoized } from '../../lib/platform/memoized.ts';
import { createRandom } from '../support/world/random.ts';
import { addSite } from '../support/world/sites.ts';
import { createWorld } from '../support/world/world.ts';
import { createActivity } from './activity.ts';
import { startAdmin } from './admin.ts';
import { askExplain, readAll } from './api-results.ts';
import { injectAwsFaults } from './aws-faults.ts';
import { catchUpMs, markRecoverable } from './catch-up.ts';
import type { Context } from './context.ts';
import { drain } from './drain.ts';
import { SPARE_SITE } from './editing.ts';
import { injectJiraFaults } from './jira-faults.ts';
import { runOutage } from './long-outage.ts';
import type { Plan } from './plan.ts';
import { forceRaces } from './races.ts';
import { asReceived, saveHook } from './receivers.ts';
import { startSilentChanges } from './silent-changes.ts';
import { createTeams, startChangingProjects } from './team-admin.ts';
import { hasMirror, secureAnIssue, verifyMirrors, verifyWhileHidden } from './verification.ts';

/** How many edits users make once the faults have stopped, to show what those have left behind. */
const CALM_EDITS = 3;

/** Runs a plan, and returns everything that Jira, the receivers and the admin could observe. */
export async function runSimulation(plan: Plan) {
  const { seed, settings, schedulerOnly, deployment } = plan;
  const serviceDesks = plan.serviceDesk ? ['ABC', 'OPS'] : [];
  const jira = { deployment, serviceDesks, behaviour: plan.unconfirmed };
  const world = await createWorld({ seed, settings, schedulerOnly, jira });
  const { clock } = world;
  const random = createRandom(`stage ${seed}`);
  const notes: { at: number; text: string }[] = [];
  const tasks: Promise<unknown>[] = [];
  async function finishTasks() {
    while (tasks.length > 0) await clock.until(Promise.all(tasks.splice(0)));
  }

  async function setUp(sitePlan: Plan, site: Context['site']) {
    const label = plan.secondSite ? `(${site.name}) ` : '';
    const context: Context = {
      plan: sitePlan,
      world,
      site,
      randomFor: memoized((actor: string) => createRandom(`${actor} ${site.name} ${seed}`)),
      hooks: [],
      faultsActive: true,
      later: (ms, task) => void tasks.push(clock.sleep(ms).then(task)),
      note: (text) => void notes.push({ at: clock.now(), text: label + text }),
    };
    const activity = createActivity(context);
    if (site.jira === world.jira) await world.connectJira();
    if (plan.teams) await createTeams(context);
    const { catchUpSeconds } = plan;
    if (catchUpSeconds) await world.ok('PATCH', `/api/sites/${site.name}/jira`, { catchUpSeconds });
    await world.advance(SECOND);
    for (const hook of sitePlan.hooks) context.hooks.push(await saveHook(context, hook));
    return { context, activity };
  }
  const prepared = [await setUp(plan, { name: DEFAULT_SITE, jira: world.jira, post: world.post })];
  if (plan.secondSite) {
    const options = {
      deployment: plan.secondSite.deployment,
      serviceDesks,
      behaviour: plan.unconfirmed,
    };
    const site = await addSite(world, 'second', options);
    prepared.push(await setUp({ ...plan, ...plan.secondSite }, site));
  }
  if (plan.troubles.edits) await addSite(world, SPARE_SITE);

  const awsFaults = injectAwsFaults(prepared[0].context);
  const sites = prepared.map(({ context, activity }) => ({
    context,
    activity,
    jiraFaults: injectJiraFaults(context, activity.live),
    admin: startAdmin(context, activity.sent),
    silentChanges: startSilentChanges(context, activity),
  }));
  const [first] = sites;
  if (plan.teams && plan.troubles.edits) startChangingProjects(first.context);
  forceRaces(first.context, awsFaults, { ...first.activity, ...first.admin });

  const contexts = sites.map(({ context }) => context);
  const onEachSite = (step: (site: typeof first) => Promise<unknown>) =>
    clock.until(Promise.all(sites.map(step)));

  const outage = plan.outage && (await runOutage(first.context, first.activity));
  if (!outage) await onEachSite(({ activity }) => activity.work());
  await world.advance(random.spread(SECOND, 2 * MINUTE));
  for (const context of contexts) context.faultsActive = false;
  const faultsEndedAt = clock.now();
  first.context.note('The faults stop');
  await finishTasks();

  await onEachSite(({ activity }) => activity.work(CALM_EDITS));
  for (const { context, activity } of sites) secureAnIssue(context, activity);
  await finishTasks();
  await world.advance(catchUpMs(contexts));
  const left = await drain(contexts);
  const settledAt = clock.now();

  // The second verification repairs what the first could not see, and the third finds nothing.
  const steps = contexts.some(hasMirror) ? [verifyWhileHidden, verifyMirrors, verifyMirrors] : [];
  for (const step of steps) {
    await onEachSite(step);
    if (left.length === 0) left.push(...(await drain(contexts)));
  }
  // Late requests land, indexes catch up, and each schedule fires again.
  await world.advance(
    plan.hooks.some(({ definition }) => definition.schedule) ? 10 * MINUTE : 80 * SECOND,
  );

  const endedAt = clock.now();
  const log = await readAll<LogRow>(world, '/api/logs?limit=200');
  const { attention: troubles } = await world.ok('GET', '/api/overview');
  const shared = { world, outage, faultsEndedAt, settledAt, endedAt, awsFaults, log, troubles };
  const runs = [];
  for (const { context, activity, jiraFaults, admin, silentChanges } of sites) {
    const { sent, issueStates, commentVersions } = activity;
    const others = sites.filter((other) => other.context !== context);
    // A flush on one site flushes the queue of every site.
    const flushes = others.flatMap((other) =>
      other.admin.actions.filter(({ what }) => what === 'flush'),
    );
    runs.push({
      ...shared,
      plan: context.plan,
      site: context.site,
      isOtherJiraDown: others.some((other) => other.context.plan.jiraOutage),
      hooks: context.hooks.map(asReceived),
      sent: markRecoverable(context, sent),
      issueStates,
      commentVersions,
      silentChanges,
      jiraFaults: jiraFaults.periods,
      adminActions: [...admin.actions, ...flushes],
      verifications: admin.verifications,
      explained: await askExplain(context, sent),
    });
  }
  return { ...shared, plan, runs, left, notes };
}

/** A whole run of the service. */
export type Simulation = Awaited<ReturnType<typeof runSimulation>>;
/** The part of a run that concerns one site. */
export type Run = Simulation['runs'][number];
export type Hook = Run['hooks'][number];
