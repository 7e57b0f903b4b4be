// SQS, SNS, EventBridge and S3 on a loopback port, with their documented limits and errors.
import { createServer } from 'node:http';
import {
  type Answer,
  type DestinationCall,
  destinationListener,
} from '../../lib/local/aws/destination-wire.ts';
import { listen } from '../../lib/platform/http/listen.ts';

const MAX_BYTES = { sqs: 1024 * 1024, sns: 256 * 1024, events: 1_000_000 };
const MISSING = {
  sqs: { status: 400, code: 'QueueDoesNotExist' },
  sns: { status: 404, code: 'NotFound' },
  events: { status: 400, code: 'ResourceNotFoundException' },
  s3: { status: 404, code: 'NoSuchBucket' },
};
const FIFO_ID = /^[!-~]{1,128}$/;
const SQS_TEXT = /^[\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]+$/u;

/** The code with which AWS would refuse the whole call. */
export function brokenLimit({ service, target, entries }: DestinationCall): string | undefined {
  const bytes = entries
    .flatMap(({ body, attributes }) => [body, ...Object.entries(attributes).flat()])
    .reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (entries.length > 10) return 'TooManyEntriesInBatchRequest';
  if (bytes > MAX_BYTES[service]) return 'BatchRequestTooLong';
  if (entries.some(({ id }) => !/^[\w-]{1,80}$/.test(id))) return 'InvalidBatchEntryId';
  if (new Set(entries.map(({ id }) => id)).size < entries.length) return 'BatchEntryIdsNotDistinct';
  const hasFifoIds = ({ groupId = '', deduplicationId = '' }) =>
    FIFO_ID.test(groupId) && FIFO_ID.test(deduplicationId);
  return entries.some((entry) => hasFifoIds(entry) !== target.endsWith('.fifo'))
    ? 'InvalidParameterValue'
    : undefined;
}

export async function startAwsDestinations() {
  const aws = {
    calls: [] as DestinationCall[],
    /** What was kept, in order. */
    messages: [] as any[],
    files: new Map<string, Buffer>(),
    missing: new Set<string>(),
    createdAt: new Map<string, number>(),
    /** Can fail a call or its entries. With `isKept`, a call that fails still has its effect. */
    script: (_call: DestinationCall): (Answer & { isKept?: boolean }) | undefined => undefined,
  };

  async function take(call: DestinationCall): Promise<Answer> {
    const { service, operation, target, entries, file } = call;
    aws.calls.push(call);
    // EventBridge accepts events for a bus that does not exist, and drops them.
    if (aws.missing.has(target))
      return operation === 'PutEvents' ? {} : { error: MISSING[service] };
    const code = brokenLimit(call);
    if (code) return { error: { status: 400, code } };
    const { error, failed = new Map(), isKept } = aws.script(call) ?? {};
    if (error && !isKept) return { error };
    for (const entry of entries) {
      const { id, body, deduplicationId } = entry;
      if (service === 'sqs' && !SQS_TEXT.test(body))
        failed.set(id, { code: 'InvalidMessageContents', isSendersFault: true });
      const isRepeat =
        deduplicationId && aws.messages.some((each) => each.deduplicationId === deduplicationId);
      if (!failed.has(id) && !isRepeat)
        aws.messages.push({ ...entry, target, json: JSON.parse(body) });
    }
    if (file) aws.files.set(`${target}/${file.key}`, file.bytes);
    return { error, failed, createdAt: aws.createdAt.get(target) };
  }

  const listening = await listen(createServer(destinationListener(take)));
  return Object.assign(aws, { url: listening.url, stop: () => listening.close() });
}
