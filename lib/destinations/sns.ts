// An SNS topic.
import type { Host } from '../platform/host.ts';
import { KB } from '../platform/sizes.ts';
import { type AwsTarget, clientFor, regionOf } from './aws.ts';
import { entryLimits, entryOf, outcomesOf, refuseEmpty, textOf } from './message-entries.ts';

export function snsTarget(host: Host, arn: string): AwsTarget {
  const load = () =>
    import('./sdk/sns.ts').then((sdk) => ({
      ...sdk,
      client: clientFor(host, sdk.SNSClient, { region: regionOf(arn) }),
    }));
  return {
    arn,
    limits: entryLimits(256 * KB),
    load,
    check: refuseEmpty,
    async describe(options) {
      const { client, GetTopicAttributesCommand } = await load();
      return client.send(new GetTopicAttributesCommand({ TopicArn: arn }), options);
    },
    async send(messages, options) {
      const { client, PublishBatchCommand } = await load();
      const entries = messages.map((each) => ({ ...entryOf(arn, each), Message: textOf(each) }));
      const command = new PublishBatchCommand({
        TopicArn: arn,
        PublishBatchRequestEntries: entries,
      });
      return outcomesOf(arn, 'PublishBatch', messages, await client.send(command, options));
    },
  };
}
