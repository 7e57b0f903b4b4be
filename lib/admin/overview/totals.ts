import * as z from 'zod';
import { DAY, HOUR, MINUTE, SECOND } from '../../platform/clock.ts';
import { offsetMsAt } from '../../platform/time-zone.ts';
import type { LogRow } from '../logs/view.ts';

export const totalsSchema = z.object({
  success: z.number(),
  failed: z.number().describe('Attempts, including those that later succeeded on a retry'),
  abandoned: z.number().describe('Failed attempts that were the last of their delivery'),
  skipped: z.number(),
  saved: z.number().describe('Events that shared a successful delivery with an earlier one'),
  durationMs: z.number().describe('The total duration of the successful attempts'),
});

export type Totals = z.infer<typeof totalsSchema>;

const FIGURES = totalsSchema.keyof().options;

/** Totals by the start of their period. Lists of numbers keep the stored items small. */
export type Periods = Record<string, number[]>;

/** Each attempt is counted three times, in periods of different lengths. */
export type Tally = Record<keyof typeof GRAINS, Periods>;

/** Thirty calendar days are an hour longer when the clocks go back. */
export const KEPT_MS = 30 * DAY + HOUR;

const GRAINS = {
  tenSeconds: { stepMs: 10 * SECOND, keptMs: 5 * MINUTE },
  minutes: { stepMs: MINUTE, keptMs: HOUR },
  // Hours are counted in quarters, because some time zones are offset by 30 or 45 minutes.
  hours: { stepMs: HOUR / 4, keptMs: KEPT_MS },
};

export const RANGES = {
  '5m': { grain: 'tenSeconds', stepMs: 10 * SECOND, steps: 30 },
  '1h': { grain: 'minutes', stepMs: MINUTE, steps: 60 },
  '24h': { grain: 'hours', stepMs: HOUR, steps: 24 },
  '7d': { grain: 'hours', stepMs: 6 * HOUR, steps: 28 },
  '30d': { grain: 'hours', stepMs: DAY, steps: 30 },
} as const;

export type Range = keyof typeof RANGES;

const grainNames = Object.keys(GRAINS) as (keyof Tally)[];

export const startOf = (at: number, stepMs: number): number => at - (at % stepMs);

function addTo(periods: Periods, start: number, figures: number[]): void {
  periods[start] = figures.map((figure, n) => figure + (periods[start]?.[n] ?? 0));
}

/** Taking a Slack message back is logged, but it is not a delivery. */
const TAKE_BACK_CODES: LogRow['code'][] = ['taken-back', 'not-taken-back'];

export function count(tally: Tally, row: LogRow): void {
  if (TAKE_BACK_CODES.includes(row.code)) return;
  const succeeded = row.status === 'success';
  const totals: Totals = {
    success: 0,
    failed: 0,
    skipped: 0,
    [row.status]: 1,
    abandoned: row.final ? 1 : 0,
    saved: succeeded ? Math.max(row.eventCount - 1, 0) : 0,
    durationMs: succeeded ? row.durationMs : 0,
  };
  const figures = FIGURES.map((name) => totals[name]);
  const at = Date.parse(row.at);
  for (const grain of grainNames) addTo(tally[grain], startOf(at, GRAINS[grain].stepMs), figures);
}

/** Drops the periods that are too old for any range. */
export function trimmed(tally: Partial<Tally>, now: number): Tally {
  const kept = (grain: keyof Tally): Periods =>
    Object.fromEntries(
      Object.entries(tally[grain] ?? {}).filter(([at]) => Number(at) >= now - GRAINS[grain].keptMs),
    );
  return Object.fromEntries(grainNames.map((grain) => [grain, kept(grain)])) as Tally;
}

export const sumOf = (all: Totals[]): Totals =>
  totalsOf(FIGURES.map((name) => all.reduce((sum, totals) => sum + totals[name], 0)));

const totalsOf = (figures: number[] = []): Totals =>
  Object.fromEntries(FIGURES.map((name, n) => [name, figures[n] ?? 0])) as Totals;

/** The start of the period that holds `at`, by the clocks of a time zone. */
function localStartOf(at: number, stepMs: number, timeZone: string): number {
  const offsetMs = offsetMsAt(timeZone, at);
  const localStart = startOf(at + offsetMs, stepMs);
  // The clocks may have changed since the period began, so use the offset that applied then.
  const start = localStart - offsetMsAt(timeZone, localStart - offsetMs);
  return start <= at ? start : localStart - offsetMs;
}

/** When each period of the range starts, oldest first. The last period is in progress. */
export function periodStarts(range: Range, now: number, timeZone: string): number[] {
  const { stepMs, steps } = RANGES[range];
  const starts: number[] = [];
  while (starts.length < steps) {
    const at = starts[0] === undefined ? now : starts[0] - 1;
    starts.unshift(stepMs < HOUR ? startOf(at, stepMs) : localStartOf(at, stepMs, timeZone));
  }
  return starts;
}

/** The totals of each period of the range, oldest first. */
export function seriesOf(
  tally: Tally,
  range: Range,
  now: number,
  timeZone = 'UTC',
): (Totals & { at: number })[] {
  const starts = periodStarts(range, now, timeZone);
  const merged: Periods = {};
  for (const [at, figures] of Object.entries(tally[RANGES[range].grain])) {
    const start = starts.findLast((each) => each <= Number(at));
    if (start !== undefined) addTo(merged, start, figures);
  }
  return starts.map((at) => ({ at, ...totalsOf(merged[at]) }));
}

/** A day, or a shorter range if that holds all of the day's attempts, as it does on first use. */
export function fittingRange(tally: Tally, now: number, timeZone: string): Range {
  function attemptsIn(range: Range): number {
    const { success, failed } = sumOf(seriesOf(tally, range, now, timeZone));
    return success + failed;
  }
  const all = attemptsIn('24h');
  return (['5m', '1h'] as const).find((range) => all > 0 && attemptsIn(range) === all) ?? '24h';
}
