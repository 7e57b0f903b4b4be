import { rmSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { findEventsUrl } from '../../lib/cli/registration.ts';
import { Session } from '../../lib/cli/session.ts';
import { recordAddress } from '../../lib/local/address.ts';
import { openVault } from '../../lib/local/vault.ts';
import { runCommand, startProcess, temporaryFolder } from '../support/process.ts';
import { type Receiver, startReceiver } from '../support/receiver.ts';
import { envFor, fakeTerminal, hookwell, useService } from './rig.ts';

const { service, command } = useService();
let other: Receiver;
beforeAll(async () => {
  other = await startReceiver();
  process.env.AWS_ENDPOINT_URL = other.url;
});
beforeEach(() => void (other.requests.length = 0));
afterAll(() => other.stop());

test('beside a local service the command needs nothing, and says when it has stopped', async () => {
  const folder = temporaryFolder();
  const local = await startProcess({ folder });
  const run = () => runCommand(['webhooks', '--json'], { HOOKWELL_DATA: folder }).exited;
  expect(await run()).toEqual({ code: 0, stdout: '[]\n', stderr: '' });
  await local.stop();
  expect(await run()).toMatchObject({ code: 3, stderr: expect.stringContaining('hookwell serve') });
  rmSync(folder, { recursive: true });
});

test('with no service named, AWS is not asked', async () => {
  expect((await hookwell('webhooks')).code).toBe(3);
  expect((await hookwell('webhooks --region eu-west-1')).code).toBe(2);
  expect((await hookwell(['webhooks', '--stack', ''])).code).toBe(2);
  expect(other.requests).toEqual([]);
});

test("the data folder's token goes to no other address", async () => {
  const folder = temporaryFolder();
  openVault(folder);
  recordAddress(folder, service.url);
  const { code } = await hookwell(`webhooks --url ${other.url}`, {
    env: { HOOKWELL_DATA: folder },
  });
  expect([code, other.requests]).toEqual([3, []]);
  rmSync(folder, { recursive: true });
});

test('an address and a token work as they are pasted', async () => {
  for (const url of [`${service.url}/#/logs`, ` ${service.url}/api/ `, service.url.slice(7)]) {
    const env = envFor({ url, token: `Bearer ${service.token}\r\n` });
    expect(await hookwell('webhooks', { env })).toMatchObject({ code: 0 });
  }
  expect((await hookwell(`webhooks --url ${service.url}`, { answers: [service.token] })).code).toBe(
    0,
  );
});

test('a redirect is not followed, and what is not Hookwell is named as such', async () => {
  other.respond({ status: 302, headers: { location: `${service.url}/api/webhooks` } });
  const { code, stderr } = await command(`webhooks --url ${other.url} --json`);
  expect([code, JSON.parse(stderr).error]).toEqual([
    3,
    expect.stringContaining('not as Hookwell does'),
  ]);
});

test('a token is not sent over plain HTTP, nor is a distant Jira told of a loopback address', async () => {
  const sessionAt = (url: string) =>
    new Session(fakeTerminal().terminal, () => ({ url, token: 't' }));
  await expect(sessionAt('http://hookwell.example.com').target()).rejects.toThrow('must be https');
  const jira = { baseUrl: 'https://jira.example.com' };
  expect(await findEventsUrl(sessionAt(service.url), jira, {})).toBeUndefined();
});

describe('--stack', () => {
  const ARN = 'arn:aws:secretsmanager:eu-west-1:111111111111:secret:admin-AbCdEf';
  function deploy(outputs: Record<string, string>, status = 'UPDATE_COMPLETE') {
    const members = Object.entries(outputs).map(
      ([key, value]) =>
        `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`,
    );
    const stack = `<member><StackStatus>${status}</StackStatus><Outputs>${members.join('')}</Outputs></member>`;
    other.respond(({ json }) => ({
      body: json
        ? JSON.stringify({ SecretString: json.SecretId === ARN ? service.token : 'another' })
        : `<DescribeStacksResponse><DescribeStacksResult><Stacks>${stack}</Stacks></DescribeStacksResult></DescribeStacksResponse>`,
    }));
  }
  const outputs = (prefix = '') => ({
    [`${prefix}ConsoleUrl`]: `${service.url}/`,
    [`${prefix}JiraUrl`]: `${service.url}/jira/events`,
    [`${prefix}AdminTokenSecret`]: ARN,
  });

  test("finds the address and the token, whatever another service's variables say", async () => {
    deploy(outputs('Hooks'), 'UPDATE_ROLLBACK_FAILED');
    const env = envFor({ url: other.url, token: 'for-another' });
    const { findings } = (await hookwell('--stack Prod doctor --json', { env })).json();
    expect(findings.slice(0, 2)).toMatchObject([
      { check: 'Stack', result: 'fail' },
      { check: 'Service', result: 'ok' },
    ]);
    expect(other.requests[0].body).toContain('StackName=Prod');
    expect(other.requests[1].headers.authorization).toContain('/eu-west-1/secretsmanager/');
  });

  test('reads no secret when it is given a token', async () => {
    deploy(outputs());
    const { code } = await hookwell('webhooks --stack Prod', {
      env: { HOOKWELL_TOKEN: service.token },
    });
    expect([code, other.requests.length]).toEqual([0, 1]);
  });

  test('does not guess between two services, or at a stack with none', async () => {
    deploy({ ...outputs('A'), ...outputs('B') });
    expect((await hookwell('webhooks --stack Prod')).stderr).toContain('several ConsoleUrl');
    deploy({}, 'CREATE_IN_PROGRESS');
    expect((await hookwell('webhooks --stack Prod')).stderr).toContain('no ConsoleUrl');
  });
});
