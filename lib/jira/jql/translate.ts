// Translates parsed JQL into a predicate on an issue's facts, with names resolved to Jira's ids.
import pMap from 'p-map';
import { idAt, own } from '../../platform/json.ts';
import type { Jira } from '../client.ts';
import { userIdsIn, userSearchPath } from '../users.ts';
import { type Comparison, leavesOf, type Logic } from './parse.ts';
import type { Predicate } from './predicate.ts';
import { ASK, type Catalogue, isId, isProjectKey, localField } from './vocabulary.ts';

/** The ids that Jira gave for a value. Empty if Jira was not asked, or did not know the value. */
export type IdsOf = (catalogue: Catalogue, value: string) => string[];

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
    field.probes(value, field.catalogue ? idsOf(field.catalogue, value) : [], comparison.negated),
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

function idsIn(reply: unknown, catalogue: Catalogue, value: string): string[] {
  const found = own(reply, 'values') ?? reply;
  if (!Array.isArray(found)) return [idAt(found, 'id') ?? []].flat();
  if (catalogue === 'user') {
    const ids = userIdsIn(found, value);
    return ids.length === 1 ? ids : [];
  }
  const spells = (text: string | undefined): boolean => text?.toLowerCase() === value.toLowerCase();
  return found
    .filter((each) => spells(idAt(each, 'name')) || spells(idAt(each, 'untranslatedName')))
    .flatMap((each) => idAt(each, 'id') ?? []);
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
  await pMap(wanted.slice(0, MAX_LOOK_UPS), lookUp, { concurrency: 10 });
  return (catalogue, value) =>
    pathsFor(jira, catalogue, value)
      .map((path) => idsIn(found.get(path), catalogue, value))
      .find((ids) => ids.length > 0) ?? [];
}
