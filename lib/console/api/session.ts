import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Status } from '../../admin/routes/overview.ts';

export const Session = createContext<Status | undefined>(undefined);

/** Pages are shown only once the status is known. */
export const useStatus = (): Status => useContext(Session) as Status;

export const useIsAdmin = (): boolean => useContext(Session)?.caller.role === 'admin';
