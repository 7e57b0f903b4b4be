// Today's code takes over the data that scenarios/deliveries.ts left in each released format.
// Every check goes through the REST API and the receivers, so none depends on how data is stored.
import { createHmac, hash } from 'node:crypto';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { DAY, MINUTE } from '../../lib/platform/clock.ts';
import { type DeliveriesFixture, readFixture } from './fixture.ts';
import { allIssuesOf, bodiesOf, type Hook, issuesOf, restoreWorld, statusesOf } from './restore.ts';

for (const format of [1, 2]) {
  const fixture = readFixture<DeliveriesFixture>(`format-${format}-deliveries`);
  const { world, hooks, viewOf, sentAfter } = await restoreWorld(fixture);

  describe(`format ${format}`, () => {
    // Jira and every receiver are well again, and no admin does anything.
    beforeAll(() => world.advance(15 * MINUTE));

    describe('the work in hand is finished', () => {
      test('an open burst is one delivery, with every change', () => {
        const { bursts } = hooks;
        expect(issuesOf(bursts).toSorted()).toEqual(bursts.issues);
        expect(bodiesOf(bursts).find(({ issue }) => issue.id === bursts.issues[0])).toMatchObject({
          issue: { fields: { summary: 'Third' } },
          changelog: { items: [{ fromString: 'To Do', toString: 'Done' }, { toString: 'Third' }] },
          hookwell: { eventCount: 3 },
        });
      });

      test("an issue's events are explained", async () => {
        const { bursts, history, leaving, disabled } = hooks;
        const explain = async (id: string, more = '') =>
          (await world.ok('GET', `/api/explain?issueKey=${world.jira.issue(id)!.key}${more}`))
            .items;
        const outcomes = async ({ id }: Hook, { issues }: Hook) =>
          (await explain(issues[0], `&webhookId=${id}`)).map(({ outcome }) => outcome);
        expect(await outcomes(bursts, bursts)).toEqual(Array(5).fill('delivered'));
        expect(await outcomes(leaving, bursts)).toEqual(Array(5).fill('filtered'));
        expect(await outcomes(disabled, disabled)).toEqual(['held']);
        // Format 1 did not record why another webhook did not want them, so nothing is claimed.
        expect(await outcomes(history, bursts)).toEqual(
          format === 1 ? [] : Array(5).fill('filtered'),
        );
      });

      test('a body that was in the bucket arrives whole', () => {
        const { issue } = bodiesOf(hooks.bursts).find(
          ({ issue }) => issue.id === hooks.bursts.issues[1],
        );
        expect(hash('sha256', issue.fields.description)).toBe(fixture.largeDescriptionHash);
      });

      test('a backlog goes out merged', () => {
        expect(issuesOf(hooks.down).toSorted()).toEqual(hooks.down.issues);
        expect(statusesOf(hooks.down)).toEqual(['Done', 'Done', 'Done']);
      });

      test('a refused delivery is retried with its id', () => {
        const { requests, receiver } = hooks.refused;
        expect(statusesOf(hooks.refused)).toEqual(['In Progress']);
        expect(receiver.accepted[0].headers['webhook-id']).toBe(requests.at(-1)!.id);
        expect(receiver.accepted[0].text).toBe(requests.at(-1)!.text);
      });

      test.each([
        ['unconfirmed', ['In Progress', 'Done']],
        ['crashed', ['Done']],
      ])('the %s request, which may have landed, keeps its id and its bytes', (name, statuses) => {
        const { id, text } = hooks[name].requests.at(-1)!;
        expect(hooks[name].receiver.accepted[0]).toMatchObject({
          headers: { 'webhook-id': id },
          text,
        });
        expect(statusesOf(hooks[name])).toEqual(statuses);
      });

      test('Jira is asked about the deliveries that waited for it', () => {
        expect(issuesOf(hooks.asking)).toEqual([hooks.asking.issues[0]]);
      });

      test('a leave notice goes out, with the old key alone', () => {
        const [notice, ...others] = bodiesOf(hooks.leaving);
        expect(notice.hookwell.left).toBe(true);
        expect(notice.issue).toEqual({ id: hooks.leaving.issues[0], key: 'LEAVING-1' });
        expect(others).toEqual([]);
      });

      test('a bulk edit that was being gathered becomes one chat summary', () => {
        const left = hooks.chat.issues.length - hooks.chat.requests.length;
        expect(hooks.chat.receiver.accepted.map(({ text }) => text)).toEqual([
          expect.stringContaining(`${left} changes to ${left} issues`),
        ]);
      });

      test('a rate-limited backlog drains at its rate', () => {
        expect(allIssuesOf(hooks.limited).toSorted()).toEqual(hooks.limited.issues);
        const times = hooks.limited.receiver.accepted.map(({ at }) => at);
        const gaps = times.slice(1).map((at, index) => at - times[index]);
        expect(Math.min(...gaps)).toBeGreaterThan(45_000);
      });

      test('a replay that was left half written is sent', () => {
        expect(bodiesOf(hooks.stranded)).toMatchObject([
          { issue: { fields: { summary: 'Second' } } },
        ]);
      });

      test('a backfill goes on from its place', async () => {
        expect(allIssuesOf(hooks.backfill).toSorted()).toEqual(hooks.backfill.issues);
        expect(await world.ok('GET', `/api/webhooks/${hooks.backfill.id}/backfill`)).toMatchObject({
          status: 'done',
          issues: 12,
        });
      });

      test('reconciliation finds the edit whose webhook was lost', () => {
        expect(bodiesOf(hooks.reconciled)).toMatchObject([
          { issue: { fields: { summary: 'Its webhook was lost' } } },
        ]);
      });

      test('an unsent list is sent, and its schedule stays armed', async () => {
        const lists = bodiesOf(hooks.schedule).map(({ issues }) =>
          issues.map(({ id }) => id).toSorted(),
        );
        expect(lists).toEqual([hooks.schedule.issues]);
        expect(Date.parse((await viewOf(hooks.schedule)).nextFireAt)).toBe(
          Date.parse('2027-03-02T09:05:00Z'),
        );
      });

      test("only the disabled webhook's backlog is left, and no function failed", async () => {
        const { items } = await world.ok('GET', '/api/webhooks');
        expect(items).toHaveLength(Object.keys(hooks).length);
        expect(items.filter(({ backlog }) => backlog > 0).map(({ name }) => name)).toEqual([
          'disabled',
        ]);
        expect(hooks.history.receiver.requests).toEqual([]);
        expect(world.logs.filter(({ level }) => level === 'error')).toEqual([]);
      });
    });

    describe('what was stored stays in use', () => {
      test('the disabled webhook stays disabled, and sends what it held once enabled', async () => {
        const { disabled } = hooks;
        expect(await viewOf(disabled)).toMatchObject({
          enabled: false,
          disabledReason: expect.any(String),
        });
        expect(disabled.receiver.requests).toEqual([]);
        const enable = () => world.ok('PATCH', `/api/webhooks/${disabled.id}`, { enabled: true });
        expect(await sentAfter(disabled, enable)).toMatchObject(
          disabled.issues.map(() => ({ issue: { fields: { summary: 'Held' } } })),
        );
      });

      test('an issue that was delivered before the upgrade gets a leave notice after it', async () => {
        const move = () => world.post(world.jira.move(hooks.leaving.issues[1], 'OPS'));
        expect(await sentAfter(hooks.leaving, move)).toMatchObject([
          { issue: { key: 'LEAVING-2' }, hookwell: { left: true } },
        ]);
      });

      test('each old log row opens, with the body that was sent', async () => {
        for (const { id, body, ...row } of fixture.log) {
          const opened = await world.ok('GET', `/api/logs/${id}`);
          expect(opened).toMatchObject(row);
          expect(opened.request?.body).toEqual(body);
        }
      });

      test.each([
        ['success', 'HISTORY-1'],
        ['failed', 'HISTORY-2'],
        ['skipped', 'HISTORY-3'],
      ])('an old %s row is found by its status and by its issue', async (status, issueKey) => {
        const { id } = fixture.log.find(
          (row) => row.webhookId === hooks.history.id && row.status === status,
        )!;
        for (const query of [
          `webhookId=${hooks.history.id}&status=${status}`,
          `issueKey=${issueKey}`,
        ])
          expect((await world.ok('GET', `/api/logs?${query}`)).items).toMatchObject([
            { id, issueKey },
          ]);
      });

      test.each([
        ['success', 'HISTORY-1'],
        ['failed', 'HISTORY-2'],
      ])('an old %s row replays under a new id', async (status, key) => {
        const row = fixture.log.find(
          (each) => each.webhookId === hooks.history.id && each.status === status,
        )!;
        const sent = await sentAfter(hooks.history, () =>
          world.ok('POST', `/api/logs/${row.id}/replay`),
        );
        expect(sent).toMatchObject([
          { issue: { key }, changelog: { items: [{ toString: 'Done' }] } },
        ]);
        expect(sent[0].hookwell.deliveryId).not.toBe(row.deliveryId);
      });

      test('sealed credentials open: a header, a signing secret and the Jira token', async () => {
        const { receiver, secret, issues } = hooks.history;
        await sentAfter(hooks.history, () =>
          world.post(world.jira.edit(issues[2], { status: 'Done' })),
        );
        const { headers, text } = receiver.accepted.at(-1)!;
        expect(headers['x-api-key']).toBe('sealed-header');
        expect(headers['x-hub-signature']).toBe(
          `sha256=${createHmac('sha256', secret).update(text).digest('hex')}`,
        );
        expect(await world.ok('GET', '/api/jira')).toMatchObject({
          baseUrl: world.jira.connection.baseUrl,
        });
      });

      test.each([
        ['admin', 'GET', '/api/tokens', 200],
        ['read', 'GET', '/api/webhooks', 200],
        ['read', 'DELETE', '/api/queues/tasks', 403],
        ['queues', 'POST', '/api/queues/tasks/peek', 200],
        ['queues', 'GET', '/api/webhooks', 403],
      ])('with the old %s token, %s %s answers %i', async (role, method, path, status) => {
        expect((await world.apiAs(fixture.tokens[role])(method, path)).status).toBe(status);
      });

      test('each webhook keeps the includeRestricted that it had by default', async () => {
        const { items } = await world.ok('GET', '/api/webhooks');
        for (const { name, includeRestricted } of items)
          expect({ name, includeRestricted }).toEqual({ name, includeRestricted: name !== 'chat' });
      });

      test('the script is still saved', async () => {
        expect((await world.ok('GET', '/api/scripts/count')).source).toBe(
          "return queue.size('tasks');",
        );
      });

      test('queued messages keep their states, their receipts and their idempotency keys', async () => {
        const path = '/api/queues/tasks';
        for (const status of ['pending', 'processing', 'failed']) {
          const { items } = await world.ok('GET', `${path}/messages?status=${status}`);
          expect(items).toMatchObject([{ status, payload: status }]);
        }
        const repeat = { payload: 'done', idempotencyKey: 'done' };
        expect(await world.ok('POST', `${path}/push`, repeat)).toMatchObject({ status: 'deleted' });
        const { id, receipt } = fixture.pulled;
        await world.ok('POST', `/api/messages/${id}/ack`, { receipt });
        expect((await world.ok('POST', `${path}/consume`, {})).items).toMatchObject([
          { payload: 'pending' },
        ]);
        expect(await world.ok('GET', `${path}/stats`)).toMatchObject({ failed: 1, total: 1 });
      });

      test("a push that only SQS had is stored, and comes before today's batch", async () => {
        const { id } = (await world.items('config')).find(
          ({ pk, sk }) => pk === 'queue' && sk === 'tasks',
        );
        const push = {
          key: 'k'.repeat(16),
          payload: '"old"',
          priority: 0,
          pushedAt: world.clock.now() - 3 * DAY,
        };
        world.aws.queues.pushes.send(JSON.stringify({ queue: { name: 'tasks', id }, push }), 0, id);
        await world.ok('POST', '/api/queues/tasks/push', {
          messages: [{ payload: 1 }, { payload: 2 }],
        });
        await world.advance(MINUTE);
        const { items } = await world.ok('POST', '/api/queues/tasks/consume', { count: 5 });
        expect(items.map(({ payload }) => payload)).toEqual(['old', 1, 2]);
      });

      test('sequence never goes back, in the work that was in hand or in later edits', async () => {
        const edited = [
          'bursts',
          'down',
          'refused',
          'unconfirmed',
          'crashed',
          'stranded',
          'reconciled',
        ];
        for (const name of edited) {
          const edit = () =>
            world.post(world.jira.edit(hooks[name].issues[0], { summary: 'Later' }));
          expect(await sentAfter(hooks[name], edit)).toHaveLength(1);
        }
        for (const name of [...edited, 'leaving', 'history', 'disabled']) {
          const { requests, receiver } = hooks[name];
          const stamps = [...requests, ...receiver.requests].map(
            ({ text }) => JSON.parse(text).hookwell,
          );
          for (const own of Map.groupBy(stamps, ({ elementId }) => elementId).values()) {
            // A repeat has the same id and the same number.
            const sequences = [
              ...new Map(own.map((each) => [each.deliveryId, each.sequence])).values(),
            ];
            expect(sequences).toEqual([...new Set(sequences)].toSorted((a, b) => a - b));
          }
        }
      });
    });
  });
}
