import { PEOPLE } from '../../lib/local/jira/model.ts';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { IssueFields, JiraEvent } from '../../lib/local/jira/jira.ts';
import { memoized } from '../../lib/platform/memoized.ts';
import type { Context } from './context.ts';
import { FILTERS } from './purposes.ts';
import { POISON } from './receivers.ts';
import { TEAM_FILTERS } from './teams.ts';

/** One event that Jira sent, with the outcome of each attempt to post it. */
export interface SentEvent {
  /** Such as `issue 10001`, `comment 10002` or `worklog 10003`. */
  entity: string;
  issueId: string;
  verb: 'created' | 'updated' | 'deleted';
  /** Jira's timestamp, which no other event about the entity has. */
  at: number;
  body: any;
  /** Cloud's own id for the webhook. */
  identifier?: string;
  /** The issue's key when the event happened. */
  issueKey: string;
  /** The account id or user name of whoever caused the event. */
  actor?: string;
  /** The filters that the issue matched when the event happened. */
  matches: string[];
  /** The issue's real state just after the event. */
  state: IssueState;
  posts: { at: number; endedAt: number; outcome: string }[];
  /** If its webhook left catch-up the time to recover it, the earliest time at which that can have been. */
  recoverableAt?: number;
}

/** An issue's real state in Jira from `at` on. `matches` lists the filters that it matches. */
export interface IssueState {
  issueId: string;
  at: number;
  matches: string[];
  /** As Jira's API gives it, unless it is deleted. */
  issue?: any;
  deleted?: boolean;
  secured?: boolean;
  /** An archived issue matches no filter. */
  archived?: boolean;
  /** Its comments and worklogs, by entity. */
  entries?: Map<string, Entry>;
  /** Set if the issue itself was not edited. */
  isSilent?: boolean;
}

/** A comment's text, or a worklog's seconds, after its author's name. */
export interface Entry {
  content: string;
  isSecret: boolean;
}

/** One version of a comment. No two have the same text. */
export interface CommentVersion {
  commentId: string;
  issueId: string;
  at: number;
  /** Absent once the comment is deleted. */
  text?: string;
  /** Whether the comment is internal, restricted to a role, or deleted. */
  isSecret: boolean;
  /** Set if it is internal, and not also restricted to a role. */
  isOnlyInternal: boolean;
}

/** How many issues match every filter from the start, and are never touched. */
const DORMANT_ISSUES = 2;

const ACTORS = ['Developer', 'Developer', 'Tester'];

/** Simulates users who edit issues, and Jira posting the webhooks: some late, twice or never. */
export function createActivity(context: Context) {
  const { plan, world, site, later, note } = context;
  const random = context.randomFor('users');
  const { clock } = world;
  const { jira } = site;
  const restricts = plan.troubles.restrictions;
  const sent: SentEvent[] = [];
  const issueStates: IssueState[] = [];
  const commentVersions: CommentVersion[] = [];
  /** Each issue's comments and worklogs, without their author, who is always the developer. */
  const entries = memoized((_issueId: string) => new Map<string, Entry>());
  const displayNames = new Map(PEOPLE.map((role) => [role, role]));
  // Each site numbers its edits from a different start, so that a leak between sites can be seen.
  let edits = jira === world.jira ? 0 : 1000;

  const matchesOf = (id: string) =>
    [...Object.values(FILTERS), ...(plan.teams ? TEAM_FILTERS : [])].filter((jql) =>
      jira.matching(jql).includes(id),
    );

  const isSecured = (id: string) => Boolean(jira.issue(id)?.fields?.security);

  const stateOf = (issueId: string, at: number): IssueState => ({
    issueId,
    at,
    matches: matchesOf(issueId),
    issue: jira.issue(issueId),
    secured: isSecured(issueId),
    entries: new Map(
      entries(issueId)
        .entries()
        .map(([entity, { content, isSecret }]) => [
          entity,
          { content: `${displayNames.get('Developer')}: ${content}`, isSecret },
        ]),
    ),
  });

  const anyProject = () => random.pick(['ABC', 'ABC', plan.teams ? 'WEB' : 'ABC', 'OPS']);

  /** No two summaries are alike, so a check can tell which issue a chat message shows. */
  const newSummary = () => `Edit ${++edits}.`;

  const anyFields = (): Partial<IssueFields> => ({
    ...(plan.troubles.moves && { project: anyProject() }),
    priority: random.pick(['High', 'Medium', 'Low']),
    description: random.pick(['urgent', 'urgent', 'routine']),
  });

  const newIssue = () => ({ summary: newSummary(), ...anyFields(), project: anyProject() });

  /** Jira tries again after a failure, for a little over an hour. */
  async function post(event: JiraEvent, { entity, at: stamp, posts }: SentEvent) {
    const at = clock.now();
    const { status, body } = await site.post(event);
    const outcome = status === 200 ? body.outcome : `failed with ${status}`;
    posts.push({ at, endedAt: clock.now(), outcome });
    note(`Jira posted ${entity} @${stamp}: ${outcome}`);
    return status === 200;
  }

  async function keepPosting(event: JiraEvent, record: SentEvent) {
    for (let tries = 0; tries < 6 && !(await post(event, record)); tries++)
      await clock.sleep(context.randomFor('retries').spread(SECOND, 5 * MINUTE));
  }

  function send(event: JiraEvent, matches: string[], isLost = false) {
    const body: any = event.body;
    const name = body.webhookEvent.replace('jira:worklog', 'issue').replace('jira:', '');
    const [noun, verb] = name.split('_');
    const entity = `${noun} ${body[noun].id}`;
    const { issueId, issueKey, identifier } = event;
    const user = body.user ?? (verb === 'deleted' ? undefined : body[noun].updateAuthor);
    const actor = user?.accountId ?? user?.name;
    const at = body.timestamp;
    const record: SentEvent = {
      entity,
      issueId,
      issueKey,
      identifier,
      verb,
      at,
      body,
      actor,
      matches,
      state: issueStates.at(-1)!,
      posts: [],
    };
    sent.push(record);
    const about = body.comment?.body ?? body.issue?.fields?.security?.name ?? '';
    note(`Jira: ${entity} ${verb} @${at} on ${issueId}, matching [${matches.join('; ')}] ${about}`);
    if (event.twin) send(event.twin, matches);
    const befalls = (share: number) => context.faultsActive && random.chance(share);
    if (isLost || befalls(plan.post.lost)) return;
    const delayMs = befalls(plan.post.late)
      ? random.spread(plan.post.latestMs / 1800, plan.post.latestMs)
      : 0;
    later(delayMs, () => keepPosting(event, record));
    if (befalls(plan.post.twice))
      later(delayMs + random.spread(1, 5 * MINUTE), () => keepPosting(event, record));
  }

  function record(event: JiraEvent) {
    issueStates.push(stateOf(event.issueId, clock.now()));
    send(event, issueStates.at(-1)!.matches);
    return event.issueId;
  }

  const live = jira.populate(plan.issues, newIssue);
  const dormant = jira.populate(DORMANT_ISSUES, () => ({
    summary: newSummary(),
    priority: 'High',
    description: 'urgent',
  }));
  issueStates.push(...[...live, ...dormant].map((issueId) => stateOf(issueId, 0)));

  function link(from: string, to: string | undefined) {
    if (to) jira.relate(from, { parent: to, links: [to] });
  }

  function edit(id: string, isPoison = random.chance(plan.poisonShare)) {
    if (!live.includes(id)) return;
    const reclassifies = random.chance(plan.reclassifyShare);
    const summary = newSummary() + (isPoison ? ` ${POISON}` : '');
    if (plan.teams && random.chance(0.5))
      link(id, random.pick(live.filter((other) => other !== id)));
    record(jira.edit(id, { summary, ...(reclassifies && anyFields()) }, random.pick(ACTORS)));
  }

  const toggleSecurity = (id: string) =>
    record(jira.edit(id, { security: isSecured(id) ? null : 'Staff' }));

  /** Writes a comment, or edits or deletes an earlier one. */
  function comment(id: string, { mayChange = restricts } = {}) {
    const text = `Comment ${++edits}.`;
    const audience = {
      internal: plan.serviceDesk && random.chance(0.35),
      role: restricts && random.chance(0.2) ? 'Managers' : undefined,
      markedIn: random.pick(['both', 'comment', 'issue', 'neither'] as const),
    };
    const last = commentVersions.findLast(({ issueId }) => issueId === id);
    const earlier = mayChange && last?.text && random.chance(0.55) && last.commentId;
    const deletes = earlier && random.chance(0.5);
    const event = deletes
      ? jira.deleteComment(id, earlier)
      : earlier
        ? jira.editComment(id, earlier, { text, ...audience })
        : jira.comment(id, text, audience);
    const isSecret = Boolean(deletes || audience.internal || audience.role);
    const { commentId, body } = event;
    const at = body.timestamp as number;
    commentVersions.push({
      commentId,
      issueId: id,
      at,
      text: deletes ? undefined : text,
      isSecret,
      isOnlyInternal: audience.internal && !audience.role,
    });
    if (deletes) entries(id).delete(`comment ${commentId}`);
    else entries(id).set(`comment ${commentId}`, { content: text, isSecret });
    note(`Jira: ${deletes ? 'deleted' : `${text} ${JSON.stringify(audience)}`}`);
    record(event);
  }

  /** Logs work, or edits or deletes an earlier worklog. */
  function logWork(id: string) {
    const seconds = 60 * ++edits;
    const last = [...entries(id).keys()].findLast((entity) => entity.startsWith('worklog'));
    const earlier = last && random.chance(0.6) && last.split(' ')[1];
    const deletes = earlier && random.chance(0.5);
    const event = deletes
      ? jira.deleteWorklog(id, earlier)
      : earlier
        ? jira.editWorklog(id, earlier, seconds)
        : jira.logWork(id, seconds);
    if (deletes) entries(id).delete(last);
    else entries(id).set(`worklog ${event.worklogId}`, { content: `${seconds}`, isSecret: false });
    record(event);
    if (event.twin) return;
    // Cloud may send no update of the issue, but its history has one, which catch-up may recover.
    const { timestamp, worklog }: any = event.body;
    const body = {
      timestamp,
      webhookEvent: 'jira:issue_updated',
      user: worklog.updateAuthor,
      issue: jira.issue(id),
      changelog: { items: [{ field: 'WorklogId' }] },
    };
    send({ ...event, body }, issueStates.at(-1)!.matches, true);
  }

  function renameUser(role: string, displayName: string) {
    displayNames.set(role, displayName);
    return jira.renameUser(role, displayName);
  }

  const roleOf = ({ displayName }: any) =>
    PEOPLE.find((role) => displayNames.get(role) === displayName)!;

  /** Records the states that a change has given these issues, with no event for any of them. */
  function noteSilentChange(ids = [...live, ...dormant], { archived = false } = {}) {
    issueStates.push(
      ...ids.map((id) => ({ ...stateOf(id, clock.now()), archived, isSilent: true })),
    );
  }

  function remove(id: string, { isLost = false } = {}) {
    const matches = matchesOf(id);
    live.splice(live.indexOf(id), 1);
    issueStates.push({ issueId: id, at: clock.now(), matches: [], deleted: true });
    send(jira.delete(id), matches, isLost);
  }

  /**
   * Makes the plan's edits. Several in a row touch one issue, often about one debounce window
   * apart.
   */
  async function work(total = plan.edits) {
    const windowMs = Math.min(plan.settings.debounceSeconds, 40) * SECOND;
    let id = live[0];
    for (let count = 0; count < total; count++) {
      if (live.length === 0 || random.chance(0.1)) {
        const security = restricts && random.chance(0.3) ? 'Staff' : null;
        live.push((id = record(jira.create({ ...newIssue(), security }))));
      } else if (random.chance(0.07)) remove(random.pick(live));
      else {
        const staysOnIt = live.includes(id) && random.chance(plan.issues < 8 ? 0.7 : 0.3);
        if (!staysOnIt) id = random.pick(live);
        if (random.chance(restricts ? 0.35 : 0.08)) comment(id);
        else if (restricts && random.chance(isSecured(id) ? 0.5 : 0.3)) toggleSecurity(id);
        else edit(id);
      }
      const gaps = [random.spread(2, 3 * SECOND), windowMs + random.between(-300, 300)];
      await clock.sleep(random.chance(0.1) ? random.spread(SECOND, 3 * MINUTE) : random.pick(gaps));
    }
  }

  return {
    sent,
    issueStates,
    commentVersions,
    live,
    work,
    edit,
    toggleSecurity,
    remove,
    comment,
    logWork,
    renameUser,
    roleOf,
    noteSilentChange,
  };
}

export type Activity = ReturnType<typeof createActivity>;
