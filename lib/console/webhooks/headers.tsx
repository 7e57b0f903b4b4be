import type { VNode } from 'preact';
import type { SavedHeader, SavedHeaders } from '../../webhooks/headers.ts';
import { invalid } from '../api/client.ts';
import { Field } from '../forms/field.tsx';
import { MASK } from '../forms/values.ts';
import type { Bound } from '../forms/use-form.ts';
import { Button } from '../ui/button.tsx';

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

export function HeadersField({ name, value: rows, onChange }: Bound<Header[]>): VNode {
  const cell = (row: Header, n: number, part: 'name' | 'value', placeholder: string): VNode => (
    <input
      class="mono"
      aria-label={`Header ${n + 1} ${part}`}
      placeholder={placeholder}
      autocomplete="off"
      spellcheck={false}
      value={row[part]}
      onInput={({ currentTarget }) =>
        onChange(rows.with(n, { ...row, [part]: currentTarget.value }))
      }
    />
  );
  return (
    <Field
      name={name}
      label="Headers"
      layout="group"
      hint={
        rows.some(({ mask }) => mask) &&
        'Saved secrets are hidden. Leave one empty to keep it, or type a whole new one.'
      }
    >
      {() => (
        <>
          {rows.map((row, n) => (
            <div key={n} class="header-row">
              {cell(row, n, 'name', 'Name')}
              {cell(row, n, 'value', row.mask ?? 'Value')}
              <label>
                <input
                  type="checkbox"
                  aria-label={`Header ${n + 1} is secret`}
                  checked={!row.isShown}
                  onChange={() => onChange(rows.with(n, { ...row, isShown: !row.isShown }))}
                />
                Secret
              </label>
              <Button
                kind="quiet"
                icon="close"
                label={`Remove header ${n + 1}`}
                onClick={() => onChange(rows.toSpliced(n, 1))}
              />
            </div>
          ))}
          <Button icon="plus" onClick={() => onChange([...rows, { name: '', value: '' }])}>
            Add header
          </Button>
        </>
      )}
    </Field>
  );
}
