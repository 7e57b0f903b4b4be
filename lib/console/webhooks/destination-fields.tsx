// The inputs of the queue and AWS destinations and of batches, and their place in the form's draft.
import type { VNode } from 'preact';
import type { WebhookView } from '../../admin/webhooks/view.ts';
import { useAll } from '../api/use-data.ts';
import { formatDuration } from '../forms/durations.ts';
import { DurationField, named, SelectField, TextField } from '../forms/inputs.tsx';
import type { Bound } from '../forms/use-form.ts';
import { numberOf, secondsOf, textOf } from '../forms/values.ts';

type ArnKind = 'sqs' | 'sns' | 'eventBridge';
type Key =
  'queue' | `${ArnKind}.arn` | `s3.${'bucket' | 'prefix'}` | `batch.${'size' | 'waitSeconds'}`;
type Typed = Record<Key, string>;

interface Props {
  form: { bind(key: Key): Bound<string> };
}

export const destinationDraftOf = ({
  queue,
  sqs,
  sns,
  eventBridge,
  s3,
  batch,
}: Partial<WebhookView>): Typed => ({
  queue: queue ?? '',
  'sqs.arn': sqs?.arn ?? '',
  'sns.arn': sns?.arn ?? '',
  'eventBridge.arn': eventBridge?.arn ?? '',
  's3.bucket': s3?.bucket ?? '',
  's3.prefix': s3?.prefix ?? '',
  'batch.size': String(batch?.size ?? ''),
  'batch.waitSeconds': formatDuration(batch?.waitSeconds),
});

/** The keys of a definition. All but the chosen destination's are null. */
export function destinationKeysOf(
  draft: Typed & { destination: string },
  takesBatch: boolean,
): Record<'queue' | ArnKind | 's3' | 'batch', unknown> {
  const chosen = (kind: string, value: unknown): unknown =>
    draft.destination === kind ? value : null;
  const byArn = (kind: ArnKind): unknown => chosen(kind, { arn: textOf(draft[`${kind}.arn`]) });
  const size = takesBatch ? numberOf('batch.size', draft['batch.size']) : null;
  return {
    queue: chosen('queue', draft.queue),
    sqs: byArn('sqs'),
    sns: byArn('sns'),
    eventBridge: byArn('eventBridge'),
    s3: chosen('s3', { bucket: textOf(draft['s3.bucket']), prefix: textOf(draft['s3.prefix']) }),
    batch:
      size === null
        ? null
        : { size, waitSeconds: secondsOf('batch.waitSeconds', draft['batch.waitSeconds']) },
  };
}

const GRANT_HINT =
  'On AWS, it must be in the stack’s destinations option, or passed to grantSendTo.';

export function QueueFields({ form }: Props): VNode {
  const { value = [], error } = useAll('GET /queues');
  const options = named(value.map(({ name }) => name));
  return (
    <SelectField
      {...form.bind('queue')}
      label="Queue to push to"
      error={error}
      options={[['', 'Choose a queue'], ...options]}
    />
  );
}

const ARNS: Record<ArnKind, [label: string, example: string]> = {
  sqs: ['Queue ARN', 'arn:aws:sqs:eu-west-1:123456789012:jira'],
  sns: ['Topic ARN', 'arn:aws:sns:eu-west-1:123456789012:jira'],
  eventBridge: ['Event bus ARN', 'arn:aws:events:eu-west-1:123456789012:event-bus/jira'],
};

export function ArnField({ form, kind }: Props & { kind: ArnKind }): VNode {
  const [label, example] = ARNS[kind];
  return (
    <TextField
      {...form.bind(`${kind}.arn`)}
      label={label}
      mono
      placeholder={example}
      hint={GRANT_HINT}
    />
  );
}

export const BucketFields = ({ form }: Props): VNode => (
  <div class="pair">
    <TextField
      {...form.bind('s3.bucket')}
      label="Bucket"
      mono
      placeholder="my-warehouse"
      hint={GRANT_HINT}
    />
    <TextField
      {...form.bind('s3.prefix')}
      label="Prefix"
      mono
      placeholder="jira"
      hint="Each day’s files go in a folder under this."
    />
  </div>
);

export const BatchFields = ({ form, isFile }: Props & { isFile: boolean }): VNode => (
  <div class="pair">
    <TextField
      {...form.bind('batch.size')}
      label="Batch size"
      unit="deliveries"
      placeholder={isFile ? '1000' : 'No batches'}
      hint={
        isFile ? 'The most lines in one file.' : 'With a size, the body is {"deliveries": […]}.'
      }
    />
    {form.bind('batch.size').value.trim() !== '' && (
      <DurationField
        {...form.bind('batch.waitSeconds')}
        label="Longest wait for a full batch"
        placeholder="5s"
      />
    )}
  </div>
);
