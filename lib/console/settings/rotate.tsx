import type { VNode } from 'preact';
import { overlapWarning } from '../../admin/credentials/overlap.ts';
import type { Overlap, Rotated } from '../../admin/routes/secrets.ts';
import { askForm } from '../forms/form.tsx';
import { Toggle } from '../forms/inputs.tsx';
import { showSecret } from '../ui/dialog.tsx';
import { Time } from '../ui/format.tsx';
import { Notice } from '../ui/states.tsx';

/** Warns that a rotation would end the last one's overlap. */
export const OverlapNotice = ({ until }: { until?: string }): VNode | null =>
  until ? <Notice tone="warn">{overlapWarning(new Date(until).toLocaleString())}</Notice> : null;

/** Asks, replaces a secret, and shows the new value. Returns that value. */
export async function rotate(
  earlier: Overlap,
  send: (body: { overlap: boolean }) => Promise<Rotated>,
  what: string,
  advice: string,
): Promise<string | undefined> {
  const rotated = await askForm({
    title: `Rotate the ${what}`,
    submit: 'Rotate',
    initial: { overlap: true },
    fields: (form) => (
      <>
        <OverlapNotice until={earlier.previousValidUntil} />
        <Toggle
          {...form.bind('overlap')}
          label="Accept the old one for a while"
          hint="Turn this off after a leak. The old one then stops within five minutes."
        />
      </>
    ),
    send,
  });
  if (!rotated) return undefined;
  const { secret, previousValidUntil: until } = rotated;
  const overlap = until ? (
    <p class="muted">
      The old one is accepted until <Time at={until} />.
    </p>
  ) : undefined;
  void showSecret(`New ${what}`, secret, advice, overlap);
  return secret;
}
