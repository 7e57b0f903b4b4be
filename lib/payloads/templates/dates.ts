// The `date` filter.
import { MINUTE, SECOND } from '../../platform/clock.ts';
import { rounded } from '../../platform/json.ts';
import { offsetMsAt, zoneFault } from '../../platform/time-zone.ts';
import { TemplateError } from './errors.ts';

/** Formats one part of a date. The UTC fields of `wall` hold the local time in the wanted zone. */
type Part = (wall: Date, offsetMs: number) => string | number;

const twoDigits = (value: number): string => String(value).padStart(2, '0');

function named(options: Intl.DateTimeFormatOptions): Part {
  let format: Intl.DateTimeFormat | undefined;
  return (wall) =>
    (format ??= new Intl.DateTimeFormat('en-US', { ...options, timeZone: 'UTC' })).format(wall);
}

const offset: Part = (_, offsetMs) => {
  const minutes = Math.round(Math.abs(offsetMs) / MINUTE);
  return `${offsetMs < 0 ? '-' : '+'}${twoDigits(Math.floor(minutes / 60))}:${twoDigits(minutes % 60)}`;
};

// The letters are Java's, which Jira's own settings use.
const PARTS = new Map<string, Part>([
  ['yyyy', (wall) => wall.getUTCFullYear()],
  ['yy', (wall) => twoDigits(wall.getUTCFullYear() % 100)],
  ['MMMM', named({ month: 'long' })],
  ['MMM', named({ month: 'short' })],
  ['MM', (wall) => twoDigits(wall.getUTCMonth() + 1)],
  ['M', (wall) => wall.getUTCMonth() + 1],
  ['dd', (wall) => twoDigits(wall.getUTCDate())],
  ['d', (wall) => wall.getUTCDate()],
  ['EEEE', named({ weekday: 'long' })],
  ['EEE', named({ weekday: 'short' })],
  ['HH', (wall) => twoDigits(wall.getUTCHours())],
  ['H', (wall) => wall.getUTCHours()],
  ['hh', (wall) => twoDigits(wall.getUTCHours() % 12 || 12)],
  ['h', (wall) => wall.getUTCHours() % 12 || 12],
  ['mm', (wall) => twoDigits(wall.getUTCMinutes())],
  ['ss', (wall) => twoDigits(wall.getUTCSeconds())],
  ['SSS', (wall) => String(wall.getUTCMilliseconds()).padStart(3, '0')],
  ['a', (wall) => (wall.getUTCHours() < 12 ? 'AM' : 'PM')],
  ['XXX', offset],
]);

function partsOf(pattern: string): Part[] {
  const pieces = pattern.matchAll(/''|'((?:[^']|'')*)'|([A-SU-Za-z])\2*|./gsu);
  return [...pieces].map(([text, quoted, letter]) => {
    if (!letter) return () => (quoted ?? text).replaceAll("''", "'");
    // Accept YYYY and DD as in JavaScript's libraries. They have no other meaning here.
    const part = PARTS.get(/[YD]/.test(letter) ? text.toLowerCase() : text);
    if (part) return part;
    const known = [...PARTS.keys()].join(' ');
    throw new TemplateError(`"${text}" is none of the parts of a date: ${known}, or 'quoted text'`);
  });
}

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d:?\d\d)?)?$/;

/** A smaller number is in seconds: this is 1973 as milliseconds, and the year 5138 as seconds. */
const MIN_EPOCH_MS = 1e11;

/** A date with no offset, such as a due date, is the same in every zone. */
function parseDate(value: unknown): { at: number; floating: boolean } {
  if (
    typeof value === 'number' ||
    (typeof value === 'string' && /^\d{9,13}(\.\d+)?$/.test(value))
  ) {
    const epoch = Number(value);
    const at = Math.abs(epoch) < MIN_EPOCH_MS ? Math.round(epoch * SECOND) : epoch;
    return { at: new Date(at).getTime(), floating: false };
  }
  const [, date, time = '00:00', zone] = (typeof value === 'string' && ISO.exec(value)) || [];
  return { at: date ? Date.parse(`${date}T${time}${zone ?? 'Z'}`) : NaN, floating: !zone };
}

/** Makes a formatter, which returns any value that is not a date unchanged. */
export function dateFormatter(pattern: string, timeZone: string): (value: unknown) => unknown {
  const parts = partsOf(pattern);
  const fault = zoneFault(timeZone);
  if (fault) throw new TemplateError(fault);
  return (value) => {
    const { at, floating } = parseDate(rounded(value));
    if (Number.isNaN(at)) return value;
    const offsetMs = offsetMsAt(timeZone, at);
    const wall = new Date(floating ? at : at + offsetMs);
    return parts.map((part) => part(wall, offsetMs)).join('');
  };
}
