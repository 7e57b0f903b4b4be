import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { jqlOf } from '../../lib/local/jira/registrations.ts';
import { type RunningJira, startJira } from '../../lib/local/jira/server.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { useService } from './rig.ts';

const { service, command } = useService();
let jira: RunningJira;
beforeEach(async () => void (jira = await startJira({ deployment: 'datacenter' })));
afterEach(() => Promise.all([jira.stop(), service.api('DELETE', '/api/jira')]));

const asAdmin = (...words: string[]) =>
  command(words, { env: { HOOKWELL_JIRA_ADMIN_TOKEN: jira.connection.token } });
const connect = (...flags: string[]) =>
  command(['connect', jira.url, ...flags], { env: { HOOKWELL_JIRA_TOKEN: jira.connection.token } });
const saved = async () => (await service.api('GET', '/api/jira')).body;
const findings = async () =>
  Object.fromEntries(
    (await asAdmin('doctor', '--json')).json().findings.map((each) => [each.check, each]),
  );

test('connect turns catch-up on, but leaves a period that somebody chose', async () => {
  expect(await connect()).toMatchObject({
    stdout: expect.stringContaining('every 300 seconds'),
    stderr: '',
  });
  expect((await command('catch-up --seconds 0')).stdout).toBe('Catch-up is off.\n');
  await connect();
  expect((await saved()).catchUpSeconds).toBe(0);
  expect((await findings())['Catch-up'].result).toBe('ok');
});

test('without a registration catch-up stays off, and connect and doctor say how to turn it on', async () => {
  const advice = 'hookwell catch-up --seconds 300';
  expect((await connect('--no-register')).stdout).toContain(advice);
  expect((await findings())['Catch-up']).toMatchObject({
    result: 'warn',
    mend: expect.stringContaining(advice),
  });
  await asAdmin('register');
  expect((await saved()).catchUpSeconds).toBe(300);
});

test("a jql for catch-up alone never narrows Jira's webhook", async () => {
  await connect();
  const { stderr } = await command(['catch-up', '--jql', 'project = ABC']);
  expect(stderr).toContain("Jira's webhook keeps its own filter");
  await asAdmin('rotate', 'jira-secret');
  await connect();
  expect(jira.registrations.map(jqlOf)).toEqual(['']);
});

test('catch-up names a mistake, and needs a connection', async () => {
  expect((await command('catch-up')).stderr).toContain('hookwell connect');
  await connect();
  expect((await command('catch-up --seconds soon')).code).toBe(2);
  expect((await command(['catch-up', '--jql', 'project = NOPE'])).stderr).toContain(
    'Jira rejects it',
  );
  expect((await command('catch-up --poll --seconds 0')).stderr).toContain('no event would arrive');
});

test('doctor does not miss webhooks on a polling site, and register ends polling', async () => {
  await connect('--no-register');
  await command('catch-up --poll');
  expect(await findings()).toMatchObject({
    Events: { result: 'ok' },
    Registration: { result: 'skip', detail: expect.stringContaining('polling alone') },
    'Catch-up': { result: 'ok', detail: expect.stringContaining('polls Jira every 15 seconds') },
  });
  await asAdmin('register');
  expect(await saved()).toMatchObject({ catchUpSeconds: 300 });
  expect(await saved()).not.toHaveProperty('pollOnly');
});

test('connect --poll asks nothing of an admin, and registers nothing', async () => {
  expect(await connect('--poll')).toMatchObject({ code: 0, questions: [] });
  expect(await saved()).toMatchObject({ catchUpSeconds: 15, pollOnly: true });
  expect(jira.calls.filter(({ path }) => path.includes('webhook'))).toEqual([]);
  jira.behaviour.tokenRevoked = true;
  expect((await findings())['Jira connection'].mend).toContain('hookwell connect --poll');
});

test("connect --jql filters Jira's webhook too, and a rotation keeps that filter", async () => {
  await connect('--jql', 'project = ABC');
  await asAdmin('rotate', 'jira-secret');
  expect([(await saved()).jql, ...jira.registrations.map(jqlOf)]).toEqual(
    Array(2).fill('project = ABC'),
  );

  await command(['catch-up', '--jql', '']);
  expect((await findings()).Registration).toMatchObject({
    result: 'warn',
    detail: expect.stringContaining('catch-up recovers the events of every issue'),
  });
  await asAdmin('register', '--jql', 'project = OPS');
  expect([(await saved()).jql, ...jira.registrations.map(jqlOf)]).toEqual(
    Array(2).fill('project = OPS'),
  );
});

test('doctor and explain show what catch-up has read and recovered', async () => {
  const receiver = await startReceiver();
  await service.api('POST', '/api/webhooks', { name: 'all', url: receiver.url, events: ['issue'] });
  expect((await command('explain ABC-9')).stdout).toContain('Catch-up is off.');
  await connect('--poll', '--catch-up-seconds', '1');
  jira.create();
  const progress = /read Jira's history up to \S+Z, and recovered 1 event in the last 24 hours/;
  await eventually(async () => expect((await findings())['Catch-up'].detail).toMatch(progress));
  expect((await command('explain ABC-1')).stdout).toContain('recovered by catch-up');
  const { stdout: note } = await command('explain ABC-9');
  expect(note).toMatch(progress);
  expect(note).toContain('Jira is polled');
  await command('webhooks delete all --yes');
  await receiver.stop();
});
