import { DATA_KEY_CHANGED } from '../platform/aws/seal.ts';
import { SECOND } from '../platform/clock.ts';
import type { Reply, Send } from '../platform/exchange.ts';
import { isObject, own, parseJsonOr } from '../platform/json.ts';
import { MB } from '../platform/sizes.ts';
import type { Credentials } from './connection.ts';
import { JiraUnavailable } from './errors.ts';

export interface JiraRequest {
  method: string;
  /** Relative to the base URL, and starting with `/rest/`. */
  path: string;
  body?: unknown;
  timeoutMs?: number;
}

export interface JiraReply {
  status: number;
  /** Parsed if it is JSON, text if not, and null if empty. */
  body: unknown;
}

const TIMEOUT_MS = 30 * SECOND;
const MAX_REPLY_MB = 64;
const MAX_QUOTE_CHARS = 500;

const authorizationOf = ({ email, token }: Credentials): string =>
  email ? `Basic ${Buffer.from(`${email}:${token}`).toString('base64')}` : `Bearer ${token}`;

/** Jira may treat a bad token as anonymous, with an empty 200 or a 404. Only a header shows it. */
function refusesToken({ status, headers, body }: Reply): boolean {
  if (/FAILED|DENIED/i.test(headers['x-seraph-loginreason'] ?? '')) {
    // AUTHORISATION_FAILED means that the token is valid, but lacks a permission.
    return !/AUTHORISATION/i.test(headers['x-seraph-loginreason'] ?? '');
  }
  if (status === 401) return !body.includes('scope does not match');
  return status < 429 && headers['x-ausername'] === 'anonymous';
}

/** Makes one request to Jira. Throws if the reply is incomplete, or Jira refused the token. */
export async function callJira(
  send: Send,
  credentials: Credentials,
  { method, path, body, timeoutMs = TIMEOUT_MS }: JiraRequest,
): Promise<JiraReply & { raw: Reply }> {
  if (credentials.token === '')
    throw new JiraUnavailable('credentials', `The saved Jira credentials ${DATA_KEY_CHANGED}`);
  const raw = await send({
    url: (credentials.gatewayUrl ?? credentials.baseUrl) + path,
    method,
    headers: {
      authorization: authorizationOf(credentials),
      accept: 'application/json',
      'user-agent': 'Hookwell',
      ...(body !== undefined && { 'content-type': 'application/json' }),
    },
    body: JSON.stringify(body),
    timeoutMs,
    maxReplyBytes: MAX_REPLY_MB * MB,
  });
  if (raw.kind !== 'reply') {
    throw new JiraUnavailable('unreachable', `Jira cannot be reached: ${raw.cause}`);
  }
  if (refusesToken(raw)) {
    const cause = 'Jira refused the token: the credentials are wrong, expired or revoked';
    throw new JiraUnavailable('credentials', cause);
  }
  if (raw.truncated) {
    const cause = `Jira's reply was cut short, or was over ${MAX_REPLY_MB} MB`;
    throw new JiraUnavailable('partial', cause);
  }
  return { status: raw.status, body: parseJsonOr(raw.body, raw.body || null), raw };
}

export const succeeded = ({ status }: JiraReply): boolean => status >= 200 && status < 300;

/** Whether Jira itself refused to show something. It does so in JSON: a page of HTML comes from a proxy. */
export const isNotShown = ({ status, body }: JiraReply): boolean =>
  [403, 404].includes(status) && typeof body !== 'string';

/** The error messages in one of Jira's error bodies. */
export function errorMessagesIn(body: unknown): string[] {
  const errors = own(body, 'errors');
  return [own(body, 'errorMessages'), isObject(errors) ? Object.values(errors) : errors]
    .concat([own(body, 'message'), own(body, 'messages')])
    .flat()
    .filter((each) => typeof each === 'string');
}

/** The error for an unexpected reply. `what` names the request, such as "the search". */
export function failureOf({ status, body }: JiraReply, what: string): JiraUnavailable {
  const said = errorMessagesIn(body).join(' ').slice(0, MAX_QUOTE_CHARS);
  const detail = said ? `${status}: ${said}` : String(status);
  if (status === 400) return new JiraUnavailable('query', `Jira rejected ${what} (${detail})`);
  if (status === 401 || status === 403) {
    return new JiraUnavailable('credentials', `Jira denied the token ${what} (${detail})`);
  }
  const hint = status < 500 ? '; check the base URL and the deployment' : '';
  return new JiraUnavailable(
    'unreachable',
    `Jira gave no usable reply to ${what} (${detail})${hint}`,
  );
}
