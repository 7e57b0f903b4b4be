// When a webhook was on which site. The log is listed webhook by webhook, so this is how one site's
// rows are found without reading those of the others.
import { siteOf } from '../jira/site.ts';

/** From a webhook's first move to a site until its last move away. An absent end is open. */
export interface SiteSpan {
  site: string;
  from?: number;
  until?: number;
}

export interface OnSites {
  site?: string;
  /** One for each site that the webhook has been on. Absent if it has never moved. */
  siteSpans?: SiteSpan[];
}

export const siteSpansOf = ({ site, siteSpans }: OnSites): SiteSpan[] =>
  siteSpans ?? [{ site: siteOf({ site }).site }];

/** The spans to store with a webhook that is being saved on `site`. */
export function siteSpansAfterSave(
  before: OnSites,
  site: string,
  now: number,
): SiteSpan[] | undefined {
  if (siteOf(before).site === site) return before.siteSpans;
  const spans = siteSpansOf(before);
  const current = spans.find((span) => span.site === site) ?? { site, from: now };
  return [
    ...spans.filter((span) => span !== current).map((span) => ({ until: now, ...span })),
    { site, from: current.from },
  ];
}
