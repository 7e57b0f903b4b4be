import type { VNode } from 'preact';
import { capitalised } from '../../platform/words.ts';
import { api } from '../api/client.ts';
import { useStatus } from '../api/session.ts';
import { Field } from '../forms/field.tsx';
import { askForm } from '../forms/form.tsx';
import { Chips, named, type Options, SelectField } from '../forms/inputs.tsx';
import type { Bound } from '../forms/use-form.ts';
import { invalid } from '../forms/values.ts';
import { hrefIn } from '../state/team.ts';
import { Action } from '../ui/button.tsx';
import { ask, DoneRow } from '../ui/dialog.tsx';
import { Notice } from '../ui/states.tsx';
import { type Kind, useNamesIn } from './parts.tsx';

const KINDS: Kind[] = ['webhooks', 'queues', 'scripts', 'connections'];

/** No team has this name. A move shows data to a team, so none is chosen by default. */
const NOT_CHOSEN = '?';

interface Movable {
  kind: Kind;
  name: string;
  team?: string;
}

function Others({ from, ...field }: Bound<string[]> & { from?: string }): VNode | null {
  const { value: names = [], error } = useNamesIn(from, field.name as Kind);
  if (names.length === 0 && !error) return null;
  return (
    <Field {...field} label={capitalised(field.name)} layout="group" error={error}>
      {() => <Chips {...field} options={named(names)} />}
    </Field>
  );
}

/** Resolves to undefined if the dialog is dismissed. */
function askAndMove(
  { kind, name, team: from }: Movable,
  places: Options<string>,
): Promise<{ to?: string; warnings: string[] } | undefined> {
  const none: Record<Kind, string[]> = { webhooks: [], queues: [], scripts: [], connections: [] };
  return askForm({
    title: `Move ${name}`,
    submit: 'Move',
    initial: { to: NOT_CHOSEN, ...none, [kind]: [name] },
    fields: (form) => (
      <>
        <SelectField
          {...form.bind('to')}
          label="To"
          options={[[NOT_CHOSEN, 'Choose a team'], ...places]}
          hint="A team’s webhook is sent only that team’s projects, from its backlog too."
        />
        <p class="muted">Objects that use each other must move together.</p>
        {KINDS.map((each) => (
          <Others key={each} {...form.bind(each)} from={from} />
        ))}
        {form.values.to !== '' && form.values.queues.length + form.values.scripts.length > 0 && (
          <Notice tone="warn">
            The team will be able to read these queues’ messages and scripts’ runs, whatever
            projects they quote.
          </Notice>
        )}
      </>
    ),
    async send({ to: place, ...names }) {
      if (place === NOT_CHOSEN) throw invalid('to', 'is required');
      if (!names[kind].includes(name)) throw invalid(kind, `must include ${name}`);
      const to = place || undefined;
      const body = { from, to, ...names };
      return { to, ...(await api('POST /moves', { body, team: undefined })) };
    },
  });
}

const showWarnings = (warnings: string[]): Promise<void> =>
  ask('Moved', () => (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <DoneRow />
    </>
  ));

/** For an admin with no team, once there are teams. `isOwnPage` follows the object to its new team. */
export function MoveAction({
  isOwnPage,
  ...object
}: Movable & { isOwnPage?: boolean }): VNode | null {
  const { caller, teams } = useStatus();
  if (caller.team !== undefined || teams.length === 0) return null;
  const places = [...named(teams.map(({ name }) => name)), ['', 'No team'] as const].filter(
    ([place]) => place !== (object.team ?? ''),
  );
  async function move(): Promise<string | void> {
    const moved = await askAndMove(object, places);
    if (!moved) return;
    if (moved.warnings.length > 0) await showWarnings(moved.warnings);
    if (isOwnPage) location.replace(hrefIn(moved.to, location.hash));
    return 'Moved';
  }
  return <Action run={move}>Move</Action>;
}
