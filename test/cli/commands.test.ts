import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { type RunningJira, startJira } from '../../lib/local/jira/server.ts';
import { eventually } from '../support/eventually.ts';
import { runCommand } from '../support/process.ts';
import { type Receiver, startReceiver } from '../support/receiver.ts';
import { envFor, hookwell, useService } from './rig.ts';

const { service, command } = useService({ settings: { retrySeconds: [], debounceSeconds: 600 } });
let receiver: Receiver;
let jira: RunningJira;
beforeAll(async () => {
  [receiver, jira] = await Promise.all([startReceiver(), startJira()]);
  await service.api('PUT', '/api/jira', jira.connection);
  receiver.respond(({ path }) => (path === '/bad' ? { status: 400, body: HOSTILE } : {}));
});
afterAll(() => Promise.all([receiver.stop(), jira.stop()]));

const HOSTILE = 'no\u001b[2J\u009b31m\u0007\rok\u202e';
const CONTROL = /[^\P{Cc}\n]|\u202e/u;

const add = (name: string, more = {}) =>
  service.api('POST', '/api/webhooks', {
    name,
    url: `${receiver.url}/${name}`,
    events: [`custom:${name}`],
    ...more,
  });
const emit = (name: string, elementId = '1') =>
  service.api('POST', '/api/events', { eventType: `custom:${name}`, elementId, data: {} });
const json = async (line: string) => (await command(`${line} --json`)).json();
const received = (name: string, count: number) =>
  receiver.waitFor((all) => all.filter(({ path }) => path === `/${name}`).length >= count);

test('waiting rows are listed, deleted only when confirmed, and flushed', async () => {
  await add('slow');
  for (const id of ['1', '2']) await emit('slow', id);
  const [first] = await json('delivery-queue');
  expect((await command('delivery-queue')).stdout).toMatch(
    /^EVENT +ELEMENT.*\ncustom:slow +1 +1 +PENDING/,
  );
  expect((await command('delivery-queue clear')).code).toBe(2);
  expect((await command(`delivery-queue release ${first.id}`)).code).toBe(1);
  await command(`delivery-queue delete ${first.id}`, { answers: ['y'] });
  expect((await command('flush')).stdout).toBe('Flushed 1 row.\n');
  expect((await received('slow', 1))[0].json.hookwell.elementId).toBe('2');
});

test("a receiver's reply stays text, and failures are replayed by row or by age", async () => {
  await add('bad', { immediate: true });
  await Promise.all([emit('bad', HOSTILE), emit('bad', '2')]);
  await eventually(async () => expect(await json('logs -w bad --status failed')).toHaveLength(2));
  const [{ id }] = await json('logs -w bad -n 1');
  for (const line of ['logs', `logs ${id}`, `logs ${id} --json`, 'webhooks', 'doctor'])
    expect((await command(line)).stdout).not.toMatch(CONTROL);
  expect((await json(`logs ${id}`)).response.body).toBe(HOSTILE);

  expect(await json('replay -w bad --since 2h')).toEqual({ replayed: 2 });
  // A replay of a delivery that is still waiting only brings it forward, so let those two end.
  await eventually(async () => expect(await json('backlog bad')).toEqual([]));
  expect(await json(`replay ${id}`)).toEqual({ replayed: 1 });
  await received('bad', 5);
  expect(await command('webhooks test bad')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('no\\u001b[2J'),
  });
});

test('a replay goes on for as long as there is a cursor', async () => {
  const stub = await startReceiver(({ method, json: body }) => ({
    body: JSON.stringify(
      method === 'GET'
        ? { id: '1', items: [{ id: '1', name: 'a' }] }
        : { replayed: 3, cursor: body.cursor ? undefined : 'next' },
    ),
  }));
  const { stdout } = await command(`replay -w a --since 1d --url ${stub.url}`);
  await stub.stop();
  expect(stdout).toBe('Queued 6 deliveries again.\n');
  const [first, second] = stub.requests.filter(({ method }) => method === 'POST');
  expect(second.json).toEqual({ ...first.json, cursor: 'next' });
});

test('logs --follow prints each new row on a line', async () => {
  await add('live', { immediate: true });
  await emit('live', 'before');
  const following = runCommand(['logs', '-f', '-w', 'live', '--json'], envFor(service));
  await following.printed(/"before"/);
  await emit('live', 'after');
  await following.printed(/"after".*\n/);
  const rows = (await following.kill('SIGINT')).stdout.trim().split('\n');
  expect(rows.map((row) => JSON.parse(row))).toMatchObject([
    { elementId: 'before', webhook: 'live' },
    { elementId: 'after' },
  ]);
});

test('a webhook is tested, disabled, enabled, given a new secret and deleted by its name', async () => {
  await add('plain', { immediate: true });
  expect((await command('webhooks test plian')).stderr).toContain('"plain"');
  expect((await command('webhooks test plain')).stdout).toContain('with status 200');
  await command('webhooks disable plain');
  await emit('plain');
  await eventually(async () =>
    expect(await json('webhooks show plain')).toMatchObject({ backlog: 1 }),
  );
  expect(await json('webhooks drop-backlog plain --yes')).toEqual({ deleted: 1 });
  expect(await json('webhooks enable plain')).toMatchObject({ enabled: true });
  expect((await command('webhooks rotate-secret plain --overlap-seconds 0')).stdout).toMatch(
    /^whsec_\S+\n$/,
  );
  await command('webhooks delete plain --yes');
  expect((await command('webhooks')).stdout).not.toContain('plain');
});

test('a backfill is watched to its end, and a schedule is run', async () => {
  jira.populate(12);
  await add('mirror', { events: ['issue'] });
  expect(await command('webhooks backfill mirror')).toMatchObject({
    code: 0,
    stdout: 'Backfill done: 12 issues. 12 delivered, 0 waiting, 0 failed.\n',
    stderr: expect.stringContaining('Backfill running'),
  });
  expect(await json('webhooks backfill mirror --status')).toMatchObject({ status: 'done' });
  await received('mirror', 12);
  expect(await command('webhooks backfill mirror --include comments')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('does not take comments'),
  });
  const recent = await json('webhooks backfill mirror --include history --since 7d');
  expect(recent).toMatchObject({ status: 'done', include: ['history'], delivered: 12 });
  expect(Math.round((Date.now() - Date.parse(recent.since)) / 86_400_000)).toBe(7);
  expect(await command('webhooks verify mirror')).toMatchObject({
    code: 0,
    stdout: 'Verification done: 12 issues checked; 0 missing, 0 stale, 0 extra.\n',
  });
  jira.populate(1);
  expect(await command('webhooks verify mirror')).toMatchObject({
    code: 1,
    stdout: 'Verification done: 13 issues checked; 1 missing, 0 stale, 0 extra.\n',
    stderr: expect.stringContaining('Not clean, but the receiver has accepted every repair.'),
  });
  jira.behaviour.hiddenProjects.add('ABC');
  expect(await command('webhooks verify mirror')).toMatchObject({
    stdout: expect.stringContaining('13 hidden'),
    stderr: expect.stringContaining('--remove-hidden'),
  });
  expect(await json('webhooks verify mirror --remove-hidden')).toMatchObject({
    extra: 13,
    hidden: 0,
  });
  jira.behaviour.hiddenProjects.clear();

  await add('digest', {
    events: null,
    jql: 'created >= -1d',
    schedule: { cron: '0 0 9 1 1 ? 2099' },
  });
  expect((await command('webhooks run digest')).code).toBe(0);
  expect((await received('digest', 1)).at(-1)?.json.issues).toHaveLength(13);
});

test('messages are pushed, pulled, settled and purged', async () => {
  await command('queues create jobs --lease-seconds 60');
  const id = (
    await command('queues push jobs - --priority 5', { input: '\uFEFF{"n": 1}\r\n' })
  ).stdout.trim();
  await command('queues push jobs 2');
  expect((await command('queues push jobs {n:3}')).code).toBe(2);
  const [pulled] = await json('queues pull jobs');
  expect(pulled).toMatchObject({ id, payload: { n: 1 } });
  await command(`queues reject ${id} --receipt ${pulled.receipt}`);
  expect(await json('queues')).toMatchObject([{ name: 'jobs', pending: 1, failed: 1 }]);
  expect(await json('queues messages jobs --status failed')).toMatchObject([{ id }]);
  expect(await json('queues purge jobs --status failed -y')).toEqual({ deleted: 1 });
  expect(await json('queues consume jobs -n 10')).toMatchObject([{ payload: 2 }]);

  const pushBatch = (input) => command('queues push-batch jobs -', { input });
  expect(await pushBatch('{"payload": 1}')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('must be a JSON list'),
  });
  expect((await pushBatch('[{"payload": 1}, {}]')).stderr).toContain(
    'messages.1.payload: is required',
  );
  const ids = (await pushBatch('[{"payload": 3}, {"payload": 4}]')).stdout.trim().split('\n');
  const batch = await json('queues pull jobs -n 10 --wait-seconds 20');
  expect(batch.map((each) => each.id)).toEqual(ids);
  const ackBatch = () => command('queues ack-batch jobs -', { input: JSON.stringify(batch) });
  expect(await ackBatch()).toMatchObject({ code: 0, stdout: 'Deleted 2 messages.\n' });
  const again = await ackBatch();
  expect(again).toMatchObject({ code: 1, stdout: 'Deleted 0 messages.\n' });
  expect(again.stderr).toContain(`${ids[1]}: The message is already deleted`);
});

test("a script's result goes to standard output, and its log and failure elsewhere", async () => {
  await command('scripts save double - --jira-write', { input: 'return 0' });
  await command('scripts save double -', {
    input: `log(${JSON.stringify(HOSTILE)}); return event.n * 2`,
  });
  expect(await json('scripts')).toMatchObject([{ name: 'double', jiraWrite: true }]);
  const { stdout, stderr } = await command('scripts run double --event -', { input: '{"n": 21}' });
  expect([stdout, stderr]).toEqual(['42\n', '| no\\u001b[2J\\u009b31m\\u0007\\u000dok\\u202e\n']);
  expect(await json('scripts runs double')).toMatchObject([{ ok: true }]);
  expect(await command('scripts run --file -', { input: 'throw new Error("No")' })).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('No'),
  });
});

test('a token is shown once, keeps to its role, is audited and can be revoked', async () => {
  const token = (await command('tokens create viewer --role read')).stdout.trim();
  const asViewer = (line: string) => hookwell(line, { env: envFor({ ...service, token }) });
  expect((await asViewer('export')).code).toBe(0);
  expect(await asViewer('flush')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('only read'),
  });
  expect((await command('tokens')).stdout).not.toContain(token);
  await command('tokens revoke viewer');
  expect((await asViewer('logs')).code).toBe(3);
  expect(await json('audit -n 2')).toMatchObject([{ method: 'POST' }, { method: 'DELETE' }]);
});

test('after a rotation both admin tokens work', async () => {
  const token = (await command('rotate admin-token')).stdout.trim();
  expect(token).not.toBe(service.token);
  expect((await command('tokens', { env: { HOOKWELL_TOKEN: token } })).code).toBe(0);
  expect((await command('tokens')).code).toBe(0);
});
