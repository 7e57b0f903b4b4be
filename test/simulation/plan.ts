import type { Behaviour } from '../../lib/local/jira/behaviour.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Answer } from '../support/world/network.ts';
import { createRandom, type Random } from '../support/world/random.ts';

/**
 * A webhook's body is enough to evaluate `local`. Only Jira can evaluate `asked`. The others mix
 * both.
 */
export const FILTERS = {
  local: 'project = ABC AND priority != Low',
  asked: 'description ~ "urgent"',
  either: 'priority = High OR description ~ "urgent"',
  both: 'project = ABC AND description ~ "urgent"',
};

export const AWS_FAULTS = ['crash', 'lostReply', 'throttle', 'delay', 'timers', 'records'] as const;
export const RECEIVER_FAULTS = [
  'flaps',
  'hangs',
  'refuses',
  'asksToWait',
  'slow',
  'erratic',
] as const;

export interface Definition {
  events: string[];
  url?: string;
  secret?: string;
  method?: string;
  contentType?: string;
  headers?: Record<string, string>;
  oauth?: object;
  timeoutSeconds?: number;
  immediate?: boolean;
  ratePerSecond?: number;
  jql?: string;
  ignoreActors?: string[];
  watchFields?: string[];
  fields?: string[];
  includeRestricted?: boolean;
  template?: string;
  preset?: string;
  notifyOnLeave?: boolean;
  reconcileSeconds?: number;
  on?: 'enter';
  batch?: { size: number; waitSeconds: number };
}

export interface HookPlan {
  name: string;
  receiverKind: 'healthy' | (typeof RECEIVER_FAULTS)[number];
  /** An admin disables and enables it. */
  toggled?: boolean;
  /** An admin keeps editing it. `definition` is then only its first version. */
  edited?: boolean;
  /** The status with which its receiver refuses a poisoned delivery, even while healthy. */
  poisonStatus?: number;
  definition: Definition;
}

/** The parts of the plan that differ on a second site. */
interface SecondSite {
  deployment: 'cloud' | 'datacenter';
  hooks: HookPlan[];
  jiraOutage: Partial<Behaviour> | undefined;
}

const JIRA_OUTAGES: Partial<Behaviour>[] = [
  { outage: 503 },
  { outage: 'unreachable' },
  { tokenRevoked: true },
  { latencyMs: MINUTE },
];

/** A delivery that runs out of retries waits for an admin. With this many, none runs out. */
const ENOUGH_RETRIES = [5, ...Array<number>(40).fill(60)];

const some = <T>(random: Random, choices: readonly T[], share: number) =>
  choices.filter(() => random.chance(share));

const POISON_STATUSES = [400, 422, 500, 502];

/** Makes random webhooks. The 60 s timeout is there because it outlasts a due row's lease. */
const hookMaker =
  (random: Random, healthyShare: number) =>
  (name: string, definition: object, rest?: Partial<HookPlan>): HookPlan => {
    const receiverKind = random.chance(healthyShare) ? 'healthy' : random.pick(RECEIVER_FAULTS);
    const refusesPoison = receiverKind !== 'healthy' && random.chance(0.3);
    return {
      name,
      receiverKind,
      poisonStatus: refusesPoison ? random.pick(POISON_STATUSES) : undefined,
      definition: {
        events: ['issue'],
        includeRestricted: true,
        timeoutSeconds: random.pick([3, 15, 60]),
        ...definition,
      },
      ...rest,
    };
  };

function hooksOf(random: Random, healthyShare: number): HookPlan[] {
  const hook = hookMaker(random, healthyShare);
  const filtered = (jql: string) => ({
    jql,
    notifyOnLeave: random.chance(0.6),
    immediate: random.chance(0.2),
  });
  const others = [
    hook('immediate', { immediate: true }),
    hook('limited', { ratePerSecond: random.pick([0.2, 1, 5]), immediate: random.chance(0.5) }),
    hook('local', filtered(FILTERS.local)),
    hook('asked', filtered(random.pick([FILTERS.asked, FILTERS.either, FILTERS.both]))),
    hook(
      'toggled',
      { immediate: random.chance(0.5), ratePerSecond: random.pick([undefined, 0.6]) },
      { toggled: true },
    ),
  ];
  return [hook('plain', { events: ['issue', 'comment'] }), ...some(random, others, 0.45)];
}

/**
 * The base plan. Each seed gets only some kinds of fault, so that one kind does not hide the
 * others.
 */
function deliveryPlan(seed: number, random: Random) {
  const faultRate = random.pick([
    'none',
    'none',
    'rare',
    'frequent',
    'frequent',
    'frequent',
  ] as const);
  const debounceSeconds = random.pick([0, 2, 10, 25, 25, 330]);
  return {
    seed,
    /**
     * How often AWS fails. `rare` faults come one at a time, which shows how long each recovery
     * takes.
     */
    faultRate,
    faults: {
      none: [],
      rare: [random.pick(['crash', 'timers', 'records'] as const)],
      frequent: [random.pick(AWS_FAULTS), ...some(random, AWS_FAULTS, 0.5)],
    }[faultRate],
    forcesRaces: faultRate === 'frequent' && random.chance(0.4),
    faultShare: random.pick([0.005, 0.015, 0.04]),
    schedulerOnly: random.chance(0.1),
    deployment: random.pick(['cloud', 'cloud', 'datacenter'] as const),
    settings: {
      debounceSeconds,
      maxWaitSeconds: random.pick([20, 60, 300]),
      retrySeconds: random.pick([[2], [5, 30, 60]]),
      probeSeconds: random.pick([10, 30]),
    },
    hooks: hooksOf(random, faultRate === 'rare' ? 0.8 : 0.35),
    // With few issues, edits collide. With many, a lost edit is not hidden by a later one.
    issues: random.pick([1, 2, 4, 12]),
    edits: random.between(10, 28),
    /** The share of Jira's webhooks that come late, twice, or never. */
    post: { late: random.pick([0, 0.1, 0.4]), twice: random.pick([0, 0.2]), lost: 0 },
    /** The share of edits that can move an issue into or out of a filter. */
    reclassifyShare: 0.2,
    /** Whether issues get security levels, and comments are restricted, edited and deleted. */
    restricts: false,
    serviceDesk: false,
    /**
     * The share of edits that are poisoned: a receiver with a `poisonStatus` always refuses them.
     */
    poisonShare: random.pick([0, 0.15]),
    outage: undefined as { answer: Answer; lastsMs: number } | undefined,
    flakyJira: random.chance(0.6),
    /** How Jira's API behaves from the first edit until the faults stop. */
    jiraOutage: undefined as Partial<Behaviour> | undefined,
    secondSite: undefined as SecondSite | undefined,
    admin: random.chance(0.4) ? [] : some(random, ['flush', 'release', 'replay', 'delete'], 0.6),
  };
}

export type Plan = ReturnType<typeof deliveryPlan>;

/** Jira loses webhooks, and starts with issues that the receiver does not have. */
function mirrorPlan(plan: Plan, random: Random): Plan {
  const restricts = random.chance(0.35);
  const definition = {
    includeRestricted: !restricts,
    events: ['issue'],
    jql: random.pick(Object.values(FILTERS)),
    notifyOnLeave: true,
    reconcileSeconds: random.pick([60, 180]),
    ratePerSecond: random.pick([undefined, undefined, 2]),
  };
  return {
    ...plan,
    settings: { ...plan.settings, retrySeconds: ENOUGH_RETRIES },
    hooks: [{ name: 'mirror', receiverKind: random.pick(RECEIVER_FAULTS), definition }],
    restricts,
    issues: random.between(3, 10),
    reclassifyShare: 0.6,
    post: { late: 0.3, twice: 0.2, lost: random.pick([0.1, 0.3, 0.6]) },
    admin: plan.admin.filter((action) => action !== 'delete'),
  };
}

/**
 * Restrictions are added and removed. One webhook may not see restricted content, and another is
 * edited.
 */
function restrictionsPlan(plan: Plan, random: Random): Plan {
  const hook = hookMaker(random, 0.35);
  const fields = random.chance(0.4) ? ['summary', 'priority', 'updated', 'comment'] : undefined;
  const guarded = () => {
    const jql = random.pick([undefined, undefined, FILTERS.local, FILTERS.asked]);
    const notifyOnLeave = jql !== undefined && random.chance(0.5);
    const immediate = random.chance(0.3);
    return {
      events: ['issue', 'comment'],
      includeRestricted: false,
      jql,
      notifyOnLeave,
      immediate,
    };
  };
  return {
    ...plan,
    restricts: true,
    serviceDesk: random.chance(0.5),
    deployment: random.pick(['cloud', 'datacenter'] as const),
    hooks: [
      hook('guarded', guarded()),
      hook(
        'edited',
        { ...guarded(), includeRestricted: random.chance(0.7), fields },
        { edited: true },
      ),
    ],
    issues: random.pick([1, 2, 4]),
  };
}

const OUTAGE_STATUSES = [301, 400, 401, 403, 404, 408, 413, 429, 500, 502, 503, 504];

/** The receiver gives one answer to everything for up to two days, and no admin acts. */
function outagePlan(plan: Plan, random: Random): Plan {
  const issues = random.pick([1, 1, 2, 6, 6]);
  // Too few issues leave the circuit closed, and a retry every five minutes for days is slow to
  // simulate.
  const longestMs = issues < 3 ? 3 * HOUR : 2 * DAY;
  const lastsMs = random.chance(0.25) ? longestMs : random.spread(5 * MINUTE, longestMs);
  const status = random.pick(OUTAGE_STATUSES);
  const answer = random.chance(0.85)
    ? { status }
    : random.pick<Answer>([{ status: 'unreachable' }, { afterMs: Infinity }]);
  const poisonStatus = random.pick([...POISON_STATUSES, status === 429 ? 400 : status]);
  return {
    ...plan,
    faultRate: 'none',
    faults: [],
    forcesRaces: false,
    schedulerOnly: false,
    settings: {
      ...plan.settings,
      debounceSeconds: random.pick([0, 10]),
      retrySeconds: [5, 30, 600],
      probeSeconds: Math.max(30, Math.ceil(lastsMs / SECOND / 50)),
    },
    hooks: [
      { name: 'down', receiverKind: 'healthy', poisonStatus, definition: { events: ['issue'] } },
    ],
    issues,
    edits: 3 * issues,
    poisonShare: random.pick([0, 0.05]),
    outage: { answer, lastsMs },
    flakyJira: false,
    admin: [],
  };
}

/** Issues keep entering and leaving a filter, and each entry must be announced once. */
function alertsPlan(plan: Plan, random: Random): Plan {
  const hook = hookMaker(random, 0.5);
  const entering = (name: string, jql: string) =>
    hook(name, { on: 'enter', jql }, { poisonStatus: undefined });
  return {
    ...plan,
    settings: {
      ...plan.settings,
      debounceSeconds: random.pick([0, 2, 10, 25]),
      retrySeconds: ENOUGH_RETRIES,
    },
    hooks: [
      entering('entering', FILTERS.local),
      ...some(random, [entering('asked', FILTERS.asked)], 0.4),
    ],
    issues: random.pick([1, 2, 4]),
    edits: random.between(20, 32),
    reclassifyShare: 0.8,
    post: { late: random.pick([0, 0.15, 0.4]), twice: 0.2, lost: 0 },
    // A replay would announce an entry again, and a deleted row would lose one.
    admin: plan.admin.filter((action) => action === 'flush' || action === 'release'),
  };
}

const SCENARIOS = {
  delivery: (plan: Plan) => plan,
  mirror: mirrorPlan,
  restrictions: restrictionsPlan,
  outage: outagePlan,
  alerts: alertsPlan,
};

export type Scenario = keyof typeof SCENARIOS;

/** Every webhook gets its deliveries in batches. */
function inBatches(plan: Plan, random: Random): Plan {
  const batched = (hook: HookPlan): HookPlan => {
    const batch = { size: random.pick([2, 5, 100]), waitSeconds: random.pick([1, 5, 20]) };
    return { ...hook, definition: { ...hook.definition, batch } };
  };
  return { ...plan, hooks: plan.hooks.map(batched), issues: Math.max(plan.issues, 4) };
}

/** A second Jira has the same issue ids and the same webhooks, and one of the two is down. */
function onTwoSites(plan: Plan, random: Random): Plan {
  const jiraOutage = random.pick(JIRA_OUTAGES);
  const [first, second] = random.pick([
    [jiraOutage, undefined],
    [undefined, jiraOutage],
  ]);
  // This webhook needs Jira, and its receiver is healthy, so only Jira can make it late.
  const asking = hookMaker(random, 1)('asking', { jql: FILTERS.asked });
  const hooks = [plan.hooks[0], asking];
  const deployment = random.pick(['cloud', 'datacenter'] as const);
  return {
    ...plan,
    hooks,
    edits: Math.ceil(plan.edits * 0.6),
    flakyJira: false,
    jiraOutage: first,
    secondSite: {
      deployment,
      jiraOutage: second,
      hooks: hooks.map((hook) => ({ ...hook, name: `second ${hook.name}` })),
    },
  };
}

/** Seeds cycle through these, so that a short run has every kind. */
const SCENARIO_CYCLE: [Scenario, variation?: (plan: Plan, random: Random) => Plan][] = [
  ['mirror', onTwoSites],
  ['delivery'],
  ['restrictions'],
  ['outage', inBatches],
  ['delivery'],
  ['restrictions', inBatches],
  ['mirror'],
  ['delivery'],
  ['restrictions', onTwoSites],
  ['delivery', onTwoSites],
  ['mirror'],
  ['delivery'],
  ['restrictions'],
  ['outage'],
  ['delivery', inBatches],
  ['restrictions'],
  ['mirror', inBatches],
  ['alerts'],
  ['restrictions'],
  ['alerts'],
];

export const scenarioOf = (seed: number) => SCENARIO_CYCLE[seed % SCENARIO_CYCLE.length][0];

/** The plan that a seed generates. */
export function planOf(seed: number): Plan {
  const random = createRandom(`plan ${seed}`);
  const [scenario, variation] = SCENARIO_CYCLE[seed % SCENARIO_CYCLE.length];
  const plan = SCENARIOS[scenario](deliveryPlan(seed, random), random);
  return variation?.(plan, random) ?? plan;
}
