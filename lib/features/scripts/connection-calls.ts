import * as z from 'zod';
import { SECOND } from '../../platform/clock.ts';
import type { Exchange, Reply } from '../../platform/exchange.ts';
import type { Host } from '../../platform/host.ts';
import { basicCredentials, sendWithToken } from '../../platform/http/oauth.ts';
import { sendOf } from '../../platform/http/send.ts';
import { parseJsonOr, wellFormed } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { MB } from '../../platform/sizes.ts';
import { headersToSend } from '../../webhooks/headers.ts';
import {
  maskSecrets,
  maskText,
  PUBLIC_HEADER,
  secretsInHeaders,
} from '../../webhooks/redaction.ts';
import { httpMethod, parseArguments } from './arguments.ts';
import { connectionUrl } from './connection-url.ts';
import {
  type ConnectionCredentials,
  connectionStore,
  loadCredentials,
  requestHeaders,
  UNREADABLE_CREDENTIALS,
} from './connection.ts';
import { MAX_REPLY_BYTES, REQUEST_TIMEOUT_SECONDS } from './limits.ts';

const requestArguments = {
  connection: z.string("must be a connection's name"),
  path: z.string().trim().max(8192).default(''),
  options: z
    .strictObject({
      method: httpMethod,
      headers: requestHeaders.default({}),
      body: z.unknown().optional(),
    })
    .prefault({}),
};

interface Response {
  ok: boolean;
  status: number;
  headers: Record<string, string>;
  body: unknown;
}

type OpenConnection = ConnectionCredentials & { baseUrl: string };

function secretsOf({ headers = {}, oauth }: ConnectionCredentials): string[] {
  const inHeaders = secretsInHeaders(headers);
  return oauth ? [...inHeaders, oauth.clientSecret, basicCredentials(oauth)] : inHeaders;
}

function parseBody(text: string, contentType = 'json'): unknown {
  if (text === '') return null;
  return /json/i.test(contentType) || /^\s*[[{]/.test(text) ? parseJsonOr(text, text) : text;
}

/** A service may quote the request in its reply, so the connection's secrets are masked there. */
function responseOf({ status, headers, body, truncated }: Reply, secrets: string[]): Response {
  if (truncated)
    throw new Problem(
      502,
      `The ${status} reply was cut off, or is over the reply size limit of ${MAX_REPLY_BYTES / MB} MB`,
    );
  const shown = Object.entries(headers)
    .filter(([name]) => name !== 'set-cookie')
    .map(([name, value]) => [name, maskText(value, secrets)]);
  return {
    ok: status >= 200 && status < 300,
    status,
    headers: Object.fromEntries(shown),
    body: parseBody(maskSecrets(body, secrets), headers['content-type']),
  };
}

/** The `request` global of one run, which may use the connections in `allowed`. */
export function connectionCalls(
  host: Host,
  allowed: string[],
): (args: unknown[]) => Promise<Response> {
  const opened = new Map<string, OpenConnection>();

  async function open(name: string): Promise<OpenConnection> {
    if (!allowed.includes(name))
      throw invalid('connection', `"${name.slice(0, 100)}" is not in this script's connections`);
    const known = opened.get(name);
    if (known) return known;
    const saved = await connectionStore(host).get(name);
    const credentials = await loadCredentials(host, saved);
    if (!credentials) throw new Problem(503, `${name}: ${UNREADABLE_CREDENTIALS}`);
    const connection = { baseUrl: saved.baseUrl, ...credentials };
    opened.set(name, connection);
    return connection;
  }

  return async (args) => {
    const { connection: name, path, options } = parseArguments(requestArguments, args);
    const connection = await open(name);
    const url = connectionUrl(connection.baseUrl, path);
    const { method, body = null } = options;
    const isJson = body !== null && typeof body !== 'string';
    const secrets = secretsOf(connection);

    function send(token?: string): Promise<Exchange> {
      if (token) secrets.push(token);
      const saved = headersToSend(connection.headers);
      const own = headersToSend(options.headers);
      const replaceable = Object.entries(own).filter(([header]) => PUBLIC_HEADER.test(header));
      return sendOf(host)({
        url,
        method,
        headers: {
          'user-agent': 'Hookwell',
          ...(isJson && { 'content-type': 'application/json' }),
          ...own,
          ...saved,
          ...Object.fromEntries(replaceable),
          ...(token && { authorization: `Bearer ${token}` }),
        },
        body: isJson ? JSON.stringify(wellFormed(body)) : ((body as string | null) ?? undefined),
        timeoutMs: REQUEST_TIMEOUT_SECONDS * SECOND,
        maxReplyBytes: MAX_REPLY_BYTES,
      });
    }

    const { oauth } = connection;
    const exchange = await (oauth ? sendWithToken(host, oauth, send) : send());
    if (exchange.kind !== 'reply') throw new Problem(502, `${name}: ${exchange.cause}`);
    return responseOf(exchange, secrets);
  };
}
