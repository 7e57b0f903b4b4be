import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { optionsFrom } from '../../lib/local/serve.ts';
import { openVault, secretFile } from '../../lib/local/vault.ts';
import { temporaryFolder } from '../support/process.ts';

const folder = temporaryFolder();
afterAll(() => rmSync(folder, { recursive: true }));

test("the defaults need no variables, and take nothing from the user's AWS set-up", () => {
  expect(optionsFrom({ AWS_PROFILE: 'production', HOOKWELL_TABLE_DUE: 'other' })).toEqual({
    port: 8787,
    folder: resolve('.hookwell'),
    secrets: {},
    env: { HOOKWELL_ALLOW_TARGETS: '127.0.0.0/8,::1/128' },
  });
});

test('space around a value is dropped, and an empty value is unset', () => {
  expect(
    optionsFrom({ HOOKWELL_PORT: ' 9000\r', HOOKWELL_ADMIN_TOKEN: 'token\n', HOOKWELL_DATA: '' }),
  ).toMatchObject({
    port: 9000,
    folder: resolve('.hookwell'),
    secrets: { adminToken: 'token' },
  });
});

test.each([
  ['HOOKWELL_PORT', 'http', 'must be a whole number'],
  ['HOOKWELL_PORT', '65536', 'must be a whole number'],
  ['HOOKWELL_ADMIN_TOKEN', 'two words', 'must be ASCII with no spaces'],
  ['HOOKWELL_ALLOW_TARGETS', '10.0.0.0/8, intranet', '"intranet" is not an address range'],
  ['HOOKWELL_SCHEDULER_ONLY', 'yes', 'must be true or false'],
])('%s=%s is refused by name', (name, value, cause) => {
  expect(() => optionsFrom({ [name]: value })).toThrow(`${name}: ${cause}`);
});

test('a secret that is given stands in for the kept one, and is not written', () => {
  const kept = openVault(folder).get('adminToken').value;
  expect(openVault(folder, { adminToken: 'given' }).get('adminToken').value).toBe('given');
  expect(readFileSync(secretFile(folder, 'adminToken'), 'utf8')).toBe(`${kept}\n`);
});

test('a rotation outlasts a restart', () => {
  const rotated = { value: 'new', previous: { value: 'old', replacedAt: 5 } };
  openVault(folder).set('adminToken', rotated);
  expect(openVault(folder).get('adminToken')).toEqual(rotated);
});

test("a secret's file may be saved by any editor", () => {
  writeFileSync(secretFile(folder, 'jiraSecret'), '\ufeffpasted\r\n');
  expect(openVault(folder).get('jiraSecret').value).toBe('pasted');
});
