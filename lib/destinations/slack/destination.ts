// Posts as a Slack bot, with one thread for each issue.
import type {
  Destination,
  Failure,
  Message,
  NotSent,
  Outcome,
  SendOptions,
} from '../../delivery/index.ts';
import type { Body } from '../../jira/events/body.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { eventsIn } from '../../jira/events/naming.ts';
import { renderPayload } from '../../payloads/body.ts';
import { issueCardOf } from '../../payloads/chat/event.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId } from '../../platform/ids.ts';
import { idAt, type Json, own } from '../../platform/json.ts';
import type { Slack } from '../../webhooks/slack.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { loadCredentials, withCredentials } from '../credentials.ts';
import { callSlack, type SlackReply } from './api.ts';
import { loadThread, saveThread, type Thread } from './threads.ts';

interface Sending {
  host: Host;
  webhook: Webhook;
  slack: Slack;
  message: Message;
  options: SendOptions;
}

/** The thread's first message is gone or closed, so the issue needs a new thread. */
const THREAD_IS_LOST = [
  'message_not_found',
  'thread_not_found',
  'cant_update_message',
  'edit_window_closed',
  'cannot_reply_to_message',
  'restricted_action_thread_locked',
];

/** A post, and then either an update or a second post that starts a new thread. */
const CALLS_PER_MESSAGE = 2;

async function call(sending: Sending, method: string, input: Json): Promise<SlackReply> {
  const { host, webhook, slack, options } = sending;
  if (!(await options.isStillWanted())) return { outcome: { kind: 'not-sent' } };
  const timeoutMs = Math.min(webhook.timeoutSeconds * SECOND, options.deadline - host.clock.now());
  return callSlack(host, slack, method, input, timeoutMs);
}

const contentOf = ({ body }: Message): Json => JSON.parse(body.toString()) as Json;

const post = (sending: Sending, thread?: Thread): Promise<SlackReply> =>
  call(sending, 'chat.postMessage', {
    ...contentOf(sending.message),
    channel: thread?.channel ?? sending.slack.channel,
    thread_ts: thread?.ts,
  });

const isIssueEvent = ({ eventType }: Message): boolean => typeNamed(eventType).noun === 'issue';

/** A test and a list are about no one issue. A link belongs to the issue that it starts from. */
function issueIdOf({ payload }: Message): string | undefined {
  if (!payload || own(payload, 'hookwell', 'test')) return undefined;
  return idAt(payload, 'issue', 'id') ?? eventsIn(payload)[0]?.issueIds[0];
}

/**
 * What the first message should now show, as arguments of `chat.update`. It is made only from the
 * payload that has just been allowed to leave, so it can show nothing that the reply may not.
 */
async function updateFor(
  { host, webhook, message }: Sending,
  { keepsText }: Thread,
): Promise<Json> {
  const payload = message.payload as Body;
  const hasGone =
    own(payload, 'hookwell', 'left') === true || typeNamed(message.eventType).phase === 'delete';
  const { text, blocks } = hasGone
    ? contentOf(message)
    : (JSON.parse(
        await renderPayload(host, message.format, issueCardOf(payload), { siteId: webhook.siteId }),
      ) as Json);
  const mustClear = hasGone && own(payload, 'hookwell', 'leftReason') !== 'filter';
  // Slack keeps a message's text and blocks when an update gives only attachments.
  return keepsText && !mustClear
    ? { attachments: [{ fallback: text, blocks }] }
    : { text, blocks, attachments: [] };
}

/** Updates a thread's first message, and saves the thread. Returns a failure that a retry could fix. */
async function updateFirstMessage(
  sending: Sending,
  issueId: string,
  thread: Thread,
): Promise<Failure | NotSent | undefined> {
  const update = await updateFor(sending, thread);
  const shownId = derivedId(JSON.stringify(update));
  if (shownId === thread.shownId) return undefined;
  const { channel, ts } = thread;
  const { outcome, error = '' } = await call(sending, 'chat.update', { ...update, channel, ts });
  if (outcome.kind !== 'accepted' && !THREAD_IS_LOST.includes(error)) return outcome;
  const updated = { ...thread, shownId, keepsText: thread.keepsText && !update.blocks };
  await saveThread(
    sending.host,
    sending.webhook,
    issueId,
    outcome.kind === 'accepted' ? updated : undefined,
  );
  return undefined;
}

/** A posted message must not be posted again, so an error in the work after it is only logged. */
async function afterPost(
  { host, webhook }: Sending,
  outcome: Outcome & { kind: 'accepted' },
  work: () => Promise<void>,
): Promise<Outcome> {
  try {
    await work();
    return outcome;
  } catch (error) {
    const note = "It was posted, but its thread's first message could not be brought up to date";
    host.log.warn(note, { webhookId: webhook.id, error });
    return { ...outcome, response: `${note}: ${(error as Error).message}` };
  }
}

async function postInThread(sending: Sending, issueId: string): Promise<Outcome> {
  const { host, webhook, message } = sending;
  const { deliveryId } = message;
  const save = (thread: Thread): Promise<void> => saveThread(host, webhook, issueId, thread);
  const thread = await loadThread(host, webhook, issueId);
  if (thread?.deliveryId === deliveryId)
    return { kind: 'accepted', statusCode: 200, response: 'An earlier attempt posted it' };

  if (thread) {
    const { outcome, error = '' } = await post(sending, thread);
    if (outcome.kind === 'accepted')
      return afterPost(sending, outcome, async () => {
        const posted = { ...thread, deliveryId };
        await save(posted);
        // Only an issue's own lane is in order, so only its events can be trusted to be the newest.
        const failure =
          isIssueEvent(message) && (await updateFirstMessage(sending, issueId, posted));
        if (failure) throw new Error('error' in failure ? failure.error : 'There was no time left');
      });
    if (!THREAD_IS_LOST.includes(error)) return outcome;
  }

  const { outcome, json } = await post(sending);
  const [channel, ts] = [idAt(json, 'channel'), idAt(json, 'ts')];
  if (outcome.kind !== 'accepted' || !channel || !ts) return outcome;
  const keepsText = !isIssueEvent(message) || message.payload?.comment !== undefined;
  return afterPost(sending, outcome, () => save({ channel, ts, keepsText, deliveryId }));
}

/** No later edit of a secured issue will correct its first message, so a failure here fails the delivery. */
async function clearFirstMessage(
  sending: Sending,
  issueId: string,
): Promise<Failure | NotSent | undefined> {
  const thread = await loadThread(sending.host, sending.webhook, issueId);
  return thread && updateFirstMessage(sending, issueId, thread);
}

async function send(sending: Sending): Promise<Outcome> {
  const { webhook, slack, message } = sending;
  const issueId = slack.thread ? issueIdOf(message) : undefined;
  if (issueId && own(message.payload, 'hookwell', 'leftReason') === 'restricted') {
    const failure = await clearFirstMessage(sending, issueId);
    if (failure) return failure;
    if (!webhook.notifyOnLeave)
      return {
        kind: 'accepted',
        statusCode: 200,
        response: 'Any first message of its thread was cleared, and nothing was posted',
      };
  }
  return issueId ? postInThread(sending, issueId) : (await post(sending)).outcome;
}

export function slackDestination(host: Host, webhook: Webhook): Destination {
  return {
    // One message at a time, across the service. Two at once could each start a thread for one issue.
    limits: {
      items: 1,
      bytes: Infinity,
      timeMs: CALLS_PER_MESSAGE * webhook.timeoutSeconds * SECOND,
      concurrency: 1,
      needsOneWorker: true,
    },
    warmUp: () => loadCredentials(host, webhook),
    send([message], options) {
      // A message from a Jira that has been replaced stays in that Jira's threads.
      const onItsJira = { ...webhook, siteId: message?.siteId ?? '' };
      return withCredentials(host, webhook, ({ slack }) =>
        send({
          host,
          webhook: onItsJira,
          slack: slack as Slack,
          message: message as Message,
          options,
        }),
      );
    },
  };
}
