import {
  type Clause,
  JastBuilder,
  type JQLParseError,
  JQLSyntaxError,
  type Operand,
  type TerminalClause,
} from '@atlaskit/jql-ast';
import { invalid, type Problem } from '../../platform/problem.ts';
import { checkNesting, cleanJql, faultAt, JQL_LIMITS, literalValue, tidy } from './jql-text.ts';

/** A clause that asks whether a field has one of some values, or with `negated`, none of them. */
export interface Comparison {
  /** In lower case. */
  field: string;
  negated: boolean;
  values: string[];
  orEmpty: boolean;
}

/** A query with every NOT pushed down into its clauses, which is how Jira runs it. */
export type Logic =
  | { join: 'all' | 'any'; parts: Logic[] }
  | {
      text: string;
      /** In lower case. */
      field: string;
      /** In lower case, such as `not in`. */
      operator: string;
      /** Every value in the clause, but for the arguments of functions. */
      values: string[];
      calls: { name: string; args: string[] }[];
      /** Absent for any other kind of clause. */
      comparison?: Comparison;
    };

export type Leaf = Extract<Logic, { text: string }>;

export interface Parsed {
  condition: string;
  query: string;
  logic: Logic;
}

export const leavesOf = (logic: Logic): Leaf[] =>
  'join' in logic ? logic.parts.flatMap(leavesOf) : [logic];

const NEGATES: Record<string, boolean> = {
  '=': false,
  in: false,
  is: false,
  '!=': true,
  'not in': true,
  'is not': true,
};

const flatten = (operand: Operand): Operand[] =>
  operand.operandType === 'list' ? operand.values.flatMap(flatten) : [operand];

const valuesAmong = (operands: Operand[]): string[] =>
  operands.flatMap((each) => (each.operandType === 'value' ? literalValue(each.text) : []));

/** Spaces count: "Affected Version" is a custom field, and affectedVersion a built-in one. */
const fieldName = (text: string): string =>
  text.toLowerCase().replace(/^cf\s*\[\s*(\d+)\s*\]$/, 'cf[$1]');

function comparisonOf(clause: TerminalClause, underNot: boolean): Comparison | undefined {
  const { field, operator, operand } = clause;
  const negates = NEGATES[operator?.value ?? ''];
  if (negates === undefined || !operand || field.properties?.length) return undefined;
  const operands = flatten(operand);
  if (operands.some((each) => each.operandType === 'function')) return undefined;
  return {
    field: fieldName(field.value),
    negated: negates !== underNot,
    values: valuesAmong(operands),
    orEmpty: operands.some((each) => each.operandType === 'keyword'),
  };
}

const operandsIn = ({ operand, predicates }: TerminalClause): Operand[] =>
  [operand, ...predicates.map((predicate) => predicate.operand)].flatMap((each) =>
    each ? flatten(each) : [],
  );

const callsAmong = (operands: Operand[]): Leaf['calls'] =>
  operands
    .filter((each) => each.operandType === 'function')
    .map((call) => ({
      name: literalValue(call.function.text),
      args: call.arguments.map(({ text }) => literalValue(text)),
    }));

function logicOf(clause: Clause, chars: string[], underNot = false): Logic {
  if (clause.clauseType === 'not') return logicOf(clause.clause, chars, !underNot);
  if (clause.clauseType === 'terminal') {
    const text = tidy(chars.slice(...(clause.position ?? [])).join(''));
    const operands = operandsIn(clause);
    return {
      text: underNot ? `NOT ${text}` : text,
      field: fieldName(literalValue(clause.field.text).trim()),
      operator: clause.operator?.value ?? '',
      values: valuesAmong(operands),
      calls: callsAmong(operands),
      comparison: comparisonOf(clause, underNot),
    };
  }
  const join = (clause.operator.value === 'and') !== underNot ? 'all' : 'any';
  const parts = clause.clauses.map((each) => logicOf(each, chars, underNot));
  return {
    join,
    parts: parts.flatMap((each) => ('join' in each && each.join === join ? each.parts : each)),
  };
}

/** Plain wordings for the parser's errors, which list its token names. The first match is used. */
const EXPECTED: [RegExp, string][] = [
  [/'\)'|RPAREN/, 'a closing bracket'],
  [/'!='/, 'an operator such as = or IN'],
  [/CUSTOMFIELD/, 'a field'],
  [/ORDER/, 'AND, OR or ORDER BY'],
  [/STRING/, 'a value'],
  [/EMPTY/, 'EMPTY'],
  [/'\('/, 'a list in brackets'],
];

function causeOf(message: string, before: string, rest: string): string {
  const tokens = before.trim() === '' ? 'CUSTOMFIELD' : (message.split('expecting').at(-1) ?? '');
  const wanted = EXPECTED.find(([pattern]) => pattern.test(tokens))?.[1];
  const found = /^\S{1,40}/u.exec(rest)?.[0];
  if (!found) return `the query ends too soon${wanted ? `; expected ${wanted}` : ''}`;
  const cause = `${wanted ? `expected ${wanted}, but found` : 'did not expect'} \`${found}\``;
  if (/^[()=,]/.test(found)) return cause;
  return `${cause}. A value needs quotes if it is a reserved word, or has spaces or punctuation`;
}

function syntaxFault(jql: string, chars: string[], error: JQLParseError): Problem {
  if (!(error instanceof JQLSyntaxError)) return invalid('jql', `is not JQL: ${error.message}`);
  const lines = jql.split('\n').slice(0, error.line - 1);
  const at =
    Array.from(lines.map((line) => `${line}\n`).join('')).length + error.charPositionInLine;
  const offset = chars.slice(0, at).join('').length;
  return faultAt(jql, offset, causeOf(error.message, jql.slice(0, offset), jql.slice(offset)));
}

/** Reads JQL as it was pasted, with Atlassian's grammar. Throws a `Problem` with the position. */
export function parseJql(pasted: string): Parsed {
  const jql = cleanJql(pasted);
  checkNesting(jql);
  // The parser's positions count code points.
  const chars = Array.from(jql);
  const { query, errors } = new JastBuilder().build(jql);
  if (errors[0]) throw syntaxFault(jql, chars, errors[0]);
  if (!query?.where) throw invalid('jql', 'has no condition, such as project = ABC');

  const logic = logicOf(query.where, chars);
  if (leavesOf(logic).length > JQL_LIMITS.clauses) {
    throw invalid('jql', `has more than the limit of ${JQL_LIMITS.clauses} clauses; use IN (…)`);
  }
  const condition = chars.slice(0, query.orderBy?.position?.[0]).join('');
  return { condition: tidy(condition), query: tidy(jql), logic };
}
