// Anyone who can comment in Jira can write a link, so a reader must always see where one leads.

import { ifShortEnough } from '../templates/links.ts';
import type { Span } from './message.ts';

/** The URL in its normal form, if it is a web address that hides nothing behind a user name. */
export function webUrl(text: unknown): string | undefined {
  const url = typeof text === 'string' && ifShortEnough(text) ? URL.parse(text) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  return ifShortEnough(url.href);
}

const LOOKS_LIKE_ADDRESS = /:\/\/|[\p{L}\p{N}][.。]\p{L}{2}|\d\.\d+\.\d+\.\d/u;

function withVisibleTarget(spans: Span[], url: string, site: string | undefined): Span[] {
  const label = spans.map(({ text }) => text).join('');
  if (webUrl(label) === url) return [{ text: url, url }];
  if (LOOKS_LIKE_ADDRESS.test(label.normalize('NFKC').replace(/\p{Cf}/gu, ''))) {
    return [{ text: `${label} (` }, { text: url, url }, { text: ')' }];
  }
  const { host } = new URL(url);
  return host === URL.parse(site ?? '')?.host ? spans : [...spans, { text: ` (${host})` }];
}

/**
 * A link that leaves Jira is followed by its host. A label that could be taken for an address is
 * no link at all, and is followed by the real address.
 */
export function withVisibleTargets(spans: Span[], site: string | undefined): Span[] {
  const runs: Span[][] = [];
  for (const span of spans) {
    const run = runs.at(-1);
    if (run && run[0]!.url === span.url) run.push(span);
    else runs.push([span]);
  }
  return runs.flatMap((run) => (run[0]!.url ? withVisibleTarget(run, run[0]!.url, site) : run));
}
