import { unescape } from 'node:querystring';
import { invalid } from '../../platform/problem.ts';

/** A chain of proxies may decode a path once each. */
const MAX_DECODINGS = 4;

/** The path as the most lenient server would read it, or undefined if it is encoded too deeply. */
function fullyDecoded(path: string): string | undefined {
  let text = path;
  for (let round = 0; round < MAX_DECODINGS; round++) {
    const next = unescape(text).normalize('NFKC');
    if (next === text) return text;
    text = next;
  }
  return undefined;
}

/** Tomcat reads `..;x` as `..`, and Windows drops the spaces after it. */
const DOT_SEGMENT = /(^|[/\\])\s*\.[.\s]*([/\\;?#]|$)/;
/** Control characters, bytes that are not UTF-8, and the `%u002e` that IIS decodes. */
const AMBIGUOUS = /[\p{Cc}\ufffd]|%u[\da-f]{4}/iu;

/** Appends a script's path to a connection's base URL, unless a server could read it as leaving that URL. */
export function connectionUrl(baseUrl: string, path: string): string {
  if (/^([a-z][a-z\d+.-]*:)?[/\\]{2}/i.test(path))
    throw invalid(
      'path',
      "must be a path such as /cases, which is added to the connection's baseUrl",
    );
  const [route = ''] = path.split(/[?#]/, 1);
  const decoded = fullyDecoded(route);
  if (decoded === undefined || DOT_SEGMENT.test(decoded) || AMBIGUOUS.test(decoded))
    throw invalid(
      'path',
      "must stay under the connection's baseUrl: no dot segments, control characters or bad encoding",
    );
  if (route === '') return new URL(baseUrl + path).href;
  return new URL(`${baseUrl.replace(/\/+$/, '')}/${path.replace(/^\//, '')}`).href;
}
