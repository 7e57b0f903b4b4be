// Converts between typed text and the API's values. Empty text becomes null, which clears a value.
import { ApiError } from '../../admin/client.ts';
import { parseJson } from '../../platform/json.ts';
import { memoized } from '../../platform/memoized.ts';
import { findAmbiguousNumber, parseDuration } from '../words/durations.ts';

/** An error that the console found in a field before sending it. */
export const invalid = (field: string, cause: string): ApiError =>
  new ApiError(400, `${field}: ${cause}`, field);

/** What the API shows in place of a credential, or of a URL's path and query. */
export const MASK = '***';

export const isHidden = (value: unknown): value is string =>
  typeof value === 'string' && /^(https?:\/\/[^/]+\/)?\*{3}$/.test(value);

/** Whether a value is hidden, or has a hidden value inside it. */
export const holdsHidden = (value: unknown): boolean =>
  typeof value === 'object' && value !== null
    ? Object.values(value).some(holdsHidden)
    : isHidden(value);

export const differs = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);

export const textOf = (typed: string): string | null => typed.trim() || null;

export function numberOf(field: string, typed: string): number | null {
  if (typed.trim() === '') return null;
  if (Number.isFinite(Number(typed))) return Number(typed);
  throw invalid(field, `"${typed.trim()}" is not a number, such as 30 or 0.5`);
}

export function secondsOf(field: string, typed: string): number | null {
  if (typed.trim() === '') return null;
  const seconds = parseDuration(typed);
  if (seconds !== undefined) return seconds;
  throw invalid(field, `"${typed.trim()}" is not a duration, such as 45s, 30m, 2h or 1d`);
}

export function secondsListOf(field: string, typed: string): number[] {
  const unclear = findAmbiguousNumber(typed);
  if (unclear) {
    throw invalid(
      field,
      `"${unclear}" could be one number or two. Give each a unit, and put a space after each comma, as in 5s, 30s, 30m`,
    );
  }
  return (namesOf(typed) ?? []).flatMap((each) => secondsOf(field, each) ?? []);
}

export function namesOf(typed: string): string[] | null {
  const names = typed.split(/[,\n]/).flatMap((name) => textOf(name) ?? []);
  return names.length > 0 ? names : null;
}

export function jsonOf(field: string, typed: string): unknown {
  try {
    return parseJson(typed.trim());
  } catch (error) {
    throw invalid(field, `is not JSON. ${(error as Error).message}`);
  }
}

/**
 * Makes a function that gives a form's values their idempotency key. Submitting again after a lost
 * reply then repeats nothing, unless the form was changed.
 */
export function idempotencyKeys(): (values: object) => string {
  const keyOf = memoized((_text: string) => crypto.getRandomValues(new Uint32Array(4)).join('-'));
  return (values) => keyOf(JSON.stringify(values));
}
