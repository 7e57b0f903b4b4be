import { expect, test } from '@jest/globals';
import { dueTable } from '../../../lib/due/row.ts';
import { inPartition, table } from '../../../lib/platform/aws/table.ts';
import { HOUR, MINUTE } from '../../../lib/platform/clock.ts';
import { eventually } from '../../support/eventually.ts';
import type { Call } from '../recorder.ts';
import {
  addWebhook,
  api,
  crowdLane,
  expectItems,
  jira,
  NEVER_DUE,
  receiver,
  rowsOf,
  stack,
} from '../rig.ts';

/** `batch` sends a short list itself. With a rate limit, it leaves the list to `list`. */
export const SENDERS = { batch: {}, list: { ratePerSecond: 10 } };

/** Sends a list with one issue, whose epic Jira must be asked about. Returns the webhook's id. */
export async function runList(fields: object = {}) {
  const epic = jira.create({ summary: 'The epic' });
  const { issueKey } = jira.create();
  jira.relate(issueKey, { parent: epic.issueKey });
  const list = { schedule: NEVER_DUE, jql: `key = ${issueKey}`, includeRestricted: false };
  const { id } = await addWebhook({ ...list, ...fields });
  await api('POST', `webhooks/${id}/run`);
  return id;
}

const isWriteBy =
  (name: string, tableName: string) =>
  ({ caller, operation, input }: Call) =>
    caller === name && operation === 'PutItem' && input.TableName === tableName;

const lanes = () => table(stack.host, 'lanes');

export function lists() {
  test.each(Object.entries(SENDERS))(
    "have %s ask Jira whether a listed issue's epic may be shown",
    async (_, fields) => {
      await runList(fields);
      expect((await receiver.waitFor(1))[0].body).toContain('The epic');
    },
  );

  test.each(Object.entries(SENDERS))(
    'have %s send a list after another writer has changed its lane',
    async (name, fields) => {
      const conflict = stack.beforeCall(isWriteBy(name, 'lanes'), ({ input: { Item } }) =>
        crowdLane(Item.pk.S, Item.sk.S, 1),
      );
      const id = await runList(fields);
      await conflict;
      await expectItems(`logs?webhookId=${id}`, [{ status: 'success' }]);
    },
  );

  test('repeat a list as it was prepared, after its worker has died', async () => {
    const duringRequest = stack.beforeCall(isWriteBy('batch', 'logs'), ({ input: { Item } }) =>
      Promise.all([lanes().all(inPartition(Item.pk.S)), rowsOf(Item.pk.S)]),
    );
    const id = await runList({ template: '["old"]' });
    const [[lane], rows]: any = await duringRequest;
    await api('PATCH', `webhooks/${id}`, { template: '["new"]' });

    // Put back the lane and the due row, as a worker that died during its request would leave them.
    await stack.skip(MINUTE);
    await lanes().put(lane);
    await dueTable(stack.host).put(rows.find(({ pk }) => pk.startsWith('schedule ')));
    await stack.skip(10 * MINUTE);
    await stack.sweep();
    expect((await receiver.waitFor(2)).map(({ json }) => json)).toEqual([['old'], ['old']]);
  });

  test('clear up after a scheduled webhook that is deleted while it holds a list', async () => {
    receiver.respond({ status: 503 });
    const id = await runList(SENDERS.list);
    await expectItems(`logs?webhookId=${id}`, [{ status: 'failed' }]);
    await api('DELETE', `webhooks/${id}`);
    await stack.skip(HOUR);
    await stack.sweep();
    await eventually(async () => expect(await lanes().all(inPartition(id))).toEqual([]));
  });
}
