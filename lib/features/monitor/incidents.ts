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
  /** Set once a webhook has been announced as failing or disabled, until it is announced as recovered. */
  awaitsRecovery?: true;
  /** Events that are decided on and may not have been stored yet. */
  outbox: Announcement[];
}

export const NEW_WATCH: WatchState = { incidents: {}, outbox: [] };

const REPEAT_AFTER_MS = HOUR;
const OUTAGE_TYPES = new Set(['hookwell:webhook.failing', 'hookwell:webhook.disabled']);

export const countAnnounced = ({ incidents }: WatchState = NEW_WATCH): number =>
  Object.values(incidents).filter(({ announced }) => announced).length;

function announceAt(notice: Notice, { firstSeenAt, announced }: Incident): number {
  const { since = firstSeenAt, afterMs, level = 0 } = notice;
  if (!announced) return since + afterMs;
  return level > announced.level ? announced.at + REPEAT_AFTER_MS : Infinity;
}

/**
 * Adds the events that are due to the outbox. `nextAt` is when another will be, if nothing changes.
 * `enabledWebhook` is given if the watch is on a webhook that can be said to have recovered.
 */
export function advance(
  state: WatchState,
  troubles: Trouble[],
  enabledWebhook: Subject | undefined,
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
      if (OUTAGE_TYPES.has(eventType)) next.awaitsRecovery = true;
    } else {
      nextAt = Math.min(nextAt, at);
    }
    next.incidents[code] = incident;
  }

  const isStillFailing = notices.some(({ eventType }) => OUTAGE_TYPES.has(eventType));
  if (next.awaitsRecovery && enabledWebhook && !isStillFailing) {
    const data = { ...enabledWebhook, error: '', count: 0 };
    next.outbox.push({ eventType: 'hookwell:webhook.recovered', at: now, data });
    next.awaitsRecovery = undefined;
  }
  return { state: next, nextAt };
}
