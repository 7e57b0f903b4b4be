import type { VNode } from 'preact';
import { type Query, withQuery } from '../../admin/client.ts';
import type { LogRow } from '../../admin/logs/view.ts';
import { path } from '../api/client.ts';
import { usePages } from '../api/use-data.ts';
import { duration, number, Time } from '../ui/format.tsx';
import { Badge } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';

export type Filters = Partial<
  Record<'webhookId' | 'site' | 'status' | 'issueKey' | 'elementId' | 'since', string>
>;

export const logHref = (id: string, filters: Filters): string =>
  withQuery(path`#/logs/${id}`, filters);

export function Outcome({ status, statusCode }: Pick<LogRow, 'status' | 'statusCode'>): VNode {
  if (status === 'skipped') return <Badge tone="plain">Skipped</Badge>;
  return (
    <Badge tone={status === 'success' ? 'good' : 'bad'}>
      {status === 'success' ? 'Success' : 'Failed'} {statusCode || ''}
    </Badge>
  );
}

function subjectOf({ issueKey, elementId, webhookId }: LogRow): VNode | string {
  if (issueKey) return <span class="whole">{issueKey}</span>;
  // A scheduled delivery has its webhook's id as its element id.
  return elementId === webhookId ? '–' : elementId;
}

interface LogTableProps {
  filters: Filters;
  /** Adds a column of webhooks. */
  nameOf?: (webhookId: string) => string;
  empty: VNode;
}

export function LogTable({ filters, nameOf, empty }: LogTableProps): VNode {
  const columns: (Column<LogRow> | undefined)[] = [
    {
      title: 'Time',
      width: 135,
      cell: ({ id, at }) => (
        <a href={logHref(id, filters)}>
          <Time at={at} />
        </a>
      ),
    },
    { title: 'Status', width: 125, cell: (row) => <Outcome {...row} /> },
    {
      title: 'Subject',
      width: 100,
      cell: (row) => (
        <>
          {subjectOf(row)} {row.recovered && <Badge tone="info">Recovered</Badge>}
        </>
      ),
    },
    nameOf && { title: 'Webhook', width: 130, cell: (row) => nameOf(row.webhookId) },
    { title: 'Event type', width: 185, kind: 'minor', cell: (row) => <code>{row.eventType}</code> },
    { title: 'Events', width: 65, kind: 'minor figure', cell: (row) => number(row.eventCount) },
    { title: 'Attempt', width: 70, kind: 'minor figure', cell: (row) => row.attempt || '–' },
    {
      title: 'Took',
      width: 80,
      kind: 'minor figure',
      cell: (row) => (row.attempt ? duration(row.durationMs) : '–'),
    },
  ];
  return (
    <Table
      label="Attempts"
      data={usePages('GET /logs', { query: filters as Query<'GET /logs'> })}
      columns={columns.filter((column) => column !== undefined)}
      keyOf={({ id }) => id}
      empty={empty}
    />
  );
}
