// Tests send what no typed client would, and read the status and headers of each reply.
import { randomUUID } from 'node:crypto';
import { eventsPathOf } from '../../lib/jira/site.ts';
import { eventHeaders } from '../../lib/local/post-event.ts';
import { parseJson } from '../../lib/platform/json.ts';

export interface ApiReply {
  status: number;
  headers: Headers;
  /** Parsed, if it is JSON. */
  // oxlint-disable-next-line typescript/no-explicit-any
  body: any;
}

export interface Client {
  /** Calls the REST API as its admin. `path` starts with `/api/`. */
  api(
    this: void,
    method: string,
    path: string,
    body?: unknown,
    headers?: object,
  ): Promise<ApiReply>;
  /** Posts an event as Jira would. The identifier is random unless given; `null` sends none. */
  postEvent(
    this: void,
    body: unknown,
    options?: { identifier?: string | null; site?: string },
  ): Promise<ApiReply>;
}

/** Text and bytes are sent as they are. */
const bytesOf = (body: unknown): Buffer<ArrayBuffer> =>
  body instanceof Uint8Array
    ? Buffer.from(body)
    : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));

export function clientOf(
  { url, token, jiraSecret }: Record<'url' | 'token' | 'jiraSecret', string>,
  send: (url: string, init: RequestInit) => Promise<Response> = fetch,
): Client {
  async function call(
    method: string,
    path: string,
    headers: object,
    body?: Buffer<ArrayBuffer>,
  ): Promise<ApiReply> {
    const reply = await send(url + path, {
      method,
      body,
      headers: { ...(body && { 'content-type': 'application/json' }), ...headers },
    });
    const text = await reply.text();
    const isJson = text !== '' && reply.headers.get('content-type')?.includes('json');
    return { status: reply.status, headers: reply.headers, body: isJson ? parseJson(text) : text };
  }
  return {
    api: (method, path, body, headers) =>
      call(
        method,
        path,
        { authorization: `Bearer ${token}`, ...headers },
        body === undefined ? undefined : bytesOf(body),
      ),
    postEvent(body, { identifier = randomUUID(), site } = {}) {
      const bytes = bytesOf(body);
      return call('POST', eventsPathOf(site), eventHeaders(jiraSecret, bytes, identifier), bytes);
    },
  };
}
