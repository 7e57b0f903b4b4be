import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { type Behaviour, goodBehaviour } from '../../lib/local/jira/behaviour.ts';
import { type Context, repeatDuringFaults, type Span } from './context.ts';

const setsAsLists = (_key: string, value: unknown) => (value instanceof Set ? [...value] : value);

/** A period in which Jira's API had these behaviours. */
export type JiraFault = Span & Partial<Behaviour>;

/** Makes Jira's API misbehave as the plan says. `periods` grows with each fault that has ended. */
export function injectJiraFaults(context: Context, live: string[]) {
  const { plan, world, site } = context;
  const random = context.randomFor('Jira');
  const { clock } = world;
  const periods: JiraFault[] = [];

  /** Gives Jira's API these behaviours until `meanwhile` has ended. */
  async function during(fault: Partial<Behaviour>, meanwhile: () => Promise<unknown>) {
    const from = clock.now();
    Object.assign(site.jira.behaviour, fault);
    context.note(`Jira's API: ${JSON.stringify(fault, setsAsLists)}`);
    await meanwhile();
    periods.push({ ...fault, from, to: clock.now() });
    const mended = Object.entries(goodBehaviour()).filter(([key]) => key in fault);
    Object.assign(site.jira.behaviour, Object.fromEntries(mended));
    if (mended.length > 0) context.note(`Jira's API is over: ${Object.keys(fault).join()}`);
  }

  const choices: (() => Partial<Behaviour>)[] = [
    () => ({}),
    () => ({ indexLagMs: random.spread(SECOND, 30 * SECOND), reconciles: random.chance(0.5) }),
    () => ({ throttledUntil: clock.now() + random.spread(SECOND, MINUTE) }),
    () => ({ outage: random.pick([500, 503, 'unreachable'] as const) }),
    () => ({ latencyMs: random.spread(200, 40 * SECOND) }),
    () => ({ tokenRevoked: true }),
    () => ({ unreadable: new Set(live.filter(() => random.chance(0.5))), indexLagMs: 10 * SECOND }),
    () => ({ pageSizes: [2, 1, 3], repeatsIssue: random.chance(0.5), bareDeletes: true }),
    () => ({ hidden: new Set(live.filter(() => random.chance(0.4))) }),
  ];
  const aWhile = () => clock.sleep(random.spread(5 * SECOND, 2 * MINUTE));
  const keepInjecting = (next: () => Partial<Behaviour>) =>
    repeatDuringFaults(context, () => during(next(), aWhile));
  if (plan.troubles.flakyJira || plan.jiraOutage)
    keepInjecting(() => plan.jiraOutage ?? random.pick(choices)());
  if (plan.troubles.hiddenProject)
    keepInjecting(() => ({ hiddenProjects: new Set(random.pick([[], ['ABC'], ['OPS']])) }));
  return { periods, during };
}

export type JiraFaults = ReturnType<typeof injectJiraFaults>;
