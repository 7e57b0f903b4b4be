import { LEASE_MS } from '../../../lib/due/claim.ts';
import { SECOND } from '../../../lib/platform/clock.ts';
import type { Call } from '../../support/world/faults.ts';
import { rule, type ServiceCheck } from './rule.ts';

const noCalls = rule('jiraNeverWaits/ingest calls neither a receiver nor Jira');
const quickReply = rule('jiraNeverWaits/Jira has its reply within a second');
const nothingLeft = rule('drains/no work is left once the faults stop');
const renewed = rule('keepsItsLeases/a row stays claimed through a long attempt');
const injected = rule('onlyInjectedErrors/every error is an injected one');

const INJECTED = /^(The instance crashed|The reply was lost|Rate exceeded)$/;

export const jiraNeverWaits: ServiceCheck = function* ({ world, runs, plan }) {
  const call = world.calls.find((each) => each.function === 'ingest' && each.service === 'http');
  yield noCalls(!call, `Ingest called ${call?.input.url}`);
  if (plan.faultRate !== 'none') return;
  for (const { at, endedAt } of runs.flatMap(({ sent }) => sent.flatMap(({ posts }) => posts)))
    yield quickReply(endedAt - at <= SECOND, `Jira waited ${endedAt - at} ms`);
};

export const drains: ServiceCheck = function* ({ left }) {
  yield nothingLeft(left.length === 0, left.join(', '));
};

const isClaim = ({ input }: Call) =>
  input.UpdateExpression?.includes('#processingVersion = #version');
const isRelease = ({ input }: Call) => input.ConditionExpression === '#leaseUntil <= :now';
const isFinish = (call: Call) =>
  call.operation === 'DeleteItem' || call.input.UpdateExpression?.includes('#status = :pending');

/**
 * The sweep may free a row only if its worker has died, or a fault kept the worker from renewing
 * the lease.
 */
export const keepsItsLeases: ServiceCheck = function* ({ world, awsFaults }) {
  const writes = world.calls.filter(
    ({ input, status }) => input.TableName === 'due' && input.Key && status === 200,
  );
  for (const [row, calls] of Map.groupBy(
    writes,
    ({ input: { Key } }) => `${Key.pk.S} ${Key.sk.S}`,
  )) {
    for (const [index, claim] of calls.entries()) {
      const end = isClaim(claim) && calls.slice(index + 1).find(isFinish);
      if (!end || end.at - claim.at < LEASE_MS) continue;
      const isOwn = ({ instance, at }: { instance: number; at: number }) =>
        instance === claim.instance && at <= claim.at;
      const { death } = world.invocations.findLast(isOwn)!;
      const wasHindered = awsFaults.some(({ at }) => at > claim.at - 10 * SECOND && at < end.at);
      if (!death && !wasHindered)
        yield renewed(!isRelease(end), `The sweep freed ${row} at ${end.at}`);
    }
  }
};

export const onlyInjectedErrors: ServiceCheck = function* ({ world }) {
  for (const { source, message, fields } of world.logs.filter(({ level }) => level === 'error')) {
    const error = fields.error as Error | undefined;
    yield injected(INJECTED.test(error?.message ?? ''), `${source}: ${message}: ${error?.stack}`);
  }
};
