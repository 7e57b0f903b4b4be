// Masks credentials in API replies, in the log, and in the replies that receivers and services give.
import { type Destinations, secretDestinationOf } from './destination.ts';
import type { Credentials } from './webhook.ts';

export const HIDDEN = '***';

/** A URL's path and query are a credential at Slack and elsewhere. */
export function redactedUrl(url: string): string {
  const { origin, pathname, search } = new URL(url);
  return pathname === '/' && search === '' ? `${origin}/` : `${origin}/${HIDDEN}`;
}

export const redactedHeaders = (headers: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.keys(headers).map((name) => [name, HIDDEN]));

type Destination = Destinations & Pick<Credentials, 'headers' | 'oauth'>;

export const redactedDestination = ({
  url,
  headers,
  oauth,
  ...rest
}: Destination): Destination => ({
  ...secretDestinationOf(rest, HIDDEN),
  url: url && redactedUrl(url),
  headers: headers && redactedHeaders(headers),
  oauth: oauth && { ...oauth, tokenUrl: redactedUrl(oauth.tokenUrl), clientSecret: HIDDEN },
});

/** Shorter values are not masked, because that would garble ordinary words in every reply. */
const SHORTEST_SECRET = 6;

function secretsInUrl(url: string | undefined): string[] {
  if (url === undefined) return [];
  const { pathname, search, searchParams } = new URL(url);
  return [
    pathname,
    search.slice(1),
    ...pathname.split('/'),
    ...search.split(/[&=]/),
    ...searchParams.values(),
  ];
}

/** A header's value, each word after a scheme such as `Bearer`, and the password inside `Basic`. */
export function secretsInHeader(value: string): string[] {
  const words = value.replace(/^[a-z-]+ /i, '').split(' ');
  const basic = /^Basic /i.test(value) ? Buffer.from(value.slice(6), 'base64').toString() : '';
  return [value, ...words, basic, basic.slice(basic.indexOf(':') + 1)];
}

/** Receivers quote what they were sent ("Cannot POST /T00/B00/key"), and replies are logged. */
export function scrubbed(
  text: string,
  { url, headers = {}, oauth, secret, previous }: Credentials,
  ...more: string[]
): string {
  return maskSecrets(text, [
    secret,
    previous?.secret,
    oauth?.clientSecret,
    ...more,
    ...Object.values(headers).flatMap(secretsInHeader),
    ...secretsInUrl(url),
    ...secretsInUrl(oauth?.tokenUrl),
  ]);
}

/** Hides each secret, as it is and as a URL or JSON would spell it. */
export function maskSecrets(text: string, given: (string | undefined)[]): string {
  const secrets = given
    .filter((each): each is string => each !== undefined && each.length >= SHORTEST_SECRET)
    .flatMap((each) => [
      each,
      encodeURIComponent(each.toWellFormed()),
      new URLSearchParams({ '': each }).toString().slice(1),
      JSON.stringify(each).slice(1, -1),
      each.replaceAll('/', '\\/'),
    ])
    .sort((a, b) => b.length - a.length);
  return secrets.reduce((result, each) => result.replaceAll(each, HIDDEN), text);
}
