// The headers that a webhook or a connection saves. Apart from their schema, so that sending needs no zod.

/** Text is hidden once it is saved. The other form is shown, and is never masked. */
export type SavedHeader = string | { value: string; secret: false };

export type SavedHeaders = Record<string, SavedHeader>;

export const headerValueOf = (header: SavedHeader): string =>
  typeof header === 'string' ? header : header.value;

/** The headers as they are sent, with their names in lower case. */
export const headersToSend = (headers: SavedHeaders = {}): Record<string, string> =>
  Object.fromEntries(
    Object.entries(headers).map(([name, header]) => [name.toLowerCase(), headerValueOf(header)]),
  );
