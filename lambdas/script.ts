import { extname } from 'node:path';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import type { Host } from '../lib/platform/host.ts';
import { type Handler, onLambda } from '../lib/platform/lambda.ts';
import { admitPushes } from '../lib/features/queues/admit.ts';
import type { RunInvocation, RunOutcome } from '../lib/features/scripts/invoke.ts';
import { scriptRunner } from '../lib/features/scripts/runner.ts';
import { openSandbox } from '../lib/features/scripts/sandbox.ts';

/** It lies beside this module, in source and in a bundle alike. */
const WORKER_ENTRY = new URL(`script-worker${extname(import.meta.url)}`, import.meta.url);

export function create(
  host: Host,
  open = openSandbox,
): Handler<SQSEvent | RunInvocation, SQSBatchResponse | RunOutcome> {
  const run = scriptRunner(host, open(host.clock, WORKER_ENTRY));
  return (event) => ('Records' in event ? admitPushes(host, event) : run(event));
}

export const handler = onLambda(create);
