import { DAY, HOUR } from '../../platform/clock.ts';
import { KB } from '../../platform/sizes.ts';

/**
 * Measured as JSON in UTF-8. A payload must fit a 400 KB item, and a 1 MB SQS message once escaped.
 */
export const MAX_PAYLOAD_BYTES = 256 * KB;
/** An event nests up to 200 levels, and a delivery's history, a batch or a template adds to those. */
export const MAX_PAYLOAD_DEPTH = 250;
/** The most messages that one call pushes, takes or acknowledges. */
export const MAX_COUNT = 500;
/** It leaves time to answer within the admin function's 29 seconds. */
export const MAX_WAIT_SECONDS = 20;

export const REST_LEASE_SECONDS = 300;
export const MAX_LEASE_SECONDS = 7 * 86_400;
export const MAX_DELAY_SECONDS = 366 * 86_400;
export const MAX_REASON_CHARS = 4000;

export const DEFAULT_MAX_ATTEMPTS = 5;
export const DEFAULT_MAX_CHAIN = 100;

/**
 * How long an idempotency key is remembered after its message is deleted. It is also longer than SQS
 * and its dead-letter queue keep a message, so a late copy cannot bring a deleted message back.
 */
export const TOMBSTONE_MS = 30 * DAY;
/** After this long, SQS's copy of a push with no idempotency key is no longer stored. */
export const UNKEYED_COPY_MS = DAY;
/** With no key to remember, a tombstone need only outlive that copy. */
export const UNKEYED_TOMBSTONE_MS = UNKEYED_COPY_MS + HOUR;

/** How many messages one call reads or writes at a time. */
export const PAGE_SIZE = 50;

/** When very many waits end together, one call makes this many pages of messages ready. Later calls do the rest. */
export const MAX_RELEASED_PAGES = 20;
