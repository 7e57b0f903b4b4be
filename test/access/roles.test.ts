import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ROLES } from '../../lib/admin/access/roles.ts';
import { routesByTag } from '../../lib/admin/routes/index.ts';
import { clientOf } from '../support/client.ts';
import { issueEvent } from '../support/bodies.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { startService } from '../support/service.ts';

const ROUTES = Object.values(routesByTag).flat();
const operationOf = ({ method, path }) => `${method} ${path}`;

/** The roles other than admin that may call each route. A route that is not here is for admins. */
const OPEN_TO = {
  'get /api/status': ['read', 'plan', 'queues'],
  'get /api/overview': ['read', 'plan'],
  'get /api/attention': ['read', 'plan'],
  'get /api/webhook-names': ['read', 'plan'],
  'get /api/audit': ['read', 'plan'],
  'get /api/settings': ['read', 'plan'],
  'get /api/jira': ['read', 'plan'],
  'get /api/jira/check': ['read', 'plan'],
  'get /api/sites': ['read', 'plan'],
  'get /api/sites/{name}': ['read', 'plan'],
  'get /api/sites/{name}/jira': ['read', 'plan'],
  'get /api/sites/{name}/jira/check': ['read', 'plan'],
  'get /api/teams': ['read', 'plan'],
  'get /api/teams/{name}': ['read', 'plan'],
  'get /api/event-types': ['read', 'plan'],
  'post /api/events': ['events'],
  'post /api/events/{eventType}': ['events'],
  'post /api/cron/preview': ['read', 'plan'],
  'post /api/jql/check': ['read', 'plan'],
  'get /api/webhooks': ['read', 'plan'],
  'get /api/webhooks/{id}': ['read', 'plan'],
  'get /api/webhooks/{id}/backfill': ['read', 'plan'],
  'get /api/webhooks/{id}/verify': ['read', 'plan'],
  'post /api/webhooks/check': ['plan'],
  'post /api/webhooks/preview': ['plan'],
  'post /api/webhooks/{id}/preview': ['plan'],
  'get /api/webhooks/{id}/backlog': ['read', 'plan'],
  'get /api/delivery-queue': ['read', 'plan'],
  'get /api/explain': ['read', 'plan'],
  'get /api/logs': ['read', 'plan'],
  'get /api/logs/{id}': ['read', 'plan'],
  'get /api/scripts': ['read', 'plan'],
  'get /api/scripts/{name}': ['read', 'plan'],
  'get /api/connections': ['read', 'plan'],
  'get /api/connections/{name}': ['read', 'plan'],
  'get /api/queues': ['read', 'plan'],
  'get /api/queues/{name}': ['read', 'plan', 'queues'],
  'get /api/queues/{name}/stats': ['read', 'plan', 'queues'],
  'post /api/queues/{name}/push': ['queues'],
  'post /api/queues/{name}/ack': ['queues'],
  'post /api/queues/{name}/pull': ['queues'],
  'post /api/queues/{name}/peek': ['queues'],
  'post /api/queues/{name}/consume': ['queues'],
  'post /api/messages/{id}/ack': ['queues'],
  'post /api/messages/{id}/reject': ['queues'],
  'post /api/messages/{id}/requeue': ['queues'],
};

/** What a token of each role needs beside its name. */
const TOKEN_FIELDS = { queues: { queues: ['tasks'] } };

let service, api, receiver, ids;
const holders = {};
beforeAll(async () => {
  ({ api } = service = await startService({ settings: { debounceSeconds: 0 } }));
  receiver = await startReceiver({ body: 'confidential reply' });
  const webhook = await api('POST', '/api/webhooks', {
    name: 'all',
    url: receiver.url,
    events: ['*'],
  });
  await api('POST', '/api/queues', { name: 'tasks' });
  const message = await api('POST', '/api/queues/tasks/push', { payload: 'confidential payload' });
  await service.postEvent(issueEvent('updated', 1, { summary: 'confidential summary' }));
  const logs = await eventually(async () => (await api('GET', '/api/logs')).body.items[0].id);
  ids = { sites: 'default', webhooks: webhook.body.id, messages: message.body.id, logs };
  for (const role of ROLES) {
    const { body } = await api('POST', '/api/tokens', { name: role, role, ...TOKEN_FIELDS[role] });
    holders[role] = clientOf({ ...service, token: body.token }).api;
  }
});
afterAll(() => Promise.all([service.stop(), receiver.stop()]));

const filled = (path) =>
  path.replaceAll(/([\w-]+)\/\{\w+\}/g, (_, kind) => `${kind}/${ids[kind] ?? 'tasks'}`);

test.each(ROLES)('every route, against the role %s', async (role) => {
  const statuses = {};
  const expected = {};
  for (const route of ROUTES) {
    const operation = operationOf(route);
    // The unknown parameter stops an allowed request just after the role check, so nothing changes.
    const reply = await holders[role](route.method.toUpperCase(), `${filled(route.path)}?stop=1`);
    statuses[operation] = reply.status;
    expected[operation] = role === 'admin' || OPEN_TO[operation]?.includes(role) ? 400 : 403;
  }
  expect(statuses).toEqual(expected);
});

test('the table above names only routes that exist', () => {
  expect(ROUTES.map(operationOf)).toEqual(expect.arrayContaining(Object.keys(OPEN_TO)));
});

test.each(['read', 'plan'])('the role %s sees no body and no secret', async (role) => {
  expect((await holders[role]('GET', `/api/logs/${ids.logs}`)).body.status).toBe('success');
  for (const { method, path } of ROUTES) {
    const { body } = await holders[role](method.toUpperCase(), filled(path));
    expect(JSON.stringify(body)).not.toMatch(new RegExp(`confidential|${service.jiraSecret}`));
  }
});

test.each(['/api/webhooks/preview', '/api/webhooks/{id}/preview'])(
  'the role plan may use %s on a sample, and never on a logged event',
  async (path) => {
    const preview = (role, body) => holders[role]('POST', filled(path), body);
    expect((await preview('plan', { logId: null })).status).toBe(200);
    expect((await preview('plan', { logId: ids.logs })).status).toBe(403);
    expect((await preview('admin', { logId: ids.logs })).body.body).toContain('confidential');
  },
);

test('a route says what each of its path parameters names, unless it touches the whole deployment', () => {
  const undeclared = ROUTES.filter(({ path, touches }) => {
    const named = Object.values(touches);
    const params = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => `params.${name}`);
    return touches !== 'deployment' && params.some((param) => !named.includes(param));
  });
  expect(undeclared.map(operationOf)).toEqual([]);
});
