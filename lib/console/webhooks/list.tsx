import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { WebhookView } from '../../admin/webhooks/view.ts';
import { unlessDefault } from '../../jira/site.ts';
import { describeDestination } from '../../webhooks/destination.ts';
import { describeKind } from '../../webhooks/kinds.ts';
import { path } from '../api/client.ts';
import { REFRESH_MS, useAll } from '../api/use-data.ts';
import { TextField } from '../forms/inputs.tsx';
import { hrefIn } from '../state/team.ts';
import { useTeamColumn } from '../teams/parts.tsx';
import { Action, NewLink } from '../ui/button.tsx';
import { number } from '../ui/format.tsx';
import { Page } from '../ui/page.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { sendEvent } from './send-event.tsx';
import { Health, Purpose } from './summary.tsx';

const columns: Column<WebhookView>[] = [
  {
    title: 'Name',
    width: 160,
    cell: ({ id, name, team, site }) => (
      <>
        <a href={hrefIn(team, path`#/webhooks/${id}`)}>{name}</a>
        {unlessDefault(site) && <span class="muted"> on {site}</span>}
      </>
    ),
  },
  { title: 'Health', width: 130, cell: (row) => <Health {...row} /> },
  { title: 'What it does', width: 440, cell: (row) => <Purpose {...row} /> },
  { title: 'Backlog', width: 80, kind: 'figure', cell: (row) => number(row.backlog) },
];

export function WebhooksPage(): VNode {
  const webhooks = useAll('GET /webhooks', { refreshMs: REFRESH_MS });
  const [search, setSearch] = useState('');
  const shown = webhooks.value?.filter((webhook) =>
    [webhook.name, webhook.team, describeKind(webhook), describeDestination(webhook), webhook.jql]
      .join('\n')
      .toLowerCase()
      .includes(search.trim().toLowerCase()),
  );
  const hasAny = Boolean(webhooks.value?.length);
  return (
    <Page
      title="Webhooks"
      about="Where Jira’s events and scheduled searches are delivered."
      actions={
        <>
          {hasAny && <Action run={sendEvent}>Send an event</Action>}
          <NewLink href="#/webhooks?new">New webhook</NewLink>
        </>
      }
    >
      {hasAny && (
        <div class="filters">
          <TextField
            name="search"
            label="Search"
            placeholder="Name, kind, destination or JQL"
            value={search}
            onChange={setSearch}
          />
        </div>
      )}
      <Table
        label="Webhooks"
        data={{ ...webhooks, value: shown }}
        columns={useTeamColumn(columns)}
        keyOf={({ id }) => id}
        empty={
          hasAny ? (
            <Empty icon="search" title="No webhooks match" />
          ) : (
            <Empty icon="send" title="No webhooks yet">
              A webhook sends the events you choose to a URL, a chat channel or a script.
            </Empty>
          )
        }
      />
    </Page>
  );
}
