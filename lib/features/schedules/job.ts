import {
  type Endpoint,
  findEndpoint,
  isEnabled,
  type Plugins,
  writeStatus,
} from '../../delivery/index.ts';
import type { Job } from '../../due/job.ts';
import { rowKey } from '../../due/row.ts';
import { wake } from '../../due/wake.ts';
import { DAY, MINUTE, sleepUntil } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { enqueueIfStored, logUnsent, runFire } from './fire.ts';
import { scheduleOf } from './gather.ts';
import { type Fire, LEAD_MS, type Plan, plan, type Timetable } from './plan.ts';

/**
 * Waiting for the scheduled second is billed. If the next fire is soon, this instance will still be
 * warm, so the lead is only enough for a timer that is a second late to start the search within the
 * scheduled second.
 */
const WARM_LEAD_MS = 250;
const STAYS_WARM_MS = 5 * MINUTE;

function planFor(host: Host, endpoint: Endpoint, saved: Timetable | undefined): Plan {
  const schedule = scheduleOf(endpoint.webhook);
  return plan(saved, {
    ...schedule,
    since: schedule.firesSince,
    enabled: isEnabled(endpoint),
    run: endpoint.status.run,
    now: host.clock.now(),
  });
}

/** A disabled schedule still wakes at each slot, so that no slot later counts as missed. */
function wakeAt(host: Host, endpoint: Endpoint, { timetable: { fire }, nextSlot }: Plan): number {
  if (fire) return Math.min(fire.at, nextSlot ?? Infinity);
  if (nextSlot === undefined) return host.clock.now() + DAY;
  if (!isEnabled(endpoint)) return nextSlot;
  return nextSlot - (nextSlot - host.clock.now() < STAYS_WARM_MS ? WARM_LEAD_MS : LEAD_MS);
}

/** Fires one schedule. Its row has one worker at a time, so its fires never overlap. */
export const scheduleJob =
  (plugins: Plugins): Job<Timetable> =>
  async (host, job) => {
    const endpoint = await findEndpoint(host, plugins, job.subject);
    if (endpoint?.webhook.source.kind !== 'schedule') return {};
    const left = job.state?.fire;
    const isOver = left && (await enqueueIfStored(host, endpoint, left));
    const planned = planFor(
      host,
      endpoint,
      job.state && { ...job.state, fire: isOver ? undefined : left },
    );
    const { timetable, skips } = planned;
    for (const skip of skips) await logUnsent(host, endpoint, 'fire-missed', skip);

    const { fire } = timetable;
    if (!fire || fire.at - host.clock.now() > LEAD_MS)
      return { state: timetable, nextAt: wakeAt(host, endpoint, planned) };
    const save = (next: Fire): Promise<boolean> => job.checkpoint({ ...timetable, fire: next });
    if (!(await save(fire))) return {};
    await sleepUntil(host.clock, fire.at);

    const state = { ...timetable, fire: await runFire(host, endpoint, fire, save) };
    // Only the wake-up time is used from this plan. The next run starts or skips the fires.
    const next = planFor(host, endpoint, state);
    const nextAt = next.skips.length > 0 ? host.clock.now() : wakeAt(host, endpoint, next);
    return { state, nextAt };
  };

/** Requests a fire that begins after this call. Requests made before it begins share that fire. */
export async function requestRun(host: Host, endpoint: Endpoint): Promise<void> {
  const { id, source } = endpoint.webhook;
  if (source.kind !== 'schedule')
    throw invalid('schedule', 'this webhook has none to run; backfill sends its issues');
  if (!isEnabled(endpoint)) throw new Problem(409, 'The webhook is disabled; enable it first');
  await writeStatus(host, id, { run: randomId(host) });
  await wake(host, rowKey('schedule', id));
}
