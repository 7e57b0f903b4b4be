import { type Command, Option } from 'commander';
import type { Body, Query } from '../../admin/client.ts';
import type { MessageView } from '../../features/queues/message.ts';
import { own } from '../../platform/json.ts';
import { counted } from '../../platform/words.ts';
import {
  DEFAULT_LIMIT,
  jsonFrom,
  labelOf,
  limitOption,
  readText,
  wholeNumber,
  yesOption,
} from '../arguments.ts';
import { EXIT, usageError } from '../failure.ts';
import type { Session } from '../session.ts';
import { siteOption } from '../sites.ts';
import { deleteAll } from '../watch.ts';

const TAKES = [
  ['peek', 'read the next messages without taking them'],
  ['pull', 'take the next messages, and hold them until they are settled'],
  ['consume', 'take the next messages, and delete them'],
] as const;

const SETTLES = [
  ['ack', 'delete a processing message'],
  ['reject', 'mark a processing message as failed'],
  ['requeue', 'return a processing or failed message to pending'],
] as const;

type Status = Query<'GET /queues/{name}/messages'>['status'];

const statusOption = (): Option =>
  new Option('--status <status>', 'only these').choices(['pending', 'processing', 'failed']);

const issueOption = (): Option =>
  new Option('--issue <key>', "check this issue against the queue's context");

const delayOption = (): Option =>
  new Option('--delay-seconds <seconds>', 'let nobody take it until then').argParser(
    wholeNumber(0),
  );

function showMessages(session: Session, messages: MessageView[]): void {
  session.showList(messages, 'messages', {
    id: ({ id }) => id,
    status: ({ status }) => status,
    priority: ({ priority }) => priority,
    attempts: ({ attempts }) => attempts,
    ...(messages[0]?.receipt && { receipt: ({ receipt }: MessageView) => receipt }),
    ...(messages.some(({ reason, error }) => reason ?? error) && {
      reason: ({ reason, error }: MessageView) => reason ?? error,
    }),
    payload: ({ payload }) => JSON.stringify(payload),
  });
}

/** The list in a file. The API checks its items. */
async function readList({ terminal }: Session, file: string): Promise<unknown[]> {
  const list = jsonFrom(await readText(terminal, file), `The text of ${labelOf(file)}`);
  if (Array.isArray(list)) return list;
  throw usageError(`The text of ${labelOf(file)} must be a JSON list of messages.`);
}

function batchCommands(queues: Command, session: Session): void {
  const { api } = session;
  const batchCommand = (name: string, description: string, items: string): Command =>
    queues
      .command(`${name} <queue>`)
      .description(description)
      .argument('<file>', `a JSON list of ${items}, or - for standard input`)
      .addOption(issueOption())
      .addOption(siteOption('the site that the issue is in'));

  batchCommand(
    'push-batch',
    'push up to 500 messages in their order, and print their ids',
    '{payload, priority, idempotencyKey, delaySeconds}',
  ).action(async (name: string, file: string, options: object) => {
    const messages = await readList(session, file);
    const body = { ...options, messages } as Body<'POST /queues/{name}/push'>;
    const reply = await api.call('POST /queues/{name}/push', { name, body });
    const { items } = reply as { items: MessageView[] };
    session.show(items, items.map(({ id }) => id).join('\n'));
  });

  batchCommand(
    'ack-batch',
    'delete up to 500 processing messages',
    '{id, receipt}, as pull --json prints',
  ).action(async (name: string, file: string, options: object) => {
    const messages = (await readList(session, file)).map((each) => ({
      id: own(each, 'id'),
      receipt: own(each, 'receipt'),
    }));
    const body = { ...options, messages } as Body<'POST /queues/{name}/ack'>;
    const { items } = await api.call('POST /queues/{name}/ack', { name, body });
    const failed = items.filter(({ ok }) => !ok);
    for (const { id, error } of failed) session.note(`${id}: ${error}`);
    session.show(items, `Deleted ${counted(items.length - failed.length, 'message')}.`);
    if (failed.length > 0) session.exitCode = EXIT.failed;
  });
}

/** These commands' options have the same names as the API's keys, and are sent unchanged. */
export function messageCommands(queues: Command, session: Session): void {
  const { api, terminal } = session;
  queues
    .command('push <queue>')
    .description('push a message, and print its id')
    .argument('<payload>', 'JSON, or - to read it from standard input')
    .option('--priority <number>', 'higher goes first', wholeNumber())
    .option('--idempotency-key <key>', 'a second push with this key adds nothing')
    .addOption(delayOption())
    .addOption(issueOption())
    .addOption(siteOption('the site that the issue is in'))
    .action(async (name: string, given: string, options: object) => {
      const text = given === '-' ? await readText(terminal, given) : given;
      const body = { ...options, payload: jsonFrom(text, 'The payload') };
      const message = (await api.call('POST /queues/{name}/push', { name, body })) as MessageView;
      session.show(message, message.id);
    });

  for (const [verb, description] of TAKES) {
    const take = queues
      .command(`${verb} <queue>`)
      .description(description)
      .option('-n, --count <count>', 'how many (default: 1)', wholeNumber(1))
      .addOption(issueOption())
      .addOption(siteOption('the site that the issue is in'))
      .action(async (name: string, options: object) => {
        const { items } = await api.call(`POST /queues/{name}/${verb}`, { name, body: options });
        showMessages(session, items);
      });
    if (verb !== 'peek')
      take.option('--wait-seconds <seconds>', 'how long to wait if none is ready', wholeNumber(0));
    if (verb === 'pull')
      take.option('--lease-seconds <seconds>', 'how long to hold them', wholeNumber(1));
  }

  for (const [verb, description] of SETTLES) {
    const settle = queues
      .command(`${verb} <message-id>`)
      .description(description)
      .option('--receipt <receipt>', 'refuse if it has been pulled again since')
      .addOption(issueOption())
      .addOption(siteOption('the site that the issue is in'))
      .action(async (id: string, options: object) => {
        const reply = await api.call(`POST /messages/{id}/${verb}`, { id, body: options });
        session.show(reply, `The message is ${reply.status}.`);
      });
    if (verb === 'reject') settle.option('--reason <text>', 'shown on the message');
    if (verb === 'requeue') settle.addOption(delayOption());
  }

  batchCommands(queues, session);

  queues
    .command('messages <queue>')
    .description('browse its messages')
    .addOption(statusOption())
    .addOption(limitOption().default(DEFAULT_LIMIT))
    .action(async (name: string, { status, limit }: { status?: Status; limit: number }) =>
      showMessages(
        session,
        await api.list('GET /queues/{name}/messages', { name, query: { status }, most: limit }),
      ),
    );

  queues
    .command('purge <queue>')
    .description('delete its messages')
    .addOption(statusOption())
    .addOption(yesOption())
    .action(async (name: string, { status, yes }: { status?: Status; yes?: boolean }) => {
      await session.confirm(`Delete ${status ? `the ${status}` : 'all'} messages of "${name}"?`, {
        yes,
      });
      const deleted = await deleteAll(session, () =>
        api.call('DELETE /queues/{name}/messages', { name, query: { status } }),
      );
      session.show({ deleted }, `Deleted ${counted(deleted, 'message')}.`);
    });
}
