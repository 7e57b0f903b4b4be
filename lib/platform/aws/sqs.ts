import { SendMessageCommand, type SendMessageCommandOutput, SQSClient } from '@aws-sdk/client-sqs';
import { type Host, perHost, requiredEnv } from '../host.ts';
import { MB } from '../sizes.ts';
import { clientOptions } from './client-options.ts';
import { envNames, type QueueName } from './resources.ts';

export const MAX_MESSAGE_BYTES = MB;

const clientOf = perHost((host) => new SQSClient(clientOptions(host, 'sqs')));

/**
 * Escapes what `JSON.stringify` leaves raw: SQS refuses U+FFFE and U+FFFF, and fauxqs refuses
 * emoji.
 */
export const messageBody = (value: unknown): string =>
  JSON.stringify(value).replace(
    /[\ud800-\udfff\ufffe\uffff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16)}`,
  );

export function sendMessage(
  host: Host,
  queue: QueueName,
  value: unknown,
  options: { DelaySeconds?: number; MessageGroupId?: string; MessageDeduplicationId?: string },
): Promise<SendMessageCommandOutput> {
  const QueueUrl = requiredEnv(host, envNames.queueUrl(queue));
  const command = new SendMessageCommand({ QueueUrl, MessageBody: messageBody(value), ...options });
  return clientOf(host).send(command);
}
