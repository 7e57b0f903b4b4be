import { KB, MB } from '../../platform/sizes.ts';

/** The same for every trigger, and short enough for a run to answer a REST call. */
export const SCRIPT_TIME_LIMIT_SECONDS = 25;
/** A wait for messages ends this long before the time limit, so that the run can deal with them. */
export const TIME_AFTER_WAIT_SECONDS = 4;
export const MEMORY_LIMIT_BYTES = 256 * MB;
/** How many calls of each kind one run may make. */
export const CALL_LIMITS = { queue: 2500, store: 2500, connection: 250, Jira: 250 };
export const MAX_SOURCE_BYTES = 256 * KB;
export const MAX_LOG_BYTES = 128 * KB;
export const MAX_RESULT_BYTES = MB;

/** The arguments of one call, and the payloads of one pull. */
export const MAX_CALL_BYTES = 16 * MB;

/** The pushes of a batch's run. They are made after the run, in the time that the function has left. */
export const MAX_HELD_PUSHES = 1000;
/** The size of a batch's held pushes and held store values together. */
export const MAX_HELD_BYTES = 16 * MB;

/** For a request to a connection. It leaves a script the time to deal with a service that hangs. */
export const REQUEST_TIMEOUT_SECONDS = 15;
export const MAX_REPLY_BYTES = 5 * MB;

export const MAX_STORE_KEY_BYTES = 256;
export const MAX_STORE_TTL_SECONDS = 10 * 366 * 86_400;

/** Runs of one script in one process. It matters locally, where every run shares a process. */
export const MAX_CONCURRENT_RUNS = 4;
export const MAX_WAIT_FOR_TURN_SECONDS = 10;

export const OVER_TIME_LIMIT = `The script reached the time limit of ${SCRIPT_TIME_LIMIT_SECONDS} seconds`;
export const OVER_MEMORY_LIMIT = `The script reached the memory limit of ${MEMORY_LIMIT_BYTES / MB} MB`;
