// Translates parsed JQL into a predicate on an issue's facts, with names resolved to Jira's ids.
import pMap from 'p-map';
import { idAt, own } from '../../platform/json.ts';
import type { Jira } from '../client.ts';
import type { Issue } from '../events/body.ts';
import { searchPages } from '../search.ts';
import { userIdsIn, userSearchPath } from '../users.ts';
import { type Comparison, leavesOf, type Logic } from './parse.ts';
import type { Aspect, Predicate } from './predicate.ts';
import {
  ASK,
  type Catalogue,
  isId,
  isProjectKey,
  type LocalField,
  localField,
} from './vocabulary.ts';

/** The ids that Jira gave for a field's value. Empty if Jira was not asked, or did not know the value. */
export type IdsOf = (field: LocalField, value: string) => string[];

interface Translation {
  predicate: Predicate;
  /** The clauses that only Jira can evaluate, as they were written. */
  forJira: string[];
}

const any = (parts: Predicate[]): Predicate =>
  parts.length === 1 && parts[0] ? parts[0] : { any: parts };

function compare(comparison: Comparison, idsOf: IdsOf): Predicate | undefined {
  const field = localField(comparison.field);
  if (!field) return undefined;
  const meansEmpty = (value: string): boolean =>
    field.id === 'resolution' && value.toLowerCase() === 'unresolved';
  const values = comparison.values.filter((value) => !meansEmpty(value));
  const probes = values.map((value) =>
    field.probes(value, field.catalogue ? idsOf(field, value) : [], comparison.negated),
  );
  if (!probes.every((each) => each !== undefined)) return undefined;

  const found = [...Map.groupBy(probes.flat(), ([aspect]) => aspect)].map(
    ([aspect, terms]): Predicate => ({
      fact: `${field.id}.${aspect}`,
      oneOf: terms.map(([, term]) => term),
    }),
  );
  const doubt = values.length > 0 && field.doubt?.(values);
  if (doubt) found.push(doubt);
  const idsAtSave = field.renamable ? values.flatMap((value) => idsOf(field, value)) : [];
  if (idsAtSave.length > 0)
    found.push({
      all: [{ fact: `${field.id}.${field.renamable as Aspect}`, oneOf: idsAtSave }, ASK],
    });

  const empty: Predicate = { fact: `${field.id}.empty`, oneOf: ['true'] };
  // `!=`, NOT IN and NOT never match an empty field.
  if (comparison.negated) return { not: any([empty, ...found]) };
  return any(comparison.orEmpty || comparison.values.some(meansEmpty) ? [empty, ...found] : found);
}

export function translate(logic: Logic, idsOf: IdsOf = () => []): Translation {
  const forJira: string[] = [];
  function predicateOf(part: Logic): Predicate {
    if ('text' in part) {
      const local = part.comparison && compare(part.comparison, idsOf);
      if (!local) forJira.push(part.text);
      return local ? { ...local, clause: part.text } : ASK;
    }
    const parts = part.parts.map(predicateOf);
    return part.join === 'all' ? { all: parts } : { any: parts };
  }
  return { predicate: predicateOf(logic), forJira };
}

const MAX_LOOK_UPS = 40;
const MAX_SEARCHES = 10;

/** A project is looked up by its key, which finds former keys too, and then by its name. */
function projectPaths({ deployment }: Jira, value: string): string[] {
  const key = value.toUpperCase();
  const byKey = /^[A-Z]\w*$/.test(key) ? [`project/${key}`] : [];
  if (isProjectKey(value)) return byKey;
  const search = `project/search?query=${encodeURIComponent(value.toWellFormed())}`;
  return [...byKey, deployment === 'cloud' ? search : 'project'];
}

/** The paths under /rest/api/2/ at which Jira may know a value. */
function pathsFor(jira: Jira, catalogue: Catalogue, value: string): string[] {
  if (isId(value)) return [];
  if (catalogue === 'project') return projectPaths(jira, value);
  if (catalogue === 'issue')
    return /^\w+-\d+$/.test(value) ? [`issue/${value.toUpperCase()}?fields=key`] : [];
  if (catalogue !== 'user') return [catalogue];
  return jira.deployment === 'cloud' && value.includes('@') ? [userSearchPath(jira, value)] : [];
}

function idsNamed(entries: unknown[], name: string): string[] {
  const isNamed = (entry: unknown): boolean =>
    ['name', 'untranslatedName', 'value'].some(
      (key) => idAt(entry, key)?.toLowerCase() === name.toLowerCase(),
    );
  return [...new Set(entries.filter(isNamed).flatMap((entry) => idAt(entry, 'id') ?? []))];
}

function idsIn(reply: unknown, catalogue: Catalogue, value: string): string[] {
  const found = own(reply, 'values') ?? reply;
  if (!Array.isArray(found)) return [idAt(found, 'id') ?? []].flat();
  if (catalogue === 'user') {
    const ids = userIdsIn(found, value);
    return ids.length === 1 ? ids : [];
  }
  return idsNamed(found, value);
}

const SEARCH_ROUNDS = 3;

/**
 * The values of a component, version or option field that issues with these names have. Jira has no
 * one list of them, and each project has its own, so each further search leaves out the projects seen.
 */
async function findValuesInUse(
  jira: Jira,
  { field, values }: Comparison,
  fieldId: string,
): Promise<unknown[]> {
  const found: Issue[] = [];
  for (let round = 0; round < SEARCH_ROUNDS; round++) {
    const seen = [
      ...new Set(found.flatMap((issue) => idAt(issue, 'fields', 'project', 'id') ?? [])),
    ];
    const named = `${field} in (${values.map((value) => JSON.stringify(value)).join(', ')})`;
    const jql = seen.length > 0 ? `${named} AND project not in (${seen.join(', ')})` : named;
    const { value: page } = await searchPages(jira, { jql, fields: [fieldId, 'project'] }).next();
    found.push(...page.issues);
    if (!page.next) break;
  }
  return found.flatMap((issue) => own(issue, 'fields', fieldId) ?? []);
}

/** The values in use of each field that a filter compares by a name that can change. */
async function lookUpRenamable(jira: Jira, logic: Logic): Promise<Map<string, unknown[]>> {
  const clauses = leavesOf(logic).flatMap(({ comparison }) => {
    const field = comparison && localField(comparison.field);
    return field?.renamable && !comparison?.values.every(isId)
      ? { comparison: comparison as Comparison, fieldId: field.id }
      : [];
  });
  const inUse = new Map<string, unknown[]>();
  async function lookUp({ comparison, fieldId }: (typeof clauses)[number]): Promise<void> {
    const values = await findValuesInUse(jira, comparison, fieldId);
    inUse.set(fieldId, [...(inUse.get(fieldId) ?? []), ...values]);
  }
  await pMap(clauses.slice(0, MAX_SEARCHES), lookUp, { concurrency: MAX_SEARCHES });
  return inUse;
}

/**
 * Looks up the ids of the names in a filter. Names can be translated and keys changed, but ids are
 * stable.
 */
export async function resolveNames(jira: Jira, logic: Logic): Promise<IdsOf> {
  const paths = leavesOf(logic).flatMap(({ comparison }) => {
    const catalogue = comparison && localField(comparison.field)?.catalogue;
    return catalogue ? comparison.values.flatMap((value) => pathsFor(jira, catalogue, value)) : [];
  });
  // Look up whole lists first, so that many single keys cannot use up the limit on look-ups.
  const wanted = [...new Set(paths)].sort((a, b) => +a.includes('/') - +b.includes('/'));

  const found = new Map<string, unknown>();
  async function lookUp(path: string): Promise<void> {
    const reply = await jira.call({ method: 'GET', path: `/rest/api/2/${path}` });
    if (reply.status === 200) found.set(path, reply.body);
  }
  const [inUse] = await Promise.all([
    lookUpRenamable(jira, logic),
    pMap(wanted.slice(0, MAX_LOOK_UPS), lookUp, { concurrency: 10 }),
  ]);
  return ({ id, catalogue }, value) => {
    if (!catalogue) return idsNamed(inUse.get(id) ?? [], value);
    const answers = pathsFor(jira, catalogue, value).map((path) =>
      idsIn(found.get(path), catalogue, value),
    );
    return answers.find((ids) => ids.length > 0) ?? [];
  };
}
