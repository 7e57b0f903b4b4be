// Adds alerts to two of the core's plugins, by wrapping them.
import type { Candidate, Permission, Plugins } from '../../delivery/index.ts';
import { lookUpMembers } from '../../destinations/slack/members.ts';
import { buildPayload, draftSourceOf } from '../../payloads/body.ts';
import { mentionedIn } from '../../payloads/chat/mentions.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { withLeaveNoticeIfSecured, withExitNoted, withIgnoredSkipped } from './exits.ts';
import { decideWhenToSend } from './when-to-send.ts';

/** Adds the Slack ids of the people to mention. They are stored with the request, so that a repeat and the log give the same bytes. */
async function withSlackIds(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
  permission: Permission,
): Promise<Permission> {
  const { destination } = webhook;
  const mention = destination.kind === 'slack' ? destination.mention : undefined;
  if (!mention || webhook.source.kind === 'schedule' || permission.isRepeat) return permission;
  const source = draftSourceOf(webhook, candidate, permission);
  const payload = await buildPayload(host, webhook.format, source);
  const slackIds = await lookUpMembers(host, webhook, mentionedIn(payload, mention));
  return slackIds ? { ...permission, inputs: { ...permission.inputs, slackIds } } : permission;
}

/** Decides when an alert is sent, before `review` decides what may leave. */
export const withAlerts =
  (review: Plugins['review']): Plugins['review'] =>
  async (host, webhook, candidate) => {
    const decision =
      (await decideWhenToSend(host, webhook, candidate)) ??
      (await review(host, webhook, candidate));
    return decision.type === 'send'
      ? withSlackIds(host, webhook, candidate, decision)
      : withLeaveNoticeIfSecured(host, webhook, candidate, decision);
  };

/** Applies the amendments in `exits.ts` to each decision that follows an answer from Jira. */
export const withExits =
  (askJira: Plugins['askJira']): Plugins['askJira'] =>
  async (host, endpoint, waiting) => {
    const answers = await askJira(host, endpoint, waiting);
    const decisions = await eachOf(waiting.entries(), 8, async ([index, subject]) => {
      let decision = answers.decisions[index];
      for (const amend of [withExitNoted, withIgnoredSkipped, withLeaveNoticeIfSecured])
        decision &&= await amend(host, endpoint.webhook, subject, decision);
      return decision;
    });
    return { ...answers, decisions };
  };
