import type { Concern } from '../../admin/overview/attention.ts';
import type { Status } from '../../admin/routes/overview.ts';
import type { WebhookView } from '../../admin/webhooks/view.ts';
import { DAY } from '../../platform/clock.ts';
import { counted } from '../../platform/words.ts';
import { commandFor } from '../sites.ts';
import { shortTime } from '../text.ts';
import { ok, type Outcome, warn } from './outcome.ts';
import { troublesAbout } from './troubles.ts';

/** How long without an event is suspicious. It must be longer than a weekend. */
const QUIET_MS = 3 * DAY;

export function checkEvents(
  { lastEventAt }: Pick<Status, 'lastEventAt'>,
  now: number,
  site?: string,
): Outcome {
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
  return outcomes.length > 0 ? outcomes : [ok(`${webhooks.length} healthy.`)];
}
