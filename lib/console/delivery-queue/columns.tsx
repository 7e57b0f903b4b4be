import type { QueueRow } from '../../admin/delivery-queue/rows.ts';
import { api, asApiError, path } from '../api/client.ts';
import { timelineHref } from '../navigation/links.ts';
import { Action } from '../ui/button.tsx';
import { number, relative, Time } from '../ui/format.tsx';
import { Badge } from '../ui/states.tsx';
import type { Column } from '../ui/table.tsx';

async function release({ id }: QueueRow): Promise<string> {
  await api('POST', path`delivery-queue/${id}/release`);
  return 'Released';
}

/** The row on the screen may be out of date, so the API decides whether sending has started. */
async function remove({ id }: QueueRow): Promise<string> {
  const row = path`delivery-queue/${id}`;
  try {
    await api('DELETE', `${row}?unlessStarted=true`);
    return 'Deleted. Its events will not be sent';
  } catch (error) {
    if (asApiError(error).code !== 'delivery-started') throw error;
  }
  await api('DELETE', row);
  return 'The row is deleted, but sending had already started, so it may still be delivered';
}

export const columns: Column<QueueRow>[] = [
  {
    title: 'Element',
    width: 90,
    cell: (row) => <code title={row.elementId}>{row.elementId}</code>,
  },
  {
    title: 'Issue',
    width: 100,
    cell: (row) => (
      <a class="whole" href={timelineHref(row)}>
        {row.issueKey ?? 'Timeline'}
      </a>
    ),
  },
  {
    title: 'Event Type',
    width: 200,
    cell: (row) => <code title={row.eventType}>{row.eventType}</code>,
  },
  {
    title: 'Status',
    width: 125,
    cell: ({ status, needsJira }) => (
      <>
        <Badge tone={status === 'PROCESSING' ? 'warn' : 'plain'}>{status}</Badge>{' '}
        {needsJira && <Badge tone="info">Needs Jira</Badge>}
      </>
    ),
  },
  { title: 'Events', width: 65, kind: 'minor', cell: (row) => number(row.eventCount) },
  {
    title: 'Version',
    width: 120,
    kind: 'minor',
    cell: ({ version, processingVersion }) => (
      <>
        {version}
        {processingVersion !== null && <span class="muted"> · sending {processingVersion}</span>}
      </>
    ),
  },
  {
    title: 'Debounce Until',
    width: 200,
    cell: ({ debounceUntil, overdue }) => (
      <span class={overdue ? 'overdue' : undefined}>
        <Time at={debounceUntil} />{' '}
        {overdue ? <strong>overdue</strong> : <span class="muted">{relative(debounceUntil)}</span>}
      </span>
    ),
  },
  {
    title: 'Actions',
    width: 170,
    kind: 'actions',
    cell: (row) => (
      <>
        {row.status === 'PROCESSING' && <Action run={() => release(row)}>Release</Action>}
        <Action run={() => remove(row)}>Delete</Action>
      </>
    ),
  },
];
