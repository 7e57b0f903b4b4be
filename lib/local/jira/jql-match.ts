import { DAY, HOUR, MINUTE } from '../../platform/clock.ts';
import { accountIdOf, derivedValuesOf, emailOf, sprintJson, usernameOf } from './entities.ts';
import { BadQuery, type Expression, type ParsedQuery, type Term } from './jql-syntax.ts';
import { categoryOf, type IssueState, projectName, type Site } from './model.ts';

/** Every spelling of every value that the issue has in a field. None means that it is empty. */
type Spellings = (issue: IssueState, site: Site) => (string | number)[];

const named =
  (kind: string, read: (issue: IssueState) => string | string[] | null): Spellings =>
  (issue, site) =>
    [read(issue) ?? []].flat().flatMap((name) => [name, site.idOf(kind, name)]);

const person =
  (read: (issue: IssueState) => string | string[] | null): Spellings =>
  (issue, { deployment }) =>
    [read(issue) ?? []]
      .flat()
      .flatMap((name) => [
        name,
        emailOf(name),
        (deployment === 'cloud' ? accountIdOf : usernameOf)(name),
      ]);

const identity: Spellings = ({ id, key, formerKeys }) => [id, key, ...formerKeys];
const issuetype = named('issuetype', (issue) => issue.issuetype);
const team = named('customFieldOption', (issue) => issue.team);
const affectedVersion = named('customFieldOption', (issue) => issue.affectedVersion);
const points: Spellings = ({ storyPoints }) => [storyPoints ?? []].flat();

export const KEY_FIELDS = ['id', 'key', 'issue', 'issuekey'];

const FIELDS: Record<string, Spellings> = {
  ...Object.fromEntries(KEY_FIELDS.map((name) => [name, identity])),
  project({ project }, site) {
    const id = site.idOf('project', project);
    const keys = site.namesOf('project').filter((key) => site.idOf('project', key) === id);
    return [...keys, projectName(project), id];
  },
  sprint(issue, site) {
    const { id, name, state } = sprintJson(site, derivedValuesOf(issue).sprint);
    return [String(id), String(name), state === 'closed' ? 'closedSprints()' : 'openSprints()'];
  },
  creator: person((issue) => derivedValuesOf(issue).creator),
  'cf[10031]': person((issue) => derivedValuesOf(issue).approver),
  worklogauthor: person(({ worklogs }) => worklogs.map(({ author }) => author)),
  issuetype,
  type: issuetype,
  status: named('status', (issue) => issue.status),
  statuscategory: ({ status }) => Object.values(categoryOf(status)).slice(0, 3),
  priority: named('priority', (issue) => issue.priority),
  resolution: named('resolution', (issue) => issue.resolution),
  assignee: person((issue) => issue.assignee),
  reporter: person((issue) => issue.reporter),
  labels: (issue) => issue.labels,
  component: named('component', (issue) => issue.components),
  fixversion: named('version', (issue) => issue.fixVersions),
  level: named('securitylevel', (issue) => issue.security),
  parent({ parentId = '' }, site) {
    const parent = site.issueOf(parentId);
    return parent ? identity(parent, site) : [];
  },
  summary: (issue) => [issue.summary],
  description: (issue) => [issue.description ?? []].flat(),
  comment: (issue) => issue.comments.map((comment) => comment.text),
  text: (issue) => [
    issue.summary,
    issue.description ?? '',
    ...issue.comments.map(({ text }) => text),
  ],
  created: (issue) => [issue.createdAt],
  updated: (issue) => [issue.updatedAt],
  'cf[10016]': points,
  'story points': points,
  'cf[10050]': team,
  team,
  'cf[10049]': affectedVersion,
  'affected version': affectedVersion,
  affectedversion: () => [],
};

/** The members of each group, for `membersOf`. */
export const GROUPS = new Map([['developers', ['Developer', 'Reviewer', 'Tester']]]);

export const isField = (field: string): boolean => Object.hasOwn(FIELDS, field);

export const noSuchField = (field: string): string =>
  `Field '${field}' does not exist or you do not have permission to view it.`;

function spellingsFor(field: string): Spellings {
  if (isField(field)) return FIELDS[field] as Spellings;
  throw new BadQuery(noSuchField(field));
}

/** A number, epoch milliseconds, a date in UTC, or a time relative to now such as `-2h`. */
function amountOf(value: string, now: number): number {
  const [, count, unit = ''] = /^(-?\d+)([mhdw])$/.exec(value) ?? [];
  if (count) return now + Number(count) * ({ m: MINUTE, h: HOUR, d: DAY }[unit] ?? 7 * DAY);
  if (value === 'now()') return now;
  return Number.isNaN(Number(value)) ? Date.parse(`${value} UTC`) : Number(value);
}

const wordsOf = (text: unknown): string[] =>
  String(text)
    .toLowerCase()
    .match(/[\p{L}\d]+/gu) ?? [];

/** As in SQL, a comparison with an empty field is neither true nor false, and NOT leaves it so. */
type Truth = boolean | null;
type Test = (issue: IssueState) => Truth;

const not = (truth: Truth): Truth => (truth === null ? null : !truth);

/** The time of the search, and the multiple to which it rounds a time in the query down. */
interface Timing {
  now: number;
  precisionMs: number;
}

function testOfTerm(term: Term, site: Site, { now, precisionMs }: Timing): Test {
  const { field, operator, values, group = '' } = term;
  const read = spellingsFor(field);
  const wanted = (GROUPS.get(group) ?? values).map((value) =>
    field === 'resolution' && /^unresolved$/i.test(value ?? '') ? null : value,
  );
  const lowered = new Set(wanted.map((value) => value?.toLowerCase()));
  const [exact, words] = [amountOf(wanted[0] ?? '', now), wordsOf(wanted[0])];
  const amount = ['created', 'updated'].includes(field) ? exact - (exact % precisionMs) : exact;
  const positive: Test = (issue) => {
    const has = read(issue, site);
    if (has.length === 0) return wanted.includes(null) ? true : null;
    const difference = Number(has[0]) - amount;
    if (operator.endsWith('~')) return words.every((word) => has.flatMap(wordsOf).includes(word));
    if (operator.startsWith('>')) return difference > 0 || (operator === '>=' && difference === 0);
    if (operator.startsWith('<')) return difference < 0 || (operator === '<=' && difference === 0);
    return has.some((each) => lowered.has(String(each).toLowerCase()));
  };
  return operator.startsWith('!') ? (issue) => not(positive(issue)) : positive;
}

/** A term for which `isVoid` holds matches nothing, even under NOT. */
export function testOf(
  expression: Expression,
  site: Site,
  timing: Timing,
  isVoid: (term: Term) => boolean,
): Test {
  if ('field' in expression)
    return isVoid(expression) ? () => null : testOfTerm(expression, site, timing);
  if ('not' in expression) {
    const inner = testOf(expression.not, site, timing, isVoid);
    return (issue) => not(inner(issue));
  }
  const decisive = 'or' in expression;
  const parts = ('or' in expression ? expression.or : expression.and).map((each) =>
    testOf(each, site, timing, isVoid),
  );
  return (issue) => {
    const truths = parts.map((part) => part(issue));
    if (truths.includes(decisive)) return decisive;
    return truths.includes(null) ? null : !decisive;
  };
}

/** Newest first, unless the query says otherwise. */
export function sorted(issues: IssueState[], { orderBy }: ParsedQuery, site: Site): IssueState[] {
  const keys = orderBy.map(({ field, descending }) => ({
    read:
      KEY_FIELDS.includes(field) || field === 'rank'
        ? (issue: IssueState) => [Number(issue.id)]
        : spellingsFor(field),
    sign: descending ? -1 : 1,
  }));
  return issues.sort((a, b) => {
    for (const { read, sign } of keys) {
      const [x = '', y = ''] = [read(a, site)[0], read(b, site)[0]];
      if (x !== y) return x < y ? -sign : sign;
    }
    return (Number(a.id) - Number(b.id)) * (keys[0]?.sign ?? -1);
  });
}
