import * as z from 'zod';
import { savedJira } from '../../jira/client.ts';
import { type JiraUnavailable, unlessUnavailable } from '../../jira/errors.ts';
import { estimateCount, searchAll } from '../../jira/search.ts';
import type { Site } from '../../jira/site.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid, notFound, Problem } from '../../platform/problem.ts';
import { requireWebhook } from '../../webhooks/config.ts';
import { FOR_ADMINS, FOR_READERS } from '../access/roles.ts';
import { route } from './route.ts';
import { siteRoute } from './site-route.ts';

// These routes ask Jira a question with the saved connection, and change nothing.

const TIMEOUT_MS = 8 * SECOND;

const jiraCheckSchema = z.object({
  status: z.enum(['ok', 'refused', 'unreachable']),
  error: z.string().optional(),
});

export type JiraCheck = z.infer<typeof jiraCheckSchema>;

async function trySearch(host: Host, site: Site): Promise<JiraCheck> {
  const jira = await savedJira(host, site, { timeoutMs: TIMEOUT_MS });
  await searchAll(jira, { jql: 'key = INVALID-0', fields: ['id'] });
  return { status: 'ok' };
}

function failedCheck({ reason, message }: JiraUnavailable): JiraCheck {
  if (reason === 'unconnected') throw notFound('saved Jira connection');
  return { status: reason === 'credentials' ? 'refused' : 'unreachable', error: message };
}

export const jiraCheckRoutes = [
  ...siteRoute(
    {
      method: 'get',
      path: '/jira/check',
      operationId: 'checkJiraConnection',
      summary: 'Ask Jira whether it still accepts the saved token',
      access: FOR_READERS,
      action: 'check the Jira connection',
      reply: jiraCheckSchema,
    },
    ({ host }, site) => unlessUnavailable(trySearch(host, site), failedCheck),
  ),
  route(
    {
      method: 'get',
      path: '/api/webhooks/{id}/matches',
      operationId: 'countWebhookMatches',
      summary: "Ask Jira how many issues match the webhook's JQL",
      access: FOR_ADMINS,
      action: 'read the matches of the webhook {name}',
      touches: { webhook: 'params.id' },
      reply: z.object({ count: z.number().optional().describe('Jira Cloud gives an estimate') }),
    },
    async ({ host, params }) => {
      const webhook = await requireWebhook(host, params.id);
      const { filter } = webhook.source;
      if (!filter) throw invalid('jql', 'this webhook has none');
      const count = await unlessUnavailable(
        savedJira(host, webhook).then((jira) => estimateCount(jira, filter.query)),
        ({ message }) => {
          throw new Problem(502, message);
        },
      );
      return { count };
    },
  ),
];
