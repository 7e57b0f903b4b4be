import type { VNode } from 'preact';
import { type Body, inSteps, type Item, type Query, withQuery } from '../../admin/client.ts';
import type { QueueView } from '../../admin/routes/queues.ts';
import { capitalised, counted } from '../../platform/words.ts';
import { api, path } from '../api/client.ts';
import { useIsAdmin } from '../api/session.ts';
import { REFRESH_MS, useGet, usePages } from '../api/use-data.ts';
import { askForm } from '../forms/form.tsx';
import { DurationField, TextField, Toggle } from '../forms/inputs.tsx';
import { idempotencyKeys, invalid, jsonOf, numberOf, secondsOf, textOf } from '../forms/values.ts';
import { navigate } from '../navigation/route.ts';
import { MoveAction } from '../teams/move.tsx';
import { Action } from '../ui/button.tsx';
import { Code, JsonPreview } from '../ui/code.tsx';
import { ask, confirmed } from '../ui/dialog.tsx';
import { number, Time } from '../ui/format.tsx';
import { Facts, Figure, Page, Tabs } from '../ui/page.tsx';
import { Badge, Empty, Loaded, Notice } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { editQueue } from './form.tsx';
import { contextOf, useStats } from './list.tsx';

const TONES = { pending: 'info', processing: 'warn', failed: 'bad', deleted: 'plain' } as const;

type MessageView = Item<'GET /queues/{name}/messages'>;

type Verb = 'ack' | 'reject' | 'requeue';

const VERBS: Partial<Record<MessageView['status'], Verb[]>> = {
  processing: ['ack', 'reject', 'requeue'],
  failed: ['requeue'],
};

async function settle({ id, etag }: MessageView, verb: Verb): Promise<string> {
  const { status } = await api(`POST /messages/{id}/${verb}`, { id, etag });
  return `The message is ${status}`;
}

async function deleteMessage({ id, etag, status }: MessageView): Promise<string | void> {
  const question = `Delete the ${status} message ${id}? This cannot be undone.`;
  if (!(await confirmed('Delete message', question))) return;
  await api('DELETE /messages/{id}', { id, etag });
  return 'The message is deleted';
}

function show(message: MessageView): void {
  const { id, payload, pushedAt, leaseUntil, delayedUntil, failures, error, reason } = message;
  void ask(`Message ${id}`, () => (
    <>
      <Facts
        of={{
          Priority: message.priority,
          Attempts: message.attempts,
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
    width: 180,
    cell: (message) => <JsonPreview value={message.payload} onClick={() => show(message)} />,
  },
  {
    title: 'Status',
    width: 120,
    cell: ({ status, delayedUntil }) => (
      <Badge tone={TONES[status]}>{delayedUntil ? 'Delayed' : capitalised(status)}</Badge>
    ),
  },
  { title: 'Priority', width: 70, kind: 'figure', cell: ({ priority }) => priority },
  { title: 'Reason', width: 130, kind: 'minor', cell: ({ reason, error }) => reason ?? error },
  { title: 'Pushed', width: 140, kind: 'minor', cell: ({ pushedAt }) => <Time at={pushedAt} /> },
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
        <Action run={() => deleteMessage(message)}>Delete</Action>
      </>
    ),
  },
];

function Messages({ name, status = '' }: { name: string; status?: string }): VNode {
  // The status comes from the page's URL. The API refuses one that it does not know.
  const messages = { name, query: { status } as Query<'GET /queues/{name}/messages'> };
  const hrefOf = (each: string): string => withQuery(path`#/queues/${name}`, { status: each });
  async function purge(): Promise<string | void> {
    if (
      await confirmed(
        'Purge',
        `Delete every ${status} message of ${name}? This cannot be undone.`,
        'Messages that arrive before the purge ends are deleted too.',
      )
    )
      return `Deleted ${counted(await inSteps('deleted', () => api('DELETE /queues/{name}/messages', messages)), 'message')}`;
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
        data={usePages('GET /queues/{name}/messages', messages)}
        columns={columns}
        keyOf={({ id }) => id}
        empty={<Empty icon="layers" title={`No ${status} messages`} />}
      />
    </>
  );
}

function push(queue: QueueView): Promise<string | undefined> {
  const idempotencyKeyOf = idempotencyKeys();
  return askForm({
    title: `Push a message to ${queue.name}`,
    submit: 'Push',
    initial: { payload: '', isBatch: false, priority: '', delaySeconds: '', issue: '' },
    fields: (form) => (
      <>
        <TextField
          {...form.bind('payload')}
          label="Payload"
          mono
          rows={6}
          placeholder='{ "action": "process" }'
          hint="Any JSON."
        />
        <Toggle
          {...form.bind('isBatch')}
          label="One message for each item"
          hint="Takes a list of up to 500 items, and pushes them in order."
        />
        <div class="pair">
          <TextField
            {...form.bind('priority')}
            label="Priority"
            placeholder="0"
            hint="Higher goes first."
          />
          <DurationField {...form.bind('delaySeconds')} label="Delay" placeholder="None" />
          {contextOf(queue) && (
            <TextField
              {...form.bind('issue')}
              label="Issue key"
              hint="Checked against the context."
            />
          )}
        </div>
      </>
    ),
    async send(values) {
      const payload = jsonOf('payload', values.payload);
      const key = idempotencyKeyOf(values);
      const options = {
        priority: numberOf('priority', values.priority) ?? undefined,
        delaySeconds: secondsOf('delaySeconds', values.delaySeconds) ?? undefined,
      };
      const send = (body: Body<'POST /queues/{name}/push'>): Promise<unknown> =>
        api('POST /queues/{name}/push', {
          name: queue.name,
          body: { ...body, issue: textOf(values.issue) ?? undefined },
        });
      if (!values.isBatch) {
        await send({ ...options, payload, idempotencyKey: key });
        return 'Pushed';
      }
      if (!Array.isArray(payload)) throw invalid('payload', 'must be a list, such as [1, 2]');
      const messages = payload.map((item: unknown, index) => ({
        ...options,
        payload: item,
        idempotencyKey: `${key} ${index}`,
      }));
      await send({ messages });
      return `Pushed ${counted(messages.length, 'message')}`;
    },
  });
}

async function resume({ name }: QueueView): Promise<string> {
  await api('POST /queues/{name}/resume', { name });
  return 'The consumer is resumed';
}

async function deleteQueue({ name }: QueueView): Promise<string | void> {
  if (!(await confirmed('Delete queue', `Delete ${name} and its messages? This cannot be undone.`)))
    return;
  await api('DELETE /queues/{name}', { name });
  navigate('#/queues');
  return 'Deleted';
}

const Actions = ({ queue }: { queue: QueueView }): VNode => (
  <>
    <Action kind="danger" icon="trash" run={() => deleteQueue(queue)}>
      Delete queue
    </Action>
    <MoveAction kind="queues" name={queue.name} team={queue.team} isOwnPage />
    <Action icon="sliders" run={async () => (await editQueue(queue)) && 'Saved'}>
      Edit
    </Action>
    {(queue.stoppedReason ?? queue.stuck) && (
      <Action icon="play" run={() => resume(queue)}>
        {queue.stuck ? 'Retry now' : 'Resume'}
      </Action>
    )}
    <Action kind="primary" icon="plus" run={() => push(queue)}>
      Push a message
    </Action>
  </>
);

const About = ({ queue: { consumer }, queue }: { queue: QueueView }): VNode => (
  <>
    {consumer ? (
      <>
        Consumed by <a href={path`#/scripts/${consumer}`}>{consumer}</a>
      </>
    ) : (
      'No consumer'
    )}
    {contextOf(queue) && ` · Only for ${contextOf(queue)}`}
  </>
);

export function QueuePage({ name, status }: { name: string; status?: string }): VNode {
  const data = useGet('GET /queues/{name}', { name, refreshMs: REFRESH_MS });
  const stats = useStats(name).value;
  const isAdmin = useIsAdmin();
  const queue = data.value;
  return (
    <Page
      title={name}
      parent={['#/queues', 'Queues']}
      about={queue && <About queue={queue} />}
      actions={queue && <Actions queue={queue} />}
    >
      <Loaded data={data}>
        {({ stoppedReason, stuck }) => (
          <>
            {stoppedReason && <Notice tone="bad">{stoppedReason}</Notice>}
            {stuck && (
              <Notice tone="bad">
                This queue became stuck <Time at={stuck.since} />. {stuck.error}.
              </Notice>
            )}
            <div class="figures">
              {(['pending', 'processing', 'failed', 'total'] as const).map((each) => (
                <Figure
                  key={each}
                  label={capitalised(each)}
                  value={stats ? number(stats[each]) : '–'}
                />
              ))}
            </div>
            {isAdmin ? (
              <Messages name={name} status={status} />
            ) : (
              <Notice tone="info">Your role does not allow you to see messages.</Notice>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
