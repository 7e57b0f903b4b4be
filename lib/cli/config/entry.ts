import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { isObject, type Json, own } from '../../platform/json.ts';

function objectIn(schema: unknown): z.ZodObject | undefined {
  const wrappers = [z.ZodOptional, z.ZodNullable, z.ZodDefault];
  if (wrappers.some((wrapper) => schema instanceof wrapper))
    return objectIn((schema as z.ZodOptional).unwrap());
  return schema instanceof z.ZodObject ? schema : undefined;
}

/** What a file needs to say of a value: the schema's keys, less the name and the defaults. */
export function entryOf(schema: z.ZodObject, value: object): Json {
  const entries = Object.entries(schema.shape).flatMap(([key, field]: [string, z.ZodType]) => {
    const given = (value as Json)[key] ?? undefined;
    const isDefault = isDeepStrictEqual(given, field.safeParse(undefined).data);
    if (key === 'name' || given === undefined || isDefault) return [];
    const inner = objectIn(field);
    return [[key, inner && isObject(given) ? entryOf(inner, given) : given]];
  });
  return Object.fromEntries(entries) as Json;
}

/** Lays what a file gives over `base`, at each depth. A key with no value counts as absent. */
export function mergeOver(schema: z.ZodObject, base: unknown, given: Json): Json {
  const entries = Object.entries(given).flatMap(([key, value]) => {
    if (value === null) return [];
    const inner = objectIn(own(schema.shape, key));
    return [[key, inner && isObject(value) ? mergeOver(inner, own(base, key), value) : value]];
  });
  return { ...(base as Json), ...(Object.fromEntries(entries) as Json) };
}

/** A PATCH that leaves exactly this entry: every saved key that it lacks is null. */
export function replacementPatch(schema: z.ZodObject, entry: Json, saved: unknown): Json {
  const entries = Object.entries(schema.shape).flatMap(([key, field]: [string, z.ZodType]) => {
    const [given, inner] = [entry[key], objectIn(field)];
    if (given === undefined) return own(saved, key) === undefined ? [] : [[key, null]];
    return [
      [key, inner && isObject(given) ? replacementPatch(inner, given, own(saved, key)) : given],
    ];
  });
  return Object.fromEntries(entries) as Json;
}

export const differingKeys = (before: Json, after: Json): string[] =>
  Object.keys({ ...after, ...before }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
