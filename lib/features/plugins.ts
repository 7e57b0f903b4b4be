import { type Destination, type Endpoint, openEndpoint, type Plugins } from '../delivery/index.ts';
import { awsTargetOf } from '../destinations/aws-targets.ts';
import { awsDestination } from '../destinations/aws.ts';
import { httpDestination } from '../destinations/http.ts';
import { slackDestination } from '../destinations/slack/destination.ts';
import { buildBody } from '../payloads/body.ts';
import type { Host } from '../platform/host.ts';
import { inTeam } from '../platform/team-scope.ts';
import { requireWebhook } from '../webhooks/config.ts';
import { tracksIssues, type Webhook } from '../webhooks/webhook.ts';
import { summariseBacklog } from './alerts/summary.ts';
import { withFingerprint } from './mirror/fingerprint.ts';
import { updateMirrorRecord } from './mirror/record.ts';
import { queueDestination } from './queues/destination.ts';
import { askJira, review } from './review.ts';
import { scriptDestination } from './scripts/destination.ts';

function destinationFor(host: Host, webhook: Webhook): Destination {
  const { destination } = webhook;
  switch (destination.kind) {
    case 'http':
      return httpDestination(host, webhook, destination.batch);
    case 'slack':
      return slackDestination(host, webhook);
    case 'script':
      return scriptDestination(inTeam(host, webhook.team), webhook, destination);
    case 'queue':
      return queueDestination(inTeam(host, webhook.team), webhook, destination.name);
    default:
      return awsDestination(host, webhook, awsTargetOf(host, destination));
  }
}

/** All the destinations and kinds of payload, in the form that the delivery core takes them. */
export const plugins: Plugins = {
  destinationFor,
  review,
  buildBody: (host, webhook, source) => buildBody(host, webhook, source).then(withFingerprint),
  askJira,
  updateRecords: updateMirrorRecord,
  keepsLane: (webhook, receiver, { alert }) =>
    ((webhook.hasTrackedIssues ?? tracksIssues(webhook)) &&
      (receiver.has === 'copy' || receiver.othersWithCopy !== undefined)) ||
    (webhook.source.kind === 'entries' && alert !== undefined),
  beforeRound: summariseBacklog,
};

/** Throws a 404 if there is no such webhook. */
export const requireEndpoint = async (host: Host, webhookId: string): Promise<Endpoint> =>
  openEndpoint(host, plugins, await requireWebhook(host, webhookId));
