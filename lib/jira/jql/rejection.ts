// Says why a filter rejects an event.

import { idAt, own } from '../../platform/json.ts';
import { memoized } from '../../platform/memoized.ts';
import { presentIssueOf } from '../changes-since.ts';
import type { Issue } from '../events/body.ts';
import { isAboutAnIssue } from '../events/naming.ts';
import {
  evaluate,
  type Facts,
  factsOfEvent,
  fieldValue,
  type FilteredEvent,
  projectNamedBy,
} from './evaluate.ts';
import { type Aspect, type FactName, factsIn, type Filter, type Predicate } from './predicate.ts';

export interface Rejection {
  /**
   * The clause that failed, as the user wrote it. Alternatives that all failed are joined by OR.
   * For a filter that was stored without its clauses' text, this is the whole condition.
   */
  clause: string;
  /** The issue's value of each field in the clause, by field id. This is content, and may be restricted. */
  values: Record<string, string>;
  isFromJira?: true;
}

/** A rejection is small enough to be stored with each event. */
const LIMITS = { clause: 500, value: 200, fields: 10 };

const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;

/** Cuts a predicate that fails down to the clauses that make it fail: the first of an AND, and all those of an OR. */
function failedPart(predicate: Predicate, facts: Facts): Predicate {
  if (predicate.clause !== undefined) return predicate;
  if ('any' in predicate) {
    const any = predicate.any.map((part) => failedPart(part, facts));
    return any.every((part, index) => part === predicate.any[index]) ? predicate : { any };
  }
  const failed = 'all' in predicate && predicate.all.find((part) => evaluate(part, facts) === 'no');
  return failed ? failedPart(failed, facts) : predicate;
}

const alternativesIn = (part: Predicate): Predicate[] =>
  part.clause === undefined && 'any' in part ? part.any.flatMap(alternativesIn) : [part];

/** Hundreds of filters can reject one event, and each usually fails in a part that has failed before. */
const summarize = memoized((part: Predicate) => {
  const clauses = alternativesIn(part).map(({ clause }) => clause);
  const text = clauses.includes(undefined) ? undefined : clauses.join(' OR ');
  return { text, factNames: [...new Set(factsIn(part))] };
}, new WeakMap());

const labelOf = (value: unknown): string | undefined =>
  idAt(value) ??
  ['displayName', 'key', 'name', 'value', 'id'].map((key) => idAt(value, key)).find(Boolean);

/** A field's value as a person would write it in JQL, under the name to show it by. */
function describe(issue: Issue | undefined, fact: FactName): [field: string, value: string] {
  const [field, aspect] = fact.split('.') as [string, Aspect];
  const value = fieldValue(issue, field);
  if (aspect === 'category') {
    const category = own(value, 'statusCategory');
    return ['statusCategory', idAt(category, 'name') ?? labelOf(category) ?? 'EMPTY'];
  }
  const text = [value ?? []]
    .flat()
    .flatMap((each) => labelOf(each) ?? [])
    .join(', ');
  return [field === 'issue' ? 'key' : field, shortened(text || 'EMPTY', LIMITS.value)];
}

/** Gives a function that explains any number of filters which reject the event, reading each field once. */
export function rejectionExplainer(event: FilteredEvent): (filter: Filter) => Rejection {
  const facts = factsOfEvent(event);
  const issue = isAboutAnIssue(event)
    ? presentIssueOf(event)
    : { fields: { project: projectNamedBy(event) } };
  const describeFact = memoized((fact: FactName) => describe(issue, fact));
  return ({ predicate, condition }) => {
    const { text = condition, factNames } = summarize(failedPart(predicate, facts));
    const values: Rejection['values'] = {};
    for (const [field, value] of factNames.map(describeFact))
      if (Object.keys(values).length < LIMITS.fields) values[field] = value;
    return { clause: shortened(text, LIMITS.clause), values };
  };
}

/** Undefined unless the event's body is enough to reject the event. */
export const explainRejection = (filter: Filter, event: FilteredEvent): Rejection | undefined =>
  evaluate(filter.predicate, factsOfEvent(event)) === 'no'
    ? rejectionExplainer(event)(filter)
    : undefined;

/** Jira says only that the issue does not match, so the whole condition stands for the clause. */
export const rejectionByJira = (condition: string): Rejection => ({
  clause: shortened(condition, LIMITS.clause),
  values: {},
  isFromJira: true,
});
