// Compares one page of Jira's matches, or one page of lanes, with the other side.
import type { LaneView } from '../../delivery/index.ts';
import { isProjectGone } from '../../events/gone-projects.ts';
import { metaOnArrival } from '../../events/event.ts';
import { issueEntity, learnRestrictions, loadRestrictions } from '../../events/restrictions.ts';
import type { Issue } from '../../jira/events/body.ts';
import { projectKeyIn } from '../../jira/issue-key.ts';
import { askJira } from '../../jira/jql/ask.ts';
import { askProjectAccess } from '../../jira/project-access.ts';
import { isSecuredIssue } from '../../jira/restriction.ts';
import { idOf } from '../../jira/search.ts';
import { siteKey } from '../../jira/site.ts';
import { isKnownRestricted } from '../../payloads/visibility.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { mirrorRecordOf } from './record.ts';
import { asUpdate, type Removal } from './searched.ts';
import { compareWithLanes, holdsIssue, isInBurst, type ListedIssue, asListed } from './unseen.ts';

export type Difference = 'missing' | 'stale';

/** A lane of an issue in the webhook's present Jira, which the receiver has or will have. */
export const isRow = (webhook: Webhook, lane: LaneView): boolean =>
  lane.entity.startsWith(siteKey(webhook, issueEntity(''))) && holdsIssue(lane);

export const belongsInMirror = (webhook: Webhook, issue: Issue): boolean =>
  webhook.privacy.includeRestricted || !isSecuredIssue(issue);

function differenceOf(lane: LaneView, { updatedAt }: ListedIssue): Difference | undefined {
  const { tombstone, deliveries, receiver } = lane;
  const { seenAt = 0 } = mirrorRecordOf(lane);
  // Search can still list an issue that has just been deleted, or has just stopped matching.
  if (tombstone?.cause === 'delete' || updatedAt < (tombstone?.position.updatedAt ?? 0))
    return undefined;
  if (seenAt >= updatedAt && deliveries.length > 0) return undefined;
  if (!holdsIssue(lane)) return 'missing';
  const accepted = receiver.has === 'copy' ? receiver.accepted : undefined;
  return (accepted?.state.updatedAt ?? 0) >= updatedAt ? undefined : 'stale';
}

/** The issues that the receiver lacks, or has in an older state, and that are not on their way. */
export async function findOutdated(
  host: Host,
  webhook: Webhook,
  issues: Issue[],
): Promise<Map<string, Difference>> {
  const listedIssues = issues.map((issue) => asListed(webhook, issue));
  const { differences } = await compareWithLanes(host, webhook.id, listedIssues, differenceOf);
  return new Map([...differences].map(([{ id }, difference]) => [id, difference]));
}

/** Records each security level that Hookwell lacks. If the issue is hidden later, that keeps its row. */
export async function rememberSecured(
  host: Host,
  webhook: Webhook,
  issues: Issue[],
): Promise<void> {
  const secured = issues.filter(isSecuredIssue);
  const entityOf = (issue: Issue): string => issueEntity(idOf(issue));
  const records = await loadRestrictions(host, webhook, secured.map(entityOf));
  const unknown = secured.filter((issue) => !records.get(entityOf(issue))?.learnt?.isRestricted);
  await eachOf(unknown, WRITES_AT_ONCE, (issue) => {
    const { event } = asUpdate(issue);
    return learnRestrictions(host, metaOnArrival(webhook, event, '', host.clock.now()), event.body);
  });
}

type ProjectState = 'browsable' | 'unproven' | 'hidden' | 'gone';

async function loadProjectState(host: Host, webhook: Webhook, key: string): Promise<ProjectState> {
  if (key === '') return 'hidden';
  const access = await askProjectAccess(host, webhook, key);
  if (access === 'browsable') return access;
  return access === 'archived' || (await isProjectGone(host, webhook, key)) ? 'gone' : access;
}

const projectKeyOf = ({ issueKey, receiver }: LaneView): string =>
  projectKeyIn(issueKey ?? receiver.issueKey) ?? '';

/**
 * Jira answers alike for an issue that is deleted and one that the token may not see. So an issue
 * counts as deleted only if nothing that Hookwell knows of could be hiding it.
 */
async function findDeleted(
  host: Host,
  webhook: Webhook,
  unseen: LaneView[],
): Promise<{ deleted: LaneView[]; unprovenProject?: string }> {
  const entityOf = ({ elementId }: LaneView): string => issueEntity(elementId);
  const records = await loadRestrictions(host, webhook, unseen.map(entityOf));
  // A newer state than the record's has no security level, or it would have renewed the record.
  // A second allows for the difference between an event's timestamp and its issue's `updated`.
  const wasSecured = (lane: LaneView): boolean =>
    isKnownRestricted(records.get(entityOf(lane)), (mirrorRecordOf(lane).seenAt ?? 0) - SECOND);
  const { reported = [], unreported = [] } = Object.groupBy(unseen, ({ tombstone }) =>
    tombstone?.cause === 'delete' ? 'reported' : 'unreported',
  );
  const projects = await eachOf(Map.groupBy(unreported, projectKeyOf), 4, async ([key, lanes]) => {
    const state = await loadProjectState(host, webhook, key);
    const deleted = lanes.filter(
      (lane) => state === 'gone' || (state !== 'hidden' && !wasSecured(lane)),
    );
    return { key, deleted, isUnproven: state === 'unproven' && deleted.length > 0 };
  });
  return {
    deleted: [...reported, ...projects.flatMap(({ deleted }) => deleted)],
    unprovenProject: projects.find(({ isUnproven }) => isUnproven)?.key,
  };
}

/** A notice is dated by the issue's last known state, so that restoring a project brings that state back. */
function removalOf(lane: LaneView, reason: Removal['reason'], updatedInJira = 0): Removal {
  const lastSentAt = lane.lastSent?.at ?? 0;
  const updatedAt = Math.max(updatedInJira, mirrorRecordOf(lane).seenAt ?? lastSentAt);
  return { id: lane.elementId, reason, updatedAt, at: Math.max(updatedAt, lastSentAt + 1) };
}

/** Asks Jira about each lane's issue. Gives those that must go, and counts those that may be hidden. */
export async function findExtra(
  host: Host,
  webhook: Webhook,
  suspects: LaneView[],
): Promise<{ removals: Removal[]; hidden: number; unprovenProject?: string }> {
  // A lane with unsent deliveries is left for the next run, since one of them may remove the issue.
  const idle = suspects.filter(({ deliveries }) => deliveries.length === 0);
  const questions = idle.map((lane) => ({
    id: lane.elementId,
    updatedAt: mirrorRecordOf(lane).seenAt,
  }));
  const answers = await askJira(host, webhook, webhook.source.filter?.condition, questions);
  const found: [LaneView, Removal][] = [];
  const unseen: LaneView[] = [];
  for (const lane of idle) {
    const answer = answers.get(lane.elementId);
    if (answer?.outcome === 'hidden') unseen.push(lane);
    else if (answer?.outcome === 'no-match')
      found.push([lane, removalOf(lane, 'filter', answer.updatedAt)]);
    else if (answer?.outcome === 'match' && answer.restricted && !webhook.privacy.includeRestricted)
      found.push([lane, removalOf(lane, 'restricted', answer.updatedAt)]);
  }
  const { deleted, unprovenProject } = await findDeleted(host, webhook, unseen);
  for (const lane of deleted) found.push([lane, removalOf(lane, 'not-found')]);
  const removals = await eachOf(found, WRITES_AT_ONCE, async ([lane, removal]) =>
    (await isInBurst(host, webhook.id, lane.entity)) ? [] : [removal],
  );
  return { removals: removals.flat(), hidden: unseen.length - deleted.length, unprovenProject };
}
