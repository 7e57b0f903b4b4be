// Keeps a Slack bot from posting what has been deleted while its delivery waited. No later request
// would take such a message back.
import type { Candidate, Decision, Permission } from '../../delivery/index.ts';
import { shownBy } from '../../destinations/slack/shown.ts';
import { issueEntity } from '../../events/restrictions.ts';
import { loadTakeBackRequests } from '../../events/take-backs.ts';
import { siteOf, splitSiteKey } from '../../jira/site.ts';
import { buildPayload, draftSourceOf } from '../../payloads/body.ts';
import { inputsOf } from '../../payloads/kinds.ts';
import type { Host } from '../../platform/host.ts';
import { isBot } from '../../webhooks/former-bots.ts';
import type { Webhook } from '../../webhooks/webhook.ts';

/** A delivery about a deleted entity is skipped. A list, or an edit that came with a comment, goes without it. */
export async function withoutDeleted(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
  given: Permission,
): Promise<Decision | Permission> {
  if (!isBot(webhook)) return given;
  const { lane, delivery, events } = candidate;
  const subjects = [
    splitSiteKey(lane.entity).key,
    ...events.flatMap(({ issueIds }) => issueIds.map(issueEntity)),
  ];
  const earlier = given.isRepeat ? delivery.unconfirmed : undefined;
  let inputs = inputsOf(earlier ?? given);

  // Leaving an issue out of a long list makes room for another, which must be checked too.
  for (let permission = given; ;) {
    const source = draftSourceOf(webhook, candidate, { ...permission, inputs });
    const shown = shownBy(await buildPayload(host, webhook.format, source));
    const { hidden = [] } = inputs;
    const entities = shown.map(({ entity }) => entity).filter((each) => !hidden.includes(each));
    const requests = await loadTakeBackRequests(host, siteOf(events[0]), entities);
    const deleted = entities.filter((entity) => requests.get(entity)?.deleted);
    if (deleted.length === 0) return permission;
    if (deleted.some((entity) => subjects.includes(entity)))
      return { type: 'skip', code: 'deleted-since' };
    inputs = { ...inputs, hidden: [...hidden, ...deleted].sort() };
    permission = { ...permission, isRepeat: false, inputs };
  }
}
