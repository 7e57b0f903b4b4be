import { beforeAll, expect, test } from '@jest/globals';
import { useService } from '../cli/rig.ts';

const { service, command } = useService();
const WARNING = expect.stringContaining('before the last rotation was to stay valid until');
const post = async (path, body?) => (await service.api('POST', `/api/${path}`, body)).body;
const get = async (path) => (await service.api('GET', `/api/${path}`)).body;

beforeAll(() => post('sites', { name: 'dc' }));

test.each([
  ['secrets/jira/rotate', 'sites/default/overlap'],
  ['sites/dc/rotate-secret', 'sites/dc/overlap'],
])('%s says when it ends the overlap of an earlier rotation', async (rotate, overlap) => {
  expect(await get(overlap)).toEqual({});
  expect((await post(rotate)).warnings).toBeUndefined();
  expect(await get(overlap)).toEqual({ previousValidUntil: expect.any(String) });
  expect((await post(rotate, { overlap: false })).warnings).toEqual([WARNING]);
  expect(await get(overlap)).toEqual({});
});

test('the CLI asks before it ends an overlap, and only warns where nobody can answer', async () => {
  const line = 'rotate jira-secret --site dc --no-register';
  const first = await command(line, { answers: [] });
  expect(first).toMatchObject({ code: 0, questions: [] });
  expect(await command(line, { answers: ['n'] })).toMatchObject({ code: 1, stderr: WARNING });
  expect((await get('sites/dc/secret')).secret).toBe(first.stdout.trim());
  expect(await command(line)).toMatchObject({ code: 0, stderr: WARNING });
});

test("a webhook's second rotation is announced, and repeating a rotation keeps its overlap", async () => {
  const { id } = await post('webhooks', {
    name: 'crm',
    url: 'http://127.0.0.1:1/',
    events: ['issue'],
    includeRestricted: true,
  });
  const rotate = (body?) => post(`webhooks/${id}/rotate-secret`, body);
  const { secret, warnings, previousSecretValidUntil } = await rotate();
  expect([warnings, previousSecretValidUntil]).toEqual([[], expect.any(String)]);
  expect(await rotate({ secret })).toMatchObject({ warnings: [], previousSecretValidUntil });

  expect((await post('webhooks/check', { id, secret: null })).warnings).toEqual([WARNING]);
  const declined = await command('webhooks rotate-secret crm', { answers: ['n'] });
  expect(declined).toMatchObject({ code: 1, stderr: WARNING });
  expect((await rotate({ overlapSeconds: 0 })).warnings).toEqual([WARNING]);
  expect((await rotate()).warnings).toEqual([]);
});

// This comes last, since it ends the token that the other tests use.
test('a second rotation of the admin token says that the first token stops', async () => {
  const { token } = await post('tokens', { name: 'other', role: 'admin' });
  const rotate = () => command('rotate admin-token --json', { env: { HOOKWELL_TOKEN: token } });
  expect((await rotate()).json().warnings).toBeUndefined();
  const second = await rotate();
  expect([second.stderr, ...second.json().warnings]).toEqual([WARNING, WARNING]);
});
