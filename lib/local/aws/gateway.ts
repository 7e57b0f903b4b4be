import { AsyncLocalStorage } from 'node:async_hooks';
import { isUtf8 } from 'node:buffer';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';
import { unescape as decodePercents } from 'node:querystring';
import type {
  APIGatewayProxyEventV2,
  APIGatewayProxyStructuredResultV2 as Result,
} from 'aws-lambda';
import { routes, tooLargeRequests } from '../../platform/aws/resources.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { Problem, PROBLEM_TYPE, problemBody } from '../../platform/problem.ts';
import { ACCOUNT } from './environment.ts';
import { exceedsPayloadLimit, type Invoke, LAMBDA_PAYLOAD_BYTES } from './lambda.ts';

export interface HttpRequest {
  method: string;
  /** The path and the query. */
  target: string;
  /** Names are in lower case, and the values of a repeated header are joined by commas. */
  headers: Record<string, string>;
  body: Buffer;
  sourceIp: string;
}

const TEXT_TYPE = /^(text\/|application\/(json|xml|javascript))/i;

/** A route may end in one parameter, which stands for one whole segment of the path. */
function matchRoute(
  method: string,
  path: string,
): Pick<APIGatewayProxyEventV2, 'routeKey' | 'pathParameters'> {
  const request = `${method} ${path}`;
  for (const routeKey of Object.keys(routes)) {
    const [, start = routeKey, name] = /^(.*\/)\{(\w+)\}$/.exec(routeKey) ?? [];
    if (name === undefined && request === routeKey) return { routeKey };
    const value = request.slice(start.length);
    if (name !== undefined && request.startsWith(start) && /^[^/]+$/.test(value))
      return { routeKey, pathParameters: { [name]: value } };
  }
  return { routeKey: '$default' };
}

/** The HTTP API's event, in payload format 2.0. */
export function httpEvent(
  host: Host,
  { method, target, headers, body, sourceIp }: HttpRequest,
): APIGatewayProxyEventV2 {
  const [encodedPath = '/', ...query] = target.split('?');
  // Despite its name, an HTTP API's `rawPath` is decoded, even `%2F`. Its query string is not.
  const path = decodePercents(encodedPath);
  const rawQueryString = query.join('?');
  const parameters = new URLSearchParams(rawQueryString);
  const { routeKey, pathParameters } = matchRoute(method, path);
  const isText = TEXT_TYPE.test(headers['content-type'] ?? '') && isUtf8(body);
  const domainName = headers.host ?? 'localhost';
  const now = host.clock.now();
  const { cookie, ...otherHeaders } = headers;
  return {
    version: '2.0',
    routeKey,
    rawPath: path,
    rawQueryString,
    ...(pathParameters && { pathParameters }),
    headers: { 'x-forwarded-proto': 'http', ...otherHeaders },
    ...(cookie && { cookies: cookie.split(/;\s*/) }),
    ...(parameters.size > 0 && {
      queryStringParameters: Object.fromEntries(
        [...parameters.keys()].map((name) => [name, parameters.getAll(name).join()]),
      ),
    }),
    requestContext: {
      accountId: ACCOUNT,
      apiId: 'local',
      domainName,
      domainPrefix: 'local',
      http: {
        method,
        path,
        protocol: 'HTTP/1.1',
        sourceIp,
        userAgent: headers['user-agent'] ?? '',
      },
      requestId: randomId(host),
      routeKey,
      stage: '$default',
      time: new Date(now)
        .toUTCString()
        .replace(/^.{5}(\d+) (\w+) (\d+) (\S+) GMT$/, '$1/$2/$3:$4 +0000'),
      timeEpoch: now,
    },
    ...(body.length > 0 && { body: body.toString(isText ? 'utf8' : 'base64') }),
    isBase64Encoded: body.length > 0 && !isText,
  };
}

const TOO_LARGE: Result = {
  statusCode: 413,
  headers: { 'content-type': PROBLEM_TYPE },
  body: problemBody(
    new Problem(
      413,
      `The request is over Lambda's limit of 6 MB (${LAMBDA_PAYLOAD_BYTES} bytes, once encoded as an event)`,
    ),
  ),
};

/** On AWS, a subscription to the access log tells the ingest function of such a request. */
async function refuseTooLarge(host: Host, invoke: Invoke, target: string): Promise<Result> {
  const { status, pathPrefix } = tooLargeRequests;
  const [path = ''] = target.split('?');
  if (!path.startsWith(pathPrefix)) return TOO_LARGE;
  const logEvents = [{ message: `${status} ${path} -` }];
  const data = gzipSync(JSON.stringify({ messageType: 'DATA_MESSAGE', logEvents }));
  await invoke('ingest', { awslogs: { data: data.toString('base64') } }).catch((error: unknown) =>
    host.log.error('A function failed', { name: 'ingest', error }),
  );
  return TOO_LARGE;
}

const FUNCTION_FAILED: Result = {
  statusCode: 500,
  headers: { 'content-type': 'application/json' },
  body: '{"message":"Internal Server Error"}',
};

/** Routes a request to its function, and answers as API Gateway would. */
export async function route(host: Host, invoke: Invoke, request: HttpRequest): Promise<Result> {
  const event = httpEvent(host, request);
  if (exceedsPayloadLimit(event)) return refuseTooLarge(host, invoke, request.target);
  const name = routes[event.routeKey] as Parameters<Invoke>[0];
  try {
    const result = (await invoke(name, event)) as Result;
    if (exceedsPayloadLimit(result)) throw new Error("The reply is over Lambda's limit of 6 MB");
    return result;
  } catch (error) {
    host.log.error('A function failed', { name, error });
    return FUNCTION_FAILED;
  }
}

/**
 * Resolves to undefined once the body passes the limit. The rest is discarded, so that the client
 * can read the reply.
 */
function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  return new Promise((resolve, reject) => {
    request.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > LAMBDA_PAYLOAD_BYTES) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}

const currentResponse = new AsyncLocalStorage<ServerResponse>();

export const hasClientGone = (): boolean => currentResponse.getStore()?.destroyed ?? false;

export function gateway(host: Host, invoke: Invoke): RequestListener {
  async function answer(request: IncomingMessage): Promise<Result> {
    const body = await readBody(request);
    if (!body) return refuseTooLarge(host, invoke, request.url ?? '/');
    const { method = 'GET', url: target = '/', headersDistinct, socket } = request;
    const headers = Object.fromEntries(
      Object.entries(headersDistinct).map(([name, values]) => [name, String(values)]),
    );
    return route(host, invoke, {
      method,
      target,
      headers,
      body,
      sourceIp: socket.remoteAddress ?? '',
    });
  }
  return (request, response) =>
    void currentResponse
      .run(response, answer, request)
      .then(({ statusCode = 200, headers = {}, cookies, body = '', isBase64Encoded }) => {
        response.statusCode = statusCode;
        for (const [name, value] of Object.entries(headers))
          response.setHeader(name, String(value));
        if (cookies) response.setHeader('set-cookie', cookies);
        response.end(Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8'));
      })
      .catch(() => response.destroy());
}
