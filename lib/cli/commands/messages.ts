import { type Command, Option } from 'commander';
import type { Query } from '../../admin/client.ts';
import type { MessageView } from '../../features/queues/message.ts';
import { counted } from '../../platform/words.ts';
import {
  DEFAULT_LIMIT,
  jsonFrom,
  limitOption,
  readText,
  wholeNumber,
  yesOption,
} from '../arguments.ts';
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
      const message = await api.call('POST /queues/{name}/push', { name, body });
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
