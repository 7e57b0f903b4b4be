import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ORIGINAL_SITE } from '../../lib/jira/site.ts';
import type { Host } from '../../lib/platform/host.ts';
import { listIssueIds, patientJira, readIssues } from '../../lib/jira/reader.ts';
import { DEPLOYMENTS, replying, useJira } from './setup.ts';

const setUp = useJira();
const ALL = 'project = ABC';
/** An order that only Jira's own tokens and offsets can page through. */
const SORTED = { orderBy: 'ORDER BY created ASC' };
const ORDERS = [
  ['by id', {}],
  ["in a user's order", SORTED],
] as const;

const pagesOf = (host: Host, list = {}, content = {}) =>
  readIssues(host, ORIGINAL_SITE, { condition: ALL, ...list }, { fields: ['summary'], ...content });

async function idsOf(host: Host, condition = ALL, list = {}, content = {}) {
  const pages = await Array.fromAsync(pagesOf(host, { condition, ...list }, content));
  return pages.flatMap((page) => page.issues.map((issue) => issue.id as string));
}

/** Starts a new reading for every `step` pages, from a cursor that has been stored as JSON. */
async function idsByResuming(host: Host, list, step: number, afterPage = (_ids: string[]) => {}) {
  const found: string[] = [];
  let after;
  do {
    let taken = 0;
    const seenIds = list.orderBy ? found : undefined;
    for await (const { issues, next } of pagesOf(host, { ...list, after, seenIds })) {
      const ids = issues.map(({ id }) => id as string);
      found.push(...ids);
      afterPage(ids);
      after = next && JSON.parse(JSON.stringify(next));
      if (++taken === step) break;
    }
  } while (after);
  return found;
}

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  describe.each(ORDERS)('%s', (_, order) => {
    test.each([[[100, 37, 93]], [[1]], [[2]]])(
      'pages of %j give every issue once',
      async (pageSizes) => {
        const { host, jira } = await setUp({ deployment });
        const ids = jira.populate(pageSizes.length > 1 ? 230 : 30);
        jira.behaviour.pageSizes = pageSizes;
        expect(await idsOf(host, ALL, order)).toEqual(ids);
      },
    );

    test.each([1, 3])('a list resumes from a stored cursor after every %d pages', async (step) => {
      const { host, jira } = await setUp({ deployment });
      const ids = jira.populate(650);
      Object.assign(jira.behaviour, { repeatsIssue: true, pageSizes: [250] });
      expect(await idsByResuming(host, order, step)).toEqual(ids);
    });

    test('a list that resumes skips no issue while those that were read are deleted', async () => {
      const { host, jira } = await setUp({ deployment });
      const ids = jira.populate(700);
      Object.assign(jira.behaviour, { pageSizes: [250], boundNeedsIssue: true });
      const found = await idsByResuming(host, order, 2, (page) => {
        for (const id of page.slice(-60)) jira.delete(id);
      });
      expect(found).toEqual(ids);
    });

    test('a short list costs one call', async () => {
      const { host, jira } = await setUp({ deployment });
      const ids = jira.populate(10);
      expect([await idsOf(host, ALL, order), jira.calls.length]).toEqual([ids, 1]);
    });

    test('an issue is given as it is when it is read, and not if it has left since it was listed', async () => {
      const { host, jira, beforeCall } = await setUp({ deployment });
      const ids = jira.populate(103);
      beforeCall(
        (nth) =>
          nth === 3 && [jira.move(ids[100], 'OPS'), jira.edit(ids[101], { security: 'Staff' })],
      );
      const [, { issues }] = (await Array.fromAsync(pagesOf(host, order))).filter(
        (page) => page.issues.length > 0,
      );
      expect(issues).toMatchObject([
        { id: ids[101], fields: { security: { name: 'Staff' } } },
        { id: ids[102] },
      ]);
    });
  });

  test('ids alone are listed by the thousand', async () => {
    const { host, jira } = await setUp({ deployment });
    const ids = jira.populate(1250);
    const pages = await Array.fromAsync(
      listIssueIds(host, await patientJira(host, ORIGINAL_SITE), { condition: ALL }),
    );
    expect(pages.flatMap((page) => page.ids)).toEqual(ids);
    expect(jira.calls).toHaveLength(deployment === 'cloud' ? 1 : 2);
  });

  test('chosen fields come with the security level and the time of update', async () => {
    const { host, jira } = await setUp({ deployment });
    jira.create({ security: 'Staff' });
    const [page] = await Array.fromAsync(pagesOf(host));
    expect(Object.keys(page.issues[0].fields)).toEqual(
      expect.arrayContaining(['summary', 'security', 'updated']),
    );
    expect(page.issues[0].fields).not.toHaveProperty('status');
  });

  test('issues that are not in the order of their ids fail the list', async () => {
    const { host, network } = await setUp({ deployment });
    network.send = replying(200, {
      total: 9,
      nextPageToken: 'a',
      issues: [{ id: '2' }, { id: '1' }],
    });
    await expect(idsOf(host)).rejects.toMatchObject({ reason: 'partial' });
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
    expect(await idsOf(host, ALL, SORTED)).toEqual(ids);
  });

  test.each([{ repeatsToken: true }, { pageSizes: [0] }])('%j fails it', async (behaviour) => {
    const { host, jira } = await setUp();
    jira.populate(350);
    Object.assign(jira.behaviour, { pageSizes: [50], ...behaviour });
    await expect(idsOf(host, ALL, SORTED)).rejects.toMatchObject({ reason: 'partial' });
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
    expect((await idsOf(host, ALL, { orderBy: 'ORDER BY updated DESC' })).sort()).toEqual(ids);
  });

  test('no issue that matches throughout is skipped while others come and go', async () => {
    const step = fc.record({ leave: fc.array(fc.nat(59), { maxLength: 25 }), join: fc.nat(15) });
    const property = fc.asyncProperty(
      fc.array(step, { maxLength: 5 }),
      fc.constantFrom('ORDER BY key ASC', 'ORDER BY key DESC', 'ORDER BY id', ''),
      async (steps, orderBy) => {
        const { host, jira, beforeCall } = await setUp({ deployment });
        const ids = jira.populate(60);
        jira.behaviour.pageSizes = [10];
        beforeCall((nth) => {
          steps[nth - 2]?.leave.forEach((index) => jira.move(ids[index], 'OPS'));
          jira.populate(steps[nth - 2]?.join ?? 0);
        });
        const found = await idsOf(host, ALL, { orderBy }, { areSmall: true });
        expect(found).toEqual([...new Set(found)]);
        expect(found).toEqual(
          expect.arrayContaining(jira.matching(ALL).filter((id) => ids.includes(id))),
        );
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 40 });
  });

  test.each([[[]], [[{ id: '1' }, { id: '2' }]]])('pages stuck at %j fail it', async (issues) => {
    const { host, network } = await setUp({ deployment });
    network.send = replying(200, { total: 9, issues });
    await expect(idsOf(host, ALL, SORTED)).rejects.toMatchObject({ reason: 'partial' });
  });
});
