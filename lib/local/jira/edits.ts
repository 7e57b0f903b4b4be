// What people do in the fake Jira, and the webhook bodies that it sends for each.
import type { Body, ChangeItem } from '../../jira/events/body.ts';
import type { Clock } from '../../platform/clock.ts';
import type { Json } from '../../platform/json.ts';
import { type CommentEdits, createCommentEdits } from './comments.ts';
import { createEditor, DEFAULT_ACTOR, type Editor, type JiraEvent } from './editor.ts';
import { accountIdOf, namedJson, usernameOf, worklogJson } from './entities.ts';
import { type IssueFields, type IssueState, PEOPLE, projectName, type Site } from './model.ts';
import { descriptionFor, sentence } from './prose.ts';
import { FIELD_FORMATS, issueJson } from './render.ts';
import type { World } from './search.ts';

type Value = string | number | null;

function itemsFor(
  site: Site,
  name: keyof IssueFields,
  before: IssueState,
  after: IssueState,
): ChangeItem[] {
  const { id, kind, label = id } = FIELD_FORMATS[name];
  const isCloud = site.deployment === 'cloud';
  const idOf = (value: Value): string | null => {
    if (!kind || typeof value !== 'string') return null;
    if (kind !== 'user') return site.idOf(kind, value);
    return isCloud ? accountIdOf(value) : usernameOf(value);
  };
  const spell = kind === 'project' ? projectName : String;
  const textOf = (value: Value): string | null => (value === null ? null : spell(String(value)));
  const item = (from: Value, to: Value): ChangeItem & { fieldtype: string } => ({
    field: label,
    fieldtype: id.startsWith('customfield_') ? 'custom' : 'jira',
    ...(isCloud && { fieldId: id }),
    from: idOf(from),
    fromString: textOf(from),
    to: idOf(to),
    toString: textOf(to),
  });

  const [was, is] = [before[name], after[name]];
  if (JSON.stringify(was) === JSON.stringify(is)) return [];
  if (!Array.isArray(was) || !Array.isArray(is)) return [item(was as Value, is as Value)];
  if (name === 'labels') return [item(was.join(' '), is.join(' '))];
  return [
    ...was.filter((value) => !is.includes(value)).map((value) => item(value, null)),
    ...is.filter((value) => !was.includes(value)).map((value) => item(null, value)),
  ];
}

/** The changelog items of one edit. Data Center's have no `fieldId`. */
function changesBetween(site: Site, before: IssueState, after: IssueState): ChangeItem[] {
  const names = Object.keys(FIELD_FORMATS) as (keyof IssueFields)[];
  // It is not known whether Jira has an item for a restriction to roles, so none can be relied on.
  const items = names
    .filter((name) => name !== 'restrictedTo')
    .flatMap((name) => itemsFor(site, name, before, after));
  const rekeyed = {
    field: 'Key',
    fieldtype: 'jira',
    from: null,
    fromString: before.key,
    to: null,
    toString: after.key,
  };
  return before.key === after.key ? items : [...items, rekeyed];
}

/** Jira sends one webhook for the project, and none for any of its issues. */
interface ProjectEdits {
  deleteProject(key: string): Body;
  /** Its issues leave search, and cannot be read, until it is restored. */
  archiveProject(key: string): Body;
  restoreProject(key: string): Body;
}

function createProjectEdits({ site, store, clock }: World): ProjectEdits {
  const event = (webhookEvent: string, key: string): Body => ({
    timestamp: clock.now(),
    webhookEvent,
    project: namedJson(site, 'project', key),
  });
  return {
    deleteProject(key) {
      for (const { id, project } of store.live.values()) if (project === key) store.write(id);
      site.closedProjects.set(key, 'deleted');
      return event('project_deleted', key);
    },
    archiveProject(key) {
      site.closedProjects.set(key, 'archived');
      return event('project_archived', key);
    },
    restoreProject(key) {
      site.closedProjects.delete(key);
      return event('project_restored_archived', key);
    },
  };
}

/** Webhooks besides plain edits and comments. */
interface OtherEvents {
  /** The issue update that Jira sends when a link to `other` is added or removed. */
  linkChange(issue: string, change: 'added' | 'removed', other: string, by?: string): JiraEvent;
  /** On Data Center, the twin is `jira:worklog_updated`. */
  logWork(issue: string, seconds: number, by?: string, limit?: { role?: string }): JiraEvent;
  /** A version's webhook gives only the id of its project. */
  createVersion(project: string, name: string): Body;
}

function createOtherEvents(editor: Editor, clock: Clock): OtherEvents {
  const { site, nextId, existing, touched, save, event, issueEvent } = editor;
  const changelogOf = (item: object): object => ({
    id: nextId('changelog'),
    items: [{ fieldtype: 'jira', from: null, fromString: null, to: null, toString: null, ...item }],
  });

  return {
    linkChange(issue, change, other, by = DEFAULT_ACTOR) {
      const [side, { key }] = [change === 'added' ? 'to' : 'from', existing(other)];
      const item = { field: 'Link', [side]: key, [`${side}String`]: `This issue blocks ${key}` };
      return issueEvent(save(touched(existing(issue))), 'updated', by, {
        changelog: changelogOf(item),
      });
    },
    logWork(issue, seconds, by = DEFAULT_ACTOR, { role } = {}) {
      const before = touched(existing(issue));
      const id = nextId('worklog');
      const worklog = { id, author: by, seconds, at: before.updatedAt, role };
      const state = save({ ...before, worklogs: [...before.worklogs, worklog] });
      const logged = event(state, 'worklog_created', {
        worklog: worklogJson(site, state, worklog),
      });
      if (site.deployment === 'cloud') return logged;
      const twin = issueEvent(state, 'updated', by, {
        webhookEvent: 'jira:worklog_updated',
        issue_event_type_name: 'issue_work_logged',
        changelog: changelogOf({ field: 'WorklogId', to: id, toString: id }),
      });
      return { ...logged, twin };
    },
    createVersion: (project, name) => ({
      timestamp: clock.now(),
      webhookEvent: 'jira:version_created',
      version: {
        ...namedJson(site, 'version', name),
        projectId: Number(site.idOf('project', project)),
      },
    }),
  };
}

/** An issue is named by its id or key, and `by` is a role such as "Release bot". */
export interface Edits extends CommentEdits, OtherEvents, ProjectEdits {
  create(fields?: Partial<IssueFields>, by?: string): JiraEvent;
  /** Makes many issues at once, with no webhooks, and gives their ids. */
  populate(count: number, fieldsOf?: (index: number) => Partial<IssueFields>): string[];
  /** `security: "Staff"` sets a security level, and `security: null` clears it. */
  edit(issue: string, fields: Partial<IssueFields>, by?: string): JiraEvent;
  move(issue: string, project: string, by?: string): JiraEvent;
  delete(issue: string, by?: string): JiraEvent;
  /** Gives an issue a parent and links, as those issues are now. It sends no webhook. */
  relate(issue: string, relatives: { parent?: string; links?: string[] }): void;
}

const STUB_FIELDS = ['summary', 'status', 'priority', 'issuetype'];

export function createEdits(world: World, idsAfter?: number): Edits {
  const { site, store, clock, behaviour } = world;
  const editor = createEditor(site, store, clock, idsAfter);
  const { nextId, nextKey, existing, touched, save, issueEvent } = editor;

  function add(fields: Partial<IssueFields> = {}): IssueState {
    const [id, now, project] = [nextId('issue'), clock.now(), fields.project ?? 'ABC'];
    return save({
      summary: sentence(id, 6),
      description: descriptionFor(id),
      issuetype: 'Task',
      status: 'To Do',
      priority: 'Medium',
      resolution: null,
      assignee: null,
      reporter: PEOPLE[Number(id) % PEOPLE.length] ?? null,
      labels: [],
      components: [],
      fixVersions: [],
      security: null,
      restrictedTo: null,
      storyPoints: null,
      team: null,
      affectedVersion: null,
      ...fields,
      project,
      id,
      key: nextKey(project),
      formerKeys: [],
      createdAt: now,
      updatedAt: now,
      comments: [],
      worklogs: [],
      history: [],
    });
  }

  function edit(issue: string, fields: Partial<IssueFields>, by = DEFAULT_ACTOR): JiraEvent {
    const before = existing(issue);
    const after = touched({ ...before, ...fields });
    const moved = after.project !== before.project;
    if (moved)
      Object.assign(after, {
        key: nextKey(after.project),
        formerKeys: [...before.formerKeys, before.key],
      });
    const changelog = { id: nextId('changelog'), items: changesBetween(site, before, after) };
    save({ ...after, history: [...before.history, { ...changelog, at: after.updatedAt }] });
    return issueEvent(after, 'updated', by, {
      changelog,
      ...(moved && { issue_event_type_name: 'issue_moved' }),
    });
  }

  return {
    create(fields, by) {
      const state = add(fields);
      return issueEvent(state, 'created', by ?? state.reporter ?? DEFAULT_ACTOR);
    },
    populate: (count, fieldsOf) =>
      Array.from({ length: count }, (_, index) => add(fieldsOf?.(index)).id),
    edit,
    move: (issue, project, by) => edit(issue, { project }, by),
    delete(issue, by = DEFAULT_ACTOR) {
      const state = existing(issue);
      store.write(state.id);
      const deleted = issueEvent(state, 'deleted', by);
      if (behaviour.bareDeletes) deleted.body.issue = { id: state.id, key: state.key };
      deleted.body.timestamp = touched(state).updatedAt;
      return deleted;
    },
    relate(issue, { parent, links = [] }) {
      const stub = (other: string): Json => issueJson(site, existing(other), STUB_FIELDS);
      const issuelinks = links.map((other, index) => ({
        id: nextId('link'),
        type: { name: 'Blocks', inward: 'is blocked by', outward: 'blocks' },
        [index % 2 === 0 ? 'outwardIssue' : 'inwardIssue']: stub(other),
      }));
      save({
        ...existing(issue),
        relatives: { issuelinks, ...(parent && { parent: stub(parent) }) },
      });
    },
    ...createCommentEdits(editor),
    ...createOtherEvents(editor, clock),
    ...createProjectEdits(world),
  };
}
