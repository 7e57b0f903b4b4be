import { describe, expect, test } from '@jest/globals';
import { KINDS } from '../../lib/cli/config/kinds.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { apply, command, connection, get, hook, SAMPLE, service } from './applying.ts';
import { folderWith } from './files.ts';

const first = async () => (await get('webhooks')).items[0];
const renamed = (text: string) => text.replace('  a:', '  b:');

describe('a rename', () => {
  test('keeps the id, the secret and the events that are waiting', async () => {
    const receiver = await startReceiver();
    const file = (more = '') => hook(more, receiver.url).replace('issue', 'custom');
    await apply(file());
    const { id } = await first();
    await service.api('POST', '/api/events', { eventType: 'custom:a', elementId: '1', data: {} });

    const after = renamed(file('    renamedFrom: a\n'));
    const { code, stdout } = await apply(after, '--prune --show-secrets');
    expect([code, stdout]).toEqual([0, '~ webhook "b"\n    name: "a" -> "b"\nMade 1 change.\n']);
    expect((await get('webhooks')).items).toMatchObject([{ id, name: 'b' }]);
    expect((await apply(after, '--prune')).stdout).toBe('No changes.\n');
    await command('flush');
    await eventually(() => expect(receiver.requests).toHaveLength(1));
    await receiver.stop();
  });

  test('keeps hidden values', async () => {
    await apply(hook('    headers: { X-Key: secret-value }\n'));
    const exported = (await command('export')).stdout;
    const file = exported.replace('  a:\n', '  b:\n    renamedFrom: a\n');
    expect((await apply(file)).stdout).toContain('Made 1 change');
    expect((await apply(file)).stdout).toBe('No changes.\n');
  });

  test('without renamedFrom needs --yes', async () => {
    await apply(hook());
    const { code, stderr } = await apply(renamed(hook()), '--prune');
    expect([code, stderr]).toEqual([2, expect.stringMatching(/renamedFrom[^]*Give --yes/)]);
    expect((await first()).name).toBe('a');
    expect((await apply(renamed(hook()), '--prune --yes')).code).toBe(0);
  });
});

test('deleting a webhook needs --yes only while events wait', async () => {
  await apply(hook().replace('issue', 'custom'));
  await service.api('POST', '/api/events', { eventType: 'custom:a', elementId: '1', data: {} });
  expect((await apply('webhooks:', '--prune')).stderr).toContain('waiting events of webhook "a"');
  await command('delivery-queue clear --yes');
  expect((await apply('webhooks:', '--prune')).code).toBe(0);
});

test('variables work in values of every type', async () => {
  const file =
    'settings:\n  debounceSeconds: ${SECONDS}\nqueues:\n  q:\n    context: { projects: ["${PROJECT}"] }\n' +
    hook(
      '    jql: project = ${PROJECT}\n    ignoreActors: ["${BOT_ID}"]\n    watchFields: ${FIELDS}\n' +
        '    immediate: ${NOW:-true}\n    timeoutSeconds: ${SECONDS}\n',
    );
  const env = { SECONDS: '7', PROJECT: 'WEB', BOT_ID: '557058', FIELDS: '["status"]' };
  expect((await apply(file, '', env)).code).toBe(0);
  expect(await first()).toMatchObject({
    jql: 'project = WEB',
    ignoreActors: ['557058'],
    watchFields: ['status'],
    immediate: true,
    timeoutSeconds: 7,
  });
  expect((await get('settings')).debounceSeconds).toBe(7);
  expect((await get('queues/q')).context).toEqual({ projects: ['WEB'] });
});

test.each([
  ['url', { url: 'https://a.example.com/elsewhere' }, 'WEBHOOK_A_URL', 'https://a.example.com/in'],
  ['headers.X-Key', { headers: { 'X-Key': 'elsewhere' } }, 'WEBHOOK_A_HEADERS_X_KEY', 'first'],
])('drift in %s is seen, and stays hidden', async (key, change, variable, original) => {
  await apply(hook('    headers: { X-Key: first }\n'));
  const exported = (await command('export')).stdout;
  await service.api('PATCH', `/api/webhooks/${(await first()).id}`, change);

  const check = await apply(exported, '--check');
  expect([check.code, check.stdout]).toEqual([
    4,
    expect.stringContaining(`${key}: a hidden value`),
  ]);
  expect(check.stdout + check.stderr).not.toContain('elsewhere');
  expect(await apply(exported)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`Set ${variable} to put it back`),
  });
  expect((await apply(exported.replace(/~\w{12}/g, ''), '--check')).code).toBe(0);
  expect((await apply(exported, '', { [variable]: original })).stdout).toContain('Made 1 change');
  expect((await apply(exported, '--check')).code).toBe(0);
});

test.each([
  ['in a pipeline', '', {}, false],
  ['in a pipeline, as JSON', ' --json', {}, false],
  ['in a CI job that has a terminal', ' --yes', { answers: [], env: { CI: 'true' } }, false],
  ['in a terminal', ' --yes', { answers: [] }, true],
  ['when asked for', ' --show-secrets', {}, true],
])('a generated secret %s', async (_, flags, circumstances, isShown) => {
  const { stdout, stderr } = await command(`apply -${flags}`, { input: hook(), ...circumstances });
  expect((stdout + stderr).includes('whsec_')).toBe(isShown);
  expect((stdout + stderr).includes('rotate-secret')).toBe(!isShown);
});

test('a folder is applied with its scripts and templates, whatever their line endings', async () => {
  const files = (end: string) => ({
    'scripts/all.yaml': 'scripts:\n  s:\n    source: { file: s.js }\n',
    'scripts/s.js': `\uFEFFconst a = 1;${end}return \`\${a}\`;${end}`,
    'webhooks.yaml': hook('    template: { file: body.json }\n'),
    'body.json': '{"key": "{{issue.key}}"}',
  });
  expect((await command(['apply', folderWith(files('\r\n'))])).code).toBe(0);
  expect((await get('scripts/s')).source).toBe('const a = 1;\nreturn `${a}`;\n');
  expect((await first()).template).toBe('{"key": "{{issue.key}}"}');
  expect((await command(['apply', folderWith(files('\n'))])).stdout).toBe('No changes.\n');
});

const CRM =
  'connections:\n  crm:\n    baseUrl: https://crm.example.com/v1\n    headers: { X-Key: first }\n';

test("a connection's credentials are saved on each run, and their drift is seen", async () => {
  await apply(CRM);
  const exported = (await command('export')).stdout;
  expect(await apply(CRM.replace('first', 'second'))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('cannot be compared'),
  });
  expect((await apply(exported, '--check')).stdout).toContain(
    'headers.X-Key: a hidden value changes',
  );
});

test('an export of every kind of object is valid, and is no change', async () => {
  await apply(connection() + CRM + SAMPLE.replace('project = WEB', () => 'summary ~ "$${price}"'));
  const exported = await command('export --json');
  // A new kind needs an entry in the file above.
  for (const { section } of KINDS) expect(exported.json()[section]).not.toEqual({});
  expect((await command('validate -', { input: exported.stdout })).code).toBe(0);
  expect(await apply(exported.stdout, '--prune', {})).toMatchObject({
    code: 0,
    stdout: 'No changes.\n',
  });
});

test('a plan token shows the difference, and cannot make it', async () => {
  await apply(hook());
  const { token } = (await service.api('POST', '/api/tokens', { name: 'ci', role: 'plan' })).body;
  const env = { HOOKWELL_TOKEN: token };
  const file = `queues: { q: }\n${hook('', 'https://a.example.com/new')}`;
  expect(await apply(file, '--check --prune', env)).toMatchObject({
    code: 4,
    stdout: expect.stringContaining('url: a hidden value changes'),
  });
  expect((await apply(file, '', env)).code).toBe(1);
  expect(await get('queues')).toEqual({ items: [] });
});

test('retention and a wait that depends on it change together, in either direction', async () => {
  const file = (retentionDays: number, waitDays: number) =>
    `settings:\n  retentionDays: ${retentionDays}\n` +
    hook(`    jql: priority = High\n    on: enter\n    afterSeconds: ${waitDays * 86_400}\n`);
  for (const [retentionDays, waitDays] of [
    [60, 30],
    [5, 2],
    [12, 10],
  ]) {
    expect(await apply(file(retentionDays, waitDays))).toMatchObject({ code: 0 });
    expect(await get('settings')).toMatchObject({ retentionDays });
    expect(await first()).toMatchObject({ afterSeconds: waitDays * 86_400 });
  }
  expect(await apply(file(5, 9))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/afterSeconds: must be shorter .* is 5\nNothing was changed/),
  });
  await apply('settings:', '--prune --yes');
  expect(await get('settings')).toMatchObject({ retentionDays: 30 });
});

test('a groupBy is not checked with a Jira that the file replaces', async () => {
  await apply(connection());
  const list = `webhooks:
  digest:
    url: https://a.example.com/in
    schedule: { cron: 0 0 9 * * ? }
    jql: created > -1d
    preset: slack
    groupBy: Squad
`;
  expect(await apply(connection() + list, '--check')).toMatchObject({ code: 2 });
  const next = connection().replace(/baseUrl: .*/, 'baseUrl: https://next.example.com');
  expect(await apply(next + list, '--check')).toMatchObject({ code: 4 });
});

test('a header that is no secret is applied, compared and exported as it is written', async () => {
  const file = (org) =>
    hook(`    headers: { X-Key: secret-value, X-Org: { value: ${org}, secret: false } }\n`);
  await apply(file('north'));
  const exported = (await command('export')).stdout;
  expect(exported).toMatch(/X-Org:\s+value: north\s+secret: false/);
  expect(exported).not.toContain('secret-value');
  expect((await apply(exported)).stdout).toBe('No changes.\n');
  expect((await apply(exported.replace('north', 'south'))).stdout).toMatch(/north.*south/);
  expect((await first()).headers).toEqual({
    'X-Key': '***',
    'X-Org': { value: 'south', secret: false },
  });
  expect((await apply(file(7))).stderr).toContain('must be text in quotes');
});
