import { describe, expect, test } from '@jest/globals';
import { compileFilter } from '../../lib/jira/jql/compile.ts';
import { evaluate, factsOf } from '../../lib/jira/jql/evaluate.ts';
import { parseJql } from '../../lib/jira/jql/parse.ts';
import { ORIGINAL_SITE } from '../../lib/jira/site.ts';
import { DEPLOYMENTS, useJira } from '../jira/setup.ts';

const setUp = useJira();

test.each([
  [
    'project = A OR summary ~ "order by" ORDER BY created DESC',
    'project = A OR summary ~ "order by"',
  ],
  ['summary ~ "😀😀" order\nby rank', 'summary ~ "😀😀"'],
  [
    '\ufeffstatus\u00a0=\u00a0“In Progress”\r\nand x = ‘a b’',
    'status = "In Progress"\nand x = "a b"',
  ],
  ['resolution = “Won’t Do”', `resolution = "Won't Do"`],
  ['status = „In Arbeit“', 'status = "In Arbeit"'],
  ['summary ~ "a “b” c’s"', 'summary ~ "a “b” c’s"'],
  ['status = "In\r\n  Progress"', 'status = "In Progress"'],
  ['labels = a\\  ORDER BY id', 'labels = a\\ '],
])('the condition of %j is %j', (jql, condition) => {
  expect(parseJql(jql).condition).toBe(condition);
  expect(parseJql(`(${condition})`).logic).toEqual(parseJql(jql).logic);
});

test.each([
  ['project = A AND\n  status Done', /line 2, column 10: expected an operator/],
  ['summary ~ "😀" x', /line 1, column 15: expected AND, OR/],
  ['status = In Progress', /column 10: expected a value.*needs quotes/],
  ['assignee = me@example.com', /column 14: .*needs quotes/],
  ['status = "Done', /column 10: this quotation mark has no partner/],
  ['status = “Done', /column 10: this curly quotation mark/],
  ['a = 1) OR (b = 2', /column 6/],
  ['(a = 1', /ends too soon; expected a closing bracket/],
  ['ORDER BY created', /has no condition/],
  [' ', /has no condition/],
  [`${'('.repeat(5000)}a = 1`, /column 33: .*limit of 32/],
  [`${'NOT '.repeat(5000)}a = 1`, /limit of 32/],
  [`${'!('.repeat(17)}a = 1`, /limit of 32/],
  [`${'a = 1 OR '.repeat(500)}a = 1`, /limit of 500 clauses/],
  [`a = ${'x'.repeat(30_000)}`, /limit of 30000 characters/],
])('broken query %# is refused with %s', (jql, cause) => {
  expect(() => parseJql(jql)).toThrow(cause);
});

describe('with no connection', () => {
  test('an ordinary filter is saved, and keeps its order for searches', async () => {
    const { host } = await setUp({ connected: false });
    expect(
      await compileFilter(host, ORIGINAL_SITE, ' project = ABC order by created\n'),
    ).toMatchObject({
      filter: { query: 'project = ABC order by created', needsJira: false },
      warnings: [expect.stringContaining('No Jira connection')],
    });
  });

  test.each([
    'summary ~ outage',
    'assignee = currentUser()',
    'status WAS Done',
    'priority > Low',
    'Team = Red',
    'issue.property[a].b = 1',
  ])('%s is refused by name', async (clause) => {
    const { host } = await setUp({ connected: false });
    await expect(compileFilter(host, ORIGINAL_SITE, `project = ABC AND ${clause}`)).rejects.toThrow(
      `jql: only Jira can evaluate \`${clause}\`, and no Jira connection is saved`,
    );
  });
});

describe.each(DEPLOYMENTS)('connected to %s', (deployment) => {
  test("Jira's objections refuse a filter, but a missing issue does not", async () => {
    const { host } = await setUp({ deployment });
    await expect(compileFilter(host, ORIGINAL_SITE, 'status = Dome')).rejects.toThrow(
      /^jql: Jira rejects it: .*'Dome'/,
    );
    expect((await compileFilter(host, ORIGINAL_SITE, 'key = INVALID-0')).warnings).toEqual([]);
  });

  test('translated names, old keys and hidden addresses match by id', async () => {
    const { host, jira } = await setUp({ deployment });
    jira.create({ status: 'Done', assignee: 'Tester' });
    const { issue }: any = jira.move('ABC-1', 'OPS').body;
    issue.fields.status.name = 'Erledigt';
    issue.fields.project.key = 'RENAMED';
    const jql =
      'key = abc-1 AND status = done AND project = OPS AND assignee = "tester@example.com"';
    const { filter } = await compileFilter(host, ORIGINAL_SITE, jql);
    expect(evaluate(filter.predicate, factsOf(issue))).toBe('yes');
  });

  test('a Jira that is down costs a warning', async () => {
    const { host, jira } = await setUp({ deployment });
    jira.behaviour.outage = 502;
    expect(await compileFilter(host, ORIGINAL_SITE, 'summary ~ outage')).toMatchObject({
      filter: { needsJira: true },
      warnings: [expect.stringMatching(/502.*not checked/)],
    });
  });
});

test('a status made after the save matches by name', async () => {
  const { host } = await setUp();
  const { filter } = await compileFilter(host, ORIGINAL_SITE, 'status = Done');
  expect(
    evaluate(filter.predicate, factsOf({ fields: { status: { id: '7', name: 'Done' } } })),
  ).toBe('yes');
});

test('the deepest filter is still evaluated on the body', async () => {
  const { host } = await setUp();
  const jql = `${'labels != a AND (labels != b OR ('.repeat(16)}labels != c${')'.repeat(32)}`;
  const { filter } = await compileFilter(host, ORIGINAL_SITE, jql);
  expect(filter.needsJira).toBe(false);
});
