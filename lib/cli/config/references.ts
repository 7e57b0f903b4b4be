import { isObject } from '../../platform/json.ts';
import { HIDDEN } from '../../webhooks/redaction.ts';
import { type Terminal, variable } from '../terminal.ts';
import type { Path } from './document.ts';

/** `$${`, or `${NAME}`, or `${NAME:-fallback}`, or else a `${` that is none of these. */
const REFERENCE = /\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^}]*))?\})?/g;

/** Whether the text is the mask that the API shows in place of a saved value. */
export const isHidden = (text: unknown): boolean =>
  text === HIDDEN || (typeof text === 'string' && text.endsWith(`/${HIDDEN}`));

/** An export writes a hidden value with its fingerprint, as in `https://host/***~3fa9c1d2e4b5`. */
export function splitFingerprint(given: string): { text: string; fingerprint?: string } {
  const [, text = '', fingerprint] = /^(.*)~([\da-f]{12})$/.exec(given) ?? [];
  return isHidden(text) ? { text, fingerprint } : { text: given };
}

/** Replaces every text in a value, at any depth. */
export function mapTexts(
  value: unknown,
  path: Path,
  change: (text: string, path: Path) => unknown,
): unknown {
  if (typeof value === 'string') return change(value, path);
  if (Array.isArray(value))
    return value.map((item, index) => mapTexts(item, [...path, String(index)], change));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key, mapTexts(inner, [...path, key], change)]),
  );
}

export interface Filled {
  /** A variable that has no value is replaced by its own name. */
  text: string;
  /** The first variable that is not set, whether or not it has a fallback. */
  unset?: string;
  /** The first variable that is not set and has no fallback. */
  missing?: string;
  fault?: string;
}

/** Fills in the variables. A `${…}` inside a variable's value is left as it is. */
export function fill(given: string, env: Terminal['env']): Filled {
  const result: Omit<Filled, 'text'> = {};
  const text = given.replace(REFERENCE, (whole, name?: string, fallback?: string) => {
    if (whole === '$${') return '${';
    if (name === undefined) {
      result.fault ??= 'a reference is ${NAME} or ${NAME:-fallback}; write $${ for a plain ${';
      return whole;
    }
    const value = variable(env, name);
    if (value === undefined) result.unset ??= name;
    if ((value ?? fallback) === undefined) result.missing ??= name;
    return value ?? fallback ?? name;
  });
  return { text, ...result };
}

/**
 * Makes a function that turns each hidden value into a `${NAME:-mask}` reference with a unique
 * name.
 */
export function referenceMaker(): (text: string, words: string[], fingerprint?: string) => string {
  const taken = new Set<string>();
  return (text, words, fingerprint) => {
    if (!isHidden(text)) return text.replaceAll('${', () => '$${');
    const stem = words
      .map((word, index) => (index > 1 ? word.replace(/([a-z])([A-Z])/g, '$1_$2') : word))
      .join('_')
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .replace(/[\W_]+/g, '_')
      .toUpperCase();
    let name = stem;
    for (let count = 2; taken.has(name); count++) name = `${stem}_${count}`;
    taken.add(name);
    return `\${${name}:-${text}${fingerprint ? `~${fingerprint}` : ''}}`;
  };
}
