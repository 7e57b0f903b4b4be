import type { Schedule } from '../../webhooks/webhook.ts';
import { latestFire, nextFire } from './cron/fires.ts';
import { parseQuartz } from './cron/parse.ts';
import { isoTime, MINUTE, SECOND } from '../../platform/clock.ts';
import type { Progress } from './gather.ts';

/** A fire that has begun, and whose list is not yet in its lane. */
export interface Fire {
  scheduledFor: number;
  /** The id of the request, if an admin asked for it. */
  run?: string;
  /** When it starts or resumes. */
  at: number;
  failures?: number;
  progress?: Progress;
}

export interface Timetable {
  /** The webhook's `firesSince` when this was written. */
  since: number;
  /** Every slot (scheduled time) up to this one has been started or skipped. */
  through: number;
  /** The id of the last Run now request that has started. */
  run?: string;
  fire?: Fire;
}

export interface Situation extends Pick<Schedule, 'cron' | 'timeZone' | 'catchUp'> {
  since: number;
  enabled: boolean;
  /** The id of the last Run now request. */
  run?: string;
  now: number;
}

export interface Plan {
  timetable: Timetable;
  /** Messages for the log, about fires that will not be sent. */
  skips: string[];
  nextSlot?: number;
}

/**
 * A fire's worker starts this early and waits, so that a cold start or a timer cannot make it late.
 */
export const LEAD_MS = 3 * SECOND;

const GRACE_MS = 5 * MINUTE;

const TOO_LATE = 'could not start within five minutes';

/**
 * Why a fire that has begun must be dropped, if it must. Only a later fire drops a Run now request.
 */
function whyDropped(
  { run, at, failures, progress }: Fire,
  isEdited: boolean,
  isFollowed: boolean,
  { enabled, catchUp, now }: Situation,
): string | undefined {
  if (failures && isFollowed) return 'was replaced by a later fire';
  if (run) return undefined;
  if (!enabled || isEdited) return 'was stopped, as the schedule was changed or disabled';
  const isLate = now - at > GRACE_MS && (!catchUp || isFollowed);
  return isLate
    ? `was missed: it ${(failures ?? progress) ? 'was held up for over five minutes' : TOO_LATE}`
    : undefined;
}

const missed = (first: number, last: number, cause: string): string =>
  first === last
    ? `The fire for ${isoTime(first)} was missed: it ${cause}`
    : `The fires from ${isoTime(first)} to ${isoTime(last)} were missed: each ${cause}`;

/** Of the slots that have passed, only the latest can fire. One log row covers all the others. */
function passSlots(
  first: number,
  latestUpTo: (at: number) => number,
  { catchUp, now }: Situation,
): { slot?: number; skips: string[] } {
  const slot = latestUpTo(now);
  if (now - slot > GRACE_MS && !catchUp) return { skips: [missed(first, slot, TOO_LATE)] };
  if (slot === first) return { slot, skips: [] };
  const last = latestUpTo(slot - 1);
  const cause = now - last > GRACE_MS ? TOO_LATE : 'could not start before a later one was due';
  return { slot, skips: [missed(first, last, cause)] };
}

/**
 * Decides which fire should be running now, if any. Calling it again at the same time changes
 * nothing.
 */
export function plan(saved: Timetable | undefined, situation: Situation): Plan {
  const { cron, timeZone, since, enabled, run, now } = situation;
  const quartz = parseQuartz(cron, 'schedule.cron');
  const isEdited = saved?.since !== since;
  const timetable: Timetable = { ...saved, since, through: isEdited ? since : saved.through };
  if (!enabled) timetable.through = Math.max(timetable.through, now);
  const first = nextFire(quartz, timeZone, timetable.through);
  const isDue = first !== undefined && first <= now;
  const skips: string[] = [];

  if (timetable.fire) {
    const { fire } = timetable;
    const cause = whyDropped(fire, isEdited, isDue || run !== timetable.run, situation);
    if (!cause) return { timetable, skips, nextSlot: first };
    // If the schedule is edited before a fire's scheduled second, that fire does not count as
    // started.
    const hadStarted = fire.scheduledFor < Math.min(fire.at, since);
    if (!isEdited || hadStarted) skips.push(`The fire for ${isoTime(fire.scheduledFor)} ${cause}`);
    timetable.fire = undefined;
  }

  const begin = (fire: Fire, changes: Partial<Timetable>): Plan => ({
    timetable: { ...timetable, ...changes, fire },
    skips,
    nextSlot: first,
  });
  if (isDue) {
    const latestUpTo = (at: number): number => latestFire(quartz, timeZone, first, at) ?? first;
    const passed = passSlots(first, latestUpTo, situation);
    skips.push(...passed.skips);
    const fire = passed.slot === undefined ? undefined : { scheduledFor: passed.slot, at: now };
    const rest = plan({ ...timetable, through: now, fire }, situation);
    return { ...rest, skips };
  }
  if (run !== timetable.run) {
    // Lists are ordered by this time, so it must rise even if the clock has not.
    const scheduledFor = Math.max(now, timetable.through + 1);
    return begin({ scheduledFor, run, at: now }, { run, through: scheduledFor });
  }
  if (enabled && first !== undefined && first - now <= LEAD_MS)
    return begin({ scheduledFor: first, at: first }, { through: first });
  return { timetable, skips, nextSlot: first };
}
