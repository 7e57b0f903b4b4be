import * as z from 'zod';
import { describeConnection } from '../../jira/connection.ts';
import { compileFilter } from '../../jira/jql/compile.ts';
import type { SiteRecord } from '../../jira/site-store.ts';
import { notFound } from '../../platform/problem.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { FOR_ADMINS, FOR_READERS } from '../access/roles.ts';
import { connectSite, disconnectSite } from '../sites/manage.ts';
import { route } from './route.ts';
import { siteRoute } from './site-route.ts';

const settings = {
  baseUrl: z
    .string()
    .max(2048)
    .describe('The site, or https://api.atlassian.com/ex/jira/{cloudId} for a scoped token'),
  deployment: z.enum(['cloud', 'datacenter']),
  email: z.string().max(320).optional().describe("Cloud only: the token's account"),
};

export const connectionView = z.object({
  ...settings,
  siteUrl: z.string().optional().describe('Where people browse issues'),
  gatewayUrl: z
    .string()
    .optional()
    .describe('Where calls go, if the token turned out to be scoped'),
});

export const newConnection = z.strictObject({ ...settings, token: z.string().max(4096) });

export type ConnectionView = z.infer<typeof connectionView>;

/** What the ETag is made from. The revision stands for the token, which no reply shows. */
const versionOf = (
  shown: ConnectionView | undefined,
  { connectionRevision }: Pick<SiteRecord, 'connectionRevision'>,
): object | undefined => shown && { ...shown, connectionRevision };

export const jiraRoutes = [
  ...siteRoute(
    {
      method: 'put',
      path: '/jira',
      summary: 'Check and save the Jira connection',
      access: FOR_ADMINS,
      action: 'save the Jira connection',
      body: newConnection.extend({
        replace: z
          .boolean()
          .default(false)
          .describe('Needed if the site is connected to another Jira, which it then leaves'),
      }),
      reply: connectionView.extend({
        warnings: z
          .array(z.string())
          .optional()
          .describe(
            'About a Jira that was replaced, and webhooks that Jira had not checked before',
          ),
      }),
      hasETag: true,
    },
    async ({ host, etag, body: { replace, ...credentials } }, site) => {
      etag.check(versionOf(await describeConnection(host, site), site));
      const { connection, warnings, ...saved } = await connectSite(
        host,
        site,
        credentials,
        replace,
      );
      const { token: _, ...shown } = connection;
      etag.set(versionOf(shown, saved));
      return { ...shown, ...(warnings.length > 0 && { warnings }) };
    },
  ),

  ...siteRoute(
    {
      method: 'get',
      path: '/jira',
      summary: 'Show the Jira connection, without its token',
      access: FOR_READERS,
      action: 'read the Jira connection',
      reply: connectionView,
      hasETag: true,
    },
    async ({ host, etag }, site) => {
      const saved = await describeConnection(host, site);
      if (!saved) throw notFound('saved Jira connection');
      etag.set(versionOf(saved, site));
      return saved;
    },
  ),

  ...siteRoute(
    {
      method: 'delete',
      path: '/jira',
      summary: 'Forget the Jira connection',
      access: FOR_ADMINS,
      action: 'delete the Jira connection',
    },
    ({ host }, site) => disconnectSite(host, site),
  ),

  route(
    {
      method: 'post',
      path: '/api/jql/check',
      summary: 'Check a filter as saving it would',
      access: FOR_READERS,
      action: 'check a filter',
      audited: false,
      touches: { jql: 'body.jql', site: 'body.site' },
      body: z.strictObject({ jql: z.string(), site: z.string().trim().optional() }),
      reply: z.object({ needsJira: z.boolean(), warnings: z.array(z.string()) }),
    },
    async ({ host, body }) => {
      const site = await requireSite(host, body.site, 'site');
      const { filter, warnings } = await compileFilter(host, site, body.jql);
      return { needsJira: filter.needsJira, warnings };
    },
  ),
];
