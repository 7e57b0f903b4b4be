// Checks input with a zod schema, and words each fault so that it can follow the field's name.
import type * as z from 'zod';
import { invalid, Problem } from './problem.ts';

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

const UNITS: Record<string, string> = { string: 'characters', array: 'items' };

const amount = (bound: number | bigint, origin: string): string =>
  `${bound} ${UNITS[origin] ?? ''}`.trim();

/**
 * Rewords zod's errors so that they can follow a field's name. A schema's own message takes
 * priority.
 */
export const wording: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case 'invalid_type':
      if (issue.input === undefined) return 'is required';
      return `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be one of ${issue.values.map((value) => JSON.stringify(value)).join(', ')}`;
    case 'too_small':
      if (UNITS[issue.origin] && issue.minimum === 1) return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${amount(issue.minimum, issue.origin)}`;
    case 'too_big':
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${amount(issue.maximum, issue.origin)}`;
    default:
      return undefined;
  }
};

const isUnknownKey = ({ code }: z.core.$ZodIssue): boolean => code === 'unrecognized_keys';

function problemOf(issue: z.core.$ZodIssue): Problem {
  if (issue.code === 'unrecognized_keys') {
    const field = [...issue.path, issue.keys[0]].join('.');
    return invalid(field, 'is not a known field', 'unknown-field');
  }
  const cause =
    issue.code === 'invalid_key' ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  return new Problem(400, cause, issue.path.join('.') || undefined);
}

/** Parses a caller's input, or throws a `Problem` that names the first field at fault. */
export function validated<T>(schema: z.ZodType<T>, input: unknown): T {
  const { success, data, error } = schema.safeParse(input, { error: wording });
  if (success) return data;
  // A misspelt key also makes the right one missing, and the misspelling is the better clue.
  throw problemOf(error.issues.find(isUnknownKey) ?? (error.issues[0] as z.core.$ZodIssue));
}

/**
 * Checks only the keys of a patch. Validating the merged result is not enough, because merging
 * drops a key that is set to null, even a misspelt one.
 */
export function refuseUnknownKeys(schema: z.ZodType, patch: unknown): void {
  const issue = schema.safeParse(patch).error?.issues.find(isUnknownKey);
  if (issue) throw problemOf(issue);
}
