import type * as z from 'zod';
import {
  idAt,
  isObject,
  type Json,
  mapLeaves,
  own,
  parseJsonOr,
  rounded,
} from '../../platform/json.ts';
import type { Terminal } from '../terminal.ts';
import type { Path } from './document.ts';
import { causesOf, yamlWording } from './faults.ts';
import { fill, isHidden, mapTexts, splitFingerprint } from './references.ts';
import type { Source } from './source.ts';

/** A hidden value that has changed in the service since the file was exported. */
export interface Drift {
  path: Path;
  cause: string;
}

/** The state of one pass over a configuration. */
export interface Reading {
  source: Source;
  env: Terminal['env'];
  /** With no service, a value that is hidden or whose variable is not set gets a placeholder. */
  isOffline: boolean;
  /** The variables that got placeholders. */
  missing: Set<string>;
  drifts: Drift[];
}

interface Options {
  /** The object as the service shows it. A hidden value must match it. */
  saved?: unknown;
  /** The keys that take no variables. */
  textKeys?: string[];
}

export interface Values<T> {
  /** Undefined if there is a fault, or if no placeholder fits. */
  value?: T;
  /** The top-level keys that hold a placeholder. */
  unknownKeys: string[];
}

/** One of each type and format that the schemas ask for. The first that fits is used. */
const PLACEHOLDERS = ['https://variable.invalid/', `whsec_${'A'.repeat(32)}`, 1, false, ['x'], [1]];

/** The ways to read one text from the file. The next is tried when the schema refuses the first. */
interface Readings {
  options: unknown[];
  isUnknown?: boolean;
}

function checkHidden(reading: Reading, path: Path, at: Path, given: string, saved: unknown): void {
  const { text: filled, unset } = fill(given, reading.env);
  const { text, fingerprint } = splitFingerprint(filled);
  if (own(saved, ...at) !== text) {
    const what = unset ? `the variable ${unset} is not set` : 'this is a hidden value';
    return reading.source.fault(
      [...path, ...at],
      `${what}, and there is no such saved value to keep`,
    );
  }
  const current = idAt(saved, 'fingerprints', at.join('.'));
  if (fingerprint === undefined || current === undefined || current === fingerprint) return;
  const restore = unset ? `Set ${unset}` : 'Give the value';
  reading.drifts.push({
    path: [...path, ...at],
    cause: `the saved value has changed since this was exported. ${restore} to put it back, or export again to keep the change`,
  });
}

function readingsOf(
  reading: Reading,
  path: Path,
  at: Path,
  given: string,
  saved: unknown,
): Readings {
  const { source, env, isOffline } = reading;
  const { text: filled, missing, fault } = fill(given, env);
  const { text } = splitFingerprint(filled);
  const cause = fault ?? (missing && !isOffline && `the variable ${missing} is not set`);
  if (cause) source.fault([...path, ...at], cause);
  if (missing) reading.missing.add(missing);
  // A no-break space is wrong whatever the variable beside it holds, so no placeholder may hide it.
  if ((missing && !/[^\S \t\n]/.test(text)) || (isOffline && isHidden(text)))
    return { options: [text, ...PLACEHOLDERS], isUnknown: true };
  if (isHidden(text)) checkHidden(reading, path, at, given, saved);
  // A variable holds text, which is read as JSON where a number, a boolean or a list is wanted.
  const typed = text === given ? text : (mapLeaves(parseJsonOr(text, text), rounded) ?? text);
  return { options: typeof typed === 'string' || isObject(typed) ? [text] : [text, typed] };
}

/** Fills in the variables of the mapping at `path`, checks it, and gives each fault to the source. */
export function readValues<T>(
  reading: Reading,
  path: Path,
  schema: z.ZodType<T>,
  given: Json,
  { saved, textKeys = [] }: Options = {},
): Values<T> {
  const readings = new Map<string, Readings>();
  mapTexts(given, [], (text, at) => {
    const key = at.join('.');
    if (key !== 'name' && !textKeys.includes(key))
      readings.set(key, readingsOf(reading, path, at, text, saved));
  });

  function tryNextReading(issue: z.core.$ZodIssue): boolean {
    const { options = [], isUnknown } = readings.get(issue.path.join('.')) ?? {};
    if (options.length < 2 || issue.code === 'invalid_key') return false;
    if (!(isUnknown || issue.code === 'invalid_type')) return false;
    options.shift();
    if (issue.code === 'invalid_value') options.splice(0, Infinity, issue.values[0]);
    return true;
  }

  const parse = (): z.ZodSafeParseResult<T> =>
    schema.safeParse(
      mapTexts(given, [], (text, at) => readings.get(at.join('.'))?.options[0] ?? text),
      { error: yamlWording },
    );
  let result = parse();
  while (result.error?.issues.some(tryNextReading)) result = parse();

  const unknown = [...readings].flatMap(([key, { isUnknown }]) => (isUnknown ? [`${key}.`] : []));
  for (const issue of result.error?.issues ?? []) {
    const isAboutPlaceholder =
      issue.code !== 'invalid_key' &&
      unknown.some((key) => `${issue.path.join('.')}.`.startsWith(key));
    if (isAboutPlaceholder) continue;
    for (const [at, cause] of causesOf(issue)) reading.source.fault([...path, ...at], cause);
  }
  return { value: result.data, unknownKeys: unknown.map((key) => key.split('.')[0] as string) };
}
