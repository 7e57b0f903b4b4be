import { expect, test } from '@jest/globals';
import { dueTable } from '../../../lib/due/row.ts';
import { HOUR, MINUTE } from '../../../lib/platform/clock.ts';
import { eventually } from '../../support/eventually.ts';
import {
  addWebhook,
  api,
  expectItems,
  jira,
  NEVER_DUE,
  post,
  receiver,
  rowsOf,
  stack,
} from '../rig.ts';

export function queuesAndScripts() {
  test('take messages through a queue, and clear a deleted one away', async () => {
    await api('POST', 'queues', { name: 'work' });
    for (const payload of ['🚀\uffff', 2])
      await api('POST', 'queues/work/push', { payload, idempotencyKey: String(payload) });
    const [message] = (await api('POST', 'queues/work/pull')).items;
    expect(message.payload).toBe('🚀\uffff');
    await api('POST', `messages/${message.id}/ack`, { receipt: message.receipt });
    expect(await api('GET', 'queues/work/stats')).toMatchObject({ total: 1 });

    await api('POST', 'queues/work/push', {
      messages: Array(5).fill({ payload: '🚀'.repeat(60_000) }),
    });
    const { items } = await api('POST', 'queues/work/pull', { count: 6 });
    const acked = await api('POST', 'queues/work/ack', {
      messages: items.map(({ id }) => ({ id })),
    });
    expect(acked.items).toMatchObject(Array(6).fill({ ok: true }));

    await api('DELETE', 'queues/work');
    await stack.skip(3 * MINUTE);
    await stack.sweep();
    const rows = () => dueTable(stack.host).all({});
    await eventually(async () => expect(JSON.stringify(await rows())).not.toContain('discard'));
  });

  test('run scripts by hand, for events, for lists and as consumers', async () => {
    const scripts = {
      feed: `queue.push('keys', event.issues?.[0].key ?? issueKey)`,
      read: `return requestJira('/rest/api/2/issue/' + queue.consume('keys')[0].payload).body.id`,
    };
    for (const [name, source] of Object.entries(scripts))
      await api('POST', 'scripts', { name, source });
    await api('POST', 'queues', { name: 'keys', consumer: 'read' });
    expect(await api('POST', 'scripts/run', { source: 'return 6 * 7' })).toMatchObject({
      result: 42,
    });

    const event = jira.create({ project: 'RUN' });
    await addWebhook({ script: 'feed' });
    const { id } = await addWebhook({ script: 'feed', schedule: NEVER_DUE, jql: 'project = RUN' });
    await post(event);
    await api('POST', `webhooks/${id}/run`);
    await expectItems('scripts/read/runs', Array(2).fill({ ok: true, result: event.issueId }));
  });

  test("skip the event that reports a script's own edit", async () => {
    const { issueId } = jira.create({ project: 'OWN' });
    const source = `requestJira('/rest/api/2/issue/${issueId}',
      { method: 'PUT', body: { fields: { summary: 'Second' } } })`;
    await api('POST', 'scripts', { name: 'rename', source, jiraWrite: true });
    const { id } = await addWebhook({ script: 'rename', jql: 'project = OWN' });
    await api('POST', 'scripts/rename/run');
    // The stand-in gives each edit's webhook to its caller alone, so make the same edit again.
    jira.edit(issueId, { summary: 'First' });
    await post(jira.edit(issueId, { summary: 'Second' }));
    await expectItems(`logs?webhookId=${id}`, [{ code: 'own-write' }]);
  });

  test('use the store and a connection from a script', async () => {
    await api('POST', 'connections', {
      name: 'site',
      baseUrl: jira.url,
      headers: { 'x-key': 'secret' },
    });
    const source = `store.set('a', 1); store.delete('a'); store.increment('a');
      return [store.get('a'), typeof request('site', '/').status]`;
    const run = await api('POST', 'scripts/run', { source, connections: ['site'] });
    expect(run.error ?? run.result).toEqual([1, 'number']);
    await expectItems('store', [{ key: 'a', value: 1 }]);
    await api('DELETE', 'store/a');
  });

  test('stop a consumer that feeds itself', async () => {
    const source = `queue.consume('loop'); queue.push('loop', 'again')`;
    await api('POST', 'scripts', { name: 'echo', source });
    await api('POST', 'queues', { name: 'loop', consumer: 'echo', maxChain: 2 });
    await api('POST', 'queues/loop/push', { payload: 'first' });
    await eventually(async () =>
      expect(await api('GET', 'queues/loop')).toHaveProperty('stoppedReason'),
    );
    await api('DELETE', 'queues/loop');
  });

  test('report a consumer that keeps failing', async () => {
    await addWebhook({ events: ['hookwell:queue.stuck'] });
    await api('POST', 'scripts', { name: 'broken', source: `throw new Error('Broken')` });
    await api('POST', 'queues', { name: 'failing', consumer: 'broken' });
    await api('POST', 'queues/failing/push', { payload: 'first' });
    await eventually(async () =>
      expect((await rowsOf('failing')).map(({ state }: any) => state?.failing?.runs > 1)).toContain(
        true,
      ),
    );
    await stack.skip(HOUR);
    await stack.sweep();
    expect((await receiver.waitFor(1))[0].json.data).toMatchObject({ queue: 'failing' });
    await api('DELETE', 'queues/failing');
  });
}
