import { expect, test } from '@jest/globals';
import { ORIGINAL_SITE } from '../../lib/jira/site.ts';
import { table } from '../../lib/platform/aws/table.ts';
import { baseUrlOf } from '../../lib/jira/base-url.ts';
import { checkConnection } from '../../lib/jira/check.ts';
import { loadConnection, saveConnection, siteUrlOf } from '../../lib/jira/connection.ts';
import { savedJira } from '../../lib/jira/client.ts';
import { searchAll } from '../../lib/jira/search.ts';
import { createJira } from '../../lib/local/jira/jira.ts';
import { startJira } from '../../lib/local/jira/server.ts';
import { DEPLOYMENTS, useJira } from './setup.ts';

const setUp = useJira();

test.each([
  [' team.atlassian.net\n', 'https://team.atlassian.net'],
  [
    '<HTTP://Team.Atlassian.net/jira/software/projects/ABC/boards/1?x=1>',
    'https://team.atlassian.net',
  ],
  [
    'https://api.atlassian.com/ex/jira/12-ab/rest/api/3/',
    'https://api.atlassian.com/ex/jira/12-ab',
  ],
  ['https://example.com:8443/jira/browse/ABC-1#top', 'https://example.com:8443/jira'],
  ['example.com:8443/secure/Dashboard.jspa', 'https://example.com:8443'],
  ['https://example.com/jira//', 'https://example.com/jira'],
  ['https://example.com/issues/browse/ABC-1', 'https://example.com/issues'],
  ['https://example.com/issues/?jql=project%3DABC', 'https://example.com'],
  ['https://example.com/issues', 'https://example.com/issues'],
  ['https://example.com/jira/projects/ABC/issues/ABC-1', 'https://example.com/jira'],
])('%j is read as %s', (pasted, baseUrl) => {
  expect(baseUrlOf(pasted)).toBe(baseUrl);
});

test.each(['', 'ftp://example.com', 'https://me:secret@example.com', 'not a url'])(
  '%j is refused',
  (pasted) => {
    expect(() => baseUrlOf(pasted)).toThrow(/^baseUrl: /);
  },
);

test("a scoped token's site is learnt, and the token is stored sealed", async () => {
  const { host, jira } = await setUp({ scoped: true, connected: false });
  const { token } = jira.connection;
  await saveConnection(
    host,
    ORIGINAL_SITE,
    await checkConnection(host, { ...jira.connection, token: ` ${token}\r\n` }),
  );
  expect(await siteUrlOf(host, ORIGINAL_SITE)).toBe('https://site.example.com');
  expect(await loadConnection(host, ORIGINAL_SITE)).toMatchObject(jira.connection);
  expect(JSON.stringify(await table(host, 'config').get({ pk: 'jira', sk: '-' }))).not.toContain(
    token,
  );
});

test.each([
  [{ token: 'wrong' }, 'token'],
  [{ token: 'tökén' }, 'token'],
  [{ email: undefined }, 'email'],
  [{ baseUrl: 'https://other.example.com' }, 'baseUrl'],
  [{ baseUrl: 'https://jira.example.com/wiki' }, 'baseUrl'],
  [{ baseUrl: 'team.atlassian.net', deployment: 'datacenter' as const }, 'deployment'],
])('%j is refused at %s, and raises no alarm', async (fault, field) => {
  const { host, jira, isReportedRefused } = await setUp();
  await expect(checkConnection(host, { ...jira.connection, ...fault })).rejects.toMatchObject({
    status: 400,
    field,
  });
  expect(await isReportedRefused()).toBe(false);
});

test.each(DEPLOYMENTS)('a %s connection is checked over real HTTP', async (deployment) => {
  const { host } = await setUp();
  const jira = await startJira({ deployment });
  const direct = {
    ...host,
    send: undefined,
    env: { ...host.env, HOOKWELL_ALLOW_TARGETS: '127.0.0.1' },
  };
  const checked = await checkConnection(direct, jira.connection).finally(jira.stop);
  expect(checked).toEqual({ ...jira.connection, siteUrl: jira.url });
});

/** A site that refuses the token, and a gateway that takes it. Neither has a socket. */
async function setUpScoped(url: string) {
  const {
    host,
    jira: gateway,
    network,
    clock,
  } = await setUp({ scoped: true, url: 'https://api.atlassian.com', connected: false });
  const site = createJira({ clock, url, instanceId: gateway.connection.baseUrl.split('/').at(-1) });
  site.behaviour.tokenRevoked = true;
  network.send = (request) => (request.url.startsWith(url) ? site : gateway).send(request);
  return { host, gateway, given: site.connection };
}

test("a scoped token that is given with the site's own URL is used at Atlassian's gateway", async () => {
  const { host, gateway, given } = await setUpScoped('https://team.atlassian.net');
  const checked = await checkConnection(host, given);
  expect(checked).toMatchObject({
    ...given,
    siteUrl: given.baseUrl,
    gatewayUrl: gateway.connection.baseUrl,
  });
  await saveConnection(host, ORIGINAL_SITE, checked);
  gateway.create();
  const jira = await savedJira(host, ORIGINAL_SITE);
  expect(await searchAll(jira, { jql: 'project = ABC', fields: ['id'] })).toHaveLength(1);

  await expect(checkConnection(host, { ...given, token: 'wrong' })).rejects.toMatchObject({
    field: 'token',
    message: expect.stringContaining('read:jira-work'),
  });
});

test("a token for a host that is not Atlassian's is never sent to the gateway", async () => {
  const { host, gateway, given } = await setUpScoped('https://jira.example.com');
  await expect(checkConnection(host, given)).rejects.toMatchObject({ field: 'token' });
  expect(gateway.calls).toEqual([]);
});
