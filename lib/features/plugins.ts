import type { Destination, Plugins } from '../delivery/index.ts';
import { awsTargetOf } from '../destinations/aws-targets.ts';
import { awsDestination } from '../destinations/aws.ts';
import { httpDestination } from '../destinations/http.ts';
import { slackDestination } from '../destinations/slack/destination.ts';
import { askJiraAbout } from '../payloads/ask-jira.ts';
import { buildBody } from '../payloads/body.ts';
import { decideWhatMayLeave } from '../payloads/what-may-leave.ts';
import type { Host } from '../platform/host.ts';
import { tracksIssues, type Webhook } from '../webhooks/webhook.ts';
import { withAlerts, withExits } from './alerts/review.ts';
import { summariseBacklog } from './alerts/summary.ts';
import { updateMirrorRecord } from './mirror/record.ts';
import { queueDestination } from './queues/destination.ts';
import { scriptDestination } from './scripts/destination.ts';
import { skippingEchoes } from './scripts/echoes.ts';
import { withoutDeleted } from './take-back/review.ts';

function destinationFor(host: Host, webhook: Webhook): Destination {
  const { destination } = webhook;
  switch (destination.kind) {
    case 'http':
      return httpDestination(host, webhook, destination.batch);
    case 'slack':
      return slackDestination(host, webhook);
    case 'script':
      return scriptDestination(host, webhook, destination);
    case 'queue':
      return queueDestination(host, destination.name);
    default:
      return awsDestination(host, webhook, awsTargetOf(host, destination));
  }
}

/** All the destinations and kinds of payload, in the form that the delivery core takes them. */
export const plugins: Plugins = {
  destinationFor,
  review: withAlerts(withoutDeleted(skippingEchoes(decideWhatMayLeave))),
  buildBody,
  askJira: withExits(askJiraAbout),
  updateRecords: updateMirrorRecord,
  keepsLane: (webhook, receiver, { alert }) =>
    tracksIssues(webhook) && (receiver.has === 'copy' || alert !== undefined),
  beforeRound: summariseBacklog,
};
