import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { SignInState } from '../../admin/access/sign-in.ts';
import type { Status } from '../../admin/routes/overview.ts';
import { forgetTokenInEveryTab, sessionChanges, token } from './token.ts';
import { useData } from './use-data.ts';

export const Session = createContext<Status | undefined>(undefined);

/** Pages are shown only once the status is known. */
export const useStatus = (): Status => useContext(Session) as Status;

export const useIsAdmin = (): boolean => useContext(Session)?.caller.role === 'admin';

async function loadSignInState(signal: AbortSignal): Promise<SignInState> {
  const reply = await fetch('auth/state', { signal });
  if (!reply.ok) throw new Error(`The request failed with status ${reply.status}.`);
  return (await reply.json()) as SignInState;
}

/** Undefined until it is known. If it cannot be loaded, a token is still a way in. */
export function useSignInState(): SignInState | undefined {
  const { value, error } = useData('sign-in', loadSignInState, { variant: sessionChanges.use() });
  return value ?? (error && { sso: false, signedIn: false });
}

/** Signs every tab out. Returns false if the session is still open, since the service was not reached. */
export async function signOut(): Promise<boolean> {
  const reply = await fetch('auth/logout', { method: 'POST' }).catch(() => undefined);
  if (!reply?.ok && token.get() === null) return false;
  forgetTokenInEveryTab();
  return true;
}
