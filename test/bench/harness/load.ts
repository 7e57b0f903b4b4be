import { Pool } from 'undici';
import { eachOf } from '../../../lib/platform/batches.ts';
import { type Clock, SECOND, sleepUntil } from '../../../lib/platform/clock.ts';
import type { IssueFields, JiraEvent, StandInJira } from '../../../lib/local/jira/jira.ts';
import { signedEvent } from '../../../lib/local/jira/post.ts';
import { descriptionFor, sentence } from '../../../lib/local/jira/prose.ts';

/** With a description of two passages, the stand-in's webhook is about 9 KB. */
export const standardIssue = (index: number): Partial<IssueFields> => ({
  description: [1, 2].map((part) => descriptionFor(`${index}.${part}`)).join('\n\n'),
  assignee: 'Tester',
  components: ['Checkout'],
  labels: ['customer'],
});

/** Each round gives an issue a new summary, by which a receiver's state can be told. */
export const editOf = (jira: StandInJira, id: string, round: number) =>
  jira.edit(id, { summary: `${sentence(id, 6)} (${round})` });

/** Tests several fields, and takes a standard issue. */
export const takingFilter = (index: number) =>
  `project = ABC AND issuetype in (Task, Bug) AND (labels = customer OR labels = team${index})`;

/** Tests several fields, and rejects a standard issue only by its last clause. */
export const rejectingFilter = (index: number) =>
  `project in (ABC, P${index}) AND status != Done AND (component = Part${index} OR labels = team${index})`;

export interface Plan {
  ids: string[];
  edits: number;
  /** How many issues are being edited at once. An issue's edits are this many events apart. */
  together: number;
}

/** The order of the edits: each group of issues has all of its rounds before the next begins. */
export function* turnsOf({ ids, edits, together }: Plan) {
  for (let first = 0; first < ids.length; first += together)
    for (let round = 0; round < edits; round++)
      for (const id of ids.slice(first, first + together)) yield { id, round };
}

/** Starts each piece of work on time, whether or not those before it have ended. */
export async function atRate<T>(
  clock: Clock,
  perSecond: number,
  items: Iterable<T>,
  work: (item: T) => Promise<unknown>,
) {
  const startedAt = clock.now();
  const started: Promise<unknown>[] = [];
  for (const item of items) {
    await sleepUntil(clock, startedAt + (started.length * SECOND) / perSecond);
    started.push(work(item));
  }
  await Promise.all(started);
}

export interface Target {
  url: string;
  jiraSecret: string;
}

export type SignedEvent = ReturnType<typeof signedEvent>;

/** As many as Jira has in flight to one host. */
const SENDERS = 30;

/** Posts webhooks as Jira does, and throws unless each is taken. */
export function senderTo({ url, jiraSecret }: Target) {
  const pool = new Pool(url, { connections: SENDERS });
  const sign = (event: Pick<JiraEvent, 'body' | 'identifier'>) => signedEvent(event, jiraSecret);
  async function post(signed: SignedEvent) {
    const reply = await pool.request({ method: 'POST', path: '/jira/events', ...signed });
    const text = await reply.body.text();
    if (!text.includes('"queued"')) throw new Error(`An event got ${reply.statusCode} ${text}`);
  }
  return {
    sign,
    post,
    send: (event: Parameters<typeof sign>[0]) => post(sign(event)),
    /** As fast as they are taken. */
    flood: <T>(items: Iterable<T>, signedOf: (item: T) => SignedEvent) =>
      eachOf(items, SENDERS, (item) => post(signedOf(item))),
  };
}
