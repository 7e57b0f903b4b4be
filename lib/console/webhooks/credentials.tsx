// The inputs for headers and OAuth, which a webhook and a connection both have.
import type { VNode } from 'preact';
import { Field } from '../forms/field.tsx';
import { SelectField, TextField } from '../forms/inputs.tsx';
import type { Bound } from '../forms/use-form.ts';
import { Button } from '../ui/button.tsx';
import type { Header, OAuthDraft } from './credentials-draft.ts';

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

const CLIENT_AUTH = [
  ['', 'Automatically: try both ways'],
  ['body', 'In the request’s body'],
  ['basic', 'As Basic authentication'],
] as const;

export const OAuthFields = ({
  bind,
}: {
  bind: (name: keyof OAuthDraft) => Bound<string>;
}): VNode => (
  <div class="inset pair">
    <TextField {...bind('oauth.tokenUrl')} label="Token URL" mono />
    <SelectField {...bind('oauth.clientAuth')} label="Send the credentials" options={CLIENT_AUTH} />
    <TextField {...bind('oauth.clientId')} label="Client id" />
    <TextField {...bind('oauth.clientSecret')} label="Client secret" type="password" />
    <TextField {...bind('oauth.scope')} label="Scope" placeholder="Optional" />
    <TextField {...bind('oauth.audience')} label="Audience" placeholder="Optional" />
  </div>
);
