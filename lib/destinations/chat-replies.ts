// Discord and Teams each depart from plain HTTP in how they report a failure.
import type { Outcome } from '../delivery/index.ts';
import { SECOND } from '../platform/clock.ts';
import type { Exchange } from '../platform/exchange.ts';
import { parseJsonOr } from '../platform/json.ts';
import type { Preset } from '../webhooks/definition.ts';

const TEAMS_FAILURE = /^(Webhook message delivery failed|Microsoft Teams endpoint returned HTTP)/;

const SERVICE_HOSTS: [host: RegExp, service: Preset][] = [
  [/(^|\.)discord(app)?\.com$/, 'discord'],
  [/(^|\.)office(365)?\.com$/, 'teams'],
];

/** Discord's API has counted `Retry-After` in seconds since this version. */
const DISCORD_SECONDS_VERSION = 8;

/** Without a preset, the URL names the service. */
const serviceOf = (url: string, preset?: Preset): Preset | undefined =>
  preset ?? SERVICE_HOSTS.find(([host]) => host.test(new URL(url).hostname))?.[1];

/** Without `wait=true`, Discord answers before it has saved the message, and so reports no error. */
export function chatUrlOf(url: string, preset?: Preset): string {
  if (serviceOf(url, preset) !== 'discord') return url;
  const waiting = new URL(url);
  waiting.searchParams.set('wait', 'true');
  return waiting.href;
}

/**
 * The URL that Discord gives out names no version, and so reaches an old one whose `Retry-After` is
 * in milliseconds. A 429 from the proxy in front of Discord is not JSON, and counts in seconds.
 */
export function correctRetryAfter(exchange: Exchange, url: string, preset?: Preset): Exchange {
  if (exchange.kind !== 'reply' || exchange.status !== 429) return exchange;
  if (serviceOf(url, preset) !== 'discord') return exchange;
  const version = Number(/\/api\/v(\d+)\//.exec(new URL(url).pathname)?.[1] ?? 0);
  const isFromProxy = parseJsonOr(exchange.body || '{}', undefined) === undefined;
  const ms = Number(exchange.headers['retry-after']);
  if (version >= DISCORD_SECONDS_VERSION || isFromProxy || !ms) return exchange;
  return { ...exchange, headers: { ...exchange.headers, 'retry-after': String(ms / SECOND) } };
}

/** Corrects the outcome of a request to Discord or Teams. */
export function correctChatOutcome(outcome: Outcome, url: string, preset?: Preset): Outcome {
  if (outcome.kind === 'not-sent') return outcome;
  const service = serviceOf(url, preset);
  const { response = '' } = outcome;
  if (service === 'discord' && outcome.kind === 'refused' && outcome.statusCode === 404)
    return {
      ...outcome,
      kind: 'gone',
      error: 'Discord answered 404: its webhook has been deleted',
    };
  if (service !== 'teams' || outcome.kind !== 'accepted' || !TEAMS_FAILURE.test(response))
    return outcome;
  const status = /HTTP error (\d{3})/.exec(response)?.[1];
  return {
    ...outcome,
    kind: status === '429' ? 'unavailable' : 'refused',
    code: 'refused',
    error: `Teams took the request, but then failed${status ? ` with ${status}` : ''}`,
  };
}
