import { describe, expect, test } from '@jest/globals';
import { eventsIn } from '../../lib/jira/events/naming.ts';
import { compileFilter } from '../../lib/jira/jql/compile.ts';
import { filterEvaluator } from '../../lib/jira/jql/evaluate.ts';
import { explainRejection } from '../../lib/jira/jql/rejection.ts';
import { ORIGINAL_SITE } from '../../lib/jira/site.ts';
import { DEPLOYMENTS, useJira } from '../jira/setup.ts';

const setUp = useJira();

async function start(options = {}) {
  const { host, jira } = await setUp(options);
  const compile = async (jql) => (await compileFilter(host, ORIGINAL_SITE, jql)).filter;
  const answerTo = async (jql, body) => filterEvaluator(eventsIn(body)[0])(await compile(jql));
  return { jira, compile, answerTo };
}

test.each([true, false])(
  "a bare delete's key decides its project (connected: %s)",
  async (connected) => {
    const { jira, answerTo } = await start({ connected });
    jira.behaviour.bareDeletes = true;
    const { body } = jira.delete(jira.create({ project: 'HELP' }).issueId);
    expect(await answerTo('project = HELP', body)).toBe('yes');
    expect(await answerTo('project != OPS', body)).toBe('yes');
    expect(await answerTo('project != HELP', body)).toBe('no');
    expect(await answerTo('project = OPS', body)).toBe(connected ? 'unknown' : 'no');
    expect(await answerTo('project = "HELP project"', body)).toBe('unknown');
  },
);

test('a custom field that is named like a built-in one is left to Jira', async () => {
  const { jira, answerTo } = await start();
  const { body, issueId } = jira.create({ affectedVersion: '2.1' });
  expect(jira.matching('"Affected Version" = "2.1"')).toEqual([issueId]);
  expect(await answerTo('"Affected Version" = "2.1"', body)).toBe('unknown');
  expect(await answerTo('affectedVersion = "2.1"', body)).toBe('no');
  expect(await answerTo('cf[10049] = "2.1"', body)).toBe('yes');
});

describe.each(DEPLOYMENTS)('an event of %s with no issue', (deployment) => {
  test.each([
    ['project = WEB', 'yes', 'no'],
    ['project = web AND status = Done', 'yes', 'no'],
    ['project = "WEB project"', 'yes', 'no'],
    ['project = 10002', 'yes', 'no'],
    ['project != WEB', 'no', 'yes'],
    ['project = WEB OR labels = urgent', 'yes', 'yes'],
    ['status = Done', 'yes', 'yes'],
  ])('obeys the project clauses of %s', async (jql, web, ops) => {
    const { jira, answerTo } = await start({ deployment });
    for (const [key, expected] of [
      ['WEB', web],
      ['OPS', ops],
    ]) {
      const { project } = jira.create({ project: key }).body.issue.fields;
      expect(await answerTo(jql, jira.createVersion(key, '1.0'))).toBe(expected);
      expect(await answerTo(jql, { webhookEvent: 'project_updated', project })).toBe(expected);
    }
  });
});

test('an event passes if it names no project, and needs Jira if the filter cannot tell which it names', async () => {
  const { jira, answerTo } = await start({ connected: false });
  const custom = { eventType: 'custom:deploy', elementId: '1', data: { projectId: 1 } };
  for (const body of [custom, { webhookEvent: 'user_created' }])
    expect(await answerTo('project = 10002', body)).toBe('yes');
  for (const jql of ['project = WEB', 'project = web'])
    expect(await answerTo(jql, jira.createVersion('WEB', '1.0'))).toBe('unknown');
});

describe('a rejection', () => {
  const ISSUE = { status: 'Done', labels: ['a', 'b'], reporter: 'Tester' };

  test.each([
    ['project = ABC and Status  != done', 'Status  != done', { status: 'Done' }],
    ['summary ~ x AND labels IN (c, d)', 'labels IN (c, d)', { labels: 'a, b' }],
    ['NOT (reporter = Tester OR type = Bug)', 'NOT reporter = Tester', { reporter: 'Tester' }],
    ['statusCategory = "To Do"', 'statusCategory = "To Do"', { statusCategory: 'Done' }],
    [
      'project = OPS OR (type = Task AND assignee is not EMPTY)',
      'project = OPS OR assignee is not EMPTY',
      { project: 'ABC', assignee: 'EMPTY' },
    ],
  ])('by %s names the clause and the value', async (jql, clause, values) => {
    const { jira, compile } = await start();
    const [event] = eventsIn(jira.create(ISSUE).body);
    expect(explainRejection(await compile(jql), event)).toEqual({ clause, values });
  });

  test('by a filter that was stored without clause text quotes the whole condition', async () => {
    const { jira, compile } = await start();
    const jql = 'project = ABC AND status != Done';
    const stored = JSON.parse(JSON.stringify(await compile(jql)), (key, value) =>
      key === 'clause' ? undefined : value,
    );
    expect(explainRejection(stored, eventsIn(jira.create(ISSUE).body)[0])).toEqual({
      clause: jql,
      values: { status: 'Done' },
    });
  });

  test('is given only when the body decides it', async () => {
    const { jira, compile } = await start();
    const [event] = eventsIn(jira.create(ISSUE).body);
    for (const jql of ['status = Done', 'summary ~ x'])
      expect(explainRejection(await compile(jql), event)).toBeUndefined();
  });
});
