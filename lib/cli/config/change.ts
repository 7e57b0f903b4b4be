import { structuredPatch } from 'diff';
import type { Operation } from '../../admin/client.ts';
import type { Json } from '../../platform/json.ts';
import type { Api } from '../api.ts';
import { oneLine } from '../text.ts';

/** A value that differs. Neither side holds a secret. */
export interface Difference {
  key: string;
  before?: unknown;
  after?: unknown;
}

/** A request whose body comes from a user's file, so that only the API can check it. */
export type FileRequest = [
  operation: Operation,
  input: { name?: string; id?: string; body?: object },
];

export const sendFileRequest = async (api: Api, [operation, input]: FileRequest): Promise<Json> =>
  ((await api.call(operation, input as never)) ?? {}) as Json;

export interface Change {
  action: 'create' | 'update' | 'delete';
  section: string;
  /** What one object in the section is called. */
  noun?: string;
  name?: string;
  differences: Difference[];
  /** The data that this deletion would destroy, such as "3 messages". */
  loses?: string;
  request: FileRequest;
  /** A request that must come after the first, such as the one that connects a new site. */
  followUp?: FileRequest;
  /** The key under which the reply will hold a secret that the file does not. */
  generatedSecret?: string;
}

export const differences = (keys: string[], before: Json, after: Json): Difference[] =>
  keys.map((key) => ({ key, before: before[key], after: after[key] }));

export const titleOf = ({
  section,
  noun,
  name,
}: Pick<Change, 'section' | 'noun' | 'name'>): string =>
  name === undefined ? section : `${noun} ${JSON.stringify(name)}`;

const isLong = (value: unknown): boolean =>
  typeof value === 'string' && value.trimEnd().includes('\n');

/** Past this many changed lines, a diff is slow to find and no help to read. */
const MAX_EDITS = 2000;

function textLines(before = '', after = ''): string[] {
  const options = { context: 2, maxEditLength: MAX_EDITS };
  const patch = structuredPatch('', '', before, after, '', '', options);
  if (!patch) return ['(too many lines differ to show)'];
  return patch.hunks.flatMap(({ newStart, lines }) => [
    ...(newStart > 1 ? [`@ line ${newStart}`] : []),
    ...lines.map((line) => `${line[0]} ${line.slice(1)}`.trimEnd()),
  ]);
}

function linesOf({ key, before, after }: Difference, action: Change['action']): string[] {
  if (isLong(before) || isLong(after))
    return [`${key}:`, ...textLines(before as string, after as string).map((line) => `  ${line}`)];
  const [was, is] = [before, after].map((value) => JSON.stringify(value) ?? '(default)');
  if (action === 'create') return [`${key}: ${is}`];
  if (was !== is) return [`${key}: ${was} -> ${is}`];
  return [`${key}: a hidden value changes`];
}

const MARKS = { create: '+', update: '~', delete: '-' };

export function describe(change: Change): string {
  const { action, loses } = change;
  return [
    oneLine(`${MARKS[action]} ${titleOf(change)}${loses ? `, with its ${loses}` : ''}`),
    ...change.differences.flatMap((each) => linesOf(each, action)).map((line) => `    ${line}`),
  ].join('\n');
}
