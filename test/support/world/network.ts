import type { Exchange, OutboundRequest, Send } from '../../../lib/platform/exchange.ts';
import type { VirtualClock } from './clock.ts';

/** What a receiver does with a request. */
export interface Answer {
  /** By default, 200. With `unreachable` it never sees the request. */
  status?: number | 'unreachable';
  headers?: Record<string, string>;
  body?: string;
  /** How long until it acts and replies. Past the sender's limit, the request lands late. */
  afterMs?: number;
}

export interface Arrival {
  at: number;
  url: string;
  method: string;
  headers: Record<string, string>;
  text: string;
  /** Parsed, if it is JSON or a form. */
  body: any;
  answer: Answer;
  /** When the sender stopped waiting, and whether it had no reply by then. */
  endedAt: number;
  timedOut: boolean;
  /** For an item that was taken out of a batch, the request that brought it. */
  batch?: Arrival;
}

export interface Receiver {
  url: string;
  /** It can be replaced at any time. */
  script: (request: Pick<Arrival, 'at' | 'url' | 'headers' | 'text' | 'body'>) => Answer;
  /** Every attempt, in the order of sending. */
  requests: Arrival[];
  /** Those that it took with a 2xx, in the order in which it acted on them. */
  accepted: Arrival[];
}

const ROUND_TRIP_MS = 40;

const UNREACHABLE: Exchange = {
  kind: 'unreachable',
  cause: 'Could not connect (ECONNREFUSED)',
  mayHaveLanded: false,
};

function parseBody(text: string, contentType = '') {
  if (contentType.includes('json')) return JSON.parse(text);
  const isForm = contentType.includes('x-www-form-urlencoded');
  return isForm ? Object.fromEntries(new URLSearchParams(text)) : undefined;
}

async function exchange(
  clock: VirtualClock,
  receiver: Receiver,
  { url, method, headers, body: sent = '', timeoutMs }: OutboundRequest,
): Promise<Exchange> {
  const text = sent.toString();
  const request = {
    at: clock.now(),
    url,
    headers,
    text,
    body: parseBody(text, headers['content-type']),
  };
  const answer = receiver.script(request);
  const { status = 200, afterMs = ROUND_TRIP_MS } = answer;
  const waitMs = Math.min(afterMs, timeoutMs);
  const arrival = {
    ...request,
    method,
    answer,
    endedAt: request.at + waitMs,
    timedOut: waitMs < afterMs,
  };
  receiver.requests.push(arrival);
  if (status !== 'unreachable' && status < 300 && afterMs < Infinity)
    clock.after(afterMs, () => receiver.accepted.push(arrival));
  await clock.sleep(waitMs);
  if (status === 'unreachable') return UNREACHABLE;
  if (arrival.timedOut) {
    const cause = `No reply within ${timeoutMs / 1000} s`;
    return { kind: 'unreachable', cause, mayHaveLanded: true };
  }
  const body = answer.body ?? '';
  return { kind: 'reply', status, headers: answer.headers ?? {}, body, truncated: false };
}

/** Scripted receivers. A request for any other origin goes to `elsewhere`. */
export function createNetwork(clock: VirtualClock, elsewhere: Send) {
  const receivers = new Map<string, Receiver>();
  const servers = new Map<string, Send>();
  const send: Send = (request) => {
    const { origin } = new URL(request.url);
    const receiver = receivers.get(origin);
    return receiver
      ? exchange(clock, receiver, request)
      : (servers.get(origin) ?? elsewhere)(request);
  };
  function receiver(script: Receiver['script'] = () => ({})) {
    const origin = `https://receiver-${receivers.size + 1}.example.com`;
    const made: Receiver = { url: `${origin}/hook`, script, requests: [], accepted: [] };
    receivers.set(origin, made);
    return made;
  }
  /** Has `answer` take every request for the URL's origin. */
  const serve = (url: string, answer: Send) => void servers.set(new URL(url).origin, answer);
  return { send, serve, receiver };
}
