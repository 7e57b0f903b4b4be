// Links to pages that are reached from several others.
import { withQuery } from '../../admin/client.ts';
import { unlessDefault } from '../../jira/site.ts';

/** The page with a site's address, secret and connection. */
export const siteHref = (site?: string): string =>
  withQuery('#/settings/jira', { site: unlessDefault(site) });

export type TimelineQuery = Partial<
  Record<'issueKey' | 'elementId' | 'webhookId' | 'site', string>
>;

/** The timeline of a row's issue or, if it has no key, of its element. */
export const timelineHref = ({ issueKey, elementId, site }: TimelineQuery): string =>
  withQuery('#/explain', {
    ...(issueKey ? { issueKey } : { elementId }),
    site: unlessDefault(site),
  });
