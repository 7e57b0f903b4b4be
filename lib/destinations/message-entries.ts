// The entries of a batch call to SQS or SNS, which have the same shape in both.
import { type Message, type Outcome, Unsendable } from '../delivery/index.ts';
import { syntaxOf } from '../payloads/templates/escape.ts';
import { derivedId } from '../platform/ids.ts';
import { KB } from '../platform/sizes.ts';
import { type AwsTarget, outcomeOfEntry } from './aws.ts';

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
export const entryLimits = (bytes: number): AwsTarget['limits'] => ({
  items: ENTRIES_PER_CALL,
  bytes: bytes - ATTRIBUTE_BYTES,
  batchBytes: bytes - ENTRIES_PER_CALL * ATTRIBUTE_BYTES,
});

/** SQS refuses U+FFFE and U+FFFF, even by way of SNS. JSON can spell them with escapes. */
export const textOf = ({ body, format }: Message): string =>
  syntaxOf(format.contentType) === 'json'
    ? body.toString().replace(/[\ufffe\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16)}`)
    : body.toString();

/** A template can give an empty body, for which AWS would refuse every message in the call. */
export async function refuseEmpty({ body }: Message): Promise<void> {
  if (body === '') throw new Unsendable('SQS and SNS take no empty message');
}

/** AWS refuses an attribute that is empty. */
const attributesOf = ({ deliveryId, eventType, elementId }: Message): [string, string][] =>
  Object.entries({ deliveryId, eventType, elementId }).filter(([, value]) => value !== '');

/** On FIFO, a repeat has the same delivery id and is dropped, while a replay has a new one. */
export function entryOf(arn: string, message: Message): Entry {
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

export function outcomesOf(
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
