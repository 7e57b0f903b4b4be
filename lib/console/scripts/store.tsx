import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { StoreEntry } from '../../features/scripts/shared-store.ts';
import { api } from '../api/client.ts';
import { useIsAdmin } from '../api/session.ts';
import { usePages } from '../api/use-data.ts';
import { TextField } from '../forms/inputs.tsx';
import { useSettled } from '../forms/use-settled.ts';
import { Action } from '../ui/button.tsx';
import { Code, JsonPreview } from '../ui/code.tsx';
import { ask, confirmed } from '../ui/dialog.tsx';
import { Time } from '../ui/format.tsx';
import { Page } from '../ui/page.tsx';
import { Empty, Notice } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { ScriptTabs } from './tabs.tsx';

async function remove({ key }: StoreEntry): Promise<string | void> {
  if (!(await confirmed('Delete key', `Delete ${key}? This cannot be undone.`))) return;
  await api('DELETE /store/{key}', { key });
  return 'Deleted';
}

const show = ({ key, value }: StoreEntry): void =>
  void ask(key, () => <Code text={JSON.stringify(value)} what="Value" />);

const columns: Column<StoreEntry>[] = [
  { title: 'Key', width: 200, cell: ({ key }) => <code>{key}</code> },
  {
    title: 'Value',
    width: 260,
    cell: (entry) => <JsonPreview value={entry.value} onClick={() => show(entry)} />,
  },
  {
    title: 'Expires',
    width: 140,
    kind: 'minor',
    cell: ({ expiresAt }) => (expiresAt ? <Time at={expiresAt} /> : 'Never'),
  },
  {
    title: 'Actions',
    width: 100,
    kind: 'actions',
    cell: (entry) => <Action run={() => remove(entry)}>Delete</Action>,
  },
];

function Entries(): VNode {
  const [prefix, setPrefix] = useState('');
  return (
    <>
      <TextField
        name="prefix"
        label="Keys that start with"
        mono
        value={prefix}
        onChange={setPrefix}
      />
      <Table
        label="Store"
        data={usePages('GET /store', { query: { prefix: useSettled(prefix) } })}
        columns={columns}
        keyOf={({ key }) => key}
        empty={
          <Empty icon="layers" title={prefix ? 'No key starts with that' : 'The store is empty'} />
        }
      />
    </>
  );
}

export const StorePage = (): VNode => (
  <Page title="Store" about="The values that scripts keep between runs. All scripts share them.">
    <ScriptTabs current="store" />
    {useIsAdmin() ? (
      <Entries />
    ) : (
      <Notice tone="info">Your role does not allow you to see the store.</Notice>
    )}
  </Page>
);
