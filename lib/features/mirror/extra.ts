// Finds, among one page of lanes, the issues, comments and worklogs that the receiver should not have.
import {
  correctReceiver,
  type Endpoint,
  hasCopyAt,
  type LaneView,
  LEAVE,
  type LeftReason,
  loadLaneViews,
} from '../../delivery/index.ts';
import { isProjectGone } from '../../events/gone-projects.ts';
import { issueEntity, loadRestrictions } from '../../events/restrictions.ts';
import { unlessUnavailable } from '../../jira/errors.ts';
import { projectKeyIn } from '../../jira/issue-key.ts';
import { askJira, type JiraAnswer } from '../../jira/jql/ask.ts';
import { showsProjectAmong } from '../../jira/jql/projects.ts';
import { askProjectAccess } from '../../jira/project-access.ts';
import { readMatchesAmong } from '../../jira/reader.ts';
import { mayBeInternal } from '../../jira/restriction.ts';
import { idOf } from '../../jira/search.ts';
import { siteKey, splitSiteKey } from '../../jira/site.ts';
import { isKnownRestricted } from '../../payloads/visibility.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { isWithin } from '../../webhooks/team.ts';
import { mirroredNounsOf, type Webhook } from '../../webhooks/webhook.ts';
import {
  fieldsForLists,
  type ListKind,
  mirroredListsOf,
  readList,
  readWholeList,
  type WholeList,
} from './comments-and-worklogs.ts';
import { entryBelongsInMirror, isInBurst, knownThroughIn, LISTS_AT_ONCE } from './differences.ts';
import { showsRestriction } from './fingerprint.ts';
import { mirrorRecordOf } from './record.ts';
import { type Removal, sendLeaves, type Source } from './searched.ts';

// ---- Rows

/** The lane's entity without its site, such as `comment:10001`. */
export const entityIn = ({ entity }: LaneView): string => splitSiteKey(entity).key;

const nounOf = (lane: LaneView): string => entityIn(lane).split(':')[0] as string;

/** Whether it is from a Jira that the webhook no longer reads. */
export const isForeign = (webhook: Webhook, { entity }: LaneView): boolean =>
  splitSiteKey(entity).siteId !== webhook.siteId;

/** A lane of an issue, or of a comment or a worklog that is mirrored, which the receiver has or will have. */
export function isRow(webhook: Webhook, lane: LaneView): boolean {
  if (!['issue', ...mirroredNounsOf(webhook)].includes(nounOf(lane))) return false;
  const { receiver, deliveries } = lane;
  if (hasCopyAt(receiver, webhook.receiverNumber)) return true;
  const isSent = receiver.has === 'copy' || deliveries.some(({ kind }) => kind !== LEAVE);
  return isSent && !isForeign(webhook, lane);
}

/** The issue that a row is, or is on. Release 0.2.0 did not record that for comments and worklogs. */
export const issueIdOf = (row: LaneView): string | undefined =>
  nounOf(row) === 'issue' ? row.elementId : mirrorRecordOf(row).issueId;

export const projectKeyOf = ({ issueKey, receiver }: LaneView): string =>
  projectKeyIn(issueKey ?? receiver.issueKey) ?? '';

/** The lanes of these issues, by id. */
export async function loadIssueLanes(
  host: Host,
  webhook: Webhook,
  ids: string[],
): Promise<Map<string, LaneView>> {
  const distinct = [...new Set(ids)];
  const keys = distinct.map((id) => ({ pk: webhook.id, sk: siteKey(webhook, issueEntity(id)) }));
  const lanes = await loadLaneViews(host, keys);
  return new Map(distinct.map((id, index) => [id, lanes[index] as LaneView]));
}

/** The lane of each row's issue, by the issue's id. */
export async function loadIssueLanesOf(
  host: Host,
  webhook: Webhook,
  rows: LaneView[],
): Promise<Map<string, LaneView>> {
  const { issues = [], entries = [] } = Object.groupBy(rows, (row) =>
    nounOf(row) === 'issue' ? 'issues' : 'entries',
  );
  const ids = entries.flatMap((row) => issueIdOf(row) ?? []);
  const given = issues.map((lane) => [lane.elementId, lane] as const);
  return new Map([...(await loadIssueLanes(host, webhook, ids)), ...given]);
}

// ---- Whether an issue stays

interface Goes {
  kind: 'goes';
  reason: LeftReason;
  /** Whether neither a wrong filter nor a lost permission could be the cause. */
  isCertain: boolean;
  updatedInJira?: number;
  /** Set if the token sees only its own issues in the issue's project. */
  unprovenProject?: string;
}

/** `hidden` means that Jira does not show it, though it may still exist. */
type Verdict = Goes | { kind: 'stays' | 'hidden' | 'unchecked' };

const certainly = (reason: LeftReason): Goes => ({ kind: 'goes', reason, isCertain: true });

/** Whether an event or an earlier repair has already shown that the receiver must not have it. */
const hasLeft = (webhook: Webhook, lane: LaneView): boolean =>
  lane.tombstone !== undefined || !isRow(webhook, lane);

/** The ids of those issues that were secured in the last state that Hookwell knows. */
async function loadSecuredIds(
  host: Host,
  webhook: Webhook,
  lanes: Map<string, LaneView>,
): Promise<Set<string>> {
  const records = await loadRestrictions(host, webhook, lanes.keys().map(issueEntity));
  // A state that is newer than the record has no security level, or it would have renewed the record.
  // A second allows for the difference between an event's timestamp and its issue's `updated`.
  const wasSecured = ([id, lane]: [string, LaneView]): boolean =>
    isKnownRestricted(records.get(issueEntity(id)), (mirrorRecordOf(lane).seenAt ?? 0) - SECOND);
  return new Set([...lanes].filter(wasSecured).map(([id]) => id));
}

type ProjectState = 'browsable' | 'unproven' | 'hidden' | 'gone';

async function loadProjectState(host: Host, webhook: Webhook, key: string): Promise<ProjectState> {
  if (key === '') return 'hidden';
  const access = await askProjectAccess(host, webhook, key);
  if (access === 'browsable') return access;
  return access === 'archived' || (await isProjectGone(host, webhook, key)) ? 'gone' : access;
}

/**
 * Jira answers alike for an issue that is deleted and one that the token may not see. So an issue
 * counts as deleted only if nothing that Hookwell knows of could be hiding it.
 */
async function judgeUnseen(
  host: Host,
  webhook: Webhook,
  unseen: Map<string, LaneView>,
): Promise<Map<string, Verdict>> {
  const secured = await loadSecuredIds(host, webhook, unseen);
  const verdicts = new Map<string, Verdict>();
  for (const [id, lane] of unseen) {
    if (secured.has(id) && !webhook.privacy.includeRestricted)
      verdicts.set(id, { ...certainly('restricted'), isCertain: hasLeft(webhook, lane) });
    else if (hasLeft(webhook, lane)) verdicts.set(id, certainly('not-found'));
  }
  const unexplained = [...unseen].filter(([id]) => !verdicts.has(id));
  const byProject = Map.groupBy(unexplained, ([, lane]) => projectKeyOf(lane));
  await eachOf(byProject, 4, async ([key, issues]) => {
    const state = await loadProjectState(host, webhook, key);
    const unprovenProject = state === 'unproven' ? key : undefined;
    const goes = { ...certainly('not-found'), isCertain: state === 'gone', unprovenProject };
    for (const [id] of issues) {
      const mayBeHidden = state !== 'gone' && (state === 'hidden' || secured.has(id));
      verdicts.set(id, mayBeHidden ? { kind: 'hidden' } : goes);
    }
  });
  return verdicts;
}

/** Undefined if Jira does not show the issue, and does not say why. */
function verdictFrom(webhook: Webhook, lane: LaneView, answer?: JiraAnswer): Verdict | undefined {
  if (!answer || answer.outcome === 'not-indexed') return { kind: 'unchecked' };
  if (answer.outcome === 'hidden') return answer.isArchived ? certainly('not-found') : undefined;
  const isWithheld = answer.restricted && !webhook.privacy.includeRestricted;
  if (answer.outcome === 'match' && !isWithheld) return { kind: 'stays' };
  const reason = answer.outcome === 'match' ? 'restricted' : 'filter';
  const isCertain = hasLeft(webhook, lane);
  return { kind: 'goes', reason, isCertain, updatedInJira: answer.updatedAt };
}

async function judgeIssues(
  host: Host,
  webhook: Webhook,
  lanes: Map<string, LaneView>,
): Promise<Map<string, Verdict>> {
  const questions = [...lanes].map(([id, lane]) => ({
    id,
    updatedAt: mirrorRecordOf(lane).seenAt,
  }));
  const answers = await askJira(host, webhook, webhook.source.filter?.condition, questions);
  const verdicts = new Map<string, Verdict>();
  const unseen = new Map<string, LaneView>();
  for (const [id, lane] of lanes) {
    const verdict = verdictFrom(webhook, lane, answers.get(id));
    if (verdict) verdicts.set(id, verdict);
    else unseen.set(id, lane);
  }
  return new Map([...verdicts, ...(await judgeUnseen(host, webhook, unseen))]);
}

// ---- Whether a comment or a worklog stays, on an issue that does

const wasRestricted = ({ receiver }: LaneView): boolean =>
  receiver.has === 'copy' && showsRestriction(receiver.accepted?.fingerprint);

/** Jira leaves out of a list, without a word, each entry that is for a role or a group that the token lacks. */
function judgeEntry(webhook: Webhook, row: LaneView, list: WholeList): Verdict {
  if (list === 'changing') return { kind: 'unchecked' };
  const entry =
    list === 'hidden' ? undefined : list.find(({ event }) => event.elementId === row.elementId);
  if (entry)
    return entryBelongsInMirror(webhook, entry) ? { kind: 'stays' } : certainly('restricted');
  const mayBeHidden =
    list === 'hidden' || (wasRestricted(row) && webhook.privacy.includeRestricted);
  return mayBeHidden && !hasLeft(webhook, row) ? { kind: 'hidden' } : certainly('not-found');
}

/** A search gives many issues' lists at once. Only a list from the database may remove an entry, or shows every internal comment as such. */
async function judgeEntries(
  host: Host,
  webhook: Webhook,
  rows: LaneView[],
): Promise<Map<LaneView, Verdict>> {
  const ids = [...new Set(rows.flatMap((row) => issueIdOf(row) ?? []))];
  const fields = fieldsForLists(mirroredListsOf(webhook));
  const issues = await readMatchesAmong(host, webhook, { ids }, { fields });
  const issueOf = new Map(issues.map((issue) => [idOf(issue), issue]));
  const verdicts = new Map<LaneView, Verdict>();
  const byList = Map.groupBy(rows, (row) => `${issueIdOf(row)} ${nounOf(row)}s`);
  await eachOf(byList, LISTS_AT_ONCE, async ([name, some]) => {
    const [issueId, kind] = name.split(' ') as [string, ListKind];
    const issue = issueOf.get(issueId);
    const listed = issue && (await readList(host, webhook, issue, kind));
    const allStay =
      Array.isArray(listed) &&
      some.every((row) => judgeEntry(webhook, row, listed).kind === 'stays') &&
      (webhook.privacy.includeRestricted || !listed.some(({ event }) => mayBeInternal(event.body)));
    const list = allStay ? listed : await readWholeList(host, webhook, { issueId, kind });
    for (const row of some) verdicts.set(row, judgeEntry(webhook, row, list));
  });
  return verdicts;
}

// ---- Removals

export interface ExtraRow extends Removal, Pick<Goes, 'isCertain' | 'unprovenProject'> {
  /** For a row from an earlier Jira, its lane. The notice goes by the present Jira's lane for that id. */
  foreignEntity?: string;
}

/** A notice is dated by the issue's last known state, so that restoring a project brings that state back. */
function removalOf(webhook: Webhook, lane: LaneView, goes: Goes, row = lane): ExtraRow {
  const { reason, isCertain, unprovenProject, updatedInJira = 0 } = goes;
  const { receiverNumber } = webhook;
  const noun = nounOf(row);
  const lastSentAt = noun === 'issue' ? (lane.lastSent?.at ?? 0) : knownThroughIn(lane);
  const updatedAt = Math.max(updatedInJira, mirrorRecordOf(lane).seenAt ?? lastSentAt);
  return {
    id: row.elementId,
    entryOf: noun === 'issue' ? undefined : { noun, issueId: issueIdOf(row) },
    reason,
    updatedAt,
    at: Math.max(
      updatedAt,
      lastSentAt + 1,
      row.lastSent?.at ?? 0,
      lane.tombstone?.position.at ?? 0,
    ),
    // A lane sends no notice unless its record shows a copy.
    correction:
      lane.receiver.has === 'copy'
        ? undefined
        : { type: 'correct', receiverNumber, has: 'copy', issueKey: row.receiver.issueKey },
    isCertain,
    unprovenProject,
    foreignEntity: row === lane ? undefined : row.entity,
  };
}

/**
 * The ids of those issues whose keys are not of the team's projects. A project may have a new key, so
 * an issue stays if Jira says that it is in one of them.
 */
async function loadIdsOutsideTeam(
  host: Host,
  webhook: Webhook,
  lanes: Map<string, LaneView>,
): Promise<Set<string>> {
  const { projects } = webhook.privacy;
  if (!projects) return new Set();
  const suspects = [...lanes].flatMap(([id, { issueKey: key }]) =>
    showsProjectAmong(projects, { key }) ? [] : { id },
  );
  const answers = await unlessUnavailable(
    askJira(host, webhook, undefined, suspects),
    () => undefined,
  );
  const stays = (id: string): boolean => {
    const answer = answers?.get(id);
    return answer !== undefined && 'key' in answer && isWithin(projects, answer.projectId);
  };
  return new Set(suspects.map(({ id }) => id).filter((id) => !stays(id)));
}

/** The leave notices for the rows that are known to be restricted, or outside the team. Jira need not answer. */
export async function findForbidden(
  host: Host,
  webhook: Webhook,
  lanes: LaneView[],
): Promise<ExtraRow[]> {
  const rows = lanes.filter((lane) => isRow(webhook, lane) && !isForeign(webhook, lane));
  const issues = await loadIssueLanesOf(host, webhook, rows);
  const outside = await loadIdsOutsideTeam(host, webhook, issues);
  const withholds = !webhook.privacy.includeRestricted;
  const secured = withholds ? await loadSecuredIds(host, webhook, issues) : new Set();
  return rows.flatMap((row) => {
    const id = issueIdOf(row) ?? '';
    if (outside.has(id)) return removalOf(webhook, row, certainly('filter'));
    const isRestricted =
      secured.has(id) || (withholds && nounOf(row) !== 'issue' && wasRestricted(row));
    return isRestricted ? removalOf(webhook, row, certainly('restricted')) : [];
  });
}

export interface Extra {
  removals: ExtraRow[];
  /** Rows that Jira does not show, though they may still exist. */
  hidden: LaneView[];
  /** Rows about which Jira gave no answer, or that have events on their way which must be sent or skipped first. */
  unchecked: LaneView[];
}

/** An event that is on its way would bring a row back after its notice, or may itself remove it. */
const isBusy = async (host: Host, { deliveries, entity, webhookId }: LaneView): Promise<boolean> =>
  deliveries.length > 0 || isInBurst(host, webhookId, entity);

const forget = (host: Host, endpoint: Endpoint, entity: string): Promise<void> => {
  const { receiverNumber } = endpoint.webhook;
  return correctReceiver(host, endpoint, entity, {
    type: 'correct',
    receiverNumber,
    has: 'nothing',
  });
};

/**
 * Two Jiras can use the same id, and a receiver has one row for each id. So a row from an earlier
 * Jira is extra unless the present one has that id too, and then the later of the two requests counts.
 */
async function findForeign(host: Host, endpoint: Endpoint, rows: LaneView[]): Promise<Extra> {
  const { webhook } = endpoint;
  const { receiverNumber } = webhook;
  const extra: Extra = { removals: [], hidden: [], unchecked: [] };
  await eachOf(rows, WRITES_AT_ONCE, async (row) => {
    const key = { pk: webhook.id, sk: siteKey(webhook, entityIn(row)) };
    const [lane] = (await loadLaneViews(host, [key])) as [LaneView];
    if (row.deliveries.length > 0 || (await isBusy(host, lane))) extra.unchecked.push(row);
    else if (!hasCopyAt(lane.receiver, receiverNumber))
      extra.removals.push(
        removalOf(webhook, lane, { ...certainly('not-found'), isCertain: false }, row),
      );
    else {
      if (row.sequence >= lane.sequence) {
        await correctReceiver(host, endpoint, lane.entity, {
          type: 'correct',
          receiverNumber,
          has: 'copy',
        });
        extra.unchecked.push(row);
      }
      await forget(host, endpoint, row.entity);
    }
  });
  return extra;
}

export interface ExtraOptions {
  /** Takes each row that Jira does not show to be deleted. */
  removesHidden?: boolean;
}

/** Asks Jira about each row, to learn which of them the receiver should not have. */
export async function findExtra(
  host: Host,
  endpoint: Endpoint,
  suspects: LaneView[],
  { removesHidden }: ExtraOptions = {},
): Promise<Extra> {
  const { webhook } = endpoint;
  const { foreign = [], rows = [] } = Object.groupBy(suspects, (row) =>
    isForeign(webhook, row) ? 'foreign' : 'rows',
  );
  const ofIssues = await judgeIssues(host, webhook, await loadIssueLanesOf(host, webhook, rows));
  const ofIssue = (row: LaneView): Verdict =>
    ofIssues.get(issueIdOf(row) ?? '') ?? { kind: 'hidden' };
  const entries = rows.filter((row) => nounOf(row) !== 'issue' && ofIssue(row).kind === 'stays');
  const ofEntries = await judgeEntries(host, webhook, entries);

  const extra = await findForeign(host, endpoint, foreign);
  await eachOf(rows, WRITES_AT_ONCE, async (row) => {
    const judged = ofEntries.get(row) ?? ofIssue(row);
    const verdict = judged.kind === 'hidden' && removesHidden ? certainly('not-found') : judged;
    if (verdict.kind === 'stays') return;
    if (verdict.kind !== 'goes') extra[verdict.kind].push(row);
    else if (await isBusy(host, row)) extra.unchecked.push(row);
    else extra.removals.push(removalOf(webhook, row, verdict));
  });
  return extra;
}

export async function removeExtra(
  host: Host,
  endpoint: Endpoint,
  removals: ExtraRow[],
  source: Source,
): Promise<void> {
  await sendLeaves(host, endpoint, removals, source);
  const foreign = removals.flatMap(({ foreignEntity }) => foreignEntity ?? []);
  await eachOf(foreign, WRITES_AT_ONCE, (entity) => forget(host, endpoint, entity));
}
