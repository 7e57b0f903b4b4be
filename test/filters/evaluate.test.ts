import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import type { Issue } from '../../lib/jira/events/body.ts';
import { evaluate, factsOf } from '../../lib/jira/jql/evaluate.ts';
import { parseJql } from '../../lib/jira/jql/parse.ts';
import { translate } from '../../lib/jira/jql/translate.ts';
import { accountIdOf } from '../../lib/local/jira/entities.ts';
import { createJira } from '../../lib/local/jira/jira.ts';
import { DEPLOYMENTS, instantClock } from '../jira/setup.ts';

const answerTo = (jql: string, issue?: Issue) =>
  evaluate(translate(parseJql(jql).logic).predicate, factsOf(issue));

const issue = {
  id: '10040',
  key: 'ABC-41',
  fields: {
    project: { id: '10000', key: 'ABC', name: 'Shop front' },
    status: {
      id: '3',
      name: 'In Progress',
      statusCategory: { key: 'indeterminate', name: 'Läuft' },
    },
    assignee: null,
    reporter: { accountId: accountIdOf('Reporter'), displayName: 'Reporter' },
    resolution: null,
    labels: ['urgent', 'say"when'],
    components: [],
    fixVersions: [{ id: '10010', name: '1.10' }],
    parent: { id: '10001', key: 'ABC-2' },
    customfield_1: 5,
    customfield_2: [{ id: '10100', value: 'Red' }],
    customfield_3: 'ABC-7',
    customfield_4: '{}',
    customfield_5: { id: '1', value: 'Europe', child: { id: '2', value: 'Spain' } },
    customfield_6: null,
  },
};

const ANSWERS = {
  yes: [
    'PROJECT = abc',
    'project = "shop front"',
    'project in (10000)',
    'statusCategory = "In Progress"',
    'status = In\\ Progress',
    'resolution = Unresolved',
    'assignee in (x, EMPTY)',
    'NOT assignee IS NOT EMPTY',
    'labels = "say\\"when"',
    'labels = "\\u0075rgent"',
    'fixVersion = 1.10',
    'parent = abc-2',
    'id = 10040',
    'key != ABC-4',
    'cf[1] = 5.0',
    'cf[2] = red',
    'cf[3] = ABC-7',
    'cf[6] is null',
    `reporter = ${accountIdOf('Reporter')}`,
    'project = ABC OR summary ~ x',
    'NOT (project = OPS AND summary ~ x)',
  ],
  no: [
    'project = OPS',
    'statusCategory = Done',
    'assignee != x',
    'NOT assignee = x',
    'NOT (assignee = x OR project = OPS)',
    'component NOT IN (a, b)',
    'NOT component in (a, EMPTY)',
    'resolution != Unresolved',
    'resolution != Done',
    'labels = x',
    'labels != urgent',
    'fixVersion = 1.1',
    'cf[1] = 6',
    'cf[2] = Blue',
    'cf[6] != 1',
    'project = OPS AND summary ~ x',
  ],
  unknown: [
    'priority = High',
    'priority IS EMPTY',
    'priority != High',
    'labels = Urgent',
    'reporter = "reporter@example.com"',
    'statusCategory = Läuft',
    'cf[3] = ABC-8',
    'cf[4] IS EMPTY',
    'cf[5] = Spain',
    'cf[9] IS EMPTY',
    'NOT summary ~ x',
    'constructor = x',
    'project in (ABC, projectsLeadByUser())',
  ],
};

describe.each(Object.entries(ANSWERS))('the answer is %s', (answer, queries) => {
  test.each(queries)('to %s', (jql) => expect(answerTo(jql, issue)).toBe(answer));
});

test('a deleted issue and a comment are evaluated on what they show', () => {
  const jira = createJira({ clock: instantClock() });
  jira.create();
  const commented = jira.comment('ABC-1', 'Hello').body.issue;
  expect(answerTo('project = ABC AND assignee IS EMPTY', commented)).toBe('yes');
  expect(answerTo('labels is EMPTY', commented)).toBe('unknown');
  expect(answerTo('project = OPS', jira.delete('ABC-1').body.issue)).toBe('no');
  expect(answerTo('project = ABC', undefined)).toBe('unknown');
});

const VALUES: Record<string, string[]> = {
  project: ['ABC', 'ops', '10002', '"WEB project"'],
  type: ['Bug', 'task'],
  status: ['Done', '"to do"', '10001'],
  statusCategory: ['Done', 'new', '4'],
  priority: ['High', 'Low'],
  resolution: ['Unresolved', 'Done'],
  assignee: ['Tester', '"Release bot"'],
  labels: ['a', 'b'],
  component: ['API', 'ui'],
  fixVersion: ['1.0', '2.0'],
  key: ['ABC-1', 'ops-1'],
  'cf[10016]': ['3', '5'],
  'cf[10050]': ['Red', 'blue'],
};

const clause = fc.constantFrom(...Object.entries(VALUES)).chain(([field, values]) => {
  const list = fc
    .subarray([...values, 'EMPTY'], { minLength: 1 })
    .map((some) => `(${some.join(', ')})`);
  return fc
    .oneof(
      fc.tuple(fc.constantFrom('=', '!='), fc.constantFrom(...values)),
      fc.tuple(fc.constantFrom('in', 'NOT IN'), list),
      fc.tuple(fc.constantFrom('is', 'IS NOT'), fc.constant('EMPTY')),
    )
    .map((rest) => [field, ...rest].join(' '));
});

const { query } = fc.letrec<{ query: string }>((tie) => ({
  query: fc.oneof(
    { maxDepth: 4 },
    clause,
    tie('query').map((inner) => `NOT (${inner})`),
    fc
      .tuple(tie('query'), fc.constantFrom('AND', 'OR', 'AND NOT'), tie('query'))
      .map((parts) => parts.join(' ')),
  ),
}));

const orNull = <T>(...values: T[]) => fc.constantFrom<T | null>(null, ...values);
const fields = fc.record({
  project: fc.constantFrom('ABC', 'OPS', 'WEB'),
  issuetype: fc.constantFrom('Bug', 'Task'),
  status: fc.constantFrom('To Do', 'In Progress', 'Done'),
  priority: orNull('High', 'Low'),
  resolution: orNull('Done', 'Duplicate'),
  assignee: orNull('Tester', 'Release bot'),
  labels: fc.subarray(['a', 'b', 'c']),
  components: fc.subarray(['API', 'UI']),
  fixVersions: fc.subarray(['1.0', '2.0']),
  storyPoints: orNull(3, 5),
  team: orNull('Red', 'Blue'),
});

test.each(DEPLOYMENTS)(
  'a whole %s body is always decided, as the stand-in decides it',
  (deployment) => {
    const property = fc.property(query, fields, (jql, given) => {
      const jira = createJira({ clock: instantClock(), deployment });
      const { body } = jira.create(given);
      expect(answerTo(jql, body.issue)).toBe(jira.matching(jql).length === 1 ? 'yes' : 'no');
    });
    fc.assert(property, { seed: 4, numRuns: 500 });
  },
);

test('blanking fields can make an answer unknown, but never flips it', () => {
  const names = [
    'project',
    'issuetype',
    'status',
    'priority',
    'resolution',
    'assignee',
    'labels',
    'components',
    'fixVersions',
    'customfield_10016',
    'customfield_10050',
  ];
  const answers = new Set<string>();
  const property = fc.property(query, fields, fc.subarray(names), (jql, given, blanked) => {
    const whole: any = createJira({ clock: instantClock() }).create(given).body.issue;
    const before = answerTo(jql, whole);
    blanked.forEach((name) => delete whole.fields[name]);
    const after = answerTo(jql, whole);
    answers.add(after);
    expect([before, 'unknown']).toContain(after);
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
  expect(answers.size).toBe(3);
});
