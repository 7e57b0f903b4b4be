// Decides which parts of a body are left out: issues in a list, comments and worklogs inside an
// issue, the fields of linked issues and epics, past changes, and all that is another team's.
import { type BodySource, type SkipCode, Unsendable } from '../delivery/index.ts';
import { pastChangesIn } from '../events/fold.ts';
import {
  hasMovedOut,
  issueEntity,
  loadRestrictions,
  type RestrictionRecord,
} from '../events/restrictions.ts';
import type { StoredEvent } from '../events/store.ts';
import { CALLS_PER_JOB } from '../jira/call-limits.ts';
import { unlessUnavailable } from '../jira/errors.ts';
import { type Body, type Issue, issueTime } from '../jira/events/body.ts';
import { askJira, IDS_PER_CALL, type JiraAnswer } from '../jira/jql/ask.ts';
import { evaluate, factsOf } from '../jira/jql/evaluate.ts';
import type { Answer, Filter } from '../jira/jql/predicate.ts';
import { type Project, showsProjectAmong } from '../jira/jql/projects.ts';
import {
  embeddedCommentsAndWorklogsOf,
  isMarkedRestricted,
  commentsAndWorklogsOf,
  lastEditedAt,
} from '../jira/restriction.ts';
import { idOf } from '../jira/search.ts';
import type { Site } from '../jira/site.ts';
import { chunked, eachOf } from '../platform/batches.ts';
import { SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import type { PayloadFormat } from '../webhooks/format.ts';
import { isWithin } from '../webhooks/team.ts';
import type { Webhook } from '../webhooks/webhook.ts';
import { isRendered, limitsOf, renderPayload } from './body.ts';
import { type Inputs, loadParts, policyOf } from './kinds.ts';
import { optionalJira, type Origin } from './optional-jira.ts';
import { distinctProjects, projectsMentioned, withoutOtherProjects } from './other-projects.ts';
import { type Limits, redact } from './redaction.ts';
import { isKnownRestricted } from './visibility.ts';

/** The most ids to store with a request, and the most that a delivery waits for Jira to check. */
const MAX_IDS = 5000;
const ASKING_BUDGET_MS = 15 * SECOND;
const JIRA_TIMEOUT = { timeoutMs: 5 * SECOND };

const forRelatives = optionalJira('Linked issues and epics are sent as keys alone');

interface Contents {
  /** Issues in a list, comments and worklogs, each with the time of the body's copy. */
  copies: Map<string, number>;
  /** Linked issues and epics. A body has their summaries, but not their security levels. */
  relatives: Set<string>;
  listedCount: number;
  /** For a team: the projects that the body mentions, and the issues that it shows to be in them. */
  projects: Project[];
  teamsIssues: Set<string>;
  /** The listed issues that are not in those projects. */
  outside: string[];
  /** For a list whose filter has been edited, what the new filter says of each issue. */
  answers: Record<Answer, string[]>;
}

/** The relatives whose fields are sent only if they are not secured. A trial redaction finds those that `fields` leaves in. */
function relativesIn(body: Body, limits: Limits): string[] {
  const ids = new Set<string>();
  if (!limits.includeRestricted) redact(body, { ...limits, isOpen: (id) => Boolean(ids.add(id)) });
  return [...ids];
}

async function scanBody(
  host: Host,
  source: BodySource,
  { format, privacy }: Webhook,
  newFilter?: Filter,
): Promise<Contents> {
  const contents: Contents = {
    copies: new Map(),
    relatives: new Set(),
    listedCount: 0,
    projects: [],
    teamsIssues: new Set(),
    outside: [],
    answers: { yes: [], no: [], unknown: [] },
  };
  for await (const part of loadParts(host, source)) {
    const listed = Array.isArray(part.issues) ? (part.issues as Issue[]) : [];
    contents.listedCount += listed.length;
    for (const issue of listed) {
      contents.copies.set(issueEntity(String(issue.id)), issueTime(issue, 'updated') || 0);
      if (newFilter)
        contents.answers[evaluate(newFilter.predicate, factsOf(issue))].push(String(issue.id));
    }
    const team = privacy.projects && { projects: projectsMentioned(part, privacy.projects) };
    if (team) {
      contents.projects = distinctProjects([...contents.projects, ...team.projects]);
      contents.outside.push(
        ...listed.filter((each) => !showsProjectAmong(team.projects, each)).map(idOf),
      );
      // A trial redaction finds the issues that are shown.
      withoutOtherProjects(part, { ...team, hasLeft: (id) => !contents.teamsIssues.add(id) });
      // An event's own issue is sent whole or not at all, which `checkEvents` has decided.
      if (part.issue) contents.teamsIssues.delete(String(part.issue.id));
    }
    if (format.includeRestricted) continue;
    const items = [
      ...commentsAndWorklogsOf(part),
      ...[part.issue, ...listed].flatMap(embeddedCommentsAndWorklogsOf),
    ];
    // Redaction removes a comment or worklog that the body marks as restricted, so it need not be looked up.
    for (const { entity, json } of items)
      if (!isMarkedRestricted(json)) contents.copies.set(entity, lastEditedAt(json));
    // No preset shows a relative.
    if (!format.preset)
      for (const id of relativesIn(part, { ...format, team })) contents.relatives.add(id);
  }
  return contents;
}

const openAmong = (answers: Map<string, JiraAnswer>, projects: Project[] | undefined): string[] =>
  [...answers].flatMap(([id, answer]) =>
    answer.outcome === 'match' && !answer.restricted && isWithin(projects, answer.projectId)
      ? id
      : [],
  );

/** Those of the issues that Jira says are in the `projects`, and not secured. If it cannot be asked, none are. */
async function askWhichAreOpen(
  host: Host,
  site: Site,
  ids: string[],
  receivedAt: number,
  projects: Project[] | undefined,
): Promise<string[]> {
  const endAt = host.clock.now() + ASKING_BUDGET_MS;
  const open: string[] = [];
  for (const batch of chunked(ids.slice(0, MAX_IDS), IDS_PER_CALL)) {
    if (host.clock.now() >= endAt || forRelatives.isPaused(host, site)) break;
    const asking = askJira(
      host,
      site,
      undefined,
      batch.map((id) => ({ id, receivedAt })),
      JIRA_TIMEOUT,
    );
    open.push(...openAmong(await forRelatives.orEmpty(host, site, asking), projects));
  }
  return open.sort();
}

/**
 * Asks about the relatives of many issues that are about to be sent, fifty to a call. Each delivery
 * then finds its answers stored, and makes no call of its own.
 */
export async function askAheadAboutRelatives(
  host: Host,
  webhook: Webhook,
  events: StoredEvent[],
): Promise<void> {
  const { format } = webhook;
  // A template may show no relative.
  if (format.includeRestricted || isRendered(format)) return;
  const relatives = new Set<string>();
  for (const event of events) {
    const { issuelinks, parent, issuetype } = (await event.loadBody()).issue?.fields ?? {};
    const body = { issue: { fields: { issuelinks, parent, issuetype } } };
    for (const id of relativesIn(body, format)) relatives.add(id);
  }
  const receivedAt = Math.max(...events.map((event) => event.receivedAt));
  await eachOf(chunked([...relatives], IDS_PER_CALL), CALLS_PER_JOB, (ids) =>
    askWhichAreOpen(host, webhook, ids, receivedAt, undefined),
  );
}

/** The listed issues that an edited filter excludes. Undefined if Jira is needed and cannot say. */
async function findExcluded(
  host: Host,
  site: Site,
  filter: Filter | undefined,
  { no, unknown }: Contents['answers'],
): Promise<string[] | undefined> {
  if (unknown.length > MAX_IDS) return undefined;
  const asking = askJira(
    host,
    site,
    filter?.condition,
    unknown.map((id) => ({ id })),
    JIRA_TIMEOUT,
  );
  const answers = await unlessUnavailable(asking, () => undefined);
  return answers && [...no, ...unknown.filter((id) => answers.get(id)?.outcome !== 'match')];
}

/** Jira is asked about relatives only if its answer could change the text. */
async function showsRelatives(
  host: Host,
  buildPayload: () => Promise<Body>,
  format: PayloadFormat,
  ids: string[],
  forTeam: Inputs,
): Promise<boolean> {
  if (ids.length === 0 || !isRendered(format)) return ids.length > 0;
  const payload = await buildPayload();
  const text = (openIssues: string[]): Promise<string> =>
    renderPayload(host, format, redact(payload, limitsOf(format, { ...forTeam, openIssues })));
  return (await text(ids)) !== (await text([]));
}

/**
 * What `decideOmissions` would give for each of these issues, if it were sent now. Without `asksJira`,
 * a relative is taken to be open unless Hookwell has learnt that it is secured.
 */
export async function predictOmissions(
  host: Host,
  webhook: Webhook,
  bodies: Body[],
  { asksJira }: { asksJira: boolean },
): Promise<Map<Body, Inputs>> {
  const { format, privacy } = webhook;
  const predicted = await eachOf(bodies, 1, async (body) => {
    const forTeam = { projects: privacy.projects && projectsMentioned(body, privacy.projects) };
    const ids = relativesIn(body, limitsOf(format, forTeam));
    const shows = showsRelatives(host, () => Promise.resolve(body), format, ids, forTeam);
    // A delivery would report a template's error. Here it only means that no relative is shown.
    return { body, forTeam, ids: (await shows.catch(falseIfUnsendable)) ? ids : [] };
  });
  const shown = [...new Set(predicted.flatMap(({ ids }) => ids))];
  const records = await loadRestrictions(host, webhook, shown.map(issueEntity));
  let open = shown.filter((id) => !isKnownRestricted(records.get(issueEntity(id)), 0));
  if (asksJira)
    open = openAmong(
      await askJira(
        host,
        webhook,
        undefined,
        open.map((id) => ({ id })),
      ),
      privacy.projects,
    );
  const isOpen = new Set(open);
  return new Map(
    predicted.map(({ body, forTeam, ids }) => [
      body,
      { ...forTeam, openIssues: ids.filter((id) => isOpen.has(id)) },
    ]),
  );
}

function falseIfUnsendable(error: unknown): false {
  if (error instanceof Unsendable) return false;
  throw error;
}

/** The past changes that left the issue secured or outside the team's projects. Live, they would not have been sent. */
export async function findWithheldChanges(
  { privacy }: Webhook,
  events: StoredEvent[],
): Promise<string[] | undefined> {
  const meta = events.find(({ hasHistory }) => hasHistory);
  const changes = meta && pastChangesIn({ meta, body: await meta.loadBody() });
  const withheld = changes?.filter(
    ({ isSecured, projectId }) =>
      (isSecured && !privacy.includeRestricted) || !isWithin(privacy.projects, projectId),
  );
  return withheld?.length ? withheld.map(({ id }) => id) : undefined;
}

/**
 * Jira's answer about a comment gives no time of its own, so it covers each copy from before the question.
 * Nothing else shows that a comment is internal once its issue has moved out of the service desk.
 */
function isRestrictedCopy(
  entity: string,
  record: RestrictionRecord | undefined,
  seenAt: number,
): boolean {
  const check = entity.startsWith('comment:') ? record?.check : undefined;
  const wasSaidInternal = check?.result === 'restricted' && check.servesUntil >= seenAt;
  return wasSaidInternal || isKnownRestricted(record, seenAt);
}

interface OmissionOptions extends Origin {
  /** The time, in Jira, of the oldest state in the body. */
  madeAt: number;
  /** Whether the body is a list that was made before the filter was last edited. */
  isOutdatedList: boolean;
  /** For a repeat, the relatives that Jira said were open. It is not asked about them again. */
  openBefore?: string[];
}

/** Gives a skip's code if every listed issue is left out, or if it cannot be known which must be. */
export async function decideOmissions(
  host: Host,
  webhook: Webhook,
  source: BodySource,
  { site, madeAt, isOutdatedList, receivedAt, openBefore }: OmissionOptions,
): Promise<Pick<Inputs, 'hidden' | 'openIssues' | 'projects' | 'movedOut'> | SkipCode> {
  const { format } = webhook;
  const { projects } = webhook.privacy;
  if (format.includeRestricted && !isOutdatedList && !projects) return {};
  const newFilter = isOutdatedList ? webhook.source.filter : undefined;
  const contents = await scanBody(host, source, webhook, newFilter);
  const { copies, relatives, listedCount, answers, teamsIssues } = contents;
  const unmatched = await findExcluded(host, site, webhook.source.filter, answers);
  const toLookUp = format.includeRestricted
    ? []
    : [...copies.keys(), ...[...relatives].map(issueEntity)];
  const records = await loadRestrictions(host, site, [
    ...toLookUp,
    ...[...teamsIssues].map(issueEntity),
  ]);
  const restricted = [...copies].flatMap(([entity, seenAt]) =>
    !format.includeRestricted && isRestrictedCopy(entity, records.get(entity), seenAt)
      ? entity
      : [],
  );
  const { movedListed = [], movedOut } = Object.groupBy(
    [...teamsIssues].sort().filter((id) => {
      const entity = issueEntity(id);
      return hasMovedOut(records.get(entity), projects, copies.get(entity) ?? madeAt);
    }),
    (id) => (copies.has(issueEntity(id)) ? 'movedListed' : 'movedOut'),
  );
  const excluded = unmatched && [...unmatched, ...contents.outside, ...movedListed];
  const hidden = [...new Set([...restricted, ...(excluded ?? []).map(issueEntity)])].sort();
  if (!excluded || hidden.length > MAX_IDS) return 'list-outdated';
  if (
    listedCount > 0 &&
    hidden.filter((entity) => entity.startsWith('issue:')).length === listedCount &&
    !(webhook.source.kind === 'schedule' && webhook.source.sendIfEmpty)
  )
    return excluded.length > 0 ? 'filtered' : 'restricted';

  const forTeam = projects && { projects: contents.projects, movedOut };
  const mayBeOpen = new Set(
    relatives.values().filter((id) => !isKnownRestricted(records.get(issueEntity(id)), 0)),
  );
  const open =
    openBefore?.filter((id) => mayBeOpen.has(id)) ??
    ((await showsRelatives(
      host,
      () => policyOf(source.content.kind).build(host, source),
      format,
      [...mayBeOpen],
      { ...forTeam },
    ))
      ? await askWhichAreOpen(host, site, [...mayBeOpen], receivedAt, projects)
      : []);
  return {
    hidden: hidden.length > 0 ? hidden : undefined,
    openIssues: open.length > 0 ? open : undefined,
    ...forTeam,
  };
}
