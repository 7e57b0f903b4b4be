// The job behind a watch. It sends each event exactly once: the event is saved in the watch's
// outbox first, and a run that follows a crash stores it under the same id.
import type { Job } from '../../due/job.ts';
import { dueTable, rowKey } from '../../due/row.ts';
import { LINGER_MS, topicOf, type Watch } from '../../due/watch.ts';
import { findJira } from '../../jira/client.ts';
import { unlessUnavailable } from '../../jira/errors.ts';
import { MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { subscribesTo } from '../../webhooks/filter.ts';
import { ingest } from '../ingest/ingest.ts';
import { findQueueByQualifiedName } from '../queues/queue.ts';
import {
  advance,
  type Announcement,
  NEW_WATCH,
  type Recovery,
  type WatchState,
} from './incidents.ts';
import { signalledUntil } from './service-troubles.ts';
import type { Subject, Trouble } from './trouble.ts';
import { findTroublesOf, isSignalled } from './troubles.ts';

const CHECK_OFTEN_MS = MINUTE;
const CHECK_RARELY_MS = 5 * MINUTE;
const ASK_JIRA_AFTER_MS = 45 * SECOND;

/** Troubles that can end without an admin. They are checked often, so that a recovery shows soon. */
const SELF_HEALING = new Set<Trouble['code']>([
  'webhook-failing',
  'queue-stuck',
  'jira-refused',
  'jira-silent',
  'catch-up-failing',
  'catch-up-behind',
  'catch-up-unreadable',
]);

function idOf(subject: Subject): string {
  if ('webhookId' in subject) return subject.webhookId;
  return 'queue' in subject ? subject.queue : subject.site;
}

async function announce(host: Host, watch: Watch, announcement: Announcement): Promise<void> {
  const { eventType, at, data } = announcement;
  const body = { timestamp: at, eventType, elementId: idOf(data), data };
  // An event reaches only one site's webhooks, so it is ingested once for each site with a subscriber.
  const subscribers = (await loadConfig(host)).webhooks.filter((each) =>
    subscribesTo(each, eventType),
  );
  const identity = [watch.pk, at, data.code].filter(Boolean).join(' ');
  for (const site of new Set(subscribers.map((each) => each.site)))
    await ingest(host, body, identity, site);
  if (eventType.endsWith('.recovered')) return;
  host.log.warn('Something needs attention', { eventType, data });
  host.log.count('NewTrouble');
}

/** Makes one call. If Jira still refuses the token, the client signals again, which prolongs the trouble. */
async function isJiraStillFailing(host: Host, siteName: string): Promise<boolean> {
  const site = (await loadConfig(host)).sites.get(siteName);
  const jira = site && (await findJira(host, site));
  if (!jira) return false;
  const asking = jira.call({ method: 'GET', path: '/rest/api/2/myself' }).then(() => false);
  return unlessUnavailable(asking, () => true);
}

/**
 * Two watches look at a site's Jira, and it has recovered only when both are clear. If both have
 * announced an outage, the catch-up watch announces the one recovery, after the other has let go.
 */
async function findJiraRecovery(
  host: Host,
  topic: 'jira-refused' | 'catch-up',
  site: string,
): Promise<Recovery | 'handed-over' | 'later'> {
  const otherTopic = topic === 'catch-up' ? 'jira-refused' : 'catch-up';
  const other = await dueTable(host).get(rowKey('watch', `${otherTopic} ${site}`));
  if ((other?.state as WatchState | undefined)?.awaitsRecovery)
    return topic === 'catch-up' ? 'later' : 'handed-over';
  return { eventType: 'hookwell:jira.recovered', subject: { site, name: site } };
}

/** Undefined if the watch's subject has been deleted or disabled, or is of a kind that has no such event. */
async function findRecovery(
  host: Host,
  watch: Watch,
): Promise<Recovery | 'handed-over' | 'later' | undefined> {
  const { topic, id } = topicOf(watch);
  const { webhooksById, sites } = await loadConfig(host);
  switch (topic) {
    case 'webhook': {
      const webhook = webhooksById.get(id);
      if (!webhook?.enabled) return undefined;
      const subject = { webhookId: id, name: webhook.name, team: webhook.team };
      return { eventType: 'hookwell:webhook.recovered', subject };
    }
    case 'queue': {
      const queue = await findQueueByQualifiedName(host, id);
      if (!queue) return undefined;
      const { name, team } = queue;
      return { eventType: 'hookwell:queue.recovered', subject: { queue: name, name, team } };
    }
    case 'jira-refused':
    case 'catch-up':
      return sites.has(id) ? findJiraRecovery(host, topic, id) : undefined;
    default:
      return undefined;
  }
}

export const watchJob: Job<WatchState> = async (host, job) => {
  const watch = job.row as Watch;
  const { topic, id } = topicOf(watch);
  const now = host.clock.now();
  const asksJira = topic === 'jira-refused' && now - watch.lastSignalAt >= ASK_JIRA_AFTER_MS;
  const isJiraFailing = asksJira && (await isJiraStillFailing(host, id));

  const troubles = await findTroublesOf(host, watch);
  const before = job.state ?? NEW_WATCH;
  const recovery =
    before.awaitsRecovery && (isJiraFailing ? 'later' : await findRecovery(host, watch));
  const mustWait = recovery === 'later';
  const { state, nextAt } = advance(before, troubles, mustWait ? undefined : recovery, now);
  if (state.outbox.length > 0 && !(await job.checkpoint(state))) return {};
  for (const announcement of state.outbox) await announce(host, watch, announcement);

  const endsAt = isSignalled(watch) ? signalledUntil(watch) : watch.lastSignalAt + LINGER_MS;
  const done = { state: { ...state, outbox: [] } };
  if (mustWait) return { ...done, nextAt: Math.min(nextAt, now + CHECK_OFTEN_MS) };
  if (troubles.length === 0) return now < endsAt ? { ...done, nextAt: endsAt } : done;
  const checksOften =
    now < watch.lastSignalAt + LINGER_MS || troubles.some(({ code }) => SELF_HEALING.has(code));
  return {
    ...done,
    nextAt: Math.min(nextAt, now + (checksOften ? CHECK_OFTEN_MS : CHECK_RARELY_MS)),
  };
};
