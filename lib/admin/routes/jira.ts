import * as z from 'zod';
import { type Connection, describeConnection } from '../../jira/connection.ts';
import { compileFilter } from '../../jira/jql/compile.ts';
import type { SiteRecord } from '../../jira/site-store.ts';
import type { Host } from '../../platform/host.ts';
import { notFound } from '../../platform/problem.ts';
import { loadOwnTeam } from '../../webhooks/config.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { FOR_ADMINS, FOR_READERS } from '../access/roles.ts';
import { loadCatchUpStatus } from '../../features/catch-up/progress.ts';
import { isoTime } from '../../platform/clock.ts';
import { catchUpChanges } from '../sites/catch-up-settings.ts';
import { changeCatchUp, connectSite, disconnectSite } from '../sites/manage.ts';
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
  catchUpSeconds: catchUpChanges.shape.catchUpSeconds.unwrap(),
  catchUpUnset: z
    .literal(true)
    .optional()
    .describe('Catch-up is off because nobody has set catchUpSeconds'),
  jql: z.string().optional().describe('Catch-up reads only the issues that match'),
  pollOnly: catchUpChanges.shape.pollOnly,
  catchUp: z
    .object({
      through: z.iso.datetime().describe("The time up to which Jira's history has been read"),
      recovered: z.number().describe('How many events it recovered in the last 24 hours'),
    })
    .optional(),
});

export const newConnection = z.strictObject({
  ...settings,
  token: z.string().max(4096),
  ...catchUpChanges.shape,
});

export type ConnectionView = z.infer<typeof connectionView>;

function viewOf(connection: Omit<Connection, 'token'>, site: SiteRecord): ConnectionView {
  const { baseUrl, deployment, email, siteUrl, gatewayUrl } = connection;
  const { catchUpSeconds = 0, jql, pollOnly } = site;
  const catchUpUnset = site.catchUpSeconds === undefined || undefined;
  return {
    baseUrl,
    deployment,
    email,
    siteUrl,
    gatewayUrl,
    catchUpSeconds,
    catchUpUnset,
    jql,
    pollOnly,
  };
}

export async function loadConnectionView(
  host: Host,
  site: SiteRecord,
): Promise<ConnectionView | undefined> {
  const connection = await describeConnection(host, site);
  return connection && viewOf(connection, site);
}

/** Adds how far catch-up has read. That is no part of the ETag, since it changes by itself. */
export async function withStatus(
  host: Host,
  site: SiteRecord,
  view: ConnectionView,
): Promise<ConnectionView> {
  const beforeFirstRun = site.catchUpSince && { through: site.catchUpSince, recovered: 0 };
  const status = (await loadCatchUpStatus(host, site)) ?? beforeFirstRun;
  return status ? { ...view, catchUp: { ...status, through: isoTime(status.through) } } : view;
}

async function requireConnectionView(host: Host, site: SiteRecord): Promise<ConnectionView> {
  const shown = await loadConnectionView(host, site);
  if (!shown) throw notFound('saved Jira connection');
  return shown;
}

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
            'About catch-up being off, a Jira that was replaced, and webhooks that Jira had not checked before',
          ),
      }),
      hasETag: true,
    },
    async ({ host, etag, body }, before) => {
      etag.check(versionOf(await loadConnectionView(host, before), before));
      const { baseUrl, deployment, email, token, ...options } = body;
      const credentials = { baseUrl, deployment, email, token };
      const { connection, site, warnings } = await connectSite(host, before, credentials, options);
      const shown = viewOf(connection, site);
      etag.set(versionOf(shown, site));
      return { ...shown, ...(warnings.length > 0 && { warnings }) };
    },
  ),

  ...siteRoute(
    {
      method: 'patch',
      path: '/jira',
      summary: "Change the Jira connection's catch-up settings, without its token",
      access: FOR_ADMINS,
      action: 'change the catch-up settings',
      body: catchUpChanges,
      reply: connectionView,
      hasETag: true,
    },
    async ({ host, etag, body }, before) => {
      const connection = await requireConnectionView(host, before);
      etag.check(versionOf(connection, before));
      const site = await changeCatchUp(host, before, body);
      const shown = viewOf(connection, site);
      etag.set(versionOf(shown, site));
      return shown;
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
      const saved = await requireConnectionView(host, site);
      etag.set(versionOf(saved, site));
      return withStatus(host, site, saved);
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
      const projects = (await loadOwnTeam(host))?.projects;
      const { filter, warnings } = await compileFilter(host, site, body.jql, projects);
      return { needsJira: filter.needsJira, warnings };
    },
  ),
];
