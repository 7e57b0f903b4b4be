import { overlapWarning } from '../admin/credentials/overlap.ts';
import type { Rotated } from '../admin/routes/secrets.ts';
import { DEFAULT_SITE } from '../jira/site.ts';
import type { Session } from './session.ts';
import { shortTime } from './text.ts';

/** Warns that a rotation would end the last one's overlap. Someone at a terminal is asked, too. */
export async function warnOfOverlap(session: Session, until: string | undefined): Promise<void> {
  if (until === undefined) return;
  session.note(overlapWarning(shortTime(until)));
  await session.confirm('Rotate it again?', { yes: !session.terminal.isInteractive });
}

/** `oldValue` completes the sentence that says what happens to the old secret. */
interface Rotation {
  reply: Rotated;
  oldValue: string;
}

function rotationOf(reply: Rotated): Rotation {
  const until = reply.previousValidUntil;
  return {
    reply,
    oldValue: until ? `works until ${shortTime(until)}` : 'stops working within five minutes',
  };
}

export async function rotateAdminToken(session: Session, overlap: boolean): Promise<Rotation> {
  const { api } = session;
  await warnOfOverlap(session, (await api.call('GET /secrets/admin/overlap')).previousValidUntil);
  return rotationOf(await api.call('POST /secrets/admin/rotate', { body: { overlap } }));
}

export async function rotateJiraSecret(
  session: Session,
  { site: name = DEFAULT_SITE, overlap }: { site?: string; overlap: boolean },
): Promise<Rotation> {
  const { api } = session;
  await warnOfOverlap(
    session,
    (await api.call('GET /sites/{name}/overlap', { name })).previousValidUntil,
  );
  const route = name === DEFAULT_SITE ? '/secrets/jira/rotate' : '/sites/{name}/rotate-secret';
  return rotationOf(await api.call(`POST ${route}`, { name, body: { overlap } }));
}
