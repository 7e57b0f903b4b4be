import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Activity } from './activity.ts';
import type { Context } from './context.ts';

/**
 * The longest wait between attempts while it is unknown whether the receiver or the delivery is at
 * fault.
 */
export const UNKNOWN_FAULT_WAIT_MS = 5 * MINUTE;

/** Runs the plan's long outage, with edits in Jira near its start and near its end. */
export async function runOutage(context: Context, activity: Activity) {
  const { plan, world, note } = context;
  const random = context.randomFor('outage');
  const { clock, faults } = world;
  const { answer, lastsMs } = plan.outage!;
  const from = clock.now() + random.pick([0, 10 * SECOND]);
  const to = from + lastsMs;
  context.outage = { answer, from, to };
  const editSome = (count: number) => {
    for (let n = 0; n < count; n++) activity.edit(random.pick(activity.live));
  };

  // Drop the sweeps and the monitor's timers. Over days they would be most of the run's CPU time,
  // and recovery must not depend on them.
  const carry = faults.carry!.bind(faults);
  faults.carry = (cargo, body) =>
    context.faultsActive && (cargo === 'sweep' || body?.includes('"watch ')) ? [] : carry(cargo);

  await clock.until(activity.work());
  await world.advance(to - 2 * MINUTE - clock.now());
  // A poisoned delivery that is queued late has the fewest failures, so it is likely to be the
  // probe.
  if (plan.poisonShare > 0) activity.edit(random.pick(activity.live), true);
  editSome(random.between(0, 1));
  await world.advance(to - clock.now());
  note('The outage ends');

  const probeMs = plan.settings.probeSeconds * SECOND;
  await world.advance(UNKNOWN_FAULT_WAIT_MS + 2 * (plan.issues + 1) * probeMs);
  editSome(2);
  await world.advance(2 * probeMs + 4 * MINUTE);
  return { from, to };
}
