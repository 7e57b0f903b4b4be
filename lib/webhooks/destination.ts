// A webhook has exactly one destination, named by the key that holds it. A new kind needs a field in
// `definition.ts`, an entry in `RULES` here, and a line in `features/plugins.ts`.
import { isObject, type Json, own } from '../platform/json.ts';
import type { Definition } from './definition.ts';

interface Rules<Value> {
  /** The part of the value that identifies the receiver. */
  receiverOf(value: Value): string;
  /** Keys of a definition that mean nothing with this kind. */
  excludes: (keyof Definition)[];
  /**
   * For a destination that holds a credential: its key, and the key of the URL that it is sent to.
   * The whole destination is then sealed in `Credentials`, and the webhook keeps a masked copy.
   */
  secret?: { key: string; addressKey: string };
}

export type DestinationKind =
  'url' | 'script' | 'queue' | 'sqs' | 'sns' | 'eventBridge' | 's3' | 'slack';
export type Destinations = Pick<Definition, DestinationKind>;

const HTTP_ONLY: (keyof Definition)[] = ['preset', 'headers', 'oauth'];
const UNBATCHED: (keyof Definition)[] = ['batch', ...HTTP_ONLY];

const BY_ARN: Rules<{ arn: string }> = { receiverOf: ({ arn }) => arn, excludes: UNBATCHED };

const RULES: { [Kind in DestinationKind]: Rules<NonNullable<Definition[Kind]>> } = {
  // A URL's query is a credential, and so is not part of the receiver.
  url: { receiverOf: (url) => new URL(url).origin + new URL(url).pathname, excludes: [] },
  script: { receiverOf: (name) => name, excludes: ['template', ...HTTP_ONLY] },
  queue: { receiverOf: (name) => name, excludes: UNBATCHED },
  sqs: BY_ARN,
  sns: BY_ARN,
  eventBridge: BY_ARN,
  s3: { receiverOf: ({ bucket, prefix = '' }) => `${bucket}/${prefix}`, excludes: HTTP_ONLY },
  slack: {
    receiverOf: ({ apiUrl, channel }) => `${apiUrl} ${channel}`,
    excludes: ['template', ...UNBATCHED],
    secret: { key: 'token', addressKey: 'apiUrl' },
  },
};

export const DESTINATION_KINDS = Object.keys(RULES) as DestinationKind[];

export const rulesOf = (kind: DestinationKind): Rules<unknown> => RULES[kind];

/** A stored webhook keeps its URL sealed, so one with no other destination has a URL. */
export const destinationKindOf = (webhook: Destinations): DestinationKind =>
  DESTINATION_KINDS.find((kind) => webhook[kind] !== undefined) ?? 'url';

/** Identifies the receiver. If an edit changes this text, deliveries go to a different one. */
export function receiverOf(definition: Destinations): string | undefined {
  const kind = destinationKindOf(definition);
  const value = definition[kind];
  return value && `${kind} ${rulesOf(kind).receiverOf(value)}`;
}

/**
 * The destination alone, if it is of a kind that holds a credential, and otherwise nothing.
 * With `replacement`, that text takes the credential's place.
 */
export function secretDestinationOf(
  definition: Destinations,
  replacement?: string,
): Omit<Destinations, 'url'> {
  const kind = destinationKindOf(definition);
  const { secret } = rulesOf(kind);
  const value: unknown = definition[kind];
  if (!secret || !isObject(value)) return {};
  const replaced: Json = { ...value, [secret.key]: replacement ?? own(value, secret.key) };
  return { [kind]: replaced };
}

/** A short label, such as `queue work`. Pass a webhook as the API shows it, with its URL masked. */
export const describeDestination = (view: Destinations): string | undefined =>
  view.url ?? (view.slack ? `slack ${view.slack.channel}` : receiverOf(view));
