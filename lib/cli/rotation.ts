import { overlapWarning } from '../admin/credentials/overlap.ts';
import type { Overlap, Rotated } from '../admin/routes/secrets.ts';
import type { Session } from './session.ts';
import { shortTime } from './text.ts';

/** Warns that a rotation would end the last one's overlap. Someone at a terminal is asked, too. */
export async function warnOfOverlap(session: Session, until: string | undefined): Promise<void> {
  if (until === undefined) return;
  session.note(overlapWarning(shortTime(until)));
  await session.confirm('Rotate it again?', { yes: !session.terminal.isInteractive });
}

/** Rotates a secret. `oldValue` completes the sentence that says what happens to the old one. */
export async function rotate(
  session: Session,
  routes: { overlap: string; rotate: string },
  overlap: boolean,
): Promise<{ reply: Rotated; oldValue: string }> {
  const { api } = session;
  await warnOfOverlap(session, (await api.call<Overlap>('GET', routes.overlap)).previousValidUntil);
  const reply = await api.call<Rotated>('POST', routes.rotate, { overlap });
  const until = reply.previousValidUntil;
  return {
    reply,
    oldValue: until ? `works until ${shortTime(until)}` : 'stops working within five minutes',
  };
}
