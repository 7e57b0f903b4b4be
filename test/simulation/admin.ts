import { isoTime, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { createEditing } from './editing.ts';
import type { SentEvent } from './activity.ts';
import { type Context, repeatDuringFaults, type SavedHook, type Span } from './context.ts';
import { type Verification, verify } from './verification.ts';

export interface AdminAction extends Span {
  what: 'flush' | 'release' | 'replay' | 'delete' | 'backfill' | 'verify' | 'disabled';
  webhookId?: string;
  elementId?: string;
}

/**
 * Simulates an admin who uses the API at random. `actions` lists each attempt, even a failed one.
 */
export function startAdmin(context: Context, sent: SentEvent[]) {
  const { plan, world, hooks, later, note } = context;
  const random = context.randomFor('admin');
  const { api, clock } = world;
  const actions: AdminAction[] = [];
  const verifications: Verification[] = [];

  async function perform(about: Omit<AdminAction, keyof Span>, ...call: Parameters<typeof api>) {
    const from = clock.now();
    const { status } = await api(...call);
    // If the request crashed, a write that it started may still take effect a little later.
    actions.push({ ...about, from, to: clock.now() + (status < 500 ? 0 : 10 * SECOND) });
    note(`Admin: ${JSON.stringify(about)}, answered ${status}`);
  }

  const listed = async (path: string): Promise<any[]> => (await api('GET', path)).body.items ?? [];

  async function onRow(
    what: 'release' | 'delete',
    method: string,
    suffix: string,
    issueId?: string,
  ) {
    const rows = await listed('/api/delivery-queue');
    const row = rows.find(
      ({ status, site, elementId }) =>
        status === 'PROCESSING' &&
        site === context.site.name &&
        elementId === (issueId ?? elementId),
    );
    if (!row) return;
    await perform(
      { what, elementId: row.elementId },
      method,
      `/api/delivery-queue/${row.id}${suffix}`,
    );
  }

  async function replay() {
    const webhookId = random.pick(hooks).id;
    const row = random.pick(await listed(`/api/logs?webhookId=${webhookId}&limit=10`));
    if (!row) return;
    const about = { what: 'replay', webhookId } as const;
    await (random.chance(0.8)
      ? perform({ ...about, elementId: row.elementId }, 'POST', `/api/logs/${row.id}/replay`)
      : perform(about, 'POST', `/api/webhooks/${webhookId}/replay`, {
          since: isoTime(clock.now() - 5 * MINUTE),
        }));
  }

  function backfill() {
    const webhookId = random.pick(hooks).id;
    const path = `/api/webhooks/${webhookId}/backfill`;
    return perform({ what: 'backfill', webhookId }, 'POST', path, {});
  }

  /** Starts a verification, and waits for its result. */
  async function verifyHook({ id }: SavedHook, body?: object) {
    actions.push({ what: 'verify', webhookId: id, from: clock.now(), to: clock.now() });
    const verification = await verify(context, id, body);
    if (verification) verifications.push(verification);
    return verification;
  }

  const flush = () => perform({ what: 'flush' }, 'POST', '/api/delivery-queue/flush');
  const release = (issueId?: string) => onRow('release', 'POST', '/release', issueId);
  const choices: Record<string, () => Promise<void>> = {
    flush,
    release,
    delete: async () => (random.chance(0.3) ? onRow('delete', 'DELETE', '') : undefined),
    replay,
    backfill,
    verify: async () => later(0, () => verifyHook(random.pick(hooks))),
  };
  const actAtRandom = async () => choices[random.pick(plan.admin)]?.();

  async function callUntilAccepted(...call: Parameters<typeof api>) {
    while ((await api(...call)).status >= 409) await clock.sleep(5 * SECOND);
    note(`Admin: ${call[0]} ${call[1]} ${JSON.stringify(call[2])}`);
  }

  const pause = () => clock.sleep(random.spread(SECOND, 3 * MINUTE));

  async function whileDisabled({ id }: SavedHook, meanwhile: () => Promise<void>) {
    await callUntilAccepted('PATCH', `/api/webhooks/${id}`, { enabled: false });
    const from = clock.now();
    await meanwhile();
    actions.push({ what: 'disabled', webhookId: id, from, to: clock.now() });
    await callUntilAccepted('PATCH', `/api/webhooks/${id}`, { enabled: true });
  }

  const repeat = (task: () => Promise<void>) =>
    repeatDuringFaults(context, async () => {
      await task();
      await clock.sleep(random.spread(5 * SECOND, 3 * MINUTE));
    });
  if (plan.troubles.adminActions) repeat(actAtRandom);
  for (const hook of hooks) {
    const { edits, disabling } = plan.troubles;
    const edit = edits ? createEditing(context, hook, sent) : async () => {};
    const editWhileDisabled = () => whileDisabled(hook, () => pause().then(edit));
    if (edits || disabling)
      repeat(() => (disabling && random.chance(0.6) ? editWhileDisabled() : edit()));
  }
  return { actions, verifications, actAtRandom, flush, release, verifyHook };
}
