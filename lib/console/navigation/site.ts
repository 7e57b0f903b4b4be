import { unlessDefault } from '../../jira/site.ts';
import { withQuery } from '../api/client.ts';

/** The page with a site's address, secret and connection. */
export const siteHref = (site?: string): string =>
  withQuery('#/settings/jira', { site: unlessDefault(site) });
