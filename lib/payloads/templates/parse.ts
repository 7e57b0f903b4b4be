import Mustache, { type TemplateSpans } from 'mustache';
import { messageOf } from '../../platform/problem.ts';
import { errorAt, withPosition, TemplateError } from './errors.ts';
import { type Expression, parseExpression, type Place } from './expression.ts';

const MAX_TEMPLATE_LENGTH = 65_536;
const MAX_DEPTH = 16;
/** Mustache takes quadratic time over a run of blanks inside a tag. */
const MAX_BLANKS = 1000;

const BRACE_BEFORE_TAG = 'put a space between { and the tag after it';

/** `at` is an offset into the source. */
export type Node =
  | { kind: 'text'; at: number; text: string }
  | { kind: 'value'; at: number; expression: Expression }
  | Section;

export interface Section {
  kind: 'section' | 'inverted';
  at: number;
  expression: Expression;
  children: Node[];
}

export interface Template {
  source: string;
  nodes: Node[];
}

/** Parses afresh each time, which costs little beside a request, and leaves no cache to grow. */
export function parseTemplate(template: string, valuePlace: Place = 'value'): Template {
  const source = template.replace(/^\uFEFF/, '');
  if (source.length > MAX_TEMPLATE_LENGTH) {
    throw new TemplateError(`is longer than ${MAX_TEMPLATE_LENGTH} characters`);
  }
  const blanks = source.matchAll(/\s+/g).find(([run]) => run.length > MAX_BLANKS);
  if (blanks) throw errorAt(source, blanks.index, `more than ${MAX_BLANKS} blanks in a row`);

  // Hide a section's filters from Mustache, which would expect the closing tag to repeat them.
  const filtersAt = new Map<number, string>();
  const masked = source.replace(
    /(\{\{\s*[#^][^|{}]*)(\|(?:(?!\{\{|\}\}).){0,1000})(?=\}\})/gs,
    (_, opening: string, filters: string, at: number) => {
      filtersAt.set(at, filters);
      return opening + ' '.repeat(filters.length);
    },
  );

  function nodesOf(spans: TemplateSpans, depth: number): Node[] {
    return spans.flatMap(([type, text, at, end, inner]): Node[] => {
      const read = (place: Place): Expression =>
        withPosition(
          source,
          () => at,
          () => parseExpression(text + (filtersAt.get(at) ?? ''), place),
        );
      if (type === 'text') return [{ kind: 'text', at, text: source.slice(at, end) }];
      if (type === '&' && /^[{#^]/.test(text)) throw errorAt(source, at, BRACE_BEFORE_TAG);
      if (type === 'name' || type === '&')
        return [{ kind: 'value', at, expression: read(valuePlace) }];
      if (type === '>') throw errorAt(source, at, 'there are no partials to include');
      if (!Array.isArray(inner)) return [];
      if (depth === MAX_DEPTH)
        throw errorAt(source, at, `sections nest more than ${MAX_DEPTH} deep`);
      const kind = type === '#' ? 'section' : 'inverted';
      return [{ kind, at, expression: read('section'), children: nodesOf(inner, depth + 1) }];
    });
  }

  return { source, nodes: nodesOf(spansOf(masked), 0) };
}

function spansOf(source: string): TemplateSpans {
  try {
    return new Mustache.Writer().parse(source);
  } catch (error) {
    throw locateError(source, messageOf(error));
  }
}

/** Finds the tag at fault. Mustache reports only where it gave up, which is often the end. */
function locateError(source: string, message: string): TemplateError {
  const [, fault, name = '', offset] = /^(\w+ \w+)(?: "(.*)")? at (\d+)$/s.exec(message) ?? [];
  const at = Number(offset ?? source.indexOf('{{='));
  const braceBeforeTag = source.search(/\{\{\{[{#^]/);
  if (braceBeforeTag >= 0) return errorAt(source, braceBeforeTag, BRACE_BEFORE_TAG);
  switch (fault) {
    case 'Unclosed tag': {
      const openings = ['{{', '{{{']
        .map((braces) => source.indexOf(braces, source.lastIndexOf('}'.repeat(braces.length))))
        .filter((index) => index >= 0);
      return errorAt(source, Math.min(at, ...openings), 'this tag is not closed');
    }
    case 'Unopened section':
      return errorAt(source, at, `{{/${name}}} closes a section that is not open`);
    case 'Unclosed section': {
      if (at < source.length) return errorAt(source, at, `expected {{/${name}}} here`);
      const opening = source
        .matchAll(/\{\{\s*[#^]([^{}]*)/g)
        .filter(([, opened]) => opened?.trim() === name)
        .toArray()
        .at(-1);
      return errorAt(source, opening?.index ?? at, `this section has no {{/${name}}}`);
    }
    default:
      return errorAt(source, Math.max(at, 0), message);
  }
}
