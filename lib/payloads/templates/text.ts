import { isObject } from '../../platform/json.ts';
import { TemplateError } from './errors.ts';

const MAX_OUTPUT_LENGTH = 256 * 2 ** 20;

const LONG_LIST = 1000;

export function checkOutputLength(length: number): void {
  if (length > MAX_OUTPUT_LENGTH)
    throw new TemplateError(`the output is longer than ${MAX_OUTPUT_LENGTH} characters`);
}

/** A long list is measured first, an item at a time: text past the limit may not fit in memory. */
export function jsonOf(value: unknown): string {
  let length = 0;
  for (const held of isObject(value) ? Object.values(value) : [value]) {
    if (!Array.isArray(held) || held.length < LONG_LIST) continue;
    for (const item of held) checkOutputLength((length += JSON.stringify(item ?? null).length));
  }
  return JSON.stringify(value ?? null);
}

const graphemes = new Intl.Segmenter('en');

/** A string as it is, nothing for a missing value, and JSON for the rest. */
export function textOf(value: unknown): string {
  if (value === undefined || value === null) return '';
  return typeof value === 'string' ? value : jsonOf(value);
}

/** At most `length` UTF-16 units with the ellipsis, cut between characters as a reader sees them. */
export function truncate(text: string, length: number): string {
  if (text.length <= length) return text;
  const cut = graphemes.segment(text.slice(0, length + 1)).containing(length - 1);
  return `${text.slice(0, cut?.index ?? 0)}…`;
}

/** Percent-encodes all but letters, digits and `-_.~`, so no quote or bracket can end a link. */
export const percentEncode = (text: string): string =>
  encodeURIComponent(text.toWellFormed()).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
