import { inSteps } from '../../admin/routes/in-steps.ts';
import { parseJson } from '../../platform/json.ts';
import { store } from '../state/store.ts';
import { forgetToken, token } from './token.ts';

/** An error from the API, or one that the console found in a field before sending it. */
export class ApiError extends Error {
  override name = 'ApiError';
  readonly status: number;
  readonly field: string | undefined;
  readonly code: string | undefined;

  constructor(status: number, detail: string, field?: string, code?: string) {
    super(detail);
    this.status = status;
    this.field = field;
    this.code = code;
  }

  /** The message, without the field's name in front. */
  get reason(): string {
    const text = this.field ? this.message.replace(`${this.field}: `, '') : this.message;
    return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
  }
}

export const invalid = (field: string, cause: string): ApiError =>
  new ApiError(400, `${field}: ${cause}`, field);

export const asApiError = (error: unknown): ApiError =>
  error instanceof ApiError ? error : new ApiError(0, String(error));

type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

interface Options {
  signal?: AbortSignal;
  bearer?: string | null;
  /** Makes the request conditional on this version. Null means that nothing is saved yet. */
  etag?: string | null;
}

const etags = new WeakMap<object, string>();

/** The ETag that came with an object that `api` returned. */
export const etagOf = (reply: object | undefined): string | undefined => reply && etags.get(reply);

async function readReply(reply: Response): Promise<unknown> {
  if (reply.status === 204) return undefined;
  const value = parseJson(await reply.text()) as object;
  const etag = reply.headers.get('etag');
  if (etag) etags.set(value, etag);
  return value;
}

/** While a request waits for the person to sign in again, this tells it whether they did. */
export const awaitedSignIn = store<((hasSignedIn: boolean) => void) | undefined>(undefined);

async function askToSignInAgain(): Promise<boolean> {
  awaitedSignIn.get()?.(false);
  const { promise, resolve } = Promise.withResolvers<boolean>();
  awaitedSignIn.set(resolve);
  const hasSignedIn = await promise;
  if (awaitedSignIn.get() === resolve) awaitedSignIn.set(undefined);
  return hasSignedIn;
}

/** Calls `/api/{path}`. If that needs a more recent sign-in, it asks for one, and calls again. */
export const api = <T = void>(...call: Parameters<typeof request>): Promise<T> =>
  request<T>(...call).catch(async (error: ApiError) => {
    if (error.code === 'sign-in-too-old' && (await askToSignInAgain())) return request<T>(...call);
    throw error;
  });

/** A 401 signs the user out. */
async function request<T>(
  method: Method,
  path: string,
  body?: unknown,
  { signal, etag, bearer = token.get() }: Options = {},
): Promise<T> {
  const reply = await fetch(`api/${path}`, {
    method,
    signal,
    headers: {
      ...(bearer && { authorization: `Bearer ${bearer}` }),
      'content-type': 'application/json',
      ...(etag && { 'if-match': etag }),
      ...(etag === null && { 'if-none-match': '*' }),
    },
    cache: 'no-store',
    body: JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, 'Hookwell cannot be reached. Check the connection, and try again.');
  });
  if (reply.ok) return (await readReply(reply)) as T;
  if (reply.status === 401 && bearer === token.get()) forgetToken();
  // API Gateway's own errors have no problem document.
  const problem = (await reply.json().catch(() => ({}))) as Partial<
    Record<'detail' | 'field' | 'code', string>
  >;
  const detail = problem.detail ?? `The request failed with status ${reply.status}.`;
  throw new ApiError(reply.status, detail, problem.field, problem.code);
}

/** Turns a 404 into null. */
export const orNull = <T>(call: Promise<T>): Promise<T | null> =>
  call.catch((error: ApiError) => (error.status === 404 ? null : Promise.reject(error)));

/** A template tag that encodes each value as one segment of a path. */
export const path = (text: TemplateStringsArray, ...values: string[]): string =>
  String.raw({ raw: text }, ...values.map(encodeURIComponent));

export function withQuery(base: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
  const separator = base.includes('?') ? '&' : '?';
  return given.length > 0 ? base + separator + new URLSearchParams(given).toString() : base;
}

export const deleteAll = (what: string): Promise<number> =>
  inSteps('deleted', () => api('DELETE', what));
