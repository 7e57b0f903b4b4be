import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { postEvent } from '../../lib/local/jira/post.ts';
import { type RunningJira, startJira } from '../../lib/local/jira/server.ts';
import { useService } from '../cli/rig.ts';

const { service, command } = useService();
let jira: RunningJira;
let next: RunningJira;
beforeEach(async () => {
  [jira, next] = await Promise.all([0, 1].map(() => startJira({ deployment: 'datacenter' })));
});
afterEach(() => Promise.all([jira.stop(), next.stop()]));

const withTokens = (line: string, input?: string) => {
  const { token } = jira.connection;
  return command(line, {
    input,
    env: { HOOKWELL_JIRA_TOKEN: token, HOOKWELL_JIRA_ADMIN_TOKEN: token },
  });
};

test('a site is made, connected, checked, rotated, replaced and deleted', async () => {
  expect(await withTokens(`connect ${jira.url} --site dc`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('hookwell sites create'),
  });
  const secret = (await command('sites create dc')).stdout.trim();
  expect((await withTokens(`connect ${jira.url} --site dc`)).code).toBe(0);
  expect(jira.registrations).toMatchObject([{ url: `${service.url}/jira/events/dc`, secret }]);

  expect((await withTokens('rotate jira-secret --site dc --no-overlap')).code).toBe(0);
  const [{ url, secret: rotated = '' }] = jira.registrations;
  expect((await postEvent(jira.create(), { url, secret: rotated })).status).toBe(200);
  expect((await command('jira-secret --site dc')).stdout.trim()).toBe(rotated);
  const { findings } = (await withTokens('doctor --site dc --json')).json();
  for (const check of ['Events', 'Jira connection', 'Registration'])
    expect(findings).toContainEqual(expect.objectContaining({ check, result: 'ok' }));
  expect((await command('doctor')).stdout).toMatch(/ok +Site dc/);

  expect((await withTokens(`connect ${next.url} --site dc`)).stderr).toContain('--replace');
  expect((await withTokens(`connect ${next.url} --site dc --replace`)).code).toBe(0);
  expect((await command('sites delete dc --yes')).code).toBe(0);
});

test('a file makes a site and its webhooks in one run, and its export applies as no change', async () => {
  const file = (url: string) => `
sites:
  onprem:
    jira: { baseUrl: '${url}/', deployment: datacenter, token: '\${HOOKWELL_JIRA_TOKEN}' }
scripts:
  triage: { site: onprem, source: 'return 1;' }
webhooks:
  outages: { site: onprem, url: 'https://crm.example.com/hook', events: [issue], jql: 'summary ~ outage' }
`;
  expect((await command('export')).stdout).not.toContain('site');
  expect((await withTokens('validate -', file(jira.url))).code).toBe(0);
  expect(await withTokens('apply -', file(jira.url))).toMatchObject({ code: 0 });
  expect((await withTokens('apply - --check', file(jira.url))).code).toBe(0);
  const { stdout: input } = await command('export');
  expect(input).not.toContain(jira.connection.token);
  expect(await command('apply - --check', { input })).toMatchObject({ code: 0 });

  expect((await withTokens('apply -', file(next.url))).stderr).toContain('--replace');
  expect(await withTokens('apply - --replace', file(next.url))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Delete the webhook there'),
  });
  const typo = file(jira.url).replace('{ site: onprem, url', '{ site: onperm, url');
  expect((await withTokens('validate -', typo)).stderr).toContain('no site named "onperm"');
});
