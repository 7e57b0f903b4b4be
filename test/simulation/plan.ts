// A seed's plan. The purposes of its webhooks and its troubles are drawn apart, so any can meet any.
import { type Behaviour, chooseUnconfirmed } from '../../lib/local/jira/behaviour.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Answer } from '../support/world/network.ts';
import { createRandom, type Random } from '../support/world/random.ts';
import { CRON_PERIODS_MS, type Definition, type Purpose, PURPOSES } from './purposes.ts';
import { filterAllowedIn, TEAMS, within } from './teams.ts';

/** The share of seeds in which each trouble is drawn. */
const TROUBLES = {
  lateWebhooks: 0.7,
  lostWebhooks: 0.35,
  catchUp: 0.4,
  restrictions: 0.45,
  moves: 0.5,
  edits: 0.3,
  disabling: 0.2,
  adminActions: 0.5,
  awsFaults: 0.65,
  failingReceivers: 0.75,
  flakyJira: 0.45,
  hiddenProject: 0.2,
  secondSite: 0.13,
  longOutage: 0.1,
};

export type Trouble = keyof typeof TROUBLES;
type Troubles = Record<Trouble, boolean>;

/** The others go on until the faults stop, which is too slow to simulate for days. */
const BESIDE_LONG_OUTAGE: Trouble[] = [
  'lateWebhooks',
  'lostWebhooks',
  'catchUp',
  'restrictions',
  'moves',
];

export const AWS_FAULTS = ['crash', 'lostReply', 'throttle', 'delay', 'timers', 'records'] as const;
export const RECEIVER_FAULTS = [
  'flaps',
  'hangs',
  'refuses',
  'asksToWait',
  'slow',
  'erratic',
] as const;
const ADMIN_ACTIONS = ['flush', 'release', 'replay', 'delete', 'backfill', 'verify'] as const;
const POISON_STATUSES = [400, 422, 500, 502];
const OUTAGE_STATUSES = [301, 400, 401, 403, 404, 408, 413, 429, 500, 502, 503, 504];
const JIRA_OUTAGES: Partial<Behaviour>[] = [
  { outage: 503 },
  { outage: 'unreachable' },
  { tokenRevoked: true },
  { latencyMs: MINUTE },
];

export interface HookPlan {
  name: string;
  purpose: Purpose;
  receiverKind: 'healthy' | (typeof RECEIVER_FAULTS)[number];
  /** The status with which its receiver refuses a poisoned delivery, even while healthy. */
  poisonStatus?: number;
  /** The first version, if the webhook is edited. */
  definition: Definition;
}

const ALL_PURPOSES = Object.keys(PURPOSES) as Purpose[];
const ALL_TROUBLES = Object.keys(TROUBLES) as Trouble[];

const some = <T>(random: Random, choices: readonly T[], share: number) =>
  choices.filter(() => random.chance(share));

function drawTroubles(random: Random): Troubles {
  const drawn = ALL_TROUBLES.filter((trouble) => random.chance(TROUBLES[trouble]));
  const kept = drawn.includes('longOutage')
    ? drawn.filter((trouble) => trouble === 'longOutage' || BESIDE_LONG_OUTAGE.includes(trouble))
    : drawn;
  return Object.fromEntries(ALL_TROUBLES.map((each) => [each, kept.includes(each)])) as Troubles;
}

/** Seeds cycle through the purposes for their first webhook, so that a short run has them all. */
function drawPurposes(seed: number, random: Random, troubles: Troubles): Purpose[] {
  const others = Array.from({ length: troubles.secondSite || random.chance(0.7) ? 1 : 2 }, () =>
    random.chance(0.35) ? 'relay' : random.pick(ALL_PURPOSES),
  );
  return [ALL_PURPOSES[seed % ALL_PURPOSES.length], ...others];
}

function drawHook(random: Random, troubles: Troubles, purpose: Purpose, index: number): HookPlan {
  const fails = troubles.failingReceivers && random.chance(0.7);
  const refusesPoison = fails && random.chance(0.5);
  return {
    name: `${purpose} ${index + 1}`,
    purpose,
    receiverKind: fails ? random.pick(RECEIVER_FAULTS) : 'healthy',
    poisonStatus: refusesPoison ? random.pick(POISON_STATUSES) : undefined,
    definition: {
      // A timeout of 60 s outlasts a due row's lease.
      timeoutSeconds: random.pick([3, 15, 60]),
      includeRestricted: random.chance(troubles.restrictions ? 0.3 : 0.7) || undefined,
      ...PURPOSES[purpose](random),
    },
  };
}

/** Each seed gets only some kinds of fault, so that one kind does not hide the others. */
function drawAwsFaults(random: Random, { awsFaults }: Troubles) {
  /** `rare` faults come one at a time, which shows how long each recovery takes. */
  const faultRate = !awsFaults ? 'none' : random.chance(0.25) ? 'rare' : 'frequent';
  return {
    faultRate,
    faults: {
      none: [],
      rare: [random.pick(['crash', 'timers', 'records'] as const)],
      frequent: [random.pick(AWS_FAULTS), ...some(random, AWS_FAULTS, 0.5)],
    }[faultRate],
    faultShare: random.pick([0.005, 0.015, 0.04]),
    forcesRaces: faultRate === 'frequent' && random.chance(0.4),
  };
}

/** A delivery that runs out of retries waits for an admin. With this many, none runs out. */
const ENOUGH_RETRIES = [5, ...Array<number>(40).fill(60)];

const drawDeployment = (random: Random) => random.pick(['cloud', 'cloud', 'datacenter'] as const);

/** The parts of the plan that differ on a second site. */
interface SecondSite {
  deployment: 'cloud' | 'datacenter';
  hooks: HookPlan[];
  jiraOutage: Partial<Behaviour> | undefined;
}

function drawPlan(seed: number, random: Random) {
  const troubles = drawTroubles(random);
  const catchUpSeconds = troubles.catchUp ? random.pick([20, 60, 60, 300]) : undefined;
  return {
    seed,
    troubles,
    hooks: drawPurposes(seed, random, troubles).map((purpose, index) =>
      drawHook(random, troubles, purpose, index),
    ),
    settings: {
      debounceSeconds: random.pick([0, 2, 10, 10, 25, 25, 330]),
      maxWaitSeconds: random.pick([20, 60, 300]),
      retrySeconds: random.pick([[2], [2], [5, 30, 60], ENOUGH_RETRIES]),
      probeSeconds: random.pick([10, 30]),
    },
    schedulerOnly: random.chance(0.1),
    deployment: drawDeployment(random),
    serviceDesk: troubles.restrictions && random.chance(0.5),
    // With few issues, edits collide. With many, a lost edit is not hidden by a later one.
    issues: random.pick([1, 2, 4, 10]),
    /** How many times users change something in Jira. */
    edits: random.between(8, 22),
    /** The share of edits that can move an issue into or out of a filter. */
    reclassifyShare: random.pick([0.2, 0.6, 0.8]),
    /** The share of edits that are poisoned: a receiver with a `poisonStatus` always refuses them. */
    poisonShare: random.pick([0, 0.15, 0.15]),
    /** The share of Jira's webhooks that come late, twice, or never, and how late the latest comes. */
    post: {
      latestMs: catchUpSeconds === 300 ? 3 * HOUR : 3 * MINUTE,
      late: troubles.lateWebhooks ? random.pick([0.1, 0.4]) : 0,
      twice: troubles.lateWebhooks ? random.pick([0, 0.2]) : 0,
      lost: troubles.lostWebhooks ? random.pick([0.1, 0.3, 0.6, 1]) : 0,
    },
    catchUpSeconds,
    /** The checks know an event by its exact time, so Jira's times agree with each other. */
    unconfirmed: {
      ...chooseUnconfirmed(random.pick),
      historyLagMs: 0,
      timestampLagMs: 0,
      bulkTimes: 'milliseconds',
      createHasChangelog: false,
    } as const,
    admin: troubles.adminActions
      ? [random.pick(ADMIN_ACTIONS), ...some(random, ADMIN_ACTIONS, 0.35)]
      : [],
    ...drawAwsFaults(random, troubles),
    outage: undefined as { answer: Answer; lastsMs: number } | undefined,
    /** How Jira's API behaves from the first edit until the faults stop. */
    jiraOutage: undefined as Partial<Behaviour> | undefined,
    secondSite: undefined as SecondSite | undefined,
    /** Whether sprints, users and projects are renamed, issues archived, and worklogs edited. */
    silentChanges: false,
    /** Whether there are two teams, with issues that link and move between their projects. */
    teams: false,
  };
}

export type Plan = ReturnType<typeof drawPlan>;

/** Stretches a webhook's searches and fires, so that about thirty fit in an outage. */
function slowedFor(lastsMs: number, definition: Definition): Definition {
  const { schedule, reconcileSeconds } = definition;
  const crons = Object.keys(CRON_PERIODS_MS);
  const cron = crons.find((each) => CRON_PERIODS_MS[each] >= lastsMs / 30)!;
  return {
    ...definition,
    schedule: schedule && { ...schedule, cron },
    reconcileSeconds:
      reconcileSeconds && Math.max(reconcileSeconds, Math.ceil(lastsMs / SECOND / 30)),
  };
}

/** Whether one such answer opens a circuit. */
export const blamesReceiver = ({ status = 'unreachable' }: Answer) =>
  /^(unreachable|429|50[234])$/.test(`${status}`);

/** Every receiver gives one answer to everything for up to two days. */
function withLongOutage(plan: Plan, random: Random): Plan {
  const issues = random.pick([1, 1, 2, 6, 6]);
  const hooks = plan.hooks.slice(0, 2);
  const status = random.pick(OUTAGE_STATUSES);
  const answer = random.chance(0.85)
    ? { status }
    : random.pick<Answer>([{ status: 'unreachable' }, { afterMs: Infinity }]);
  // While a circuit stays closed there is a retry every five minutes, which is slow to simulate for days.
  const opensCircuit = ({ definition: { jql, script } }: HookPlan) =>
    !script && (blamesReceiver(answer) || (!jql && issues >= 3));
  const longestMs = hooks.every(opensCircuit) ? 2 * DAY : HOUR;
  const lastsMs = random.chance(0.25) ? longestMs : random.spread(5 * MINUTE, longestMs);
  const poisonStatus = random.pick([...POISON_STATUSES, status === 429 ? 400 : status]);
  return {
    ...plan,
    schedulerOnly: false,
    catchUpSeconds:
      plan.catchUpSeconds && Math.max(plan.catchUpSeconds, Math.ceil(lastsMs / SECOND / 30)),
    settings: {
      ...plan.settings,
      debounceSeconds: random.pick([0, 10]),
      retrySeconds: [5, 30, 600],
      probeSeconds: Math.max(30, Math.ceil(lastsMs / SECOND / 50)),
    },
    hooks: hooks.map((hook) => ({
      ...hook,
      poisonStatus,
      definition: slowedFor(lastsMs, hook.definition),
    })),
    issues,
    edits: 3 * issues,
    poisonShare: random.pick([0, 0.05]),
    outage: { answer, lastsMs },
  };
}

/** A second Jira has the same issue ids and the same webhooks, and one of the two is down. */
function withSecondSite(plan: Plan, random: Random): Plan {
  const outage = random.pick(JIRA_OUTAGES);
  const isFirstDown = random.chance(0.5);
  return {
    ...plan,
    edits: Math.ceil(plan.edits * 0.6),
    jiraOutage: isFirstDown ? outage : undefined,
    secondSite: {
      deployment: drawDeployment(random),
      jiraOutage: isFirstDown ? undefined : outage,
      hooks: plan.hooks.map((hook) => ({ ...hook, name: `second ${hook.name}` })),
    },
  };
}

/** Most runs that have a mirror change things beneath it, and most of those mirrors keep comments and worklogs. */
function withSilentChanges(plan: Plan): Plan {
  const random = createRandom(`silent changes ${plan.seed}`);
  const isMirror = ({ purpose }: HookPlan) => purpose === 'mirror';
  if (!plan.hooks.some(isMirror) || !random.chance(0.75)) return plan;
  const events = random.chance(0.7) ? ['issue', 'comment', 'worklog'] : ['issue'];
  const hooks = plan.hooks.map((hook) =>
    isMirror(hook) ? { ...hook, definition: { ...hook.definition, events } } : hook,
  );
  return { ...plan, hooks, silentChanges: true };
}

/** In a quarter of the runs with one site, the first webhook is a team's, and the second is the other team's. */
function withTeams(plan: Plan): Plan {
  const random = createRandom(`teams ${plan.seed}`);
  if (!random.chance(0.25)) return plan;
  const owners = Object.entries(TEAMS);
  if (random.chance(0.3)) owners.reverse();
  const hooks = plan.hooks.map((hook, index) => {
    const [team, projects] = owners[index] ?? [];
    const jql = projects ? filterAllowedIn(projects, hook.definition.jql) : hook.definition.jql;
    return { ...hook, definition: within(projects, { ...hook.definition, jql, team }) };
  });
  return { ...plan, hooks, teams: true, troubles: { ...plan.troubles, moves: true } };
}

/** The plan that a seed generates. */
export function planOf(seed: number): Plan {
  const random = createRandom(`plan ${seed}`);
  const drawn = drawPlan(seed, random);
  if (drawn.troubles.longOutage) return withLongOutage(drawn, random);
  const plan = withSilentChanges(drawn);
  return plan.troubles.secondSite ? withSecondSite(plan, random) : withTeams(plan);
}

/** In how many of the plans each purpose meets each trouble, even if that is in none. */
export const countPairs = (plans: Plan[]): [pair: string, times: number][] =>
  ALL_PURPOSES.flatMap((purpose) =>
    ALL_TROUBLES.map((trouble): [string, number] => [
      `${purpose} meets ${trouble}`,
      plans.filter(
        ({ hooks, troubles }) =>
          troubles[trouble] && hooks.some((hook) => hook.purpose === purpose),
      ).length,
    ]),
  );
