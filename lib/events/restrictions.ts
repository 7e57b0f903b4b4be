// The newest thing that Hookwell knows about who may see an issue, a comment or a worklog.
// An entity that has never been restricted or moved, and never been asked about, has no record. A record
// holds an id and no content.
import { type Body, changeItemsOf } from '../jira/events/body.ts';
import { COMMENT_DELETED } from '../jira/events/catalogue.ts';
import { fitsKey } from '../jira/events/naming.ts';
import { changesField } from '../jira/fields.ts';
import {
  changesSecurityLevel,
  isSecuredIssue,
  isMarkedRestricted,
  liftsSecurityLevel,
  commentsAndWorklogsOf,
  lastEditedAt,
} from '../jira/restriction.ts';
import { type Site, siteKey, siteOf } from '../jira/site.ts';
import { ttlAt } from '../platform/aws/items.ts';
import { type Key, type Table, table } from '../platform/aws/table.ts';
import { chunked, eachOf } from '../platform/batches.ts';
import { type Host, perHost } from '../platform/host.ts';
import { idAt } from '../platform/json.ts';
import { loadConfig, PAST_ANY_RETENTION_MS } from '../webhooks/config.ts';
import { isWithin, type Project } from '../webhooks/team.ts';
import { type EventMeta, stateTimeOf } from './event.ts';
import { subtaskIdsOf, takeBack, takeBackSubtasks } from './take-backs.ts';

/** What Jira said when it was asked. `hidden` means deleted, or not for the token to see. */
export interface Check {
  result: 'open' | 'restricted' | 'hidden';
  /** Jira was asked after this time, so the answer serves the events that had arrived by then. */
  servesUntil: number;
  /** When Jira last changed the entity. */
  updatedAt?: number;
  isServiceDesk?: boolean;
}

export interface RestrictionRecord {
  /** What the newest event that set or changed the restriction said, and its time in Jira. */
  learnt?: { isRestricted: boolean; at: number };
  check?: Check;
  /** The project that an issue was last moved to, and its `updated` then. Kept only where there are teams. */
  moved?: { projectId: string; at: number };
}

/** No later event can bring a deleted comment back. */
const FOR_EVER = Number.MAX_SAFE_INTEGER;

export const isDeletedComment = (record: RestrictionRecord | undefined): boolean =>
  record?.learnt?.at === FOR_EVER;

const records = (host: Host): Table<Key & RestrictionRecord> => table(host, 'events');
/** Entities in this file are as one Jira names them, such as `issue:10001`. */
const keyOf = (site: Site, entity: string): Key => ({ pk: `restriction ${siteKey(site, entity)}` });

export const issueEntity = (issueId: string): string => `issue:${issueId}`;

async function saveLearnt(
  host: Host,
  site: Site,
  entity: string,
  isRestricted: boolean,
  at: number,
): Promise<void> {
  const saved = await records(host).update(keyOf(site, entity), {
    set: ['#learnt = :learnt', '#ttl = :ttl'],
    // An answer that Jira gave before the restriction was lifted must not withhold later events.
    remove: isRestricted ? [] : ['#check'],
    // When two events have the same time, the restricted one wins.
    condition: `attribute_not_exists(#learnt) OR #learnt.#at ${isRestricted ? '<=' : '<'} :at`,
    values: {
      learnt: { isRestricted, at },
      at,
      ttl: ttlAt(host.clock.now() + PAST_ANY_RETENTION_MS),
    },
  });
  // `takeBackDeleted` sees to a deleted comment.
  if (saved && isRestricted && at !== FOR_EVER) await takeBack(host, site, entity, 'restricted');
}

/** Whether an issue has left a team's projects since a copy of it was made at `seenAt`. */
export const hasMovedOut = (
  { moved }: RestrictionRecord = {},
  projects: Project[] | undefined,
  seenAt: number,
): boolean => moved !== undefined && moved.at >= seenAt && !isWithin(projects, moved.projectId);

/** A move can take an issue away from a team. Its subtasks go with it. */
async function learnMove(host: Host, event: EventMeta, body: Body): Promise<void> {
  const projectId = idAt(body, 'issue', 'fields', 'project', 'id');
  const isMove = changeItemsOf(body).some((item) => changesField(item, 'project'));
  if (!projectId || !isMove || (await loadConfig(host)).teams.size === 0) return;
  const [site, at] = [siteOf(event), event.updatedAt ?? event.at];
  await eachOf([...event.issueIds, ...subtaskIdsOf(body)].filter(fitsKey), 8, async (id) => {
    const saved = await records(host).update(keyOf(site, issueEntity(id)), {
      set: ['#moved = :moved', '#ttl = :ttl'],
      condition: 'attribute_not_exists(#moved) OR #moved.#at <= :at',
      values: {
        moved: { projectId, at },
        at,
        ttl: ttlAt(host.clock.now() + PAST_ANY_RETENTION_MS),
      },
    });
    if (saved) await takeBack(host, site, issueEntity(id), 'moved');
  });
}

/** Records the restrictions that an event sets or lifts, whether or not any webhook takes it. */
export async function learnRestrictions(host: Host, event: EventMeta, body: Body): Promise<void> {
  await learnMove(host, event, body);
  const site = siteOf(event);
  const issueId = idAt(body, 'issue', 'id');
  const isSecured = isSecuredIssue(body.issue);
  const stateAt = stateTimeOf(event);
  if (issueId && fitsKey(issueId) && (isSecured || liftsSecurityLevel(body)))
    await saveLearnt(host, site, issueEntity(issueId), isSecured, stateAt);
  if (isSecured && changesSecurityLevel(body))
    await takeBackSubtasks(host, site, body, 'restricted');

  for (const { entity, json } of commentsAndWorklogsOf(body).filter((each) =>
    fitsKey(each.entity),
  )) {
    if (event.eventType === COMMENT_DELETED) await saveLearnt(host, site, entity, true, FOR_EVER);
    else if (isMarkedRestricted(json))
      await saveLearnt(host, site, entity, true, lastEditedAt(json) || event.at);
  }
}

export async function saveCheck(
  host: Host,
  site: Site,
  entity: string,
  check: Check,
): Promise<void> {
  const saved = await records(host).update(keyOf(site, entity), {
    set: ['#check = :check', '#ttl = :ttl'],
    condition: 'attribute_not_exists(#check) OR #check.#servesUntil <= :servesUntil',
    values: {
      check,
      servesUntil: check.servesUntil,
      ttl: ttlAt(host.clock.now() + PAST_ANY_RETENTION_MS),
    },
  });
  // The webhook that told of the restriction may have been lost.
  if (saved && check.result === 'restricted') await takeBack(host, site, entity, 'restricted');
}

const KEYS_PER_READ = 100;

interface SharedRead {
  pks: Set<string>;
  items: Promise<(Key & RestrictionRecord)[]>;
}

/** The read that has not started yet, and so can take more keys. */
const nextReads = perHost((): { open?: SharedRead } => ({}));

/** The deliveries of a batch are reviewed side by side, so reads that are asked for at the same moment share a call. */
async function readTogether(host: Host, pks: string[]): SharedRead['items'] {
  const next = nextReads(host);
  if (!next.open || next.open.pks.size + pks.length > KEYS_PER_READ) {
    const all = new Set<string>();
    const items = new Promise((resolve) => process.nextTick(resolve)).then(() => {
      if (next.open?.pks === all) next.open = undefined;
      return records(host).getMany([...all].map((pk) => ({ pk })));
    });
    next.open = { pks: all, items };
  }
  for (const pk of pks) next.open.pks.add(pk);
  return (await next.open.items).filter(({ pk }) => pks.includes(pk));
}

/** The records that exist, by entity. */
export async function loadRestrictions(
  host: Host,
  site: Site,
  entities: Iterable<string>,
): Promise<Map<string, RestrictionRecord>> {
  const entityOf = new Map(
    [...entities].filter(fitsKey).map((entity) => [keyOf(site, entity).pk, entity]),
  );
  const pages = await eachOf(chunked([...entityOf.keys()], KEYS_PER_READ), 8, (pks) =>
    readTogether(host, pks),
  );
  return new Map(pages.flat().map((item) => [entityOf.get(item.pk) as string, item]));
}
