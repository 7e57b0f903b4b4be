import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { changeItemsOf } from '../../lib/jira/events/body.ts';
import { evaluate, factsOf } from '../../lib/jira/jql/evaluate.ts';
import { redact } from '../../lib/payloads/redaction.ts';
import { parseJql } from '../../lib/jira/jql/parse.ts';
import { eventsIn } from '../../lib/jira/events/naming.ts';
import { observe, visibilityOf } from '../../lib/payloads/visibility.ts';
import { translate } from '../../lib/jira/jql/translate.ts';

const folder = join(process.env.HOOKWELL_REFERENCE_DATA ?? '', 'jira-payloads');
const withIssues = readdirSync(folder)
  .filter((name) => name.endsWith('.json'))
  .map((name) => [name, JSON.parse(readFileSync(join(folder, name), 'utf8'))] as const)
  .filter(([, body]) => body.issue?.fields);

test.each(withIssues)('%s is decided by clauses made from its own fields', (_, { issue }) => {
  const answerTo = (jql: string) =>
    evaluate(translate(parseJql(jql).logic).predicate, factsOf(issue));
  const { project, status, issuetype, assignee, labels, resolution } = issue.fields;
  const clauses = [
    `key = ${issue.key}`,
    `project = "${project.key}"`,
    `project = "${project.name}"`,
    `status = "${status.name}"`,
    `type = ${issuetype.id}`,
    assignee ? `assignee = "${assignee.accountId ?? assignee.name}"` : 'assignee IS EMPTY',
    ...(labels ?? []).map((label: string) => `labels = ${JSON.stringify(label)}`),
    ...(resolution === undefined ? [] : [`resolution = "${resolution?.name ?? 'Unresolved'}"`]),
  ];
  expect(clauses.filter((clause) => answerTo(clause) !== 'yes')).toEqual([]);
  expect(clauses.filter((clause) => answerTo(`NOT ${clause}`) !== 'no')).toEqual([]);
  expect(answerTo('project = OTHER OR status = Elsewhere')).toBe('no');
  expect(answerTo('labels = absent')).toBe(labels ? 'no' : 'unknown');
});

test.each(withIssues)('%s is limited to the chosen fields', async (_, body) => {
  const limited = redact(body, { fields: ['status', 'labels'], includeRestricted: false });
  const chosen = (name = '') => ['status', 'labels'].includes(name.toLowerCase());
  expect(Object.keys(limited.issue?.fields ?? {})).toEqual(
    Object.keys(body.issue.fields).filter(chosen),
  );
  expect(changeItemsOf(limited)).toEqual(changeItemsOf(body).filter(({ field }) => chosen(field)));
  const allOpen = { includeRestricted: false, isOpen: () => true };
  expect(redact(body, allOpen).issue).toEqual(body.issue);
  const unjudged = redact(body, { includeRestricted: false }).issue?.fields?.issuelinks;
  expect(JSON.stringify(unjudged ?? [])).not.toContain('"summary"');
  const seen = await observe({ ...eventsIn(body)[0], at: 1, loadBody: async () => body } as any);
  expect(visibilityOf({ observations: [seen], records: new Map(), answersSince: 0 }, seen)).toBe(
    body.webhookEvent.startsWith('jira:issue_') ? 'open' : 'unknown',
  );
});
