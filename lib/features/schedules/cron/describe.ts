import cronstrue from 'cronstrue';
import { type Days, type Quartz, YEARS } from './parse.ts';

/** cronstrue has no words for `L-3W`, and "every 2 days of the week" says less than their names. */
function dayFields(days: Days, dates = '', weekdays = ''): [string, string] {
  if (days.kind === 'fromEnd') {
    if (days.daysBefore > 0) return [`L-${days.daysBefore}`, '?'];
    return [days.nearestWorkday ? 'LW' : 'L', '?'];
  }
  return [
    dates,
    days.kind === 'weekdays' && weekdays.includes('/') ? days.weekdays.join() : weekdays,
  ];
}

/** A label in plain English, such as "At 09:00, Monday through Friday". */
export function describe({ fields, second, days, months }: Quartz): string {
  const [, minute, hour, date, month = '', weekday, year = '*'] = fields;
  const [dates, weekdays] = dayFields(days, date, weekday);
  const spelledMonths = month.includes('/') ? months.join() : month;
  const expression = [second, minute, hour, dates, spelledMonths, weekdays, year]
    .join(' ')
    .replace(/(?<=[ ,])\//g, '*/');
  const label = cronstrue
    .toString(expression, { dayOfWeekStartIndexZero: false, use24HourTimeFormat: true })
    .replace('through 9999', `through ${YEARS.max}`);
  return days.kind === 'fromEnd' && days.nearestWorkday
    ? label.replace(/\d+ days? before/, 'on the weekday nearest $&')
    : label;
}
