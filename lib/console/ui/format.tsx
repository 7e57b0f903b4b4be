import type { VNode } from 'preact';
import { capitalised } from '../../platform/words.ts';

export const number = (value: number): string => value.toLocaleString('en');

/** `issue-link` is Issue Link. */
export const familyTitle = (family: string): string => family.split('-').map(capitalised).join(' ');

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function duration(ms: number, decimals = 1): string {
  const [unit, size] = UNITS.find(([, each]) => ms >= each) ?? ['ms', 1];
  return `${Number((ms / size).toFixed(size === 1 ? 0 : decimals))} ${unit}`;
}

export function relative(at: string): string {
  const ms = Date.parse(at) - Date.now();
  if (Math.abs(ms) < 1000) return 'now';
  return ms > 0 ? `in ${duration(ms, 0)}` : `${duration(-ms, 0)} ago`;
}

export const timeFormat = (options: Intl.DateTimeFormatOptions): ((at: string) => string) => {
  const format = new Intl.DateTimeFormat('en-GB', options);
  return (at) => format.format(new Date(at));
};

export const DAY_AND_MINUTE = {
  day: 'numeric',
  month: 'short',
  hour: '2-digit',
  minute: '2-digit',
} as const;

const toTheSecond = timeFormat({ ...DAY_AND_MINUTE, second: '2-digit' });

/** In the browser's zone, with UTC as its tooltip. Give `zone` for a time that belongs to one, which is then named. */
export const Time = ({ at, zone }: { at: string; zone?: string }): VNode => (
  <time dateTime={at} title={at}>
    {zone ? `${timeFormat({ ...DAY_AND_MINUTE, timeZone: zone })(at)} (${zone})` : toTheSecond(at)}
  </time>
);

const ISO_TIME = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;

/** A sentence of the API's, with each time in it shown as the console shows any other. */
export const WithTimes = ({ text = '' }: { text?: string }): VNode => (
  <>
    {text
      .split(ISO_TIME)
      .map((part, index) =>
        index % 2 === 1 && Date.parse(part) ? <Time key={index} at={part} /> : part,
      )}
  </>
);
