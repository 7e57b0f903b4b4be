import { spawnSync } from 'node:child_process';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const MISTAKES = [
  "api.call('GET /webhook')",
  "api.call('PUT /webhooks')",
  "api.call('GET /webhooks/{id}')",
  "api.call('GET /webhooks/{id}', { name: 'a' })",
  "api.call('GET /logs', { query: { status: 'lost' } })",
  "api.call('POST /tokens')",
  "api.call('POST /tokens', { body: { name: 'a', role: 'owner' } })",
  "api.call('PATCH /webhooks/{id}', { id: 'a', body: { enable: true } })",
  "api.call('GET /settings', { body: {} })",
  "api.call('GET /status').then(({ versions }) => versions)",
  "api.list('GET /status')",
  "route({ ...spec, action: 'read it', touches: 'nothing' }, async () => {})",
  "route({ ...spec, access, touches: 'nothing' }, async () => {})",
  "route({ ...spec, access, action: 'read it' }, async () => {})",
  "route({ ...spec, access, action: 'read it', touches: { webhook: 'params.name' } }, async () => {})",
];

test('the compiler refuses a call that does not fit its route, and a route that declares too little', async () => {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'hookwell-test-'));
  const sound = [
    `import type { Client } from '${inProject('lib/admin/client.ts')}';`,
    `import { FOR_ADMINS as access } from '${inProject('lib/admin/access/roles.ts')}';`,
    `import { route } from '${inProject('lib/admin/routes/route.ts')}';`,
    'declare const api: Client;',
    "const spec = { method: 'get', path: '/api/things/{id}', summary: '' } as const;",
    "route({ ...spec, access, action: 'read it', touches: { webhook: 'params.id' } }, async () => {});",
    "api.call('PATCH /webhooks/{id}', { id: 'a', body: { enabled: true, jql: null } });",
  ];
  await writeFile(join(folder.path, 'calls.mts'), [...sound, ...MISTAKES].join('\n'));
  const config = {
    extends: inProject('tsconfig.json'),
    compilerOptions: { typeRoots: [inProject('node_modules/@types')] },
    include: ['calls.mts', inProject('lib/**/*.d.ts')],
  };
  await writeFile(join(folder.path, 'tsconfig.json'), JSON.stringify(config));
  const { stdout } = spawnSync(inProject('node_modules/.bin/tsc'), ['-p', folder.path], {
    encoding: 'utf8',
  });
  const lines = [...stdout.matchAll(/calls\.mts\((\d+),/g)].map(([, line]) => Number(line) - 1);
  expect([...new Set(lines)].map((line) => [...sound, ...MISTAKES][line])).toEqual(MISTAKES);
}, 120_000);
