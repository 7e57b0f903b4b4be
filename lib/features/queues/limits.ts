import { DAY } from '../../platform/clock.ts';
import { KB } from '../../platform/sizes.ts';

/**
 * Measured as JSON in UTF-8. A payload must fit a 400 KB item, and a 1 MB SQS message once escaped.
 */
export const MAX_PAYLOAD_BYTES = 256 * KB;
/** An event nests up to 200 levels, and a delivery's history, a batch or a template adds to those. */
export const MAX_PAYLOAD_DEPTH = 250;
export const MAX_COUNT = 500;

export const REST_LEASE_SECONDS = 300;
export const MAX_LEASE_SECONDS = 7 * 86_400;
export const MAX_DELAY_SECONDS = 366 * 86_400;
export const MAX_REASON_CHARS = 4000;

export const DEFAULT_MAX_ATTEMPTS = 5;
export const DEFAULT_MAX_CHAIN = 100;

/**
 * Longer than SQS keeps a message, so that a late copy from SQS cannot bring a deleted one back.
 */
export const TOMBSTONE_MS = 30 * DAY;

/** How many messages one call reads or writes at a time. */
export const PAGE_SIZE = 50;

/** When very many waits end together, one call makes this many pages of messages ready. Later calls do the rest. */
export const MAX_RELEASED_PAGES = 20;
