import { expect, test } from '@jest/globals';
import { dueTable, rowKey } from '../../../lib/due/row.ts';
import { wake } from '../../../lib/due/wake.ts';
import { MINUTE } from '../../../lib/platform/clock.ts';
import { eventually } from '../../support/eventually.ts';
import { GRANTED, NOT_GRANTED, targetArn } from '../destination-calls.ts';
import { api, expectItems, jira, NEVER_DUE, post, stack } from '../rig.ts';

const fieldsFor = (name: string) => [
  { sqs: { arn: targetArn('sqs', name) } },
  { sns: { arn: targetArn('sns', name) } },
  { eventBridge: { arn: targetArn('events', name) } },
  { s3: { bucket: name }, batch: { size: 10, waitSeconds: 0 } },
];

export function destinations() {
  test('send tests, events and backfills to a script queue and to each granted destination', async () => {
    await api('POST', 'queues', { name: 'inbox' });
    jira.create({ project: 'DEST' });
    const ids: string[] = [];
    for (const fields of [...fieldsFor(GRANTED), { queue: 'inbox' }]) {
      const { id } = await api('POST', 'webhooks', {
        name: Object.keys(fields)[0],
        events: ['issue'],
        jql: 'project = DEST',
        ...fields,
      });
      ids.push(id);
      await api('POST', `webhooks/${id}/test`);
      await api('POST', `webhooks/${id}/backfill`, {});
    }
    const expectSent = async (count: number) => {
      for (const id of ids)
        await expectItems(`logs?webhookId=${id}`, Array(count).fill({ status: 'success' }));
    };
    await expectSent(2);
    await post(jira.create({ project: 'DEST' }));
    await expectSent(3);
  });

  test('send a list from its backlog to a script queue and to each granted destination', async () => {
    await api('POST', 'queues', { name: 'lists' });
    jira.create({ project: 'LISTED' });
    for (const fields of [...fieldsFor(GRANTED), { queue: 'lists' }]) {
      const { id } = await api('POST', 'webhooks', {
        name: Object.keys(fields)[0],
        schedule: NEVER_DUE,
        jql: 'project = LISTED',
        ratePerSecond: 10,
        ...fields,
      });
      await api('POST', `webhooks/${id}/run`);
      await expectItems(`logs?webhookId=${id}`, [{ status: 'success' }]);
    }
  });

  test('look for a bus after its use, and send again what it dropped', async () => {
    const eventBridge = { arn: targetArn('events', GRANTED) };
    const { id } = await api('POST', 'webhooks', { name: 'bus', events: ['issue'], eventBridge });
    await post(jira.create());
    const sent = { status: 'success' };
    await expectItems(`logs?webhookId=${id}`, [sent]);
    // The emulated bus cannot be deleted, so this leaves the row that a failed check would.
    await wake(stack.host, rowKey('resend', `${id} 0 ${stack.clock.now()}`));
    await expectItems(`logs?webhookId=${id}`, [sent, sent]);

    await stack.skip(3 * MINUTE);
    await stack.sweep();
    await eventually(async () => {
      const rows = await dueTable(stack.host).all({});
      expect(rows.filter(({ pk }) => pk.startsWith(`destination-check ${id}`))).toEqual([]);
    });
  });

  test('refuse a destination that was not granted, and say how to grant it', async () => {
    for (const fields of fieldsFor(NOT_GRANTED)) {
      const { body } = await stack.api('POST', '/api/webhooks', {
        name: 'other',
        events: ['issue'],
        ...fields,
      });
      expect(body).toMatchObject({
        code: 'destination-not-granted',
        detail: expect.stringContaining('grantSendTo'),
      });
    }
  });
}
