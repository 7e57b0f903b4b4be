import { DAY, MINUTE, SECOND } from './clock.ts';
import { memoized } from './memoized.ts';

// A wall time is the local time in a zone, given as the epoch milliseconds of that same time in
// UTC.

// Intl accepts other three-letter names too, and reads BST as Bangladesh's time.
const NOT_IANA = /^(?!UTC|UCT|GMT|[CEMW]ET|[EMH]ST|PRC|RO[CK])[a-z]{3}$/i;

const formatIn = memoized(
  (timeZone: string) => new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }),
);

const formatOf = (name: string): Intl.DateTimeFormat => formatIn(name.trim().toLowerCase());

/** Why `name` is not a valid time zone, or undefined if it is valid. */
export function zoneFault(name: string): string | undefined {
  const fault = `"${name.slice(0, 80)}" is not an IANA time zone, such as Europe/Berlin or UTC`;
  try {
    formatOf(name);
    return NOT_IANA.test(name.trim()) ? fault : undefined;
  } catch {
    return fault;
  }
}

/** How far the zone's clocks are ahead of UTC at an instant. */
export function offsetMsAt(timeZone: string, at: number): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(formatOf(timeZone).format(at)) ?? [];
  const ms = (Number(hours) * 60 + Number(minutes)) * MINUTE + Number(seconds) * SECOND;
  return sign === '-' ? -ms : ms;
}

/** When the clocks show `wall`, earliest first: never in a gap, and twice when they go back. */
export function instantsOf(timeZone: string, wall: number): number[] {
  const offsets = new Set([wall - DAY, wall + DAY].map((at) => offsetMsAt(timeZone, at)));
  return [...offsets]
    .map((offset) => wall - offset)
    .filter((at) => at + offsetMsAt(timeZone, at) === wall);
}

/** The instant at which the clocks jump over `wall`, a whole minute that lies in a gap. */
export function gapEnd(timeZone: string, wall: number): number {
  const offsetAfter = offsetMsAt(timeZone, wall + DAY);
  let at = wall - offsetAfter;
  while (offsetMsAt(timeZone, at) !== offsetAfter) at += MINUTE;
  return at;
}
