import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useId } from 'preact/hooks';
import type { ApiError } from '../../admin/client.ts';
import { ErrorText } from '../ui/error-text.tsx';
import { TheirValue } from './conflict.tsx';

/** Why the form was refused. */
export const Refusal = createContext<ApiError | undefined>(undefined);

/** A problem with `headers.x` or `events.3` belongs to the field `headers` or `events`. */
export const isAbout = (name: string, { field }: ApiError): boolean =>
  `${field}.`.startsWith(`${name}.`);

export interface Labelled {
  label: string;
  hint?: ComponentChildren;
  /** An error found while typing. */
  error?: ApiError;
}

export interface ControlProps {
  id: string;
  'aria-describedby': string;
  'aria-invalid': boolean;
}

interface FieldProps extends Labelled {
  name: string;
  /** A `group` has several controls, and a `switch` stands before its label. */
  layout?: 'group' | 'switch';
  children: (control: ControlProps) => ComponentChildren;
}

export function Field({ name, label, hint, error, layout, children }: FieldProps): VNode {
  const id = useId();
  const refusal = useContext(Refusal);
  const fault = refusal && isAbout(name, refusal) ? refusal : error;
  const isGroup = layout === 'group';
  // In a group, the message has to say which of the controls is wrong.
  const atField = !isGroup || fault?.field === name;
  return (
    <div
      class={`field ${layout ?? ''}`}
      data-field={name}
      {...(isGroup && { role: 'group' as const, 'aria-label': label })}
    >
      {isGroup ? <span class="label">{label}</span> : <label for={id}>{label}</label>}
      {children({ id, 'aria-describedby': `${id}-note`, 'aria-invalid': fault !== undefined })}
      <div id={`${id}-note`} class={fault ? 'fault' : 'hint'} aria-live="polite">
        {fault ? <ErrorText error={fault} atField={atField} /> : hint}
      </div>
      <TheirValue name={name} />
    </div>
  );
}
