// `{{…}}` in a URL's path or query.
import { Unsendable } from '../delivery/index.ts';
import type { Body } from '../jira/events/body.ts';
import { TemplateError } from '../payloads/templates/errors.ts';
import { expand } from '../payloads/templates/expand.ts';
import type { Expression } from '../payloads/templates/expression.ts';
import { type Node, parseTemplate } from '../payloads/templates/parse.ts';
import { textOf } from '../payloads/templates/text.ts';

/** Most servers refuse a longer request line. */
const MAX_URL_LENGTH = 8000;

/** An origin with no tag in it, which ends before the first tag. */
const PLAIN_ORIGIN = /^https?:\/\/[^\s/\\?#{]+(?=[/?])/i;
const DOT_SEGMENT = /[/\\](\.|%2e){1,2}([/\\]|$)/i;

export const hasTag = (text: string | undefined): text is string => text?.includes('{{') ?? false;

export const hasPlainOrigin = (url: string): boolean => PLAIN_ORIGIN.test(url);

/** The URL's own text, which may be secret, with a slash in place of each tag. */
export const withoutTags = (url: string): string => url.replace(/\{\{.*?\}\}+/g, '/');

const flatten = (nodes: Node[]): Node[] =>
  nodes.flatMap((node) => ('children' in node ? flatten(node.children) : [node]));

export function tagsInPath(nodes: Node[]): Set<Expression> {
  const all = flatten(nodes);
  const queryAt = all.findIndex((node) => node.kind === 'text' && node.text.includes('?'));
  const inPath = queryAt < 0 ? all : all.slice(0, queryAt);
  return new Set(inPath.flatMap((node) => (node.kind === 'value' ? [node.expression] : [])));
}

/** Marks where a section starts in a URL that is being filled. Percent-encoding keeps it out of values. */
const SECTION_MARK = '\0';

/** Marks each section, unless it only adds the query. */
const withSectionMarks = (nodes: Node[]): Node[] =>
  nodes.flatMap((node): Node[] => {
    if (!('children' in node)) return [node];
    const [first] = flatten(node.children);
    if (first?.kind === 'text' && first.text.startsWith('?')) return [node];
    return [
      { kind: 'text', at: node.at, text: SECTION_MARK },
      { ...node, children: withSectionMarks(node.children) },
    ];
  });

const pathOf = (url: string): string => url.replace(/\?.*/s, '');

const isLeftEmpty = (segment: string): boolean =>
  segment !== '' && segment.replaceAll(SECTION_MARK, '') === '';

function expandUrl(url: string, body: Body): string {
  const { source, nodes } = parseTemplate(url, 'url-value');
  const template = { source, nodes: withSectionMarks(nodes) };
  const required = tagsInPath(template.nodes);
  function intercept(tag: Expression, value: unknown): unknown {
    if (required.has(tag) && textOf(value) === '')
      throw new Unsendable(`The URL's path needs {{${tag.name}}}, which this delivery lacks`);
    return value;
  }
  const marked = expand({ template, syntax: 'form', body, context: {}, intercept });
  if (pathOf(marked).split('/').some(isLeftEmpty))
    throw new Unsendable("A section leaves an empty segment in the URL's path");
  return marked.replaceAll(SECTION_MARK, '');
}

/**
 * Fills a URL from a payload that has been redacted, percent-encoding each value. An empty value, an
 * empty segment or `..` in the path would send the request to another resource, such as the whole
 * collection, so each throws `Unsendable`. No error quotes the URL's own text.
 */
export function renderUrl(url: string, payload: Body): string {
  if (!hasPlainOrigin(url)) throw new Unsendable("A URL's origin cannot be a template");
  try {
    const rendered = expandUrl(url, payload);
    if (DOT_SEGMENT.test(pathOf(rendered)))
      throw new Unsendable(`The URL's path would have "." or ".." as a segment`);
    if (rendered.length > MAX_URL_LENGTH)
      throw new Unsendable(`The URL would be longer than ${MAX_URL_LENGTH} characters`);
    return rendered;
  } catch (error) {
    throw error instanceof TemplateError ? new Unsendable(`In the URL, ${error.message}`) : error;
  }
}
