// Decides which events a watch's troubles call for, given what it has already announced. No I/O.
import type { HookwellEventType } from '../../jira/events/catalogue.ts';
import { HOUR } from '../../platform/clock.ts';
import type { Notice, Subject, Trouble } from './trouble.ts';

/** An incident lasts for as long as a watch has a trouble with one code. */
interface Incident {
  firstSeenAt: number;
  announced?: { at: number; level: number };
}

export interface Announcement {
  eventType: HookwellEventType;
  at: number;
  /** A recovery has no `code`. */
  data: Subject & Pick<Notice, 'error' | 'count'> & { code?: Trouble['code'] };
}

export interface WatchState {
  incidents: Partial<Record<Trouble['code'], Incident>>;
  /** Set once an outage has been announced, until its recovery is. */
  awaitsRecovery?: true;
  /** Events that are decided on and may not have been stored yet. */
  outbox: Announcement[];
}

export const NEW_WATCH: WatchState = { incidents: {}, outbox: [] };

const REPEAT_AFTER_MS = HOUR;

/** The troubles whose end is announced too. */
const OUTAGES = new Set<Trouble['code']>([
  'webhook-failing',
  'webhook-auto-disabled',
  'delivery-stuck',
  'queue-stuck',
  'jira-refused',
  'jira-silent',
  'catch-up-failing',
  'catch-up-behind',
  'catch-up-unreadable',
]);

/** The event that ends a watch's outage. */
export interface Recovery {
  eventType: HookwellEventType;
  subject: Subject;
}

export const countAnnounced = ({ incidents }: WatchState = NEW_WATCH): number =>
  Object.values(incidents).filter(({ announced }) => announced).length;

function announceAt(notice: Notice, { firstSeenAt, announced }: Incident): number {
  const { since = firstSeenAt, afterMs, level = 0 } = notice;
  if (!announced) return since + afterMs;
  return level > announced.level ? announced.at + REPEAT_AFTER_MS : Infinity;
}

/**
 * Adds the events that are due to the outbox. `nextAt` is when another will be, if nothing changes.
 * `recovery` is given if the watch's subject can be said to have recovered once its outages are over.
 * It is `handed-over` if another watch will say so.
 */
export function advance(
  state: WatchState,
  troubles: Trouble[],
  recovery: Recovery | 'handed-over' | undefined,
  now: number,
): { state: WatchState; nextAt: number } {
  const notices = troubles.flatMap(({ code, notice }) => (notice ? { ...notice, code } : []));
  const next: WatchState = { ...state, incidents: {}, outbox: [...state.outbox] };
  let nextAt = Infinity;
  for (const notice of notices) {
    const { code, eventType, subject, error, count, level = 0 } = notice;
    const { firstSeenAt, announced } = state.incidents[code] ?? { firstSeenAt: now };
    // A level that has fallen, as when failed messages are deleted, rises again from there.
    const incident = {
      firstSeenAt,
      announced: announced && { ...announced, level: Math.min(announced.level, level) },
    };
    const at = announceAt(notice, incident);
    if (at <= now) {
      incident.announced = { at: now, level };
      next.outbox.push({ eventType, at: now, data: { ...subject, code, error, count } });
    } else {
      nextAt = Math.min(nextAt, at);
    }
    if (incident.announced && OUTAGES.has(code)) next.awaitsRecovery = true;
    next.incidents[code] = incident;
  }

  if (next.awaitsRecovery && recovery && !notices.some(({ code }) => OUTAGES.has(code))) {
    if (recovery !== 'handed-over') {
      const data = { ...recovery.subject, error: '', count: 0 };
      next.outbox.push({ eventType: recovery.eventType, at: now, data });
    }
    next.awaitsRecovery = undefined;
  }
  return { state: next, nextAt };
}
