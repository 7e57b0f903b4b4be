// When a schedule fires, in its time zone.
import { CronExpressionParser } from 'cron-parser';
import { DAY, SECOND } from '../../../platform/clock.ts';
import { invalid } from '../../../platform/problem.ts';
import { gapEnd, instantsOf, offsetMsAt, zoneFault } from '../../../platform/time-zone.ts';
import { dayFieldsIn, parseQuartz, type Quartz } from './parse.ts';

/** The first fire later than `after`, or undefined if there is none. */
export function nextFire(quartz: Quartz, timeZone: string, after: number): number | undefined {
  // Clocks that are about to go back will show times again that they have already passed.
  const offsetMs = Math.min(...[-DAY, DAY].map((ms) => offsetMsAt(timeZone, after + ms)));
  const secondMs = quartz.second * SECOND;
  let next = Infinity;
  for (const wall of wallMinutes(quartz, after + offsetMs - secondMs)) {
    const fires = minutesFor(quartz, timeZone, wall).map((minute) => minute + secondMs);
    next = Math.min(next, ...fires.filter((at) => at > after));
    // Stop here: no later wall time can come before this one's first occurrence.
    if (fires[0] !== undefined && fires[0] > after) break;
  }
  return next === Infinity ? undefined : next;
}

/**
 * The last fire in (`after`, `upTo`]. It uses a binary search, so a long span costs little more.
 */
export function latestFire(
  quartz: Quartz,
  timeZone: string,
  after: number,
  upTo: number,
): number | undefined {
  let latest: number | undefined;
  let from = after;
  let end = upTo;
  for (let probe = from; from < end; probe = Math.floor((from + end) / 2)) {
    const fire = nextFire(quartz, timeZone, probe);
    if (fire !== undefined && fire <= end) latest = from = fire;
    else end = probe;
  }
  return latest;
}

/** The instants at which a matching wall minute fires, which daylight saving makes 0, 1 or 2. */
function minutesFor({ hours, minutes }: Quartz, timeZone: string, wall: number): number[] {
  const instants = instantsOf(timeZone, wall);
  if (hours.length === 24) return instants;
  if (instants.length === 0) return [gapEnd(timeZone, wall)];
  return minutes.length === 60 ? instants : instants.slice(0, 1);
}

/**
 * Calls cron-parser a month at a time, because it has no year field, and in UTC, which has no DST.
 */
function* wallMinutes(quartz: Quartz, afterWall: number): Generator<number> {
  const time = `0 ${quartz.minutes.join()} ${quartz.hours.join()}`;
  for (const year of quartz.years) {
    for (const month of quartz.months) {
      const end = Date.UTC(year, month) - 1;
      const days = end > afterWall && dayFieldsIn(quartz.days, year, month);
      if (!days) continue;
      const matches = CronExpressionParser.parse(`${time} ${days.dates} * ${days.weekdays}`, {
        tz: 'UTC',
        currentDate: new Date(Math.max(afterWall, Date.UTC(year, month - 1) - 1)),
        endDate: new Date(end),
      });
      for (const match of matches) yield match.getTime();
    }
  }
}

export function checkTimeZone(timeZone: string, field: string): void {
  const fault = zoneFault(timeZone);
  if (fault) throw invalid(field, fault);
}

/** Refuses a schedule that is malformed, or that has no fire after `now`. */
export function checkSchedule(
  { cron, timeZone }: { cron: string; timeZone: string },
  now: number,
): void {
  const quartz = parseQuartz(cron, 'schedule.cron');
  checkTimeZone(timeZone, 'schedule.timeZone');
  if (nextFire(quartz, timeZone, now) !== undefined) return;
  const cause =
    nextFire(quartz, timeZone, 0) === undefined
      ? 'its day does not occur in its months and years'
      : 'all its times are in the past';
  throw invalid('schedule.cron', `can never fire, because ${cause}`);
}
