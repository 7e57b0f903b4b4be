import { MINUTE, SECOND } from '../../../lib/platform/clock.ts';
import { UNKNOWN_FAULT_WAIT_MS } from '../long-outage.ts';
import { isPoisoned } from '../receiver-faults.ts';
import { type Check, rule } from './rule.ts';
import { acceptanceOf, carries, entityNamedBy, logOf, nameOf } from './queries.ts';

const goodOnesArrive = rule('outagesHeal/every good delivery is made, with no admin');
const resumesOpen = rule('outagesHeal/an open circuit resumes within a probe interval');
const resumesClosed = rule('outagesHeal/a closed circuit resumes within five minutes');
const passesPoison = rule('outagesHeal/a poisoned delivery costs good ones at most two probes');
const evidence = rule('givesUpOnlyOnEvidence/another delivery was accepted between two failures');

/** A probe that is in flight when the receiver recovers may still take its whole timeout. */
const SLACK_MS = 20 * SECOND;

export const outagesHeal: Check = function* (run, hook) {
  const { outage, sent, plan, faultsEndedAt } = run;
  if (!outage) return;
  const poisoned = new Set(sent.filter(({ body }) => isPoisoned(body)).map(({ entity }) => entity));
  const probeMs = plan.settings.probeSeconds * SECOND;
  const resumesBy = outage.to + (outage.wasOpen ? probeMs : UNKNOWN_FAULT_WAIT_MS) + SLACK_MS;
  const resumes = outage.wasOpen ? resumesOpen : resumesClosed;

  for (const event of sent.filter((each) => acceptanceOf(each) && !poisoned.has(each.entity))) {
    const at = hook.accepted.find((request) => carries(request, event))?.at ?? Infinity;
    const rows = logOf(run, hook, event.entity);
    if (at === Infinity && rows.some(({ code }) => code === 'deleted-since')) continue;
    yield goodOnesArrive(at < faultsEndedAt, `${nameOf(event)} did not arrive`);
    if (at < outage.to || acceptanceOf(event)!.endedAt > outage.to - MINUTE) continue;
    const problem = `${nameOf(event)} came ${at - outage.to} ms after the recovery`;
    if (poisoned.size === 0) yield resumes(at <= resumesBy, problem);
    else yield passesPoison(at <= resumesBy + 2 * poisoned.size * probeMs, problem);
  }
};

export const givesUpOnlyOnEvidence: Check = function* (run, hook) {
  for (const row of logOf(run, hook).filter(({ final }) => final)) {
    // A verification that stops gives up no delivery.
    if (row.eventType === 'hookwell:verify') continue;
    const entity = entityNamedBy(row);
    const failures = logOf(run, hook, entity).filter(({ status }) => status === 'failed');
    const firstAt = Math.min(...failures.map(({ at }) => Date.parse(at)));
    // After a fault, a log row can be stamped later than the failure that it records.
    const since = firstAt - (run.awsFaults.length > 0 ? MINUTE : SECOND);
    const wasAccepted = hook.accepted.some(({ at }) => at > since && at < Date.parse(row.at));
    const isRefusal = row.code === 'refused' && ![429, 502, 503, 504].includes(row.statusCode);
    yield evidence(
      wasAccepted && isRefusal,
      `${row.deliveryId} was given up after ${row.code} ${row.statusCode}`,
    );
  }
};
