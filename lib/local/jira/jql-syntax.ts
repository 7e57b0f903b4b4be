// The stand-in's own reading of JQL. It shares nothing with lib/jira/jql, which it is used to check.

export class BadQuery extends Error {}

export interface Term {
  field: string;
  operator: string;
  /** `null` is EMPTY. A function is its name with `()`. */
  values: (string | null)[];
  /** The argument of `membersOf`, which then stands in place of the values. */
  group?: string;
}

export type Expression = Term | { and: Expression[] } | { or: Expression[] } | { not: Expression };

export interface ParsedQuery {
  where: Expression;
  orderBy: { field: string; descending: boolean }[];
}

const TOKEN = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[!<>]=|!~|[^\s"'(),=<>~!]+|\S/g;
const OPERATOR = /^(!?[=~]|[<>]=?)$/;

const unquoted = (token: string): string =>
  /^["']/.test(token) ? token.slice(1, -1).replace(/\\(.)/g, '$1') : token;

export function parseQuery(jql: string): ParsedQuery {
  const tokens = jql.match(TOKEN) ?? [];
  let at = 0;
  const fail = (): never => {
    throw new BadQuery(`Error in the JQL Query: did not expect '${tokens[at] ?? 'the end'}'.`);
  };
  const accept = (...words: string[]): boolean =>
    words.includes(tokens[at]?.toLowerCase() ?? '') && ++at > 0;
  const word = (): string =>
    /^[^(),=<>~!]/.test(tokens[at] ?? '') ? unquoted(tokens[at++] ?? '') : fail();

  function separated<T>(read: () => T, ...separators: string[]): T[] {
    const items = [read()];
    while (accept(...separators)) items.push(read());
    return items;
  }
  const closed = <T>(inside: T): T => (accept(')') ? inside : fail());

  function values(): Term['values'] {
    if (accept('(')) return closed(separated(values, ',').flat());
    if (accept('empty', 'null')) return [null];
    const value = word();
    return [accept('(') ? closed(`${value}()`) : value];
  }
  function operator(): string {
    if (accept('is')) return accept('not') ? '!=' : '=';
    if (accept('in')) return '=';
    if (accept('not')) return accept('in') ? '!=' : fail();
    return OPERATOR.test(tokens[at] ?? '') ? (tokens[at++] ?? '') : fail();
  }
  function factor(): Expression {
    if (accept('not', '!')) return { not: factor() };
    if (accept('(')) return closed(either());
    const term = { field: word().toLowerCase(), operator: operator() };
    if (!accept('membersof')) return { ...term, values: values() };
    return { ...term, values: [], group: accept('(') ? closed(word().toLowerCase()) : fail() };
  }
  const both = (): Expression => ({ and: separated(factor, 'and', '&&') });
  const either = (): Expression => ({ or: separated(both, 'or', '||') });
  const sortKey = (): ParsedQuery['orderBy'][number] => ({
    field: word().toLowerCase(),
    descending: !accept('asc') && accept('desc'),
  });

  const where = either();
  const orderBy = accept('order') && (accept('by') || fail()) ? separated(sortKey, ',') : [];
  return at < tokens.length ? fail() : { where, orderBy };
}

export function termsOf(expression: Expression): Term[] {
  if ('field' in expression) return [expression];
  if ('not' in expression) return termsOf(expression.not);
  return ('and' in expression ? expression.and : expression.or).flatMap(termsOf);
}

/**
 * The ids that a query such as `id in (…) AND …` is limited to, or undefined for any other query.
 */
export function idsBounding(expression: Expression): string[] | undefined {
  if ('and' in expression) return expression.and.map(idsBounding).find(Boolean);
  if ('or' in expression)
    return expression.or.length === 1 ? expression.or.map(idsBounding)[0] : undefined;
  if ('not' in expression || expression.field !== 'id' || expression.operator !== '=')
    return undefined;
  const ids = expression.values.map(String);
  return ids.every((id) => /^\d+$/.test(id)) ? [...new Set(ids)] : undefined;
}
