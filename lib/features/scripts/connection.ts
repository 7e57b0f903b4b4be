import { type Sealed, tryUnseal } from '../../platform/aws/seal.ts';
import type { Host } from '../../platform/host.ts';
import type { OAuthClient } from '../../platform/http/oauth.ts';
import type { SavedHeaders } from '../../webhooks/headers.ts';
import {
  headerName,
  headersSchema,
  headerValue,
  savedHeader,
  TRANSPORT_HEADER,
} from '../../webhooks/schema-parts.ts';
import { type Definition, type Definitions, definitions } from '../queues/definitions.ts';

/** Some proxies route a request to another host or path by these. */
const ROUTING_HEADER =
  /^(forwarded|x[-_](forwarded[-_].*|original[-_](ur[li]|host)|rewrite[-_]url|host))$/i;

const isReserved = (name: string): boolean =>
  [TRANSPORT_HEADER, ROUTING_HEADER, /^accept-encoding$/i].some((pattern) => pattern.test(name));

const allowedName = headerName.refine(
  (name) => !isReserved(name),
  'is reserved, and cannot be set',
);

export const connectionHeaders = headersSchema(allowedName, savedHeader);

/** The headers that a script adds to a request. */
export const requestHeaders = headersSchema(allowedName, headerValue);

export interface ConnectionCredentials {
  headers?: SavedHeaders;
  oauth?: OAuthClient;
}

/** A service that scripts may call by name. */
export interface Connection extends Definition {
  baseUrl: string;
  credentials: Sealed<ConnectionCredentials>;
}

export const connectionStore = (host: Host): Definitions<Connection> =>
  definitions(host, 'connection');

export const UNREADABLE_CREDENTIALS =
  "The connection's credentials were saved with another data key, and must be entered again";

/** Undefined if the data key has changed since they were saved. */
export async function loadCredentials(
  host: Host,
  { credentials }: Connection,
): Promise<ConnectionCredentials | undefined> {
  return tryUnseal(host, credentials);
}
