// A script has only doubles, so numbers that need more cross into it as text.
import { digitsOf, isContainer, mapLeaves } from '../../platform/json.ts';

/** From 10^21 on, JSON writes a double with an exponent, and nobody takes it for an exact id. */
const isLongInteger = (value: unknown): boolean =>
  typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;

/**
 * Turns each number that a double would change into text. A long integer that happens to fit becomes
 * text too, so that the type of an id does not depend on its last digits.
 */
export const withLongNumbersAsText = <T>(value: T): T =>
  mapLeaves(value, (leaf) =>
    JSON.isRawJSON(leaf) || isLongInteger(leaf) ? digitsOf(leaf) : leaf,
  ) as T;

/** A script is never given a long integer as a number, so one that it holds may have lost digits. */
export const hasLongInteger = (value: unknown): boolean =>
  isContainer(value) ? Object.values(value).some(hasLongInteger) : isLongInteger(value);
