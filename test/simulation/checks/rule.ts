import type { Hook, Simulation, Run } from '../run.ts';

/** One case to which a rule applied. `problem` is set if the rule was broken. */
export interface RuleResult {
  rule: string;
  problem?: string;
}

export type ServiceCheck = (simulation: Simulation) => Iterable<RuleResult>;
export type Check = (run: Run, hook: Hook) => Iterable<RuleResult>;

/** The name of every rule, so that one that never applies can be noticed. */
export const RULES: string[] = [];

/**
 * Declares a rule. A check calls the returned function for each case that could break the rule, and
 * yields the result.
 */
export function rule(name: string) {
  RULES.push(name);
  return (holds: unknown, problem: string): RuleResult => ({
    rule: name,
    problem: holds ? undefined : problem,
  });
}
