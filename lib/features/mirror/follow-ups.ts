// The repairs that a mirror's own deliveries call for. `repair.ts` makes them.
import {
  type Candidate,
  type Decision,
  type DeliveryInLane,
  hasCopyAt,
  LEAVE,
} from '../../delivery/index.ts';
import { requestRepair } from '../../events/repair-requests.ts';
import { issueEntity } from '../../events/restrictions.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { siteKey } from '../../jira/site.ts';
import type { Host } from '../../platform/host.ts';
import { mirroredNounsOf, type Webhook } from '../../webhooks/webhook.ts';
import { mirrorRecordOf, mirrorsHistory } from './record.ts';

const isAboutOwnIssue = (webhook: Webhook, { lane }: DeliveryInLane): boolean =>
  lane.entity === siteKey(webhook, issueEntity(lane.elementId));

/**
 * A check in the review. An issue that enters a mirror must bring its history, comments and worklogs, and one
 * that goes must take the last two along, but Jira sends no event for those. A load or a repair sees to them itself.
 */
export async function requestRepairOfLists(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
): Promise<undefined> {
  const { lane, delivery, events } = candidate;
  const hasLists = mirroredNounsOf(webhook).length > 0;
  if (!(hasLists || mirrorsHistory(webhook)) || !isAboutOwnIssue(webhook, candidate)) return;
  if (events.every(({ backfill, repair }) => backfill ?? repair)) return;
  const { phase } = typeNamed(delivery.eventType);
  const goes = delivery.kind === LEAVE || phase === 'delete';
  const enters = phase === 'change' && !hasCopyAt(lane.receiver, webhook.receiverNumber);
  if (enters || (goes && hasLists)) await requestRepair(host, [webhook], `issue ${lane.elementId}`);
}

/** An event is skipped if the token cannot see its issue just then. A mirror is still owed what it told of. */
export async function requestRepairIfHidden(
  host: Host,
  webhook: Webhook,
  subject: DeliveryInLane,
  decision: Decision,
): Promise<void> {
  if (decision.type !== 'skip' || decision.code !== 'hidden' || decision.leftReason) return;
  const { lane } = subject;
  const issueId = isAboutOwnIssue(webhook, subject) ? lane.elementId : mirrorRecordOf(lane).issueId;
  if (issueId) await requestRepair(host, [webhook], `issue ${issueId}`);
}
