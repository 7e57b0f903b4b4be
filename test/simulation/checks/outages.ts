import { MINUTE, SECOND } from '../../../lib/platform/clock.ts';
import { UNKNOWN_FAULT_WAIT_MS } from '../long-outage.ts';
import { blamesReceiver } from '../plan.ts';
import { isPoisoned } from '../receivers.ts';
import type { Hook, Run } from '../run.ts';
import { type Check, rule } from './rule.ts';
import { acceptanceOf, carries, entityNamedBy, entityOf, logOf, nameOf } from './queries.ts';

const goodOnesArrive = rule('outagesHeal/every good delivery is made, with no admin');
const resumesOpen = rule('outagesHeal/an open circuit resumes within a probe interval');
const resumesClosed = rule('outagesHeal/a closed circuit resumes within five minutes');
const passesPoison = rule('outagesHeal/a poisoned delivery costs good ones at most two probes');
const evidence = rule('givesUpOnlyOnEvidence/another delivery was accepted between two failures');

/** For the timer, and for sending the backlog. */
const SLACK_MS = 20 * SECOND;

/** Whether the outage gave the evidence on which a circuit opens. */
function opensCircuit({ plan, outage }: Run, { definition, requests }: Hook) {
  const failed = requests.filter(({ at }) => at >= outage!.from && at < outage!.to - MINUTE);
  // A script's exception usually concerns one record, so it takes more of them.
  const needed = definition.script ? 20 : blamesReceiver(plan.outage!.answer) ? 1 : 3;
  return new Set(failed.map(entityOf)).size >= needed;
}

export const outagesHeal: Check = function* (run, hook) {
  const { outage, sent, plan, faultsEndedAt } = run;
  if (!outage) return;
  const wasOpen = opensCircuit(run, hook);
  const poisoned = new Set(sent.filter(({ body }) => isPoisoned(body)).map(({ entity }) => entity));
  const probeMs = plan.settings.probeSeconds * SECOND;
  const pacedMs = (sent.length * SECOND) / (hook.definition.ratePerSecond ?? Infinity);
  // A probe that is in flight when the receiver recovers may still take its whole timeout.
  const inFlight = hook.attempts.filter(({ at }) => at < outage.to).map(({ endedAt }) => endedAt);
  const resumesBy =
    Math.max(outage.to, ...inFlight) +
    Math.max(probeMs, wasOpen ? 0 : UNKNOWN_FAULT_WAIT_MS) +
    SLACK_MS +
    pacedMs;
  const resumes = wasOpen ? resumesOpen : resumesClosed;
  const escalationMs = (hook.definition.afterSeconds ?? 0) * SECOND;
  const accepted = hook.requests.filter((request) => hook.accepted.includes(request));

  for (const event of sent.filter((each) => acceptanceOf(each) && !poisoned.has(each.entity))) {
    const at = accepted.find((request) => carries(request, event))?.at;
    const wasGivenUp = logOf(run, hook, event.entity).some(({ final }) => final);
    // `nothingIsLost` checks the reason for any other event that never came.
    if (acceptanceOf(event)!.at >= faultsEndedAt - escalationMs || !(at ?? wasGivenUp)) continue;
    yield goodOnesArrive(at && at < faultsEndedAt, `${nameOf(event)} did not arrive`);
    const dueAt = acceptanceOf(event)!.endedAt + escalationMs;
    if (!at || at < outage.to || dueAt > outage.to - MINUTE) continue;
    const problem = `${nameOf(event)} came ${at - outage.to} ms after the recovery`;
    if (poisoned.size === 0) yield resumes(at <= resumesBy, problem);
    else yield passesPoison(at <= resumesBy + 2 * poisoned.size * probeMs, problem);
  }
};

export const givesUpOnlyOnEvidence: Check = function* (run, hook) {
  for (const row of logOf(run, hook).filter(({ final }) => final)) {
    // A verification or a search that fails gives up no delivery.
    if (row.eventType === 'hookwell:verify' || row.code === 'search-failed') continue;
    const entity = entityNamedBy(row);
    const failures = logOf(run, hook, entity).filter(({ status }) => status === 'failed');
    const firstAt = Math.min(...failures.map(({ at }) => Date.parse(at)));
    // After a fault, a log row can be stamped later than the failure that it records.
    const since = firstAt - (run.awsFaults.length > 0 ? MINUTE : SECOND);
    const wasAccepted = hook.accepted.some(({ at }) => at > since && at < Date.parse(row.at));
    const isRefusal =
      row.code === 'script-failed' ||
      (row.code === 'refused' && ![429, 502, 503, 504].includes(row.statusCode));
    yield evidence(
      wasAccepted && isRefusal,
      `${row.deliveryId} was given up after ${row.code} ${row.statusCode}`,
    );
  }
};
