import type * as z from 'zod';
import type { Json } from '../../platform/json.ts';
import type { Api } from '../api.ts';
import type { Change } from './change.ts';

/** An object as the API lists it. Its route ends in its `id` if it has one, or else its name. */
export interface Saved extends Json {
  name: string;
  id?: string;
  /** For each hidden value, by its dotted path, a code that changes when the value does. */
  fingerprints?: Record<string, string>;
}

/** What a file asks of one object. */
export interface Entry {
  name: string;
  /** Checked, with variables filled in, and without the keys that have their defaults. */
  values: Json;
  renamedFrom?: string;
}

/** What `apply` will have saved by the time that it comes to an entry. */
export interface EarlierChanges {
  /** Whether the file creates the entry's site, or changes that site's connection. */
  jira: boolean;
  /** The setting as the file leaves it. */
  retentionDays: number;
  /** Whether this key of the entry names an object that the file creates. */
  isNamedBy(key: string): boolean;
}

export interface EntryPlan {
  change?: Change;
  /** Saves credentials that cannot be compared. It is sent on every run, and counts as no change. */
  refresh?: Change['request'];
  warnings?: string[];
}

/**
 * A kind of object that a file lists by name. To add one to `apply`, `export`, `validate` and the
 * editors' schema, add it to `KINDS`. Its keys, defaults and messages all come from `schema`.
 */
export interface Kind<View extends Saved = Saved> {
  /** Its section of the file, and its routes under /api. */
  section: 'sites' | 'connections' | 'scripts' | 'queues' | 'webhooks';
  noun: string;
  /** The body of the POST that creates one. It must declare each default that a reply shows. */
  schema: z.ZodObject;
  /** The keys whose values name one of these, in entries of any kind. */
  namedBy?: string[];
  /** Whether an export leaves its section out when there are none. */
  isOmittedWhenEmpty?: boolean;
  /** Keys that hold code or a template. They can be `{file: path}`, and take no variables. */
  textKeys?: string[];
  /** Switches that a file does not turn off by leaving them out. It must say `true` or `false`. */
  explicitSwitches?: string[];
  /** Whether a PATCH can change its name, so that an entry can have `renamedFrom`. */
  canRename?: boolean;
  /** Whether a PATCH merges a nested object, so that a key which the file drops must be sent as null. */
  mergesNested?: boolean;
  /** The key of a secret that the service generates if none is given, and shows once. */
  generatedSecret?: string;
  /** The keys that can hold credentials, with their values as the API would show them. */
  redact?(values: Json): Json;
  /** The service's checks that go beyond the schema and need no service. Throws a `Problem`. */
  check?(definition: Json): { warnings: string[] } | void;
  /** Lists what is saved, where `GET /api/<section>` shows more or less than a file should. */
  load?(api: Api): Promise<View[]>;
  /** Replaces the plain comparison of keys, where the service must be asked. */
  plan?(
    api: Api,
    entry: Entry,
    saved: View | undefined,
    earlier: EarlierChanges,
  ): Promise<EntryPlan>;
  /** What deleting it would destroy, such as "3 messages". `isReplaced` means that one is created too. */
  loadLoss?(api: Api, saved: View, isReplaced: boolean): Promise<string | undefined>;
}
