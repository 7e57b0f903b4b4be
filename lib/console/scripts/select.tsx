import type { VNode } from 'preact';
import { useAll } from '../api/use-data.ts';
import type { Labelled } from '../forms/field.tsx';
import { named, SelectField } from '../forms/inputs.tsx';
import type { Bound } from '../forms/use-form.ts';

/** `none` is the title of choosing no script. */
export function ScriptSelect({
  none,
  ...field
}: Bound<string> & Labelled & { none: string }): VNode {
  const { value = [], error } = useAll('GET /scripts');
  const options = named(value.map(({ name }) => name));
  return <SelectField {...field} error={error} options={[['', none], ...options]} />;
}
