import type { Json } from '../../platform/json.ts';
import { changesBetween } from './changelog.ts';
import { type CommentEdits, createCommentEdits } from './comments.ts';
import { createEditor, DEFAULT_ACTOR, type JiraEvent } from './editor.ts';
import { type IssueFields, type IssueState, PEOPLE } from './model.ts';
import { createOtherEvents, type OtherEvents } from './other-events.ts';
import { createProjectEdits, type ProjectEdits } from './projects.ts';
import { descriptionFor, sentence } from './prose.ts';
import { issueJson } from './render.ts';
import type { World } from './search.ts';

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
