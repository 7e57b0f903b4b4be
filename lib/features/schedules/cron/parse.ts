// Reads a Quartz cron expression: first one field, then the two day fields, then the whole. An
// expression in Unix's dialect is refused, with its Quartz equivalent.
import { invalid } from '../../../platform/problem.ts';

/** An error in a cron expression. The caller adds the name of the input field. */
class CronFault extends Error {}

interface Field {
  name: string;
  min: number;
  max: number;
  /** The names of the values, from `min` up. */
  names?: string[];
}

const SECONDS: Field = { name: 'seconds', min: 0, max: 59 };
const MINUTES: Field = { name: 'minutes', min: 0, max: 59 };
const HOURS: Field = { name: 'hours', min: 0, max: 23 };
const DATES: Field = { name: 'day of month', min: 1, max: 31 };
export const YEARS: Field = { name: 'year', min: 1970, max: 2199 };
const MONTHS: Field = {
  name: 'month',
  min: 1,
  max: 12,
  names: 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' '),
};
const WEEKDAYS: Field = {
  name: 'day of week',
  min: 1,
  max: 7,
  names: 'SUN MON TUE WED THU FRI SAT'.split(' '),
};

const faultIn = (field: Field, cause: string): CronFault =>
  new CronFault(`in the ${field.name} field, ${cause}`);

function valueOf(text: string, field: Field): number {
  const { min, max, names = [] } = field;
  const value = /^\d+$/.test(text) ? Number(text) : names.indexOf(text) + min;
  if (value >= min && value <= max && (/^\d+$/.test(text) || names.includes(text))) return value;
  const orName = names.length > 0 ? ` or ${names[0]} to ${names.at(-1)}` : '';
  throw faultIn(field, `"${text}" is not one of ${min} to ${max}${orName}`);
}

/** The values of a list of numbers, names, ranges and steps, in rising order. */
function valuesOf(list: string, field: Field): number[] {
  const values = list.split(',').flatMap((item) => valuesOfItem(item, field));
  return [...new Set(values)].sort((a, b) => a - b);
}

function valuesOfItem(item: string, field: Field): number[] {
  const match = /^(?:\*|(\w+)(?:-(\w+))?|(?=\/))(?:\/(\d+))?$/.exec(item);
  if (!match) throw faultIn(field, `"${item}" is not a value, a range or a step`);
  const [, from, to, every] = match;
  const step = Number(every ?? 1);
  if (step < 1 || step > field.max) {
    throw faultIn(field, `the step in "${item}" must be 1 to ${field.max}`);
  }

  const first = from ? valueOf(from, field) : field.min;
  const openEnd = from && !every ? first : field.max;
  const last = to ? valueOf(to, field) : openEnd;
  if (last < first && field === YEARS) throw faultIn(field, `"${item}" runs backwards`);

  // A range that ends before it starts, such as FRI-MON, wraps around.
  const size = field.max - field.min + 1;
  const length = Math.floor(((last - first + size) % size) / step) + 1;
  return Array.from({ length }, (_, i) => field.min + ((first - field.min + i * step) % size));
}

/** The days of a month on which a schedule fires. Weekdays count from Sunday as 1. */
export type Days =
  | { kind: 'dates'; dates: number[] }
  | { kind: 'nearestWorkday'; date: number }
  | { kind: 'fromEnd'; daysBefore: number; nearestWorkday: boolean }
  | { kind: 'weekdays'; weekdays: number[] }
  | { kind: 'lastWeekday'; weekday: number }
  | { kind: 'nthWeekday'; weekday: number; nth: number };

function parseDayOfMonth(text: string): Days {
  const [fromEnd, before = 0, workday] = /^L(?:-(\d+))?(W)?$/.exec(text) ?? [];
  if (fromEnd) {
    if (Number(before) > 30) throw faultIn(DATES, `"${text}" goes back more than 30 days`);
    return { kind: 'fromEnd', daysBefore: Number(before), nearestWorkday: workday === 'W' };
  }
  const [, date] = /^(\d+)W$/.exec(text) ?? [];
  if (date) return { kind: 'nearestWorkday', date: valueOf(date, DATES) };
  if (/^[^A-Z]*[LW][^A-KM-VX-Z]*$/.test(text)) {
    throw faultIn(DATES, `L and W stand alone, as in L, L-3, LW or 15W, and not as in "${text}"`);
  }
  return { kind: 'dates', dates: valuesOf(text, DATES) };
}

function parseDayOfWeek(text: string): Days {
  if (text === 'L') return { kind: 'weekdays', weekdays: [WEEKDAYS.max] };
  const [, last] = /^(\w+)L$/.exec(text) ?? [];
  if (last) return { kind: 'lastWeekday', weekday: valueOf(last, WEEKDAYS) };
  const [, day, nth] = /^(\w+)#([1-5])$/.exec(text) ?? [];
  if (day) return { kind: 'nthWeekday', weekday: valueOf(day, WEEKDAYS), nth: Number(nth) };
  if (/[L#]/.test(text)) {
    const forms = 'as in FRIL or MON#1 to MON#5';
    throw faultIn(WEEKDAYS, `L and # follow a single day, ${forms}, and not as in "${text}"`);
  }
  return { kind: 'weekdays', weekdays: valuesOf(text, WEEKDAYS) };
}

/**
 * One month's days as cron-parser's two day fields, or undefined if the month has none of them.
 * It counts Sunday as 0 and knows neither `15W` nor `L-3`, so those become plain dates.
 */
export function dayFieldsIn(
  days: Days,
  year: number,
  month: number,
): { dates: string; weekdays: string } | undefined {
  const lastDate = new Date(Date.UTC(year, month, 0)).getUTCDate();
  const inMonth = (date: number): boolean => date >= 1 && date <= lastDate;
  const onDates = (dates: number[]): ReturnType<typeof dayFieldsIn> =>
    dates.length > 0 ? { dates: dates.join(), weekdays: '*' } : undefined;

  function workdayNear(date: number): number {
    const weekday = new Date(Date.UTC(year, month - 1, date)).getUTCDay();
    if (weekday === 6) return date === 1 ? 3 : date - 1;
    if (weekday === 0) return date === lastDate ? date - 2 : date + 1;
    return date;
  }

  switch (days.kind) {
    case 'dates':
      return onDates(days.dates.filter(inMonth));
    case 'nearestWorkday':
      return onDates([days.date].filter(inMonth).map(workdayNear));
    case 'fromEnd': {
      const dates = [lastDate - days.daysBefore].filter(inMonth);
      return onDates(days.nearestWorkday ? dates.map(workdayNear) : dates);
    }
    case 'weekdays':
      return { dates: '*', weekdays: days.weekdays.map((weekday) => weekday - 1).join() };
    case 'lastWeekday':
      return { dates: '*', weekdays: `${days.weekday - 1}L` };
    case 'nthWeekday':
      return { dates: '*', weekdays: `${days.weekday - 1}#${days.nth}` };
  }
}

const MACROS = new Map([
  ['@YEARLY', '0 0 0 1 1 ?'],
  ['@ANNUALLY', '0 0 0 1 1 ?'],
  ['@MONTHLY', '0 0 0 1 * ?'],
  ['@WEEKLY', '0 0 0 ? * SUN'],
  ['@DAILY', '0 0 0 * * ?'],
  ['@MIDNIGHT', '0 0 0 * * ?'],
  ['@HOURLY', '0 0 * * * ?'],
]);

/** In Unix cron, both 0 and 7 are Sunday. */
const UNIX_WEEKDAYS: Field = { ...WEEKDAYS, min: 0 };

const shifted = (unixWeekday: number): number => (unixWeekday % 7) + 1;

function quartzWeekdays(text: string): string {
  if (!/\d/.test(text)) return text;
  const [, day, suffix] = /^(\w+)(L|#\d)$/.exec(text) ?? [];
  if (day) return `${shifted(valueOf(day, UNIX_WEEKDAYS))}${suffix}`;
  const days = [...new Set(valuesOf(text, UNIX_WEEKDAYS).map(shifted))].sort((a, b) => a - b);
  const isRun = days.length > 2 && days.at(-1)! - days[0]! === days.length - 1;
  return isRun ? `${days[0]}-${days.at(-1)}` : days.join();
}

/**
 * The Quartz expressions that together fire when a Unix one does. There are two where it sets both
 * day fields, since Unix fires on either, and none for a macro such as @reboot.
 */
function quartzEquivalents(unix: string[]): string[] {
  const [minutes = '', hours, dates = '', months, weekdays = ''] = unix;
  if (unix.length === 1) return MACROS.has(minutes) ? [MACROS.get(minutes)!] : [];
  const isSet = (days: string): boolean => days !== '*' && days !== '?';
  const time = `0 ${minutes} ${hours}`;
  if (!isSet(weekdays)) return [`${time} ${isSet(dates) ? dates : '*'} ${months} ?`];
  const byWeekday = `${time} ? ${months} ${quartzWeekdays(weekdays)}`;
  return isSet(dates) ? [`${time} ${dates} ${months} ?`, byWeekday] : [byWeekday];
}

const MAX_LENGTH = 1000;

const SHAPE = 'seconds, minutes, hours, day of month, month, day of week and, if wanted, year';

/** Each list of values is in rising order. */
export interface Quartz {
  /** The six or seven fields as written, in upper case. */
  fields: string[];
  second: number;
  minutes: number[];
  hours: number[];
  days: Days;
  months: number[];
  years: number[];
}

/** `field` names the input that held the expression, for the `Problem` that refuses it. */
export function parseQuartz(expression: string, field: string): Quartz {
  if (expression.length > MAX_LENGTH) {
    throw invalid(field, `is longer than ${MAX_LENGTH} characters`);
  }
  const fields = fieldsOf(expression);
  try {
    refuseOtherDialects(fields);
    return readQuartz(fields);
  } catch (error) {
    throw error instanceof CronFault ? invalid(field, error.message) : error;
  }
}

/** Text pasted from a page brings invisible characters, and dashes for hyphens. */
const fieldsOf = (expression: string): string[] =>
  expression
    .replace(/\p{Cf}/gu, '')
    .replace(/\p{Pd}/gu, '-')
    .toUpperCase()
    .match(/\S+/g) ?? [];

function refuseOtherDialects(fields: string[]): void {
  if (fields.length === 5 || (fields.length === 1 && fields[0]?.startsWith('@'))) {
    const unix = fields.length === 5 ? 'a five-field Unix expression' : 'a Unix macro';
    throw new CronFault(`is ${unix}, and Quartz takes ${SHAPE}. ${unixAdvice(fields)}`);
  }
  if (fields.length === 6 && (fields[2] === '?' || fields[4] === '?')) {
    throw new CronFault(`lacks the seconds field, which comes first. Use "0 ${fields.join(' ')}"`);
  }
  if (fields.length < 6 || fields.length > 7) {
    throw new CronFault(`needs 6 or 7 fields (${SHAPE}), and has ${fields.length}`);
  }
}

function unixAdvice(fields: string[]): string {
  try {
    const equivalents = quartzEquivalents(fields);
    for (const equivalent of equivalents) readQuartz(equivalent.split(' '));
    const [first, second] = equivalents;
    if (second) return `It takes two schedules, one for each day field: "${first}" and "${second}"`;
    return first ? `Use "${first}"` : 'This one has no equivalent';
  } catch (error) {
    if (error instanceof CronFault) return `Also, ${error.message}`;
    throw error;
  }
}

function readQuartz(fields: string[]): Quartz {
  const [seconds = '', minutes = '', hours = '', , months = '', , years = '*'] = fields;
  const [second = 0, ...moreSeconds] = valuesOf(seconds, SECONDS);
  if (moreSeconds.length > 0) {
    const reason = 'since a schedule fires at most once a minute';
    throw faultIn(SECONDS, `"${seconds}" must be one value, such as 0, ${reason}`);
  }
  return {
    fields,
    second,
    minutes: valuesOf(minutes, MINUTES),
    hours: valuesOf(hours, HOURS),
    days: readDays(fields),
    months: valuesOf(months, MONTHS),
    years: valuesOf(years, YEARS),
  };
}

function readDays(fields: string[]): Days {
  const [, , , dates = '', , weekdays = ''] = fields;
  if (dates === '?' && weekdays !== '?') return parseDayOfWeek(weekdays);
  if (dates !== '?' && weekdays === '?') return parseDayOfMonth(dates);

  const use = (index: number, text: string): string => `"${fields.with(index, text).join(' ')}"`;
  if (dates === '?') {
    throw new CronFault(`has ? for both day of month and day of week. Use ${use(3, '*')}`);
  }
  // Six fields with no ? often come from a cron dialect that numbers weekdays from Monday.
  const byWeekday = use(3, '?') + (/\d/.test(weekdays) ? ', where Sunday is 1' : '');
  const choices = [
    ...(weekdays === '*' || dates !== '*' ? [use(5, '?')] : []),
    ...(weekdays === '*' ? [] : [byWeekday]),
  ];
  throw new CronFault(
    `sets both day of month and day of week, and one must be ?. Use ${choices.join(' or ')}`,
  );
}
