// What `doctor` checks, and its advice for each fault.
import type { Concern } from '../../admin/overview/attention.ts';
import type { ConnectionView } from '../../admin/routes/jira.ts';
import type { Status } from '../../admin/routes/overview.ts';
import type { SiteView } from '../../admin/routes/sites.ts';
import { USUAL_SECONDS } from '../../admin/sites/catch-up-summary.ts';
import type { WebhookView } from '../../admin/webhooks/view.ts';
import { webhookEventsOf } from '../../jira/webhook-events.ts';
import { DAY } from '../../platform/clock.ts';
import { counted } from '../../platform/words.ts';
import type { Api } from '../api.ts';
import { catchUpLine } from '../catch-up.ts';
import {
  askForAdmin,
  type EventsUrlOptions,
  findEventsUrl,
  loadRegistration,
  UNREACHABLE,
} from '../registration.ts';
import type { Session } from '../session.ts';
import { commandFor } from '../sites.ts';
import { shortTime } from '../text.ts';

/** The outcome of one of `doctor`'s checks. */
export interface Outcome {
  /** Only `fail` makes the command fail. */
  result: 'ok' | 'skip' | 'warn' | 'fail';
  detail: string;
  /** What the user should do about it. */
  advice?: string;
}

const outcome =
  (result: Outcome['result']) =>
  (detail: string, advice?: string): Outcome => ({ result, detail, advice });

export const ok = outcome('ok');
export const skip = outcome('skip');
export const warn = outcome('warn');
export const fail = outcome('fail');

export async function checkConnection(
  api: Api,
  { name: site, jira: connection }: SiteView,
): Promise<Outcome> {
  const connect = commandFor(connection?.pollOnly ? 'connect --poll' : 'connect', site);
  if (!connection)
    return warn(
      'None is saved. Catch-up, schedules, backfill and some filters need one.',
      `Run ${connect}.`,
    );
  const { status, error = '' } = await api.call('GET /sites/{name}/jira/check', { name: site });
  if (status === 'ok') return ok(`${connection.baseUrl} accepts the saved token.`);
  const changed = status === 'refused' ? 'token' : 'address';
  return fail(`${error}.`, `If the ${changed} has changed, run ${connect}.`);
}

export function checkCatchUp({ name: site, jira: connection }: SiteView): Outcome[] {
  if (!connection) return [];
  if (!connection.catchUpUnset) return [ok(catchUpLine(connection))];
  const command = commandFor(`catch-up --seconds ${USUAL_SECONDS.withWebhook}`, site);
  return [
    warn(
      'Catch-up is off, so an event that Jira fails to send is lost.',
      `Run ${command}, with --jql if Jira's webhook covers only some issues. --seconds 0 leaves it off.`,
    ),
  ];
}

const POLLING = 'The site runs on polling alone, so Jira need send no webhooks.';

export async function checkRegistration(
  session: Session,
  connection: ConnectionView | undefined,
  options: EventsUrlOptions,
): Promise<Outcome> {
  if (!connection) return skip('It needs a Jira connection.');
  if (connection.pollOnly) return skip(POLLING);
  const url = await findEventsUrl(session, connection, options);
  if (!url) return skip(`${UNREACHABLE}.`);
  const admin = await askForAdmin(session, connection, 'skip');
  if (!admin) return skip("It needs a Jira admin's token, in HOOKWELL_JIRA_ADMIN_TOKEN.");

  const register = `Run ${commandFor('register', options.site)}.`;
  const found = await loadRegistration(admin, url);
  if (!found) return fail(`Jira has no webhook for ${url}.`, register);
  const webhook = `Jira's webhook "${found.name}"`;
  if (!found.enabled) return fail(`${webhook} is disabled.`, register);
  if (found.signed === false)
    return fail(`${webhook} has no secret, so its events are refused.`, register);
  if (found.jql && !connection.jql && connection.catchUpSeconds > 0)
    return warn(
      `${webhook} sends only issues that match ${found.jql}, but catch-up recovers the events of every issue.`,
      `Give that filter to ${commandFor('catch-up --jql', options.site)}, or remove it with ${commandFor('register', options.site)}.`,
    );
  const missing = webhookEventsOf(connection.deployment).filter(
    (name) => !found.events.includes(name),
  );
  return missing.length > 0
    ? warn(
        `${webhook} leaves out ${counted(missing.length, 'event')}, such as ${missing[0]}.`,
        register,
      )
    : ok(
        `${webhook} sends every event${found.jql && ` of issues that match ${found.jql}`} to ${url}.`,
      );
}

/** How long without an event is suspicious. It must be longer than a weekend. */
const QUIET_MS = 3 * DAY;

export function checkEvents(
  { lastEventAt, jira }: Pick<SiteView, 'lastEventAt' | 'jira'>,
  now: number,
  site?: string,
): Outcome {
  if (jira?.pollOnly) return ok(POLLING);
  const advice = `Edit an issue and look again. If nothing comes, run ${commandFor('register', site)}.`;
  if (lastEventAt === null) return warn('Jira has sent no signed event yet.', advice);
  const detail = `Jira last sent an event at about ${shortTime(lastEventAt)}.`;
  return now - Date.parse(lastEventAt) > QUIET_MS ? warn(detail, advice) : ok(detail);
}

export function checkDeliveryQueue({ deliveryQueue }: Status, concerns: Concern[]): Outcome[] {
  const troubles = troublesAbout(concerns, 'delivery-queue');
  if (troubles.length > 0) return troubles;
  return [ok(`${counted(deliveryQueue.rows, 'row')} waiting, and none stuck.`)];
}

/** A webhook that reconciles may have been meant as a mirror. A chat message or an alert cannot be one. */
function checkDailyVerification(webhook: WebhookView): Outcome[] {
  const { name, mirror, reconcileSeconds, preset, slack, on } = webhook;
  if (mirror || !reconcileSeconds || preset || slack || on === 'enter') return [];
  return [
    ok(
      `${name} has reconcileSeconds but is not a mirror, so it is not verified daily. If its receiver keeps a copy of Jira, set "mirror: true", which sends it every issue.`,
    ),
  ];
}

export function checkWebhooks(webhooks: WebhookView[], concerns: Concern[]): Outcome[] {
  if (webhooks.length === 0)
    return [
      warn(
        'There are no webhooks, so every event is ignored.',
        'Add one in the console, or with `hookwell apply`.',
      ),
    ];
  const untroubled = webhooks.filter(({ id }) => !concerns.some((each) => each.id === id));
  const remarks = untroubled.flatMap(({ name, health: { state } }) => {
    if (state === 'slow')
      return warn(`${name} is slow.`, 'Have the receiver answer first and work afterwards.');
    return state === 'disabled' ? warn(`${name} is disabled.`) : [];
  });
  const outcomes = [...troublesAbout(concerns, 'webhook'), ...remarks];
  if (outcomes.length === 0) outcomes.push(ok(`${webhooks.length} healthy.`));
  return [...outcomes, ...webhooks.flatMap(checkDailyVerification)];
}

const READ_THE_LOG = "Look for errors in the service's own log.";
const RECOVERED = 'Catch-up recovers the lost events, if it is on.';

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
  'jira-silent': 'Run <connect> to register the webhook again, or add --poll to do without one.',
  'catch-up-failing': 'Fix the Jira connection, or its jql. Nothing is skipped meanwhile.',
  'catch-up-behind':
    'Check that Jira is not slow, or limiting requests. Nothing is skipped meanwhile.',
  'catch-up-unreadable': 'Open the issue in Jira, and repair or delete it.',
  'bad-signature': `If they are Jira's, run <connect>. ${RECOVERED}`,
  'bad-body': `Check what sends them. ${RECOVERED}`,
  'too-large': `Look for an issue with a very large field. ${RECOVERED}`,
  'alarms-unwatched': undefined,
};

export function outcomeOf({ code, id = '', team, severity, summary, cause }: Concern): Outcome {
  const report = severity === 'error' || code === 'webhook-failing' ? fail : warn;
  const advice = ADVICE[code]
    ?.replace('<name>', team === undefined ? id : `${id} --team ${team}`)
    .replace('<connect>', commandFor('connect', id));
  return report(
    `${summary}${team === undefined ? '' : `, in the team ${team}`}.${cause ? ` ${cause}` : ''}`,
    advice,
  );
}

/** The Overview's concerns about one kind of thing. */
export const troublesAbout = (concerns: Concern[], about: Concern['about']): Outcome[] =>
  concerns
    .filter((concern) => concern.about === about && concern.code !== 'alarms-unwatched')
    .map(outcomeOf);
