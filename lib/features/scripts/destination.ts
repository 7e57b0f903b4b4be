// A saved script, as a webhook's destination.
import type { Destination, Message, Outcome } from '../../delivery/index.ts';
import { batchLimitsOf, combine } from '../../destinations/batch.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { parseJson } from '../../platform/json.ts';
import type { ScriptConfig, Webhook } from '../../webhooks/webhook.ts';
import { invokeScript } from './invoke.ts';
import { SCRIPT_TIME_LIMIT_SECONDS } from './limits.ts';

/** Each run takes a Lambda instance, and a new account may have only ten in all. */
const RUNS_AT_ONCE = 3;
const THROTTLED_PAUSE_MS = 2 * SECOND;

async function runScript(
  host: Host,
  script: string,
  { deliveryId, body }: Message,
  isBatch: boolean,
): Promise<Outcome> {
  const event = parseJson(body.toString());
  const invoked = await invokeScript(host, {
    script,
    runId: deliveryId,
    trigger: 'webhook',
    event,
    isBatch,
  });
  if (invoked.kind === 'unavailable') {
    const { cause, mayHaveRun, throttled } = invoked;
    if (throttled)
      return {
        kind: 'not-sent',
        pause: { ms: THROTTLED_PAUSE_MS, cause: 'Lambda is limiting how many scripts run at once' },
      };
    const error = 'The script function gave no result';
    return {
      kind: 'no-reply',
      code: 'no-reply',
      statusCode: 0,
      error,
      privateError: cause,
      mayHaveLanded: mayHaveRun,
    };
  }
  const { ok, error, logs } = invoked.run;
  const response = logs.join('\n');
  if (ok) return { kind: 'accepted', statusCode: 200, response };
  return {
    kind: 'refused',
    code: 'script-failed',
    statusCode: 500,
    error: 'The script failed',
    privateError: error,
    response,
    isAboutContent: true,
  };
}

export function scriptDestination(
  host: Host,
  webhook: Webhook,
  { name, batch }: ScriptConfig,
): Destination {
  return {
    limits: {
      ...batchLimitsOf(batch),
      bytes: Infinity,
      timeMs: SCRIPT_TIME_LIMIT_SECONDS * SECOND,
      // The run of a batch holds its writes to the store, so a run beside it would not see them.
      concurrency: batch ? 1 : RUNS_AT_ONCE,
      needsOneWorker: true,
    },
    send: (messages) => runScript(host, name, combine(webhook, messages), batch !== undefined),
  };
}
