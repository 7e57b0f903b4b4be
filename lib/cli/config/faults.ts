import type * as z from 'zod';
import { wording } from '../../platform/validate.ts';
import type { Path } from './document.ts';

const TYPES: Record<string, string> = {
  string: 'text; put it in quotes',
  number: 'a number, with no quotes or unit',
  array: 'a list, such as [a, b]',
  object: 'a mapping of "key: value" lines',
  record: 'a mapping of "key: value" lines',
};

/** Rewords zod's errors in YAML's terms. */
export const yamlWording: z.core.$ZodErrorMap = (issue) => {
  if (issue.code !== 'invalid_type' || issue.input === undefined) return wording(issue);
  if (issue.input === null) return 'has no value';
  const kind = TYPES[issue.expected];
  return kind ? `must be ${kind}` : wording(issue);
};

/** The place and the cause of each thing that a schema found wrong. */
export function causesOf(issue: z.core.$ZodIssue): [Path, string][] {
  const at = issue.path.map(String);
  if (issue.code === 'unrecognized_keys')
    return issue.keys.map((key) => [[...at, key], 'is not a known key']);
  return [[at, (issue.code === 'invalid_key' && issue.issues[0]?.message) || issue.message]];
}

/** Splits an API error into its field and its cause. The message starts with the field. */
export const causeOf = (
  path: Path,
  { field, message }: { field?: string; message: string },
): [Path, string] =>
  field ? [[...path, ...field.split('.')], message.slice(field.length + 2)] : [path, message];
