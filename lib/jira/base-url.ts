import { invalid } from '../platform/problem.ts';

/** The paths of Jira's own pages. They follow any context path, which may itself be `/issues`. */
const PAGES = [
  /\/(browse|secure|rest|plugins|login\.jsp|servicedesk\/customer)(\/.*)?$/,
  /\/projects\/[A-Z].*$/,
];
const NAVIGATOR = /\/issues\/?$/;

function contextPathOf({ pathname, search }: URL): string {
  const page = [...PAGES, ...(search ? [NAVIGATOR] : [])].find((each) => each.test(pathname));
  return (page ? pathname.replace(page, '') : pathname).replace(/\/+$/, '');
}

export const isCloudSite = (baseUrl: string): boolean =>
  /\.(atlassian\.net|jira\.com)$/.test(baseUrl);

export const isScoped = (baseUrl: string): boolean => /\/ex\/jira\/[^/]+$/.test(baseUrl);

/** Atlassian takes a scoped token only at this address, and never at the site's own. */
export const gatewayUrlOf = (cloudId: string): string =>
  `https://api.atlassian.com/ex/jira/${encodeURIComponent(cloudId)}`;

/** Extracts Jira's base URL from any address that a user pastes, such as a link to an issue. */
export function baseUrlOf(pasted: string): string {
  const text = pasted
    .replace(/[\u200b\u2060]/g, '')
    .trim()
    .replace(/^[<"'“](.*)[>"'”]$/, '$1');
  const url = URL.parse(text.includes('://') ? text : `https://${text}`);
  if (!url || !['https:', 'http:'].includes(url.protocol)) {
    throw invalid('baseUrl', 'is not a URL such as https://your-site.atlassian.net');
  }
  if (url.username || url.password) {
    throw invalid('baseUrl', 'must not hold credentials; give them as email and token');
  }
  if (isCloudSite(url.origin)) return `https://${url.host}`;
  const scopedPath = /^\/ex\/jira\/[^/]+/.exec(url.pathname)?.[0];
  return url.origin + (scopedPath ?? contextPathOf(url));
}
