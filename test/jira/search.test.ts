import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ORIGINAL_SITE } from '../../lib/jira/site.ts';
import type { Host } from '../../lib/platform/host.ts';
import { type Search, searchPages } from '../../lib/jira/search.ts';
import { DEPLOYMENTS, replying, useJira } from './setup.ts';

const setUp = useJira();
const ALL = 'project = ABC ORDER BY id';

async function idsOf(host: Host, jql = ALL, rest: Partial<Search> = {}) {
  const pages = await Array.fromAsync(
    searchPages(host, ORIGINAL_SITE, { jql, fields: ['summary'], ...rest }),
  );
  return pages.flatMap((page) => page.issues.map((issue) => issue.id as string));
}

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  test.each([[[100, 37, 93]], [[1]], [[2]]])(
    'pages of %j give every issue once',
    async (pageSizes) => {
      const { host, jira } = await setUp({ deployment });
      const ids = jira.populate(230);
      jira.behaviour.pageSizes = pageSizes;
      expect(await idsOf(host)).toEqual(ids);
    },
  );

  test('a search resumes from a stored cursor, a page at a time', async () => {
    const { host, jira } = await setUp({ deployment });
    const ids = jira.populate(250);
    jira.behaviour.repeatsIssue = true;
    const found = [];
    let after;
    do {
      const { value: page }: any = await searchPages(host, ORIGINAL_SITE, {
        jql: ALL,
        after,
      }).next();
      found.push(...page.issues.map((issue: any) => issue.id));
      after = page.next && JSON.parse(JSON.stringify(page.next));
    } while (after);
    expect(found).toEqual(ids);
  });

  test('long pages are given in short ones, after any of which the search can resume', async () => {
    const { host, jira } = await setUp({ deployment });
    const ids = jira.populate(1250);
    const search = { jql: ALL, fields: ['created'], longPages: true };
    const pages = await Array.fromAsync(searchPages(host, ORIGINAL_SITE, search));
    expect(pages.flatMap(({ issues }) => issues.map(({ id }) => id))).toEqual(ids);
    expect(Math.max(...pages.map(({ issues }) => issues.length))).toBe(100);
    expect(jira.calls).toHaveLength(deployment === 'cloud' ? 13 : 2);
    for (const index of [0, 8, 9, 11]) {
      const rest = await idsOf(host, ALL, { ...search, after: pages[index].next });
      expect(rest).toEqual(ids.slice(100 * (index + 1)));
    }
  });

  test('chosen fields come with the security level and the time of update', async () => {
    const { host, jira } = await setUp({ deployment });
    jira.create({ security: 'Staff' });
    const [page] = await Array.fromAsync(
      searchPages(host, ORIGINAL_SITE, { jql: ALL, fields: ['summary'] }),
    );
    expect(Object.keys(page.issues[0].fields)).toEqual(['summary', 'security', 'updated']);
  });

  test('the heartbeat query gives an empty list, and a broken query fails', async () => {
    const { host, jira } = await setUp({ deployment });
    jira.create();
    expect(await idsOf(host, 'key = INVALID-0')).toEqual([]);
    await expect(idsOf(host, 'colour = red')).rejects.toMatchObject({
      reason: 'query',
      message: expect.stringContaining("Field 'colour' does not exist"),
    });
  });

  test('a bad token is a failure, not an empty list', async () => {
    const { host, jira, isReportedRefused } = await setUp({ deployment });
    jira.behaviour.tokenRevoked = true;
    const error = await idsOf(host).catch((thrown) => thrown);
    expect(error.reason).toBe('credentials');
    expect(error.message).not.toContain(jira.connection.token);
    expect(await isReportedRefused()).toBe(true);
  });

  test('a short rate limit is slept through, and a long one is thrown with its end', async () => {
    const { host, jira, clock } = await setUp({ deployment });
    const ids = jira.populate(3);
    jira.behaviour.throttledUntil = clock.now() + 5000;
    expect(await idsOf(host)).toEqual(ids);
    expect(jira.calls).toHaveLength(2);

    const retryAt = (jira.behaviour.throttledUntil = clock.now() + 3_000_000);
    await expect(idsOf(host)).rejects.toMatchObject({ reason: 'throttled', retryAt });
  });

  test.each([
    ['a 500', replying(500, {}), 'unreachable'],
    ['a login page', replying(200, '<html>Log in</html>'), 'unreachable'],
    ['a redirect', replying(302, ''), 'unreachable'],
    ['a 403', replying(403, {}), 'credentials'],
    [
      'an anonymous reply',
      replying(200, { issues: [], total: 0 }, { 'x-ausername': 'anonymous' }),
      'credentials',
    ],
    ['429 without end', replying(429, {}), 'throttled'],
  ])('%s on the second page fails the search', async (_, send, reason) => {
    const { host, jira, network } = await setUp({ deployment });
    jira.populate(150);
    network.send = (request) => (jira.calls.length === 0 ? jira.send(request) : send(request));
    await expect(idsOf(host)).rejects.toMatchObject({ reason });
  });
});

test('with no connection, the failure says how to save one', async () => {
  const { host } = await setUp({ connected: false });
  await expect(idsOf(host)).rejects.toMatchObject({
    reason: 'unconnected',
    message: expect.stringContaining('hookwell connect'),
  });
});

describe('paging by token', () => {
  test('a last page with neither token nor isLast ends it, and an empty page does not', async () => {
    const { host, jira } = await setUp({ scoped: true });
    const ids = jira.populate(150);
    Object.assign(jira.behaviour, { omitsIsLast: true, pageSizes: [100, 0] });
    expect(await idsOf(host)).toEqual(ids);
  });

  test.each([{ repeatsToken: true }, { pageSizes: [0] }])('%j fails it', async (behaviour) => {
    const { host, jira } = await setUp();
    jira.populate(350);
    Object.assign(jira.behaviour, behaviour);
    await expect(idsOf(host)).rejects.toMatchObject({ reason: 'partial' });
  });

  test('more to come with no token fails it', async () => {
    const { host, network } = await setUp();
    network.send = replying(200, { issues: [{ id: '1' }], isLast: false });
    await expect(idsOf(host)).rejects.toMatchObject({ reason: 'partial' });
  });
});

describe('paging by offset', () => {
  const deployment = 'datacenter';

  test('a missing issue does not excuse a broken clause beside it', async () => {
    const { host } = await setUp({ deployment });
    await expect(idsOf(host, 'key = INVALID-0 OR project = GONE')).rejects.toMatchObject({
      reason: 'query',
    });
  });

  test('an issue that jumps to a page already read is still listed', async () => {
    const { host, jira, clock, beforeCall } = await setUp({ deployment });
    const ids = jira.populate(250);
    await clock.sleep(1000);
    beforeCall((nth) => nth === 2 && jira.edit(ids[0], { summary: 'Edited' }));
    expect((await idsOf(host, 'project = ABC ORDER BY updated DESC')).sort()).toEqual(ids);
  });

  test('no issue that matches throughout is skipped while others come and go', async () => {
    const step = fc.record({ leave: fc.array(fc.nat(59), { maxLength: 25 }), join: fc.nat(15) });
    const property = fc.asyncProperty(
      fc.array(step, { maxLength: 5 }),
      fc.constantFrom('ASC', 'DESC'),
      async (steps, order) => {
        const { host, jira, beforeCall } = await setUp({ deployment });
        const ids = jira.populate(60);
        jira.behaviour.pageSizes = [10];
        beforeCall((nth) => {
          steps[nth - 2]?.leave.forEach((index) => jira.move(ids[index], 'OPS'));
          jira.populate(steps[nth - 2]?.join ?? 0);
        });
        const found = await idsOf(host, `${ALL} ${order}`);
        expect(found).toEqual([...new Set(found)]);
        expect(found).toEqual(
          expect.arrayContaining(jira.matching(ALL).filter((id) => ids.includes(id))),
        );
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 40 });
  });

  test('a search that resumes inside a long page skips no issue while others leave', async () => {
    const { host, jira } = await setUp({ deployment });
    const ids = jira.populate(700);
    jira.behaviour.pageSizes = [250];
    const found: string[] = [];
    let after;
    do {
      const search = { jql: ALL, fields: [], longPages: true, after };
      const { value: page }: any = await searchPages(host, ORIGINAL_SITE, search).next();
      found.push(...page.issues.map(({ id }) => id));
      for (const { id } of page.issues.slice(0, 60)) jira.delete(id);
      after = page.next;
    } while (after);
    expect([...new Set(found)].sort()).toEqual(ids);
  });

  test.each([[[]], [[{ id: '1' }, { id: '2' }]]])('pages stuck at %j fail it', async (issues) => {
    const { host, network } = await setUp({ deployment });
    network.send = replying(200, { total: 9, issues });
    await expect(idsOf(host)).rejects.toMatchObject({ reason: 'partial' });
  });
});
