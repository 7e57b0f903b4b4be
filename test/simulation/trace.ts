import { unmarshall } from '@aws-sdk/util-dynamodb';
import { decompressJson } from '../../lib/platform/aws/compression.ts';
import type { Call } from '../support/world/faults.ts';
import type { Arrival } from '../support/world/network.ts';
import { entityOf, idOf, isLeave } from './checks/queries.ts';
import type { Simulation } from './run.ts';

function requestLine(name: string, request: Arrival) {
  const { body, answer, timedOut, at, endedAt } = request;
  const result = timedOut ? `no reply, lands after ${answer.afterMs} ms` : (answer.status ?? 200);
  if (!body.hookwell) {
    const shown = new Set(request.text.match(/(Edit|Comment) \d+\.|[A-Z]{3}-\d+|restricted/g));
    const what = idOf(request) ?? request.url.split('/').at(-1);
    return `${name} gets ${what}, a chat message with [${[...shown].join()}]: ${result}`;
  }
  if (body.issues) {
    const ids = body.issues.map(({ id }: any) => id).join();
    return `${name} gets ${idOf(request)}, a list for ${Date.parse(body.hookwell.scheduledFor)} [${ids}]: ${result}`;
  }
  const { sequence, history } = body.hookwell;
  const what = isLeave(request) ? 'leave notice' : body.webhookEvent;
  const stamps = history.map(({ timestamp }: any) => `@${timestamp}`).join(' ');
  return (
    `${name} gets ${idOf(request)} #${sequence}, ${entityOf(request)} ${what} @${body.timestamp} ` +
    `[${stamps}]: ${result} in ${endedAt - at} ms ${answer.headers?.['retry-after'] ?? ''}`
  );
}

function subjectOf({ service, input }: Call) {
  if (service === 'http') return `${input.url} ${input.url.includes('/rest/') ? input.body : ''}`;
  if (service !== 'dynamodb') return input.MessageBody ?? input.Target?.Input ?? '';
  if (input.RequestItems) return Object.keys(input.RequestItems).join();
  const { z, v, writer, ttl, detail, ...item } = { ...input.Key, ...input.Item };
  if (item.state?.B)
    item.state = { S: JSON.stringify(decompressJson(Buffer.from(item.state.B, 'base64'))) };
  const values = { ...item, ...input.ExpressionAttributeValues };
  const text = JSON.stringify(unmarshall(values), (_, value) =>
    value instanceof Set ? [...value] : value,
  );
  return `${input.TableName} ${input.UpdateExpression ?? ''} ${text.replaceAll(/\\?"/g, '')}`;
}

function callLine(call: Call) {
  const fate = call.fate ? ` FAULT ${JSON.stringify(call.fate)}` : '';
  const refused = call.output?.__type?.split('#').at(-1) ?? '';
  return `  ${call.function}#${call.instance}${fate} ${call.operation} ${subjectOf(call)} ${refused}`;
}

/**
 * The run as lines in order of time. Times, even those inside items, are seconds from its start.
 */
export function traceOf({ world, runs, notes, log }: Simulation, { everyCall = false } = {}) {
  const hooks = runs.flatMap((run) => run.hooks);
  const start = world.calls[0].at;
  const nameOf = (id: string) => hooks.find((hook) => hook.id === id)?.name ?? id;
  const entries = [
    ...notes,
    ...world.calls
      .filter(({ fate }) => everyCall || fate)
      .map((call) => ({ at: call.at, text: callLine(call) })),
    ...hooks.flatMap(({ name, attempts }) =>
      attempts.map((request) => ({ at: request.at, text: requestLine(name, request) })),
    ),
    ...log
      .filter(({ attempt, final }) => attempt === 0 || final)
      .map(({ at, webhookId, status, elementId, eventType, code, eventCount }) => ({
        at: Date.parse(at),
        text: `Log of ${webhookId}: ${elementId} ${eventType} ${status}: ${code} (${eventCount})`,
      })),
  ];
  const readable = (line: string) =>
    line
      .replaceAll(/\b\d{13}\b/g, (time) => ((Number(time) - start) / 1000).toFixed(3))
      .replaceAll(/\b[\da-f]{12}\b/g, nameOf)
      .trimEnd();
  const lines = entries.sort((a, b) => a.at - b.at).map(({ at, text }) => `${at} ${text}`);
  return { lines: lines.map(readable), readable };
}
