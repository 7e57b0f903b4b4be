import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { expect, test } from '@jest/globals';
import { clientOptions } from '../../../lib/platform/aws/client-options.ts';
import { toAttributes } from '../../../lib/platform/aws/items.ts';
import { envNames } from '../../../lib/platform/aws/resources.ts';
import { publishConfig, webhookTable } from '../../../lib/webhooks/config.ts';
import { eventually } from '../../support/eventually.ts';
import { addWebhook, jira, post, receiver, stack } from '../rig.ts';
import { runList, SENDERS } from './lists.ts';

export function upgrade() {
  test('each tell whether a webhook of format 2 is a mirror', async () => {
    jira.populate(1, () => ({ project: 'EARLIER' }));
    const options = { jql: 'project = EARLIER', notifyOnLeave: true, reconcileSeconds: 86_400 };
    const key = { pk: 'webhook', sk: (await addWebhook(options)).id };
    const item = (await webhookTable(stack.host).get(key))!;
    const { mirror: _mirror, ...old } = JSON.parse(item.json);
    await new DynamoDBClient(clientOptions(stack.host, 'dynamodb')).send(
      new PutItemCommand({
        TableName: stack.host.env[envNames.table('config')],
        Item: toAttributes({ ...item, v: 2, json: JSON.stringify(old) }),
      }),
    );
    await publishConfig(stack.host);

    await runList(SENDERS.list);
    await receiver.waitFor(1);
    await addWebhook();
    await post(jira.create());
    await stack.sweep();
    await eventually(() => {
      const reads = stack.calls.filter(
        ({ operation, input }) =>
          operation === 'BatchGetItem' && JSON.stringify(input).includes('"verify"'),
      );
      expect(new Set(reads.map(({ caller }) => caller))).toEqual(
        new Set(['admin', 'batch', 'deliver', 'ingest', 'list', 'timer']),
      );
    });
  });
}
