import { hash } from 'node:crypto';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { afterAll, beforeAll, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { create } from '../../lambdas/admin.ts';
import { endSessionById } from '../../lib/admin/access/sessions.ts';
import { httpEvent } from '../../lib/local/aws/gateway.ts';
import { clientOptions } from '../../lib/platform/aws/client-options.ts';
import { toAttributes } from '../../lib/platform/aws/items.ts';
import { table } from '../../lib/platform/aws/table.ts';
import { HOUR, MINUTE, systemClock } from '../../lib/platform/clock.ts';
import { envFor, hookwell } from '../cli/rig.ts';
import { createVisitor, startProvider } from '../support/identity-provider.ts';
import { startService } from '../support/service.ts';

let service, api, provider;
let aheadMs = 0;
beforeAll(async () => {
  service = await startService({ clock: { ...systemClock, now: () => Date.now() + aheadMs } });
  ({ api } = service);
  provider = await startProvider(service.url);
});
afterAll(() => Promise.all([service.stop(), provider.stop()]));

const save = (changes = {}) => api('PUT', '/api/sso', { ...provider.settings, ...changes });
beforeEach(async () => {
  const { status, body } = await save();
  if (status !== 200) throw new Error(body.detail);
});

async function signedIn(account) {
  const visitor = createVisitor(service.url);
  await visitor.signIn(account);
  return visitor;
}
const statusOf = async (visitor) => (await visitor.api('GET', '/api/status')).status;
const latestEntry = async () => (await api('GET', '/api/audit?limit=1')).body.items[0];

async function refusedSignIn(account) {
  const visitor = createVisitor(service.url);
  const problem = await (await visitor.signIn(account)).json();
  expect(await statusOf(visitor)).toBe(401);
  return problem;
}

describe('signing in', () => {
  test.each([
    ['admin', 'admin@example.com', 'admin'],
    ['reader', 'reader@example.com', 'read'],
    ['guest', 'guest@example.com', 'read'],
  ])('%s is %s, with the role %s', async (account, name, role) => {
    const { body } = await (await signedIn(account)).api('GET', '/api/status');
    expect(body.caller).toMatchObject({ kind: 'person', name, role });
    expect(await latestEntry()).toMatchObject({
      actor: name,
      subject: account,
      description: `signed in with the role ${role}`,
    });
  });

  test('an unverified address, or a group named like one, gives no role', async () => {
    expect(await refusedSignIn('impostor')).toMatchObject({ status: 403, code: 'no-role' });
    expect(await latestEntry()).toMatchObject({
      actor: 'guest@example.com (unverified)',
      outcome: 'refused',
      description: expect.stringMatching(
        /^tried to sign in, and was refused. None of their groups/,
      ),
    });
  });

  test('a refusal by the provider is reported as one', async () => {
    expect(await refusedSignIn('stranger')).toMatchObject({
      status: 403,
      code: 'provider-refused',
    });
  });

  test('a wrong client secret is named in the audit trail', async () => {
    await save({ clientSecret: 'wrong' });
    expect(await refusedSignIn('admin')).toMatchObject({ status: 502, code: 'provider-failed' });
    expect((await latestEntry()).reason).toContain('invalid_client');
  });

  test.each([
    ['puts the claims in the ID token', { conformIdTokenClaims: false }],
    ['takes only HTTP Basic', { clientAuthMethods: ['client_secret_basic'] }],
  ])('works with a provider that %s', async (_, configuration) => {
    const other = await startProvider(service.url, configuration);
    await save(other.settings);
    const status = await statusOf(await signedIn('admin'));
    await other.stop();
    expect(status).toBe(200);
  });

  test('a callback works once, in the browser that began it, and not after 15 minutes', async () => {
    const visitor = createVisitor(service.url);
    const codeOf = async (reply) => (await (await reply).json()).code;
    const [first, second] = [
      await visitor.visitProvider('admin'),
      await visitor.visitProvider('admin'),
    ];
    expect(await codeOf(createVisitor(service.url).request(first))).toBe('sign-in-expired');
    const copy = { cookie: [...visitor.cookies].map((pair) => pair.join('=')).join('; ') };
    expect((await visitor.request(first)).status).toBe(302);
    expect(await codeOf(fetch(first, { headers: copy }))).toBe('provider-failed');
    aheadMs += 16 * MINUTE;
    expect(await codeOf(visitor.request(second))).toBe('sign-in-expired');
  });

  test.each([
    ['#/logs?status=failed', '/#/logs?status=failed'],
    ['/example.com', '/'],
  ])('asking to return to %s leads to %s', async (page, location) => {
    const reply = await createVisitor(service.url).signIn(
      'admin',
      `?page=${encodeURIComponent(page)}`,
    );
    expect(reply.headers.get('location')).toBe(location);
  });

  test('with the provider down, sessions and tokens still work, and roles can be changed', async () => {
    const other = await startProvider(service.url);
    await save(other.settings);
    const visitor = await signedIn('admin');
    await other.stop();
    const login = await fetch(`${service.url}/auth/login`, { redirect: 'manual' });
    expect((await login.json()).code).toBe('provider-failed');
    expect(await statusOf(visitor)).toBe(200);
    expect((await save({ ...other.settings, roles: { read: ['staff'] } })).status).toBe(200);
  });

  test('behind API Gateway, the cookie is secure and the redirect URI is https', async () => {
    const headers = { host: 'hookwell.example.com', 'x-forwarded-proto': 'https' };
    const request = {
      method: 'GET',
      target: '/auth/login',
      headers,
      body: Buffer.alloc(0),
      sourceIp: '',
    };
    const reply = await create(service.host)(httpEvent(service.host, request));
    expect(reply.cookies).toEqual([expect.stringMatching(/^__Host-.*; HttpOnly; Secure/)]);
    expect(new URL(String(reply.headers?.location)).searchParams.get('redirect_uri')).toBe(
      'https://hookwell.example.com/auth/callback',
    );
  });
});

describe('a session', () => {
  test("has its role's rights, and the audit trail names the person", async () => {
    const [admin, reader] = [await signedIn('admin'), await signedIn('reader')];
    expect((await admin.api('POST', '/api/queues', { name: 'orders' })).status).toBe(201);
    expect((await reader.api('DELETE', '/api/queues/orders')).status).toBe(403);
    const { items } = (await api('GET', '/api/audit?object=orders')).body;
    expect(items.map(({ actor, description }) => `${actor} ${description}`)).toEqual([
      'reader@example.com tried to delete the queue "orders", and was refused',
      'admin@example.com created the queue "orders"',
    ]);
  });

  test("is accepted only from the console's origin", async () => {
    const visitor = await signedIn('admin');
    const statuses = async (headers) => [
      (await visitor.api('GET', '/api/settings', undefined, headers)).status,
      (await visitor.api('POST', '/api/delivery-queue/flush', undefined, headers)).status,
    ];
    expect(await statuses({ origin: service.url })).toEqual([200, 200]);
    expect(await statuses({ 'sec-fetch-site': 'same-origin' })).toEqual([200, 200]);
    expect(await statuses({})).toEqual([200, 403]);
    for (const headers of [
      { origin: provider.url },
      { origin: 'null' },
      { 'sec-fetch-site': 'same-site' },
      { 'sec-fetch-site': 'cross-site', origin: service.url },
      { 'sec-fetch-site': 'same-origin', origin: provider.url },
    ]) {
      expect([headers, await statuses(headers)]).toEqual([headers, [403, 403]]);
      expect((await visitor.api('POST', '/auth/logout', undefined, headers)).status).toBe(403);
    }
  });

  test('has a cookie that scripts cannot read, and that is never logged', async () => {
    const visitor = createVisitor(service.url);
    const reply = await visitor.signIn('admin');
    expect(reply.headers.getSetCookie().at(-1)).toMatch(
      /^hookwell_session=.*; HttpOnly; SameSite=Strict/,
    );
    expect(JSON.stringify(service.logs)).not.toContain(visitor.cookies.get('hookwell_session'));
  });

  test('ends on the server at sign-out', async () => {
    const visitor = await signedIn('admin');
    const secret = visitor.cookies.get('hookwell_session')!;
    expect((await visitor.api('POST', '/auth/logout')).status).toBe(204);
    expect(await latestEntry()).toMatchObject({
      actor: 'admin@example.com',
      description: 'signed out',
    });
    visitor.cookies.set('hookwell_session', secret);
    expect((await visitor.api('GET', '/api/status')).body.code).toBe('session-ended');
  });

  test('ends after eight hours', async () => {
    const visitor = await signedIn('reader');
    aheadMs += 8 * HOUR - MINUTE;
    expect(await statusOf(visitor)).toBe(200);
    aheadMs += MINUTE;
    expect(await statusOf(visitor)).toBe(401);
  });

  test.each([
    ['the roles change', () => save({ roles: { admin: ['staff'] } })],
    ['the client secret changes', () => save({ clientSecret: 'another' })],
    ['single sign-on is removed', () => api('DELETE', '/api/sso')],
  ])('ends for good when %s', async (_, change) => {
    const visitor = await signedIn('admin');
    await change();
    expect(await statusOf(visitor)).toBe(401);
    await save();
    expect(await statusOf(visitor)).toBe(401);
  });

  test('outlasts a save that changes nothing', async () => {
    const visitor = await signedIn('admin');
    await save();
    const { body } = await api('GET', '/api/sso');
    expect(body).toMatchObject({
      clientSecret: '***',
      redirectUri: `${service.url}/auth/callback`,
    });
    expect((await api('PUT', '/api/sso', body)).status).toBe(200);
    expect(await statusOf(visitor)).toBe(200);
  });
});

describe("with Entra's claims, and a userinfo endpoint that fails", () => {
  test.each([
    [{ admin: ['Hookwell.Admin'], read: ['guest@example.com'] }, 'admin', 0],
    [{ admin: ['Owners'], read: ['Hookwell.Admin'] }, 'read', 0],
    [{ admin: ['guest@example.com'], read: ['Hookwell.Admin'] }, 'read', 1],
    [{ admin: ['Owners'] }, 'no-role', 0],
    [{ admin: ['guest@example.com'] }, 'provider-failed', 1],
  ])('the roles %j give %s, after %i calls to it', async (roles, outcome, calls) => {
    const entra = await startProvider(service.url, {
      claims: { profile: ['roles'], email: ['email'] },
      conformIdTokenClaims: false,
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, roles: ['Hookwell.Admin'] }),
      }),
    });
    entra.userinfo.isDown = true;
    await save({ ...entra.settings, groupsClaim: 'roles', roles });
    const visitor = createVisitor(service.url);
    const reply = await visitor.signIn('admin');
    await entra.stop();
    const { caller } = (await visitor.api('GET', '/api/status')).body;
    expect(caller?.role ?? (await reply.json()).code).toBe(outcome);
    expect(entra.userinfo.calls).toBe(calls);
  });
});

describe('sessions', () => {
  const listed = async (query = '') => (await api('GET', `/api/sessions${query}`)).body;
  beforeEach(async () => {
    await api('DELETE', '/api/sso');
    await save();
  });

  test('are listed while they are open, and one can be ended', async () => {
    const [first, second] = [await signedIn('admin'), await signedIn('admin')];
    const page = await listed('?limit=1');
    const items = [...page.items, ...(await listed(`?cursor=${page.cursor}`)).items];
    const session = { name: 'admin@example.com', role: 'admin', signedInAt: expect.any(String) };
    expect(items).toMatchObject([session, session]);

    expect((await api('DELETE', `/api/sessions/${items[0].id}`)).status).toBe(204);
    expect((await latestEntry()).description).toBe('ended the session of "admin@example.com"');
    expect([await statusOf(first), await statusOf(second)]).toEqual([401, 200]);
    expect((await api('DELETE', `/api/sessions/${items[0].id}`)).status).toBe(404);
    aheadMs += 8 * HOUR;
    expect((await listed()).items).toEqual([]);
  });

  test('ending one reads no other, and takes its whole id', async () => {
    await Promise.all([signedIn('admin'), signedIn('reader')]);
    const [{ id }] = (await listed()).items;
    expect((await api('DELETE', `/api/sessions/${id.slice(0, 4)}`)).status).toBe(404);
    const all = jest.spyOn(table(service.host, 'config'), 'all');
    await endSessionById(service.host, id);
    expect(await Promise.all(all.mock.results.map(({ value }) => value))).toMatchObject([[{}]]);
    all.mockRestore();
  });

  test("the CLI lists them, and ends all of one person's", async () => {
    const visitors = [await signedIn('admin'), await signedIn('admin'), await signedIn('reader')];
    const command = (line) => hookwell(line, { env: envFor(service) });
    expect((await command('sessions list')).stdout).toMatch(/reader@example.com +read/);
    expect((await command('sessions end Admin@example.com')).stdout).toContain('Ended 2 sessions');
    expect(await Promise.all(visitors.map(statusOf))).toEqual([401, 401, 200]);
    expect((await command('sessions end nobody')).code).toBe(1);
  });

  test('one that release 0.2.0 stored is open, and does not count as a recent sign-in', async () => {
    const config = table(service.host, 'config');
    const { revision } = await config.get({ pk: 'sso', sk: '-' });
    const signedInAt = service.host.clock.now() - MINUTE;
    const item = { pk: 'session', sk: hash('sha256', 'old'), name: 'old', role: 'admin' };
    const expiresAt = signedInAt + 8 * HOUR;
    await new DynamoDBClient(clientOptions(service.host, 'dynamodb')).send(
      new PutItemCommand({
        TableName: 'config',
        Item: toAttributes({ ...item, v: 2, ssoRevision: revision, expiresAt }),
      }),
    );
    const visitor = createVisitor(service.url);
    visitor.cookies.set('hookwell_session', 'old');
    expect((await visitor.api('GET', '/api/sessions')).body.items).toMatchObject([
      { name: 'old', signedInAt: new Date(signedInAt).toISOString() },
    ]);
    expect((await visitor.api('GET', '/api/secrets/jira')).body.code).toBe('sign-in-too-old');
  });
});

describe('a recent sign-in', () => {
  const readSecret = async (visitor) => (await visitor.api('GET', '/api/secrets/jira')).status;

  test('is needed to make or read a credential, or to change sign-on, and for nothing else', async () => {
    const admin = await signedIn('admin');
    const hook = { name: 'recent', url: 'http://127.0.0.1:1/', events: ['issue'] };
    const webhook = `/api/webhooks/${(await api('POST', '/api/webhooks', hook)).body.id}`;
    aheadMs += 14 * MINUTE;
    expect(await readSecret(admin)).toBe(200);
    aheadMs += 2 * MINUTE;
    for (const [method, path, body] of [
      ['POST', '/api/tokens', { name: 'mine', role: 'admin' }],
      ['GET', '/api/secrets/jira'],
      ['POST', '/api/secrets/jira/rotate'],
      ['POST', '/api/secrets/admin/rotate'],
      ['POST', '/api/sites', { name: 'mine' }],
      ['GET', '/api/sites/default/secret'],
      ['POST', '/api/sites/default/rotate-secret'],
      ['POST', `${webhook}/rotate-secret`],
      ['PATCH', webhook, { secret: null }],
      ['PUT', '/api/sso', provider.settings],
      ['DELETE', '/api/sso'],
    ]) {
      const reply = await admin.api(method, path, body);
      expect([path, reply.status, reply.body.code]).toEqual([path, 403, 'sign-in-too-old']);
    }
    expect((await admin.api('PATCH', webhook, { enabled: false })).status).toBe(200);
    expect((await api('GET', '/api/secrets/jira')).status).toBe(200);
  });

  test("is not had from the provider's own old session: signing in again asks for credentials", async () => {
    const admin = await signedIn('admin');
    await provider.ageSession(admin, 3600);
    // The provider does not show its page, or it would refuse this account.
    await admin.signIn('stranger');
    expect([await statusOf(admin), await readSecret(admin)]).toEqual([200, 403]);
    expect((await (await admin.signIn('stranger', '?again=true')).json()).code).toBe(
      'provider-refused',
    );

    const replaced = { cookie: `hookwell_session=${admin.cookies.get('hookwell_session')}` };
    await admin.signIn('admin', '?again=true');
    expect(await readSecret(admin)).toBe(200);
    expect((await admin.api('GET', '/api/status', undefined, replaced)).status).toBe(401);
  });

  test('is not had from a token that leaves out the time, though the provider can give it', async () => {
    const admin = await signedIn('admin');
    const locationOf = async (url) => (await admin.request(url)).headers.get('location');
    const authorize = new URL(await locationOf(`${service.url}/auth/login`));
    authorize.searchParams.delete('max_age');
    expect(await locationOf(await locationOf(authorize.href))).toBe('/');
    expect([await statusOf(admin), await readSecret(admin)]).toEqual([200, 403]);
  });
});

describe('the settings', () => {
  test.each([
    [() => ({ issuer: 'example.com' }), /^issuer: must be an https: URL/],
    [() => ({ issuer: `${provider.url}/other` }), /^issuer: .*answered 404/],
    [() => ({ clientId: 'other', clientSecret: '***' }), /^clientSecret: must be given again/],
    [() => ({ clientSecret: '***more' }), /^clientSecret: contains \*\*\*/],
    [() => ({ roles: {} }), /^roles: must list/],
    [() => ({ roles: { admins: ['platform'] } }), /^roles.admins: is not a known field/],
  ])('are refused with the cause: %#', async (changes, cause) => {
    expect((await save(changes())).body.detail).toMatch(cause);
  });

  test('are not overwritten by a save that is based on an older read', async () => {
    const headers = { 'if-match': (await api('GET', '/api/sso')).headers.get('etag') };
    const saves = ['first', 'second'].map((group) =>
      api('PUT', '/api/sso', { ...provider.settings, roles: { admin: [group] } }, headers),
    );
    expect((await Promise.all(saves)).map(({ status }) => status).sort()).toEqual([200, 412]);
  });

  test('take the address of the discovery document for the issuer', async () => {
    const { body } = await save({ issuer: `${provider.url}/.well-known/openid-configuration` });
    expect(body.issuer).toBe(provider.url);
  });

  test.each([
    ['changed', () => save()],
    ['first made', () => api('DELETE', '/api/sso')],
  ])('are not overwritten by `sso set` if they are %s while it waits', async (_, prepare) => {
    await prepare();
    async function saveMeanwhile() {
      await save({ roles: { admin: ['meanwhile'] } });
      return provider.settings.clientSecret;
    }
    const line = `sso set --issuer ${provider.url} --client-id other --admin platform`;
    expect(await hookwell(line, { env: envFor(service), answers: [saveMeanwhile] })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('changed after you read it'),
    });
    expect((await api('GET', '/api/sso')).body.roles.admin).toEqual(['meanwhile']);
  });

  test('can be made, changed and removed with the CLI', async () => {
    const { issuer, clientId, clientSecret } = provider.settings;
    const run = (line, env = {}) => hookwell(line, { env: { ...envFor(service), ...env } });
    await run('sso remove --yes');
    expect((await run('sso show')).stdout).toContain('not set up');
    const setUp = `sso set --issuer ${issuer} --client-id ${clientId} --admin platform`;
    expect((await run(setUp)).stderr).toContain('HOOKWELL_SSO_CLIENT_SECRET');
    const made = await run(setUp, { HOOKWELL_SSO_CLIENT_SECRET: clientSecret });
    expect(made.stdout).toContain(`${service.url}/auth/callback`);
    const changed = await run('sso set --read staff --json');
    expect(changed.json().roles).toEqual({ admin: ['platform'], read: ['staff'] });
    expect(await statusOf(await signedIn('reader'))).toBe(200);
  });
});
