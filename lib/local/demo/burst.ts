import { once } from 'node:events';
import { styleText } from 'node:util';
import { changeItemsOf } from '../../jira/events/body.ts';
import { hubSignature } from '../../jira/events/signature.ts';
import { SECOND, systemClock } from '../../platform/clock.ts';
import { own } from '../../platform/json.ts';
import { counted } from '../../platform/words.ts';
import type { IssueFields } from '../jira/jira.ts';
import type { ReceivedRequest } from '../receiver.ts';
import { type Stage, WINDOW_SECONDS } from './stage.ts';

const PAUSE_MS = 200;

const EDITS: Partial<IssueFields>[] = [
  { summary: 'Checkout fails for saved cards' },
  { priority: 'Highest' },
  { assignee: 'Developer' },
  { status: 'In Progress' },
  { priority: 'Medium' },
  { assignee: 'On-call engineer' },
  { status: 'In Review' },
];

const heading = (text: string): void => console.log(`\n${styleText('bold', text)}\n`);
const line = (name: string, text: string): void =>
  console.log(`  ${styleText('dim', name.padEnd(12))}${text}`);

function showChanges(body: unknown): void {
  for (const item of changeItemsOf(body)) {
    const [from, to] = ['fromString', 'toString'].map(
      (key) => (own(item, key) as string | null) ?? '(none)',
    );
    line(item.field ?? '', `${from} → ${to}`);
  }
}

function showDelivery({ headers, body, json }: ReceivedRequest, secret: string): void {
  if (headers['x-hub-signature'] !== hubSignature(secret, body))
    throw new Error("The delivery's signature is wrong");
  line('webhook-id', String(headers['webhook-id']));
  line('signature', styleText('green', 'verified'));
  line('history', `${json.hookwell.history.length} events`);
  heading('Its net changes, without what was changed back:');
  showChanges(json);
}

/** Edits one issue several times, and shows what the receiver gets. */
export async function showBurst(
  { jira, receiver, api, post }: Stage,
  stopped: AbortSignal,
): Promise<void> {
  const webhook = { name: 'Issue sync', url: `${receiver.url}/sync`, events: ['issue'] };
  const { secret = '' } = await api('POST /webhooks', { body: webhook });
  const { issueKey } = jira.create({ project: 'WEB', issuetype: 'Bug', summary: 'Checkout fails' });

  heading(`Jira sends ${EDITS.length} webhooks, as people edit ${issueKey}:`);
  for (const fields of EDITS) {
    await systemClock.sleep(PAUSE_MS, stopped);
    if (stopped.aborted) return;
    const event = jira.edit(issueKey, fields);
    await post(event);
    showChanges(event.body);
  }
  const editedAt = Date.now();

  heading(`Hookwell waits until the issue has been quiet for ${WINDOW_SECONDS} seconds...`);
  const { requests } = receiver;
  const hasAll = (): boolean =>
    requests.flatMap(({ json }) => json.hookwell.history).length >= EDITS.length;
  await Promise.race([receiver.waitFor(hasAll), once(stopped, 'abort')]);
  if (!hasAll()) return;
  const last = requests.at(-1) as ReceivedRequest;
  const deliveries = counted(requests.length, 'delivery', 'deliveries');
  const seconds = ((last.at - editedAt) / SECOND).toFixed(1);
  line('received', `${deliveries}, ${seconds} s after the last edit`);
  showDelivery(last, secret);
}
