import { hash } from 'node:crypto';
import * as z from 'zod';
import { ttlAt } from '../../platform/aws/items.ts';
import {
  EXISTS,
  inPartition,
  type Key,
  type Search,
  type Table,
  table,
  withPrefix,
} from '../../platform/aws/table.ts';
import { HOUR, isoTime, MINUTE, optionalTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { notFound, Problem } from '../../platform/problem.ts';
import { isInScope } from '../../platform/team-scope.ts';
import { type Caller, callerSchema, type PersonRole } from './caller.ts';
import { loadSso, type Sso } from './sso-settings.ts';

/** A person's groups are read only at sign-in, so a session must not last long. */
export const SESSION_MS = 8 * HOUR;

const RECENT_MINUTES = 15;

export const sessionSchema = callerSchema
  .pick({ name: true, role: true, team: true, roles: true })
  .extend({ id: z.string(), signedInAt: z.iso.datetime(), expiresAt: z.iso.datetime() })
  .meta({ id: 'Session' });

export type SessionView = z.infer<typeof sessionSchema>;

interface SignedIn {
  name: string;
  roles: PersonRole[];
  /** When the provider last checked the person's credentials. Absent if that is not known. */
  authenticatedAt?: number;
}

interface SessionItem extends Required<Key>, Omit<SignedIn, 'roles'> {
  /** Their role with no team. */
  role?: PersonRole['role'];
  /** Their role in each of their teams, by its name. */
  teams?: Record<string, PersonRole['role']>;
  /** The teams that have ended their part of the session. */
  endedTeams?: Set<string>;
  ssoRevision: string;
  signedInAt: number;
  expiresAt: number;
  ttl: number;
}

const sessions = (host: Host): Table<SessionItem> => table(host, 'config');

/** Only the hash of a session's secret is stored. */
const keyOf = (secret: string): Required<Key> => ({ pk: 'session', sk: hash('sha256', secret) });

const ID_LENGTH = 16;

/** A session's id is the start of that hash, so it cannot be used as the cookie. */
const idOf = ({ sk }: Required<Key>): string => sk.slice(0, ID_LENGTH);

/** Any change to single sign-on ends the sessions that began before it. */
const isOpen = (session: SessionItem, sso: Sso | undefined, now: number): boolean =>
  session.ssoRevision === sso?.revision && session.expiresAt > now;

/** The session's roles that the host may see, in the order in which they are chosen by default. */
function rolesOf(host: Host, { role, teams = {}, endedTeams }: SessionItem): PersonRole[] {
  const inTeams = Object.entries(teams)
    .filter(([team]) => !endedTeams?.has(team))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([team, teamRole]) => ({ team, role: teamRole }));
  const all: PersonRole[] = role ? [{ role }, ...inTeams] : inTeams;
  return all.filter((each) => isInScope(host, each));
}

/** Undefined if the session has no role. The list is left out unless it has a team. */
function viewOfRoles(roles: PersonRole[]): Pick<Caller, 'role' | 'team' | 'roles'> | undefined {
  return roles[0] && { ...roles[0], roles: roles.some(({ team }) => team) ? roles : undefined };
}

/** Returns the secret for the cookie. */
export async function startSession(
  host: Host,
  { name, roles, authenticatedAt }: SignedIn,
  { revision }: Sso,
): Promise<string> {
  const secret = host.randomBytes(32).toString('base64url');
  const signedInAt = host.clock.now();
  const expiresAt = signedInAt + SESSION_MS;
  const inTeams = roles.flatMap(({ team, role }) => (team ? [[team, role] as const] : []));
  await sessions(host).put({
    ...keyOf(secret),
    name,
    role: roles.find(({ team }) => team === undefined)?.role,
    teams: inTeams.length > 0 ? Object.fromEntries(inTeams) : undefined,
    ssoRevision: revision,
    signedInAt,
    authenticatedAt,
    expiresAt,
    ttl: ttlAt(expiresAt),
  });
  return secret;
}

/** Undefined if the session is not open. */
export async function loadSession(host: Host, secret: string): Promise<Caller | undefined> {
  const [session, sso] = await Promise.all([sessions(host).get(keyOf(secret)), loadSso(host)]);
  if (!session || !isOpen(session, sso, host.clock.now())) return undefined;
  const roles = viewOfRoles(rolesOf(host, session));
  return (
    roles && {
      kind: 'person',
      name: session.name,
      ...roles,
      sessionId: idOf(session),
      authenticatedAt: optionalTime(session.authenticatedAt),
      expiresAt: isoTime(session.expiresAt),
    }
  );
}

/** Those among the results of `search` that are open, and have a role which the host may see. */
async function loadOpenSessions(host: Host, search: Search): Promise<SessionItem[]> {
  const [all, sso] = await Promise.all([sessions(host).all(search), loadSso(host)]);
  return all.filter(
    (session) => isOpen(session, sso, host.clock.now()) && rolesOf(host, session).length > 0,
  );
}

async function findOpenSession(host: Host, id: string): Promise<SessionItem | undefined> {
  if (id.length !== ID_LENGTH) return undefined;
  return (await loadOpenSessions(host, withPrefix('session', id)))[0];
}

const viewOf = (host: Host, session: SessionItem): SessionView => ({
  id: idOf(session),
  name: session.name,
  ...(viewOfRoles(rolesOf(host, session)) as Pick<Caller, 'role'>),
  signedInAt: isoTime(session.signedInAt),
  expiresAt: isoTime(session.expiresAt),
});

export const listSessions = async (host: Host): Promise<SessionView[]> =>
  (await loadOpenSessions(host, inPartition('session'))).map((each) => viewOf(host, each));

export async function findSession(host: Host, id: string): Promise<SessionView | undefined> {
  const session = await findOpenSession(host, id);
  return session && viewOf(host, session);
}

export async function endSession(host: Host, secret: string): Promise<void> {
  await sessions(host).delete(keyOf(secret));
}

/** A team ends only the person's role in that team, and leaves them their others. */
export async function endSessionById(host: Host, id: string): Promise<void> {
  const session = await findOpenSession(host, id);
  if (!session) throw notFound(`open session with the id "${id}"`);
  if (host.team === undefined) await sessions(host).delete(session);
  else {
    const values = { team: new Set([host.team]) };
    await sessions(host).update(session, { add: ['#endedTeams :team'], condition: EXISTS, values });
  }
}

/**
 * The refusal for a person whom the provider has not authenticated lately. It keeps someone who was
 * removed there from turning the rest of their session into a credential that outlasts it.
 */
export function refusalOfOldSignIn(
  { kind, authenticatedAt }: Caller,
  now: number,
): Problem | undefined {
  const ageMs = authenticatedAt ? now - Date.parse(authenticatedAt) : Infinity;
  if (kind === 'token' || ageMs <= RECENT_MINUTES * MINUTE) return undefined;
  const cause = `This needs a sign-in from the last ${RECENT_MINUTES} minutes. Sign in again.`;
  return new Problem(403, cause, undefined, 'sign-in-too-old');
}
