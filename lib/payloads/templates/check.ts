import type { Body } from '../../jira/events/body.ts';
import { invalid } from '../../platform/problem.ts';
import { TemplateError } from './errors.ts';
import { syntaxOf } from './escape.ts';
import { expand, opensSection, type Run } from './expand.ts';
import type { Expression } from './expression.ts';
import { parseTemplate } from './parse.ts';
import { sampleBodies, withEmptyFields } from './samples.ts';

/** Refuses a template that cannot be read, or that fails on the kind of body it is written for. */
export function checkTemplate(template: string, contentType: string): void {
  try {
    renderSamples({
      template: parseTemplate(template),
      syntax: syntaxOf(contentType),
      context: {},
    });
  } catch (error) {
    throw error instanceof TemplateError ? invalid('template', error.message) : error;
  }
}

/** The tags that find something in the body. */
function findFilledTags(run: Run): Set<Expression> {
  const filled = new Set<Expression>();
  const intercept = (tag: Expression, value: unknown): unknown => {
    if (opensSection(value)) filled.add(tag);
    return value;
  };
  expand({ ...run, syntax: 'plain', intercept });
  return filled;
}

function renderSamples(run: Omit<Run, 'body'>): void {
  const fits = sampleBodies().map((body) => ({ body, filled: findFilledTags({ ...run, body }) }));
  const body: Body = fits.reduce((a, b) => (b.filled.size > a.filled.size ? b : a)).body;
  expand({ ...run, body });
  expand({ ...run, body: withEmptyFields(body) });

  // No sample has a team's custom fields or data. Render once more with a value for every unknown
  // tag, so that the sections about those are checked too.
  const known = new Set(fits.flatMap(({ filled }) => [...filled].map(({ name }) => name)));
  const intercept = ({ name, separator }: Expression, value: unknown): unknown => {
    if (known.has(name) || name.startsWith('@')) return value;
    return separator === undefined ? [{}] : [{}, {}];
  };
  expand({ ...run, body, intercept });
}
