// The objects that Jira nests inside issues and events.

import type { Json } from '../../platform/json.ts';
import {
  type Attachment,
  categoryOf,
  type Comment,
  type IssueState,
  PEOPLE,
  projectName,
  type Site,
  type Worklog,
} from './model.ts';
import { hexOf, noise, sentence, uuidOf } from './prose.ts';

const ZONES = ['Europe/Berlin', 'America/Chicago', 'Asia/Tokyo', 'Etc/UTC'];

/** Jira's form of ISO 8601. */
export const jiraTime = (at: number): string => new Date(at).toISOString().replace('Z', '+0000');

export const usernameOf = (person: string): string => person.toLowerCase().replace(/\W+/g, '.');

export const emailOf = (person: string): string => `${usernameOf(person)}@example.com`;

export const accountIdOf = (person: string): string => `712020:${uuidOf(person)}`;

const avatars = (urlFor: (pixels: number) => string): Json =>
  Object.fromEntries([48, 24, 16, 32].map((pixels) => [`${pixels}x${pixels}`, urlFor(pixels)]));

export function userJson({ deployment, siteUrl, changes }: Site, person: string): Json {
  const [accountId, name, picture] = [
    accountIdOf(person),
    usernameOf(person),
    hexOf(`${person}.png`, 32),
  ];
  const self = `${siteUrl}/rest/api/2/user`;
  return {
    ...(deployment === 'cloud'
      ? {
          self: `${self}?accountId=${encodeURIComponent(accountId)}`,
          accountId,
          accountType: 'atlassian',
        }
      : { self: `${self}?username=${name}`, name, key: name, emailAddress: emailOf(person) }),
    avatarUrls: avatars(
      (pixels) =>
        `https://avatars.example.com/avatar/${picture}?d=initials&size=${pixels}&s=${pixels}`,
    ),
    displayName: person,
    active: true,
    timeZone: ZONES[noise(person).readUInt8() % ZONES.length],
    ...changes.get(`user ${person}`),
  };
}

export const sprintJson = ({ changes }: Site, id: number): Json => ({
  id,
  name: `Sprint ${id - FIRST_SPRINT}`,
  state: 'active',
  boardId: 3,
  goal: sentence(`goal${id - FIRST_SPRINT}`, 9),
  ...changes.get(`sprint ${id}`),
});

const FIRST_SPRINT = 40;

/** What every issue has, and no edit sets. It is derived from the issue's id. */
export function derivedValuesOf({ id }: IssueState): {
  sprint: number;
  creator: string;
  approver: string;
} {
  const [a = 0, b = 0] = noise(id);
  const person = (n: number): string => PEOPLE[n % PEOPLE.length] ?? '';
  return { sprint: FIRST_SPRINT + (b % 9), creator: person(a), approver: person(b) };
}

export const namedJson = (site: Site, kind: string, name: string): Json => ({
  ...unchangedJson(site, kind, name),
  ...site.changes.get(`${kind} ${name}`),
});

function unchangedJson(site: Site, kind: string, name: string): Json {
  const { siteUrl } = site;
  const id = site.idOf(kind, name);
  const base = { self: `${siteUrl}/rest/api/2/${kind}/${id}`, id };
  const avatar = `${siteUrl}/rest/api/2/universal_avatar/view/type/${kind}/avatar/${Number(id) + 400}`;
  const described = { ...base, name, description: `${sentence(kind + name, 7)}.` };
  switch (kind) {
    case 'project': {
      const avatarUrls = avatars((pixels) => `${avatar}?size=${pixels}`);
      return {
        ...base,
        key: name,
        name: projectName(name),
        projectTypeKey: site.serviceDesks.includes(name) ? 'service_desk' : 'software',
        simplified: false,
        avatarUrls,
      };
    }
    case 'status': {
      const category = categoryOf(name);
      const statusCategory = {
        self: `${siteUrl}/rest/api/2/statuscategory/${category.id}`,
        ...category,
      };
      return {
        ...described,
        iconUrl: `${siteUrl}/images/icons/statuses/generic.png`,
        statusCategory,
      };
    }
    case 'issuetype':
      return {
        ...described,
        iconUrl: `${avatar}?size=medium`,
        subtask: false,
        hierarchyLevel: name === 'Epic' ? 1 : 0,
      };
    case 'priority':
      return {
        ...base,
        name,
        iconUrl: `${siteUrl}/images/icons/priorities/${usernameOf(name)}.svg`,
      };
    case 'version':
      return { ...described, archived: false, released: false };
    case 'customFieldOption':
      return { ...base, value: name };
    default:
      return described;
  }
}

/** `showsMark` says whether Data Center's `sd.public.comment` property is shown, if there is one. */
export function commentJson(
  site: Site,
  issue: IssueState,
  comment: Comment,
  showsMark: boolean,
): Json {
  const { id, author, text, at, edited, role, group, internal = false } = comment;
  return {
    self: `${site.siteUrl}/rest/api/2/issue/${issue.id}/comment/${id}`,
    id,
    author: userJson(site, author),
    body: text,
    updateAuthor: userJson(site, edited?.by ?? author),
    created: jiraTime(at),
    updated: jiraTime(edited?.at ?? at),
    ...(role && { visibility: { type: 'role', value: role } }),
    ...(group && { visibility: { type: 'group', value: group } }),
    ...(site.deployment === 'cloud'
      ? { jsdPublic: !internal }
      : internal && showsMark && { properties: commentProperties(site, issue, comment) }),
  };
}

export function worklogJson(site: Site, issue: IssueState, worklog: Worklog): Json {
  const { id, seconds, edited, role } = worklog;
  const [author, at] = [userJson(site, worklog.author), jiraTime(worklog.at)];
  return {
    self: `${site.siteUrl}/rest/api/2/issue/${issue.id}/worklog/${id}`,
    id,
    issueId: issue.id,
    author,
    updateAuthor: edited ? userJson(site, edited.by) : author,
    created: at,
    updated: edited ? jiraTime(edited.at) : at,
    started: at,
    timeSpentSeconds: seconds,
    ...(role && { visibility: { type: 'role', value: role } }),
  };
}

export const attachmentJson = (site: Site, { id, author, filename, at }: Attachment): Json => ({
  self: `${site.siteUrl}/rest/api/2/attachment/${id}`,
  id,
  filename,
  author: userJson(site, author),
  created: jiraTime(at),
  size: 1000 + noise(id).readUInt16BE(),
  mimeType: 'application/octet-stream',
  content: `${site.siteUrl}/rest/api/2/attachment/content/${id}`,
});

export const commentProperties = (
  site: Site,
  issue: IssueState,
  { internal = false }: Comment,
): Json[] =>
  internal || site.serviceDesks.includes(issue.project)
    ? [{ key: 'sd.public.comment', value: { internal } }]
    : [];
