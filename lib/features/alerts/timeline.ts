// An issue's entries into a filter and exits from it, grouped into bursts and stays.
// All of it goes by Jira's timestamps, so neither the order of arrival nor a delay changes a result.
// This file does no I/O.

/** What one event shows: whether the issue matched before it, and whether it matches after it. */
export interface Point {
  /** The event's id. */
  id: string;
  at: number;
  tie?: number;
  before: boolean;
  after: boolean;
  /** Set on an entry for which a delivery has been made. */
  isAnnounced?: true;
}

/** The time from a burst that ends with the issue in the filter to one that ends with it outside. */
export interface Stay<P extends Point> {
  points: P[];
  /** Set if the issue entered again at this time, and the event in which it left has not come. */
  endedBy?: number;
}

export const isEntry = ({ before, after }: Point): boolean => !before && after;

/** Whether the issue matches when the burst ends. */
export const endsInside = (burst: Point[]): boolean => burst.at(-1)?.after ?? false;

/** Splits points, oldest first, wherever the issue was quiet for longer than the window. */
export function burstsOf<P extends Point>(points: P[], windowMs: number): P[][] {
  const bursts: P[][] = [];
  for (const point of points) {
    const burst = bursts.at(-1);
    if (burst && point.at - (burst.at(-1) as P).at <= windowMs) burst.push(point);
    else bursts.push([point]);
  }
  return bursts;
}

/** The stays whose start is among the bursts. To leave and return within a burst ends no stay. */
export function staysOf<P extends Point>(bursts: P[][]): Stay<P>[] {
  const stays: Stay<P>[] = [];
  let open: Stay<P> | undefined;
  for (const burst of bursts) {
    const first = burst[0] as P;
    if (open && !first.before) {
      open.endedBy = first.at;
      open = undefined;
    }
    if (!first.before && endsInside(burst)) {
      open = { points: [] };
      stays.push(open);
    }
    open?.points.push(...burst);
    if (!endsInside(burst)) open = undefined;
  }
  return stays;
}

/**
 * The entry from which the issue has matched for `ms` without a break, or still may. Undefined if
 * it left too soon each time.
 */
export function lastingEntry<P extends Point>(
  { points, endedBy }: Stay<P>,
  ms: number,
): P | undefined {
  let entry: P | undefined;
  for (const point of points) {
    if (entry && point.at - entry.at >= ms) return entry;
    if (isEntry(point)) entry = point;
    else if (!point.after) entry = undefined;
  }
  return entry && (endedBy ?? Infinity) - entry.at >= ms ? entry : undefined;
}
