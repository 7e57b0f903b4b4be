// SQS queues and SNS topics, whose batch calls have entries of the same shape.
import { type Message, type Outcome, Unsendable } from '../delivery/index.ts';
import { syntaxOf } from '../payloads/templates/escape.ts';
import type { Host } from '../platform/host.ts';
import { derivedId } from '../platform/ids.ts';
import { KB, MB } from '../platform/sizes.ts';
import { type AwsTarget, clientFor, outcomeOfEntry, regionOf } from './aws.ts';

const ENTRIES_PER_CALL = 10;
/** A message's attributes count towards its size. */
const ATTRIBUTE_BYTES = KB;
const GROUP_ID = /^[!-~]{1,128}$/;

interface Entry {
  Id: string;
  MessageAttributes: Record<string, { DataType: string; StringValue: string }>;
  MessageGroupId?: string;
  MessageDeduplicationId?: string;
}

interface BatchReply {
  Successful?: { Id?: string; MessageId?: string }[];
  Failed?: { Id?: string; Code?: string; Message?: string; SenderFault?: boolean }[];
}

/** The limits of a service that takes this many bytes in one message, and in one call. */
const entryLimits = (bytes: number): AwsTarget['limits'] => ({
  items: ENTRIES_PER_CALL,
  bytes: bytes - ATTRIBUTE_BYTES,
  batchBytes: bytes - ENTRIES_PER_CALL * ATTRIBUTE_BYTES,
});

/** SQS refuses U+FFFE and U+FFFF, even by way of SNS. JSON can spell them with escapes. */
const textOf = ({ body, format }: Message): string =>
  syntaxOf(format.contentType) === 'json'
    ? body.toString().replace(/[\ufffe\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16)}`)
    : body.toString();

/** A template can give an empty body, for which AWS would refuse every message in the call. */
async function refuseEmpty({ body }: Message): Promise<void> {
  if (body === '') throw new Unsendable('SQS and SNS take no empty message');
}

/** AWS refuses an attribute that is empty. */
const attributesOf = ({ deliveryId, eventType, elementId }: Message): [string, string][] =>
  Object.entries({ deliveryId, eventType, elementId }).filter(([, value]) => value !== '');

/** On FIFO, a repeat has the same delivery id and is dropped, while a replay has a new one. */
function entryOf(arn: string, message: Message): Entry {
  const { deliveryId, elementId } = message;
  return {
    Id: deliveryId,
    MessageAttributes: Object.fromEntries(
      attributesOf(message).map(([name, StringValue]) => [
        name,
        { DataType: 'String', StringValue },
      ]),
    ),
    ...(arn.endsWith('.fifo') && {
      MessageGroupId: GROUP_ID.test(elementId) ? elementId : derivedId(elementId),
      MessageDeduplicationId: deliveryId,
    }),
  };
}

function outcomesOf(
  arn: string,
  operation: string,
  messages: Message[],
  { Successful = [], Failed = [] }: BatchReply,
): Outcome[] {
  return messages.map((message) => {
    const isItsEntry = ({ Id }: { Id?: string }): boolean => Id === message.deliveryId;
    const failed = Failed.find(isItsEntry);
    const sent = {
      method: operation,
      url: arn,
      headers: Object.fromEntries(attributesOf(message)),
    };
    return outcomeOfEntry(arn, sent, {
      id: Successful.find(isItsEntry)?.MessageId,
      code: failed?.Code,
      message: failed?.Message,
      isServersFault: !failed?.SenderFault,
    });
  });
}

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
