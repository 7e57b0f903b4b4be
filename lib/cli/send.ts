import type { Send } from '../platform/exchange.ts';

/** `fetch` gives every failure the same message, and puts the real reason in `cause`. */
export function causeOf(error: Error): string {
  const { code, message } = (error.cause ?? error) as NodeJS.ErrnoException;
  return typeof code === 'string' ? code : message;
}

/** The CLI's HTTP client for Jira and for local receivers. It follows no redirects, because every request carries a credential. */
export const send: Send = async ({ url, method, headers, body, timeoutMs }) => {
  try {
    const reply = await fetch(url, {
      method,
      headers,
      body: body?.toString(),
      redirect: 'manual',
      signal: AbortSignal.timeout(timeoutMs),
    });
    return {
      kind: 'reply',
      status: reply.status,
      headers: Object.fromEntries(reply.headers),
      body: await reply.text(),
      truncated: false,
    };
  } catch (error) {
    return { kind: 'unreachable', cause: causeOf(error as Error), mayHaveLanded: true };
  }
};
