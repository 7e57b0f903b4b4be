import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { type Behaviour, goodBehaviour } from '../../lib/local/jira/behaviour.ts';
import type { Span, Context } from './context.ts';

const setsAsLists = (_key: string, value: unknown) => (value instanceof Set ? [...value] : value);

/**
 * Makes Jira's API misbehave in one way after another. The returned list grows with each period.
 */
export function injectJiraFaults(context: Context, live: string[]) {
  const {
    plan,
    world: { clock },
    site: { jira },
    random,
  } = context;
  const periods: (Span & Partial<Behaviour>)[] = [];
  const choices: (() => Partial<Behaviour>)[] = [
    () => ({}),
    () => ({ indexLagMs: random.spread(SECOND, 30 * SECOND), reconciles: random.chance(0.5) }),
    () => ({ throttledUntil: clock.now() + random.spread(SECOND, MINUTE) }),
    () => ({ outage: random.pick([500, 503, 'unreachable'] as const) }),
    () => ({ latencyMs: random.spread(200, 40 * SECOND) }),
    () => ({ tokenRevoked: true }),
    () => ({ unreadable: new Set(live.filter(() => random.chance(0.5))), indexLagMs: 10 * SECOND }),
    () => ({ pageSizes: [2, 1, 3], repeatsIssue: random.chance(0.5), bareDeletes: true }),
    () => ({ hidden: new Set(plan.post.lost ? [] : live.filter(() => random.chance(0.4))) }),
  ];
  context.later(0, async () => {
    while ((plan.flakyJira || plan.jiraOutage) && context.faultsActive) {
      const [jiraFault, from] = [plan.jiraOutage ?? random.pick(choices)(), clock.now()];
      Object.assign(jira.behaviour, jiraFault);
      context.note(`Jira's API: ${JSON.stringify(jiraFault, setsAsLists)}`);
      await clock.sleep(random.spread(5 * SECOND, 2 * MINUTE));
      periods.push({ ...jiraFault, from, to: clock.now() });
      Object.assign(jira.behaviour, goodBehaviour());
    }
  });
  return periods;
}
