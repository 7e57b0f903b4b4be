// An SQS queue.
import type { Host } from '../platform/host.ts';
import { MB } from '../platform/sizes.ts';
import { type AwsTarget, clientFor } from './aws.ts';
import { entryLimits, entryOf, outcomesOf, refuseEmpty, textOf } from './message-entries.ts';

/** SQS refuses these. JSON escapes them, but a template of plain text cannot. */
const NOT_IN_SQS = /(?![\t\n\r\x7F-\x9F])[\p{Cc}\uFFFE\uFFFF]/gu;

export function sqsTarget(host: Host, arn: string): AwsTarget {
  const [, partition, , region, account, name] = arn.split(':');
  const domain = partition === 'aws-cn' ? 'amazonaws.com.cn' : 'amazonaws.com';
  const QueueUrl = `https://sqs.${region}.${domain}/${account}/${name}`;
  const load = () =>
    import('./sdk/sqs.ts').then((sdk) => ({
      ...sdk,
      client: clientFor(host, sdk.SQSClient, { region, useQueueUrlAsEndpoint: false }),
    }));
  return {
    arn,
    limits: entryLimits(MB),
    load,
    check: refuseEmpty,
    async describe(options) {
      const { client, GetQueueAttributesCommand } = await load();
      return client.send(
        new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['QueueArn'] }),
        options,
      );
    },
    async send(messages, options) {
      const { client, SendMessageBatchCommand } = await load();
      const Entries = messages.map((each) => ({
        ...entryOf(arn, each),
        MessageBody: textOf(each).replace(NOT_IN_SQS, '\uFFFD'),
      }));
      const reply = await client.send(new SendMessageBatchCommand({ QueueUrl, Entries }), options);
      return outcomesOf(arn, 'SendMessageBatch', messages, reply);
    },
  };
}
