// Jira Automation's "Send web request" sends an issue, and does not say what happened to it.
import { idAt, isObject, type Json, own } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import type { Body } from './body.ts';

export const AUTOMATION_EVENTS = ['updated', 'created', 'deleted'] as const;

/** Both built-in formats have every field. A hand-written body may have left out `security`. */
const isWhole = (issue: Json): boolean =>
  idAt(issue, 'self') !== undefined &&
  ['project', 'issuetype', 'status', 'created', 'updated'].every((id) => own(issue, 'fields', id));

/**
 * Turns a request into the body that Jira's own webhook would have had. The Automation format is
 * the bare issue. The Jira format has it under `issue`, beside `user` and `timestamp`.
 */
export function bodyFromAutomation(sent: Json, event: string | undefined, now: number): Body {
  const verb = event?.trim().toLowerCase() || 'updated';
  if (!AUTOMATION_EVENTS.some((known) => known === verb))
    throw invalid('event', `must be one of ${AUTOMATION_EVENTS.join(', ')}`);
  if (typeof sent.webhookEvent === 'string') return { timestamp: now, ...sent };

  const [envelope, given] = isObject(sent.issue) ? [sent, sent.issue] : [{}, sent];
  const id = idAt(given, 'id');
  if (!/^\d+$/.test(id ?? '') || !isObject(given.fields)) {
    throw new Problem(
      400,
      'The body has no issue with an id and fields. In the rule, set the web request body to ' +
        '"Issue data (Jira format)" or "Issue data (Automation format)"',
    );
  }
  // Automation writes the id as a number, and adds a change history that is always empty.
  const { changelog: _history, ...issue } = given;
  // A Forge event name marks the issue as partial, so Jira is asked about the fields that it lacks.
  // Without that mark, a missing field would count as empty.
  const name = {
    webhookEvent: `jira:issue_${verb}`,
    ...(!isWhole(given) && { eventType: `avi:jira:${verb}:issue` }),
  };
  return { timestamp: now, ...envelope, ...name, issue: { ...issue, id } };
}
