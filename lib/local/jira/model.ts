import type { ChangeItem } from '../../jira/events/body.ts';
import type { Json } from '../../platform/json.ts';

export type Deployment = 'cloud' | 'datacenter';

/** What an issue can be given. Statuses, projects and the like are made on first use. */
export interface IssueFields {
  project: string;
  summary: string;
  description: string | null;
  issuetype: string;
  status: string;
  priority: string | null;
  resolution: string | null;
  /** People are named by role, such as "Release bot". */
  assignee: string | null;
  reporter: string | null;
  labels: string[];
  components: string[];
  fixVersions: string[];
  /** The name of a security level. */
  security: string | null;
  /** The role to which a team-managed project restricts the issue. Only Cloud shows it. */
  restrictedTo: string | null;
  /** The number field `cf[10016]`. */
  storyPoints: number | null;
  /** The select field `cf[10050]`. */
  team: string | null;
  /** The select field `cf[10049]`, "Affected Version", which is not the built-in `affectedVersion`. */
  affectedVersion: string | null;
}

export interface Comment {
  id: string;
  author: string;
  text: string;
  at: number;
  /** The latest edit. */
  edited?: { by: string; at: number };
  /** The one role, or the one group, that may read it. */
  role?: string;
  group?: string;
  /** Hidden from a service desk's customers. */
  internal?: boolean;
  /**
   * Where Data Center shows the `sd.public.comment` property of an internal comment: in the
   * comment's own webhook, in the issue (its update, and searches), in both (the default) or in
   * neither. A read of the comment with `expand=properties` always shows it.
   */
  markedIn?: 'comment' | 'issue' | 'both' | 'neither';
}

export const isMarkedIn = ({ markedIn = 'both' }: Comment, place: 'comment' | 'issue'): boolean =>
  markedIn === 'both' || markedIn === place;

export interface Worklog {
  id: string;
  author: string;
  seconds: number;
  at: number;
  /** The latest edit. */
  edited?: { by: string; at: number };
  /** The one role that may read it. */
  role?: string;
}

export interface Attachment {
  id: string;
  author: string;
  filename: string;
  at: number;
}

/** One edit in an issue's history. */
export interface HistoryEntry {
  id: string;
  author: string;
  at: number;
  items: ChangeItem[];
}

export const secondsSpentOn = ({ worklogs }: IssueState): number =>
  worklogs.reduce((sum, { seconds }) => sum + seconds, 0);

/** An immutable snapshot of an issue, so that the search index can hold an older one. */
export interface IssueState extends IssueFields {
  id: string;
  key: string;
  formerKeys: string[];
  archived?: { by: string; at: number };
  createdAt: number;
  updatedAt: number;
  /** The time of its last edit, even one that did not move `updatedAt`. */
  editedAt: number;
  rankedAt?: number;
  comments: Comment[];
  worklogs: Worklog[];
  attachments: Attachment[];
  /** Oldest first. */
  history: HistoryEntry[];
  parentId?: string;
  links?: Link[];
}

/** One end of a link of the type "Blocks". */
export interface Link {
  id: string;
  direction: 'outward' | 'inward';
  otherId: string;
}

export const BLOCKS = { name: 'Blocks', inward: 'is blocked by', outward: 'blocks' };

/** The values that exist from the start. */
export const BUILT_IN = {
  project: ['ABC', 'OPS', 'WEB'],
  status: ['To Do', 'In Progress', 'In Review', 'Done'],
  issuetype: ['Task', 'Bug', 'Story', 'Epic'],
  priority: ['Highest', 'High', 'Medium', 'Low', 'Lowest'],
  resolution: ['Done', 'Duplicate', "Won't Do"],
};

/** The status that each transition leads to, by its id. All are open from every status. */
export const TRANSITIONS = new Map(BUILT_IN.status.map((status, n) => [`${n + 1}1`, status]));

const CUSTOM_FIELDS = {
  customfield_10016: 'Story Points',
  customfield_10019: 'Rank',
  customfield_10020: 'Sprint',
  customfield_10031: 'Approvers',
  customfield_10049: 'Affected Version',
  customfield_10050: 'Team',
};

export const PEOPLE = [
  'Reporter',
  'Developer',
  'Reviewer',
  'Tester',
  'Designer',
  'Team lead',
  'Product owner',
  'Support agent',
  'On-call engineer',
  'Release bot',
];

/** Whose token Hookwell uses. */
export const TOKEN_USER = 'Release bot';

export interface Site {
  deployment: Deployment;
  siteUrl: string;
  /** The keys of the service desk projects. */
  serviceDesks: string[];
  /** The names of the custom fields that Jira lists, by id. */
  customFields: Record<string, string>;
  /** The projects that have been archived or deleted, by key. */
  closedProjects: Map<string, 'archived' | 'archived and readable' | 'deleted'>;
  /** What has been changed in users, sprints and the like, by kind and name, such as `user Tester`. */
  changes: Map<string, Json>;
  /** An issue as it is now, by its id. */
  issueOf(this: void, id: string): IssueState | undefined;
  /** The id of a named thing, such as the status "Done". */
  idOf(kind: string, name: string): string;
  namesOf(kind: string): string[];
  /** Gives a thing a new name, which comes before its old one. Both have its id. */
  addName(kind: string, oldName: string, name: string): void;
}

export function createSite(
  deployment: Deployment,
  siteUrl: string,
  issueOf: Site['issueOf'],
  serviceDesks = ['HELP'],
): Site {
  const kinds = new Map<string, Map<string, string>>();
  function idOf(kind: string, name: string): string {
    const ids = kinds.get(kind) ?? new Map<string, string>();
    if (!ids.has(name)) kinds.set(kind, ids.set(name, String(10_000 + ids.size)));
    return ids.get(name) as string;
  }
  for (const [kind, names] of Object.entries(BUILT_IN)) names.forEach((name) => idOf(kind, name));
  return {
    deployment,
    siteUrl,
    serviceDesks,
    customFields: { ...CUSTOM_FIELDS },
    closedProjects: new Map(),
    changes: new Map(),
    issueOf,
    idOf,
    addName(kind, oldName, name) {
      const id = idOf(kind, oldName);
      kinds.set(kind, new Map([[name, id], ...(kinds.get(kind) ?? [])]));
    },
    namesOf: (kind) => [...(kinds.get(kind)?.keys() ?? [])],
  };
}

export function categoryOf(status: string): {
  id: number;
  key: string;
  name: string;
  colorName: string;
} {
  if (/^(done|closed|resolved)$/i.test(status))
    return { id: 3, key: 'done', name: 'Done', colorName: 'green' };
  if (/^(to do|open|backlog)$/i.test(status))
    return { id: 2, key: 'new', name: 'To Do', colorName: 'blue-gray' };
  return { id: 4, key: 'indeterminate', name: 'In Progress', colorName: 'yellow' };
}

export const projectName = (key: string): string => `${key} project`;
