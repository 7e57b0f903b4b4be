import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { useService } from '../cli/rig.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';

const { service, command } = useService();
const get = async (route: string) => (await service.api('GET', `/api/${route}`)).body;
const input = readFileSync('docs/examples/crm/cases.yaml', 'utf8');

/** A CRM that is down at first, then loses one reply, then limits the rate once. */
async function startCrm() {
  const cases: any[] = [];
  const troubles = ['down', 'down', 'lost reply', 'rate limit'];
  const tooEarly: string[] = [];
  let pausedUntil = 0;
  const json = (body: unknown, status = 200) => ({ status, body: JSON.stringify(body) });
  const server = await startReceiver(({ method, path, headers, json: given, at }) => {
    const url = new URL(path, 'http://localhost');
    if (headers.authorization !== 'Bearer crm-token') return { status: 401 };
    if (url.pathname !== '/api/cases') return { status: 404 };
    if (at < pausedUntil) tooEarly.push(path);
    if (troubles[0] === 'down') return troubles.shift() && { status: 503 };
    if (method === 'GET')
      return json(
        cases.filter(({ externalId }) => externalId === url.searchParams.get('externalId')),
      );
    if (given.subject.includes('Refused')) return json({ error: 'No such customer' }, 422);
    const trouble = troubles.shift();
    if (trouble === 'rate limit') {
      pausedUntil = at + 1000;
      return { status: 429, headers: { 'retry-after': '1' } };
    }
    cases.push({ id: `case-${cases.length}`, ...given });
    return trouble === 'lost reply' ? 'reset' : json(cases.at(-1), 201);
  });
  return { ...server, cases, troubles, tooEarly };
}

test('each support issue opens one case, through an outage, a lost reply and a rate limit', async () => {
  const crm = await startCrm();
  const env = { CRM_URL: `${crm.url}/api`, CRM_TOKEN: 'crm-token' };
  const applied = await command('apply -', {
    input: `${input}settings: { debounceSeconds: 0 }`,
    env,
  });
  expect(applied).toMatchObject({ code: 0 });
  expect(applied.stdout + applied.stderr).not.toContain('crm-token');

  const issues = ['HELP-1', 'HELP-2', 'HELP-3', 'HELP-4', 'WEB-5', 'HELP-1'].map((key) => ({
    id: key.slice(-1),
    key,
    fields: { project: { key: key.slice(0, -2) }, summary: key === 'HELP-4' ? 'Refused' : 'Help' },
  }));
  for (const issue of issues)
    await service.postEvent({ webhookEvent: 'jira:issue_created', timestamp: Date.now(), issue });

  await eventually(async () => {
    expect(crm.cases.length).toBeGreaterThanOrEqual(3);
    expect((await get('queues/cases/messages')).items).toMatchObject([
      { status: 'failed', reason: '{"error":"No such customer"}' },
    ]);
  }, 60_000);
  await crm.stop();
  expect(crm.cases.map(({ subject }) => subject).sort((a, b) => a.localeCompare(b))).toEqual([
    'HELP-1: Help',
    'HELP-2: Help',
    'HELP-3: Help',
  ]);
  expect([crm.troubles, crm.tooEarly]).toEqual([[], []]);
  expect((await command('store list --prefix case:')).stdout).toMatch(/case:3 +"case-\d"/);
}, 90_000);

test('a connection is exported without its secrets, and a key that the file drops is cleared', async () => {
  const file = (more: string) => `connections:
  erp:
    baseUrl: https://erp.example.com/v1
    oauth: { tokenUrl: 'https://erp.example.com/token', clientId: id, clientSecret: erp-secret${more} }`;
  await command('apply -', { input: file(', scope: all') });
  await command('apply -', { input: file('') });
  const { stdout } = await command('export');
  expect(stdout).not.toMatch(/erp-secret|scope/);
  expect(await command('apply - --check', { input: stdout })).toMatchObject({ code: 0 });
  expect((await command('connections list')).stdout).toContain('https://erp.example.com/v1');
});

test.each(['a/b', '/é%41?#\\/'])('the store key %s can be deleted', async (key) => {
  await service.api('POST', '/api/scripts/run', { source: 'store.set(event, 1)', event: key });
  const listed = async () => (await get(`store?prefix=${encodeURIComponent(key)}`)).items;
  expect(await listed()).toHaveLength(1);
  await command(`store delete ${key} --yes`);
  expect(await listed()).toEqual([]);
});
