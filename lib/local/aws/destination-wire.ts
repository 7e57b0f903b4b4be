// SQS, SNS, EventBridge and S3 as a destination calls them, reduced to one kind of call.
import { hash, randomUUID } from 'node:crypto';
import type { IncomingMessage, RequestListener } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../platform/problem.ts';

export interface Entry {
  id: string;
  body: string;
  attributes: Record<string, string>;
  groupId?: string;
  deduplicationId?: string;
}

/** A call with no entries and no file only asks whether its target exists. */
export interface DestinationCall {
  service: 'sqs' | 'sns' | 'events' | 's3';
  operation: string;
  /** The name of the queue, topic, bus or bucket. */
  target: string;
  entries: Entry[];
  file?: { key: string; bytes: Buffer };
}

export interface Answer {
  /** Fails the whole call. */
  error?: { status: number; code: string };
  /** When the bus that a call describes was made. */
  createdAt?: number;
  /** Fails single entries, by their ids. */
  failed?: Map<string, { code: string; isSendersFault: boolean }>;
}

interface SqsEntry {
  Id: string;
  MessageBody: string;
  MessageAttributes?: Record<string, { StringValue: string }>;
  MessageGroupId?: string;
  MessageDeduplicationId?: string;
}

const nameIn = (arnOrUrl = ''): string => arnOrUrl.split(/[:/]/).at(-1) as string;

function readSqs(operation: string, body: string): DestinationCall {
  const { QueueUrl, Entries = [] } = JSON.parse(body) as { QueueUrl: string; Entries?: SqsEntry[] };
  const entries = Entries.map((entry) => ({
    id: entry.Id,
    body: entry.MessageBody,
    attributes: Object.fromEntries(
      Object.entries(entry.MessageAttributes ?? {}).map(([name, { StringValue }]) => [
        name,
        StringValue,
      ]),
    ),
    groupId: entry.MessageGroupId,
    deduplicationId: entry.MessageDeduplicationId,
  }));
  return { service: 'sqs', operation, target: nameIn(QueueUrl), entries };
}

function readEvents(operation: string, body: string): DestinationCall {
  const { Name, Entries = [] } = JSON.parse(body) as {
    Name?: string;
    Entries?: Record<'EventBusName' | 'Source' | 'DetailType' | 'Detail', string>[];
  };
  const entries = Entries.map(({ Source, DetailType, Detail }, index) => ({
    id: String(index),
    body: Detail,
    attributes: { Source, DetailType },
  }));
  return {
    service: 'events',
    operation,
    target: nameIn(Name ?? Entries[0]?.EventBusName),
    entries,
  };
}

/** SNS takes a form, in which a list's members have numbered keys. */
function readSns(body: string): DestinationCall {
  const form = Object.fromEntries(new URLSearchParams(body));
  const membersOf = (list: string, field: string): string[] =>
    Object.keys(form)
      .filter(
        (key) =>
          key.startsWith(`${list}.`) &&
          key.slice(list.length).replace(/^\.\d+/, '') === `.${field}`,
      )
      .map((key) => key.slice(0, -field.length - 1));
  const entries = membersOf('PublishBatchRequestEntries.member', 'Id').map((member) => ({
    id: form[`${member}.Id`] as string,
    body: form[`${member}.Message`] ?? '',
    attributes: Object.fromEntries(
      membersOf(`${member}.MessageAttributes.entry`, 'Name').map((entry) => [
        form[`${entry}.Name`],
        form[`${entry}.Value.StringValue`],
      ]),
    ) as Entry['attributes'],
    groupId: form[`${member}.MessageGroupId`],
    deduplicationId: form[`${member}.MessageDeduplicationId`],
  }));
  return { service: 'sns', operation: form.Action ?? '', target: nameIn(form.TopicArn), entries };
}

function readCall({ method, url = '', headers }: IncomingMessage, bytes: Buffer): DestinationCall {
  const [api, operation = ''] = String(headers['x-amz-target']).split('.');
  if (api === 'AmazonSQS') return readSqs(operation, bytes.toString());
  if (api === 'AWSEvents') return readEvents(operation, bytes.toString());
  if (method === 'POST') return readSns(bytes.toString());
  const [, target = '', ...key] = url.replace(/\?.*/, '').split('/').map(decodeURIComponent);
  const file = method === 'PUT' ? { key: key.join('/'), bytes } : undefined;
  return { service: 's3', operation: file ? 'PutObject' : 'HeadBucket', target, entries: [], file };
}

const xml = (fields: object): string =>
  Object.entries(fields)
    .map(([name, value]) => `<${name}>${String(value)}</${name}>`)
    .join('');

function errorBody({ service }: DestinationCall, code: string): string {
  if (service === 'sqs' || service === 'events')
    return JSON.stringify({ __type: code, message: code });
  const error = xml({ Error: xml({ Code: code, Message: code }) });
  return service === 's3' ? error : xml({ ErrorResponse: error });
}

function replyBody(
  { service, operation, entries }: DestinationCall,
  { failed, createdAt }: Answer,
): string {
  const Successful = entries
    .filter(({ id }) => !failed?.has(id))
    .map(({ id, body }) => ({
      Id: id,
      MessageId: randomUUID(),
      MD5OfMessageBody: hash('md5', body),
    }));
  const Failed = [...(failed ?? [])].map(([Id, { code, isSendersFault }]) => ({
    Id,
    Code: code,
    SenderFault: isSendersFault,
  }));
  switch (service) {
    case 'sqs':
      return JSON.stringify({ Successful, Failed });
    case 'sns': {
      const members = (list: object[]): string =>
        list.map((each) => xml({ member: xml(each) })).join('');
      const result = xml({ Successful: members(Successful), Failed: members(Failed) });
      return xml({ [`${operation}Response`]: xml({ [`${operation}Result`]: result }) });
    }
    case 'events': {
      if (operation === 'DescribeEventBus')
        return JSON.stringify({ CreationTime: createdAt && createdAt / 1000 });
      const Entries = entries.map(({ id }) =>
        failed?.has(id) ? { ErrorCode: failed.get(id)?.code } : { EventId: randomUUID() },
      );
      return JSON.stringify({ Entries, FailedEntryCount: Failed.length });
    }
    case 's3':
      return '';
  }
}

/** Speaks the four services' protocols, and leaves what to do with each call to `take`. */
export const destinationListener =
  (take: (call: DestinationCall) => Promise<Answer>): RequestListener =>
  (request, response) => {
    buffer(request)
      .then(async (bytes) => {
        const call = readCall(request, bytes);
        const answer = await take(call);
        const { error } = answer;
        response
          .writeHead(error?.status ?? 200)
          .end(error ? errorBody(call, error.code) : replyBody(call, answer));
      })
      .catch((error: unknown) => response.writeHead(500).end(messageOf(error)));
  };
