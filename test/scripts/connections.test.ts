import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { connectionStore } from '../../lib/features/scripts/connection.ts';
import { table } from '../../lib/platform/aws/table.ts';
import { type Rig, startRig } from '../queues/rig.ts';
import { type Receiver, startReceiver } from '../support/receiver.ts';

const SECRET = 'crm-secret-token';

let rig: Rig;
let crm: Receiver;
let other: Receiver;
beforeAll(async () => {
  [rig, crm, other] = await Promise.all([startRig(), startReceiver(), startReceiver()]);
  const headers = { Authorization: `Bearer ${SECRET}`, Accept: 'application/json' };
  await rig.call('POST', 'connections', { name: 'crm', baseUrl: `${crm.url}/api/v1/`, headers });
});
beforeEach(() => {
  crm.requests.length = 0;
  crm.respond({});
});
afterAll(() => Promise.all([rig.stop(), crm.stop(), other.stop()]));

async function resultOf(source: string, connections = ['crm']) {
  const { error, result } = await rig.run(source, { connections });
  return error ?? result;
}

test('a request has the path appended, an object as JSON, and the saved credentials', async () => {
  const headers = { 'content-type': 'application/json', 'x-left': '4' };
  crm.respond({
    status: 201,
    headers,
    body: '{"id":1234567890123456789,"n":2,"type":"application/json"}',
  });
  const reply = await resultOf(`return request('crm', '/cases?a=b c', {
    method: 'post', headers: { 'X-Own': '1', authorization: 'mine' }, body: { title: 'é' } })`);
  expect(reply).toMatchObject({
    ok: true,
    status: 201,
    headers,
    body: { id: '1234567890123456789', n: 2, type: 'application/json' },
  });
  expect(crm.requests).toMatchObject([
    {
      method: 'POST',
      path: '/api/v1/cases?a=b%20c',
      headers: {
        authorization: `Bearer ${SECRET}`,
        'x-own': '1',
        'content-type': 'application/json',
      },
      json: { title: 'é' },
    },
  ]);
});

test.each([
  ['cases', '/api/v1/cases'],
  ['', '/api/v1/'],
  ['?q=../..', '/api/v1/?q=../..'],
  ['/projects/group%2Fname/.well-known/v1..2', '/api/v1/projects/group%2Fname/.well-known/v1..2'],
  ['@host/a', '/api/v1/@host/a'],
])('the path %j is sent as %s', async (path, sent) => {
  await resultOf(`request('crm', ${JSON.stringify(path)})`);
  expect(crm.requests).toMatchObject([{ path: sent }]);
});

test('no spelling leaves the base path or the origin', async () => {
  const paths = [
    '/../x',
    '..',
    '/a/../../x',
    '/%2e%2E/x',
    '/%252e%252e/x',
    '/..%2fx',
    '/..;/x',
    '\\..\\x',
    '/.\t./x',
    '/.. /x',
    '/．．/x',
    '/%c0%ae%c0%ae/x',
    '/%u002e%u002e/x',
    '/%2525252525252e',
    other.url,
    other.url.replace('http:', ''),
  ];
  const errors = await resultOf(`return ${JSON.stringify(paths)}.map((path) => {
    try { return request('crm', path).status } catch (error) { return error.message } })`);
  expect(errors).toEqual(paths.map(() => expect.stringMatching(/^request: path: /)));
  for (const name of ['Host', 'X-Original-URL'])
    expect(await resultOf(`request('crm', '/', { headers: { '${name}': 'x' } })`)).toMatch(
      /is reserved/,
    );
  expect([...crm.requests, ...other.requests]).toEqual([]);
});

test('a redirect is a reply, and is not followed', async () => {
  crm.respond({ status: 302, headers: { location: other.url } });
  expect(await resultOf("return request('crm', '/a')")).toMatchObject({ ok: false, status: 302 });
  expect(other.requests).toEqual([]);
});

test('a script sees no credential, even when the service quotes it', async () => {
  crm.respond(({ headers }) => ({
    headers: { 'x-echo': headers.authorization, 'set-cookie': 'session=cookie-value' },
    body: JSON.stringify(headers),
  }));
  const reply = await resultOf("return request('crm', '/echo')");
  expect(reply.body.authorization).toBe('***');
  const stored = await table(rig.host, 'config').all({});
  const shown = await rig.call('GET', 'connections');
  expect(JSON.stringify([reply, stored, shown])).not.toMatch(/crm-secret-token|cookie-value/);
});

test('OAuth gets a token, and the script does not see it', async () => {
  const oauth = { tokenUrl: `${crm.url}/token`, clientId: 'id', clientSecret: 'client-secret' };
  await rig.call('POST', 'connections', { name: 'oauth', baseUrl: `${crm.url}/api`, oauth });
  crm.respond(({ path, headers }) => ({
    body: path === '/token' ? '{"access_token":"issued-token"}' : headers.authorization,
  }));
  expect(await resultOf("return request('oauth', '/me').body", ['oauth'])).toBe('Bearer ***');
  expect(crm.requests[1].headers.authorization).toBe('Bearer issued-token');
});

test('a script may use only the connections that it lists, which must exist', async () => {
  expect(await resultOf("request('crm', '/')", [])).toMatch(
    /"crm" is not in this script's connections/,
  );
  await expect(rig.script('', { connections: ['crn'] })).rejects.toThrow(
    /no connection named "crn"/,
  );
  const script = await rig.script('', { connections: ['crm'] });
  await expect(rig.call('DELETE', 'connections/crm')).rejects.toThrow(
    `used by the script "${script}"`,
  );
});

test.each([
  ['reset', /^Error: request: crm: The connection failed/],
  [{ body: 'x'.repeat(6e6) }, /reply size limit of 5 MB/],
] as const)('a reply that is lost or too large throws, case %#', async (answer, error) => {
  crm.respond(answer);
  expect(await resultOf("request('crm', '/')")).toMatch(error);
});

test('the address guard applies', async () => {
  const guarded = await startRig({ env: { HOOKWELL_ALLOW_TARGETS: 'none' } });
  await guarded.call('POST', 'connections', { name: 'crm', baseUrl: crm.url });
  const { error } = await guarded.run("request('crm', '/')", { connections: ['crm'] });
  await guarded.stop();
  expect([error, crm.requests]).toEqual([expect.stringMatching(/outside the allowed targets/), []]);
});

test('credentials that the data key cannot open are named as the cause, and can be entered again', async () => {
  const credentials = Buffer.alloc(40).toString('base64');
  await connectionStore(rig.host).create({ name: 'old', baseUrl: crm.url, credentials });
  expect((await rig.call('GET', 'connections/old')).credentialsError).toMatch(/another data key/);
  expect(await resultOf("request('old', '/')", ['old'])).toMatch(/another data key/);
  await rig.call('PATCH', 'connections/old', { headers: { 'x-key': 'new-key' } });
  expect(await resultOf("return request('old', '/').ok", ['old'])).toBe(true);
});

test('a reply can be sent back, but credentials do not follow baseUrl to another origin', async () => {
  const patch = (body) => rig.call('PATCH', 'connections/crm', body);
  const shown = await rig.call('GET', 'connections/crm');
  expect(shown.headers).toEqual({ Authorization: '***', Accept: '***' });
  await patch(JSON.parse(JSON.stringify(shown)));
  await resultOf("request('crm', '/')");
  expect(crm.requests[0].headers.authorization).toBe(`Bearer ${SECRET}`);

  await expect(patch({ baseUrl: other.url })).rejects.toThrow(/^headers: must be given again/);
  await expect(patch({ ...shown, baseUrl: other.url })).rejects.toThrow(/given again/);
  await expect(patch({ baseUrl: `${crm.url}?key=1` })).rejects.toThrow(/^baseUrl: .*query/);
});

test('a header that is no secret leaves the reply intact, and a numeric key leaves it valid', async () => {
  const headers = { orgId: '238929', 'X-Api-Key': '555123' };
  await rig.call('POST', 'connections', { name: 'desk', baseUrl: crm.url, headers });
  crm.respond({ body: '{"id": "2389291", "orgId": 238929, "key": 555123, "count": 5551234}' });
  expect(await resultOf(`return request('desk').body`, ['desk'])).toEqual({
    id: '2389291',
    orgId: 238929,
    key: '***',
    count: 5551234,
  });
});

test('text that a script cuts through an emoji is sent well-formed', async () => {
  await resultOf(`request('crm', '', { method: 'POST', body: { text: 'Go 🚀'.slice(0, 4) } })`);
  expect(crm.requests).toMatchObject([{ json: { text: 'Go \ufffd' } }]);
});

test('a header with secret: false is sent, shown and never masked, and reveals no saved secret', async () => {
  const shown = { value: 'public-key-0123456789', secret: false };
  const headers = { 'X-Key': shown, 'X-Token': SECRET };
  await rig.call('POST', 'connections', { name: 'open', baseUrl: crm.url, headers });
  crm.respond({ body: `${shown.value} ${SECRET}` });
  expect(await resultOf(`return request('open').body`, ['open'])).toBe(`${shown.value} ***`);
  expect(crm.requests).toMatchObject([{ headers: { 'x-key': shown.value, 'x-token': SECRET } }]);
  expect((await rig.call('GET', 'connections/open')).headers).toEqual({
    'X-Key': shown,
    'X-Token': '***',
  });
  const reveal = { headers: { 'X-Token': { value: '***', secret: false } } };
  await expect(rig.call('PATCH', 'connections/open', reveal)).rejects.toThrow(/given again/);
});
