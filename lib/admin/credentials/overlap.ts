// A rotation keeps one old secret valid for a while, so a second rotation ends the first's overlap.
// The CLI and the console import this file to warn of that, so it imports nothing.

/** The end of an overlap as the API shows it. Undefined if there is none, or it is over. */
export const openOverlapEnd = (endsAt: number | undefined, now: number): string | undefined =>
  endsAt !== undefined && endsAt > now ? new Date(endsAt).toISOString() : undefined;

export const overlapWarning = (until: string): string =>
  `The secret from before the last rotation was to stay valid until ${until}. ` +
  'Replacing the present secret ends that at once, so whatever still has the older one needs the new one.';
