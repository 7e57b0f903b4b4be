// Headers and OAuth as a form holds them, and as the API takes them.
import type { OAuth } from '../../webhooks/definition.ts';
import type { SavedHeader, SavedHeaders } from '../../webhooks/headers.ts';
import { invalid, MASK, textOf } from '../forms/values.ts';

export interface Header {
  name: string;
  value: string;
  /** Set if the header has a saved value, which an empty `value` keeps. */
  mask?: string;
  /** Whether the value is no secret, and so is shown once it is saved. */
  isShown?: boolean;
}

export const headerRowsOf = (saved: SavedHeaders = {}): Header[] =>
  Object.entries(saved)
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, header]) =>
      typeof header === 'string'
        ? { name, value: '', mask: MASK }
        : { name, value: header.value, isShown: true },
    );

function savedHeaderOf({ value, mask = '', isShown }: Header): SavedHeader {
  return isShown ? { value: value || mask, secret: false } : value || mask;
}

export function headersOf(rows: Header[]): SavedHeaders | null {
  const given = rows
    .filter(({ name, value, mask }) => name.trim() || value.trim() || mask)
    .map((row) => [row.name.trim(), savedHeaderOf(row)] as const);
  const names = given.map(([name]) => name.toLowerCase());
  const repeated = names.find((name, n) => names.indexOf(name) < n);
  if (repeated) throw invalid('headers', `the header ${repeated} is given twice`);
  return given.length > 0 ? Object.fromEntries(given) : null;
}

const KEYS = ['tokenUrl', 'clientId', 'clientSecret', 'scope', 'audience', 'clientAuth'] as const;

export type OAuthDraft = Record<`oauth.${(typeof KEYS)[number]}`, string>;

export const oauthDraftOf = (oauth?: OAuth): OAuthDraft =>
  Object.fromEntries(KEYS.map((key) => [`oauth.${key}`, oauth?.[key] ?? ''])) as OAuthDraft;

export const oauthOf = (draft: OAuthDraft): object =>
  Object.fromEntries(KEYS.map((key) => [key, textOf(draft[`oauth.${key}`])]));
