import type { Concern } from '../../admin/overview/attention.ts';
import { commandFor } from '../sites.ts';
import { fail, type Outcome, warn } from './outcome.ts';

const READ_THE_LOG = "Look for errors in the service's own log.";
const BACKFILL = 'A mirror then needs a backfill, unless it reconciles.';

/** `<name>` stands for what the trouble is about, and `<connect>` for the command that connects its site. */
const ADVICE: Record<Concern['code'], string | undefined> = {
  'webhook-failing':
    'See why with `hookwell logs --status failed`. What is held is sent once that is fixed.',
  'webhook-disabled': 'When the receiver is ready, run `hookwell webhooks enable <name>`.',
  'webhook-auto-disabled': 'Fix the receiver, then run `hookwell webhooks enable <name>`.',
  'waiting-for-jira':
    'Fix the Jira connection, or the jql that the cause names. What is held is sent once Jira answers.',
  'mirror-unverified':
    'Check the cause, then run `hookwell webhooks verify <name>`, with --confirm if it asks.',
  'backfill-failed':
    'Fix the cause, then run `hookwell webhooks backfill <name>`, or add --cancel to dismiss it.',
  'delivery-stuck': 'See why with `hookwell logs --status failed`.',
  'delivery-abandoned':
    'Replay them from the log, or run `hookwell webhooks dismiss-abandoned <name>`.',
  'not-taken-back': 'Fix the cause, or delete the messages in Slack. Hookwell keeps trying.',
  'queue-stuck': 'Fix the script, or run `hookwell queues resume <name>`.',
  'message-failed': 'Requeue or delete them.',
  'failing-job': READ_THE_LOG,
  overdue: `See \`hookwell delivery-queue\`. ${READ_THE_LOG}`,
  'sweep-stopped': `Check that its schedule is enabled. ${READ_THE_LOG}`,
  'jira-refused': 'Run <connect> with a new token.',
  'bad-signature': `If they are Jira's, run <connect>. ${BACKFILL}`,
  'bad-body': `Check what sends them. ${BACKFILL}`,
  'too-large': `Look for an issue with a very large field. ${BACKFILL}`,
  'alarms-unwatched': undefined,
};

export function outcomeOf({ code, id = '', severity, summary, cause }: Concern): Outcome {
  const report = severity === 'error' || code === 'webhook-failing' ? fail : warn;
  const advice = ADVICE[code]
    ?.replace('<name>', id)
    .replace('<connect>', commandFor('connect', id));
  return report(`${summary}.${cause ? ` ${cause}` : ''}`, advice);
}

/** The Overview's concerns about one kind of thing. */
export const troublesAbout = (concerns: Concern[], about: Concern['about']): Outcome[] =>
  concerns
    .filter((concern) => concern.about === about && concern.code !== 'alarms-unwatched')
    .map(outcomeOf);
