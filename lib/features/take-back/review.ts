// Keeps a Slack bot from posting what has been deleted while its delivery waited. No later request
// would take such a message back.
import type { Plugins } from '../../delivery/index.ts';
import { shownBy } from '../../destinations/slack/shown.ts';
import { issueEntity } from '../../events/restrictions.ts';
import { loadTakeBackRequests } from '../../events/take-backs.ts';
import { siteOf, splitSiteKey } from '../../jira/site.ts';
import { buildPayload, draftSourceOf } from '../../payloads/body.ts';
import { inputsOf } from '../../payloads/kinds/policy.ts';
import { isBot } from '../../webhooks/former-bots.ts';

/** A delivery about a deleted entity is skipped. A list, or an edit that came with a comment, goes without it. */
export const withoutDeleted =
  (review: Plugins['review']): Plugins['review'] =>
  async (host, webhook, candidate) => {
    const decision = await review(host, webhook, candidate);
    if (decision.type !== 'send' || !isBot(webhook)) return decision;
    const { lane, delivery, events } = candidate;
    const subjects = [
      splitSiteKey(lane.entity).key,
      ...events.flatMap(({ issueIds }) => issueIds.map(issueEntity)),
    ];
    const earlier = decision.isRepeat ? delivery.unconfirmed : undefined;
    let inputs = inputsOf(earlier ?? decision);

    // Leaving an issue out of a long list makes room for another, which must be checked too.
    for (let permission = decision; ;) {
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
  };
