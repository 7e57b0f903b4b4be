import type { VNode } from 'preact';
import { capitalised, counted } from '../../platform/words.ts';
import type { MessageView } from '../../features/queues/message.ts';
import { api, deleteAll, path, withQuery } from '../api/client.ts';
import { usePages } from '../api/use-list.ts';
import { Action } from '../ui/button.tsx';
import { Code, JsonPreview } from '../ui/code.tsx';
import { ask, confirmed } from '../ui/dialog.tsx';
import { Time } from '../ui/format.tsx';
import { Facts, Tabs } from '../ui/page.tsx';
import { Badge, Empty } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';

const TONES = { pending: 'info', processing: 'warn', failed: 'bad', deleted: 'plain' } as const;

const VERBS: Partial<Record<MessageView['status'], string[]>> = {
  processing: ['ack', 'reject', 'requeue'],
  failed: ['requeue'],
};

async function settle({ id }: MessageView, verb: string): Promise<string> {
  const { status } = await api<MessageView>('POST', path`messages/${id}/${verb}`);
  return `The message is ${status}`;
}

async function remove({ id }: MessageView): Promise<string> {
  await api('DELETE', path`messages/${id}`);
  return 'The message is deleted';
}

function show(message: MessageView): void {
  const { id, payload, pushedAt, leaseUntil, delayedUntil, failures, error, reason } = message;
  void ask('Message', () => (
    <>
      <Facts
        of={{
          Id: <code>{id}</code>,
          Pushed: <Time at={pushedAt} />,
          'Leased until': leaseUntil && <Time at={leaseUntil} />,
          'Delayed until': delayedUntil && <Time at={delayedUntil} />,
          'Failed runs': failures,
          Reason: reason,
          'Last error': error !== reason && error,
        }}
      />
      <Code text={JSON.stringify(payload)} what="Payload" />
    </>
  ));
}

const columns: Column<MessageView>[] = [
  {
    title: 'Payload',
    width: 220,
    cell: (message) => <JsonPreview value={message.payload} onClick={() => show(message)} />,
  },
  {
    title: 'Status',
    width: 120,
    cell: ({ status, delayedUntil }) => (
      <Badge tone={TONES[status]}>{delayedUntil ? 'Delayed' : capitalised(status)}</Badge>
    ),
  },
  { title: 'Reason', width: 160, kind: 'minor', cell: ({ reason, error }) => reason ?? error },
  { title: 'Pushed', width: 140, kind: 'minor', cell: ({ pushedAt }) => <Time at={pushedAt} /> },
  { title: 'Priority', width: 80, kind: 'minor figure', cell: ({ priority }) => priority },
  { title: 'Attempts', width: 90, kind: 'minor figure', cell: ({ attempts }) => attempts },
  {
    title: 'Actions',
    width: 290,
    kind: 'actions',
    cell: (message) => (
      <>
        {VERBS[message.status]?.map((verb) => (
          <Action key={verb} run={() => settle(message, verb)}>
            {capitalised(verb)}
          </Action>
        ))}
        <Action run={() => remove(message)}>Delete</Action>
      </>
    ),
  },
];

export function Messages({ name, status = '' }: { name: string; status?: string }): VNode {
  const url = withQuery(path`queues/${name}/messages`, { status });
  const hrefOf = (each: string): string => withQuery(path`#/queues/${name}`, { status: each });
  async function purge(): Promise<string | void> {
    if (
      await confirmed(
        'Purge',
        `Delete every ${status} message of ${name}? This cannot be undone.`,
        'Messages that arrive before the purge ends are deleted too.',
      )
    )
      return `Deleted ${counted(await deleteAll(url), 'message')}`;
  }
  return (
    <>
      <div class="spread">
        <Tabs
          label="Message status"
          look="segments"
          links={['', 'pending', 'processing', 'failed'].map((each) => [
            hrefOf(each),
            capitalised(each || 'all'),
          ])}
          current={hrefOf(status)}
        />
        <Action run={purge}>Purge {status || 'all'}</Action>
      </div>
      <Table
        label="Messages"
        data={usePages<MessageView>(url)}
        columns={columns}
        keyOf={({ id }) => id}
        empty={<Empty icon="layers" title={`No ${status} messages`} />}
      />
    </>
  );
}
