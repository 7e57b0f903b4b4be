import {
  type AnyNode,
  type CallExpression,
  type Function as FunctionNode,
  type MemberExpression,
  parse,
  type Program,
  type Token,
  tokTypes,
} from 'acorn';
import { ancestor as walk } from 'acorn-walk';
import type { Helpers } from './prelude.ts';
import { type Failure, failure } from './protocol.ts';

const HELPERS = '$hookwell';
const API = new Set(['queue', 'store', 'request', 'requestJira']);
const CHAINING = new Set(['then', 'catch', 'finally']);
const COMBINATORS = new Set(['allSettled', 'any']);

function parseSource(source: string, tokens?: Token[]): Program | Failure {
  try {
    return parse(source, {
      ecmaVersion: 'latest',
      allowReturnOutsideFunction: true,
      allowAwaitOutsideFunction: true,
      allowHashBang: false,
      onToken: tokens,
    });
  } catch (thrown) {
    const { message, loc } = thrown as Error & { loc?: { line: number } };
    return failure(`SyntaxError: ${message.replace(/ \(\d+:\d+\)$/, '')}`, loc?.line);
  }
}

export function syntaxFaultOf(source: string): Failure | undefined {
  const parsed = parseSource(source);
  return 'error' in parsed ? parsed : undefined;
}

const methodOf = ({ callee }: CallExpression): string =>
  callee.type === 'MemberExpression' && callee.property.type === 'Identifier'
    ? callee.property.name
    : '';

/** The `queue` of `queue.push(…)`, or the `requestJira` of a call to that. */
function apiOf(node: AnyNode | null): AnyNode | undefined {
  if (node?.type !== 'CallExpression') return undefined;
  const root = node.callee.type === 'MemberExpression' ? node.callee.object : node.callee;
  return root.type === 'Identifier' && API.has(root.name) ? root : undefined;
}

/** The expressions that give the members of `[a, b]` or `list.map((one) => a)`. */
function membersOf(list: AnyNode | undefined): (AnyNode | null)[] {
  if (list?.type === 'ArrayExpression') return list.elements;
  const mapper = list?.type === 'CallExpression' ? list.arguments[0] : undefined;
  return mapper?.type === 'ArrowFunctionExpression' ? [mapper.body] : [];
}

/** Changes to a source. They add no line break, so every line keeps its number. */
class Edits {
  readonly #openings: { at: number; text: string; replaces?: number }[] = [];
  readonly #closings: { at: number; text: string; replaces?: number }[] = [];

  /** Inner nodes must be edited before the nodes around them. */
  open(at: number, text: string, replaces = 0): void {
    this.#openings.push({ at, text, replaces });
  }

  close(at: number, text: string): void {
    this.#closings.push({ at, text });
  }

  applyTo(source: string): string {
    const all = [...this.#closings, ...this.#openings.toReversed()].sort((a, b) => a.at - b.at);
    let copiedTo = 0;
    const pieces = all.map(({ at, text, replaces = 0 }) => {
      const before = source.slice(copiedTo, at);
      copiedTo = at + replaces;
      return before + text;
    });
    return pieces.join('') + source.slice(copiedTo);
  }
}

/**
 * Turns a script into an async function, and rewrites it in three ways:
 *
 * - Each async function returns a promise that `watchPromises` watches for an unhandled rejection.
 * - A call that is used as a promise, as in `queue.size(name).catch(…)`, rejects instead of throwing.
 * - Each statement records its line. QuickJS records none for some operations, such as
 *   destructuring, and would report the line of an earlier statement.
 */
export function compile(source: string): { code: string } | Failure {
  const tokens: Token[] = [];
  const program = parseSource(source, tokens);
  if ('error' in program) return program;
  const tokenIndex = new Map(tokens.map(({ start }, index) => [start, index]));
  const edits = new Edits();

  function wrap(node: AnyNode | undefined, helper: keyof Helpers): void {
    if (!node) return;
    edits.open(node.start, ` ${HELPERS}.${helper}((`);
    edits.close(node.end, '))');
  }

  function nextToken(from: number, matches: (token: Token) => boolean): Token {
    let index = tokenIndex.get(from) as number;
    while (!matches(tokens[index] as Token)) index += 1;
    return tokens[index] as Token;
  }

  /** `async f(a) {…}` becomes `f(...all) { return watched((async (a) => {…})(...all)) }`. */
  function watchAsync(node: FunctionNode, parent: AnyNode): void {
    const all = `...${HELPERS}Arguments`;
    if (node.type === 'ArrowFunctionExpression') {
      edits.open(node.start, `(${all}) => { return ${HELPERS}.watched((`);
      edits.close(node.end, `)(${all})) }`);
      return;
    }
    const isMethod = source[node.start] === '(';
    const keyword = nextToken(isMethod ? parent.start : node.start, ({ start, end }) => {
      return source.slice(start, end) === 'async';
    });
    const openingParen = nextToken(node.start, ({ type }) => type === tokTypes.parenL);
    const closingParen = tokens[(tokenIndex.get(node.body.start) as number) - 1] as Token;
    edits.open(keyword.start, '', 'async'.length);
    edits.open(openingParen.start, `(${all}) { return ${HELPERS}.watched((async `);
    edits.close(closingParen.end, ' =>');
    edits.close(node.end, `)(${all})) }`);
  }

  function recordLines(statements: AnyNode[]): void {
    for (const statement of statements)
      if (!('directive' in statement)) edits.open(statement.start, `;${HELPERS};`);
  }

  walk(program, {
    Function(node, _state, ancestors) {
      if (node.async && !node.generator) watchAsync(node, ancestors.at(-2) as AnyNode);
    },
    ImportExpression: (node) => wrap(node, 'watched'),
    CallExpression(call) {
      const method = methodOf(call);
      if (CHAINING.has(method)) wrap(apiOf((call.callee as MemberExpression).object), 'promised');
      if (COMBINATORS.has(method))
        for (const one of membersOf(call.arguments[0])) wrap(apiOf(one), 'promised');
    },
    ThrowStatement: ({ argument }) => wrap(argument, 'thrown'),
    Program: ({ body }) => recordLines(body),
    BlockStatement: ({ body }) => recordLines(body),
    SwitchCase: ({ consequent }) => recordLines(consequent),
  });
  return { code: `(async (${HELPERS}) => {${edits.applyTo(source)}\n})` };
}
