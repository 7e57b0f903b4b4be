import { isoTime, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { createEditing } from './editing.ts';
import type { SentEvent } from './activity.ts';
import type { SavedHook, Span, Context } from './context.ts';

export interface AdminAction extends Span {
  what: 'flush' | 'release' | 'replay' | 'delete' | 'disabled';
  webhookId?: string;
  elementId?: string;
}

/**
 * Simulates an admin who uses the API at random. `actions` lists each attempt, even a failed one.
 */
export function startAdmin(context: Context, sent: SentEvent[]) {
  const { plan, world, random, hooks, later, note } = context;
  const { api, clock } = world;
  const actions: AdminAction[] = [];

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

  const flush = () => perform({ what: 'flush' }, 'POST', '/api/delivery-queue/flush');
  const release = (issueId?: string) => onRow('release', 'POST', '/release', issueId);
  const choices: Record<string, () => Promise<void>> = {
    flush,
    release,
    delete: async () => (random.chance(0.3) ? onRow('delete', 'DELETE', '') : undefined),
    replay,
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
    later(0, async () => {
      while (context.faultsActive) {
        await task();
        await clock.sleep(random.spread(5 * SECOND, 3 * MINUTE));
      }
    });
  repeat(actAtRandom);
  for (const hook of hooks.filter(({ toggled }) => toggled))
    repeat(() => whileDisabled(hook, pause));
  for (const hook of hooks.filter(({ edited }) => edited)) {
    const edit = createEditing(context, hook, sent);
    const editTwice = () => pause().then(edit).then(edit);
    repeat(() => (random.chance(0.3) ? whileDisabled(hook, editTwice) : edit().then(edit)));
  }
  for (const { id } of hooks.filter(({ definition }) => definition.reconcileSeconds)) {
    const backfill = () => callUntilAccepted('POST', `/api/webhooks/${id}/backfill`, {});
    later(random.spread(10, 2 * MINUTE), backfill);
  }
  return { actions, actAtRandom, flush, release };
}
