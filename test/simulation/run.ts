import { decompressJson } from '../../lib/platform/aws/compression.ts';
import type { LogRow } from '../../lib/admin/logs/view.ts';
import { DEFAULT_SITE } from '../../lib/jira/site.ts';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { createRandom } from '../support/world/random.ts';
import { addSite } from '../support/world/sites.ts';
import { createWorld, type World } from '../support/world/world.ts';
import { createActivity } from './activity.ts';
import { startAdmin } from './admin.ts';
import { forceRaces } from './races.ts';
import { leftovers } from './leftovers.ts';
import { injectJiraFaults } from './jira-faults.ts';
import { runOutage } from './long-outage.ts';
import type { Plan } from './plan.ts';
import { askExplain, readAll } from './api-results.ts';
import { asReceived } from './received.ts';
import type { Context } from './context.ts';
import { scriptFor } from './receiver-faults.ts';
import { mirrorOf, secureAnIssue, verifyMirror } from './verification.ts';
import { injectAwsFaults } from './aws-faults.ts';

/**
 * Long enough for a last debounce window, a last retry, and a sweep to recover their lost timers.
 */
const DRAIN_MS = 15 * MINUTE;

/** How often reconciliation looks for changes that a late event has undone. */
const DEEP_PASS_MS = 15 * MINUTE;

const SERVICE_DESKS = ['ABC', 'OPS'];

/** Waits for the service to have nothing left to do, and returns what is left if it never does. */
async function drain(world: World) {
  const retries = (await world.items('lanes')).flatMap(
    ({ state }) => decompressJson<any>(state).deliveries,
  );
  // A backlog may wait for its next probe, and a backfill that has ended counts once more after an hour.
  const jobs = (await world.items('due')).filter(({ pk }) => /^(backlog|backfill) /.test(pk));
  const times = [...retries.map(({ at = 0 }) => at), ...jobs.map(({ dueAt = 0 }) => dueAt)];
  const limit = Math.max(world.clock.now(), ...times) + DRAIN_MS;
  for (;;) {
    await world.advance(30 * SECOND);
    const left = await leftovers(world);
    if (left.length === 0 || world.clock.now() > limit) return left;
  }
}

function addSecondSite(world: World, { secondSite, serviceDesk }: Plan) {
  const serviceDesks = serviceDesk ? SERVICE_DESKS : [];
  return addSite(world, 'second', { deployment: secondSite!.deployment, serviceDesks });
}

async function saveHooks(context: Context) {
  const { plan, world, site, hooks } = context;
  for (const hook of plan.hooks) {
    const saved = await world.webhook(
      { ...hook.definition, site: site.name },
      scriptFor(context, hook),
    );
    const definition = { ...hook.definition, url: saved.url, secret: saved.secret };
    hooks.push(Object.assign(saved, hook, { versions: [{ definition, from: 0, to: 0 }] }));
  }
}

/** Runs a plan, and returns everything that Jira, the receivers and the admin could observe. */
export async function runSimulation(plan: Plan) {
  const { seed, settings, schedulerOnly, deployment } = plan;
  const jira = { deployment, serviceDesks: plan.serviceDesk ? SERVICE_DESKS : [] };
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
      random,
      hooks: [],
      faultsActive: true,
      later: (ms, task) => void tasks.push(clock.sleep(ms).then(task)),
      note: (text) => void notes.push({ at: clock.now(), text: label + text }),
    };
    const activity = createActivity(context);
    if (site.jira === world.jira) await world.connectJira();
    await saveHooks(context);
    return { context, activity };
  }
  const prepared = [await setUp(plan, { name: DEFAULT_SITE, jira: world.jira, post: world.post })];
  if (plan.secondSite)
    prepared.push(await setUp({ ...plan, ...plan.secondSite }, await addSecondSite(world, plan)));

  const awsFaults = injectAwsFaults(prepared[0].context);
  const sites = prepared.map(({ context, activity }) => ({
    context,
    activity,
    jiraFaults: injectJiraFaults(context, activity.live),
    admin: startAdmin(context, activity.sent),
  }));
  const [first] = sites;
  forceRaces(first.context, awsFaults, { ...first.activity, ...first.admin });

  const outage = plan.outage && (await runOutage(first.context, first.activity));
  if (!outage) await clock.until(Promise.all(sites.map(({ activity }) => activity.work())));
  await world.advance(random.spread(SECOND, 2 * MINUTE));
  for (const { context } of sites) context.faultsActive = false;
  const faultsEndedAt = clock.now();
  first.context.note('The faults stop');
  for (const { context, activity } of sites) secureAnIssue(context, activity);
  await finishTasks();
  const period = mirrorOf(first.context)?.definition.reconcileSeconds;
  if (period) await world.advance(DEEP_PASS_MS + 2 * period * SECOND);
  let left = await drain(world);
  const verifications = await clock.until(
    Promise.all(sites.map(({ context, activity }) => verifyMirror(context, activity))),
  );
  if (period && left.length === 0) left = await drain(world);
  // Late requests land, and indexes catch up.
  await world.advance(80 * SECOND);

  const log = await readAll<LogRow>(world, '/api/logs?limit=200');
  const shared = { world, outage, faultsEndedAt, awsFaults, log };
  const runs = [];
  for (const [index, { context, activity, jiraFaults, admin }] of sites.entries()) {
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
      sent,
      issueStates,
      commentVersions,
      jiraFaults,
      adminActions: [...admin.actions, ...flushes],
      verification: verifications[index],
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
