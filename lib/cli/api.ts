import type { List } from '../admin/routes/paging.ts';
import { SECOND } from '../platform/clock.ts';
import type { Reply } from '../platform/exchange.ts';
import { idAt, parseJsonOr } from '../platform/json.ts';
import { EXIT, Failure, usageError } from './failure.ts';
import { send } from './send.ts';
import type { Target } from './target.ts';

/** A call to the API failed. `status` is the HTTP status, or 0 if there was no reply. */
export class ApiFailure extends Failure {
  readonly status: number;
  readonly field: string | undefined;

  constructor(status: number, message: string, exitCode?: number, field?: string) {
    super(message, exitCode);
    this.status = status;
    this.field = field;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is ApiFailure =>
  error instanceof ApiFailure && statuses.includes(error.status);

/** Resolves to undefined, instead of throwing, if the API answers with `status`. */
export const unlessStatus = <T>(status: number, call: Promise<T>): Promise<T | undefined> =>
  call.catch((error: unknown) => {
    if (hasStatus(error, status)) return undefined;
    throw error;
  });

/** A template tag that percent-encodes each value, so that it stays one path segment. */
export const path = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw(
    parts,
    ...values.map((value) => {
      if (/^\.{0,2}$/.test(value)) throw usageError(`"${value}" is not a name or an id.`);
      return encodeURIComponent(value.toWellFormed());
    }),
  );

export type Query = Record<string, string | number | undefined>;

export function withQuery(route: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return `${route}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

interface Editable<T> {
  /** Undefined if nothing is saved yet. */
  saved?: T;
  /** Fails with 412 if anyone has saved or removed the object since it was read. */
  put(this: void, body: object): Promise<T>;
}

export interface Api {
  /** `route` is what follows `/api`. */
  call<T>(
    method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE',
    route: string,
    body?: object,
  ): Promise<T>;
  loadForEdit<T>(route: string): Promise<Editable<T>>;
  /** Reads a list page by page, up to `most` items. A `limit` in the query is the page size. */
  list<T>(route: string, query?: Query, most?: number): Promise<T[]>;
  /** The time on the service's clock at its latest reply, to the second. */
  repliedAt(): number;
}

/** Longer than API Gateway's own timeout, so that the user sees API Gateway's error. */
const TIMEOUT_MS = 40 * SECOND;
const PAGE_SIZE = 1000;

const jsonOf = ({ body }: Reply): unknown => parseJsonOr(body, undefined);

function failureOf(reply: Reply, { url, tokenSource }: Target): ApiFailure {
  const { status } = reply;
  const problem = jsonOf(reply);
  const detail = idAt(problem, 'detail');
  if (detail === undefined) {
    const advice = status >= 500 || status === 429 ? 'Try again.' : 'Is that its address?';
    const message = `${url} answered ${status}, but not as Hookwell does. ${advice}`;
    return new ApiFailure(status, message, EXIT.noService);
  }
  if (idAt(problem, 'code') === 'token-expired')
    return new ApiFailure(status, `The token from ${tokenSource} has expired.`, EXIT.noService);
  return status === 401
    ? new ApiFailure(status, `${url} refused the token from ${tokenSource}.`, EXIT.noService)
    : new ApiFailure(status, detail, EXIT.failed, idAt(problem, 'field'));
}

export function apiOf(findTarget: () => Promise<Target>): Api {
  let repliedAt = Number.NaN;

  async function request<T>(
    method: string,
    route: string,
    body?: object,
    headers?: Record<string, string>,
  ): Promise<{ json: T; etag?: string }> {
    const target = await findTarget();
    const reply = await send({
      url: `${target.url}/api${route}`,
      method,
      headers: {
        ...headers,
        authorization: `Bearer ${target.token}`,
        'content-type': 'application/json',
      },
      body: JSON.stringify(body),
      timeoutMs: TIMEOUT_MS,
      maxReplyBytes: Infinity,
    });
    if (reply.kind !== 'reply')
      throw new ApiFailure(0, `${target.url} cannot be reached (${reply.cause}).`, EXIT.noService);
    const json = reply.status === 204 ? {} : jsonOf(reply);
    if (reply.status >= 300 || json === undefined) throw failureOf(reply, target);
    repliedAt = Date.parse(reply.headers.date ?? '') || Date.now();
    return { json: json as T, etag: reply.headers.etag };
  }

  const call = async <T>(method: string, route: string, body?: object): Promise<T> =>
    (await request<T>(method, route, body)).json;

  async function loadForEdit<T>(route: string): Promise<Editable<T>> {
    const { json: saved, etag = '*' } = (await unlessStatus(404, request<T>('GET', route))) ?? {};
    const condition = { [saved ? 'if-match' : 'if-none-match']: etag };
    return { saved, put: async (body) => (await request<T>('PUT', route, body, condition)).json };
  }

  async function list<T>(route: string, query: Query = {}, most = Infinity): Promise<T[]> {
    const items: T[] = [];
    let cursor: string | undefined;
    do {
      const limit = Math.min(most - items.length, Number(query.limit ?? PAGE_SIZE));
      const page = await call<List<T>>('GET', withQuery(route, { ...query, limit, cursor }));
      items.push(...page.items);
      ({ cursor } = page);
    } while (cursor !== undefined && items.length < most);
    return items;
  }

  return { call, loadForEdit, list, repliedAt: () => repliedAt };
}
