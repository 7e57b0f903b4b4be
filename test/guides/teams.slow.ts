// Follows the guide with the real command, in a shell, against a local service.
import { appendFileSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { startJira } from '../../lib/local/jira/server.ts';
import { folderWith } from '../cli/files.ts';
import { envFor } from '../cli/rig.ts';
import { clientOf } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { createVisitor, startProvider } from '../support/identity-provider.ts';
import { startReceiver } from '../support/receiver.ts';
import { startService } from '../support/service.ts';
import { runInShell } from './shell.ts';

const guide = readFileSync('docs/guides/teams.md', 'utf8');

function blocksOf(step: number, language = 'sh') {
  const section = guide.split('\n## ').find((text) => text.startsWith(`${step}.`))!;
  const blocks = section.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, 'g'));
  return [...blocks].map(([, block]) => block).join('');
}

test('a team is set up, serves itself, is given a webhook, loses a project, and has an issue erased', async () => {
  await using started = new AsyncDisposableStack();
  const stopLater = <T extends { stop(): Promise<void> }>(each: T) =>
    started.adopt(each, () => each.stop());
  const service = stopLater(await startService({ settings: { debounceSeconds: 0 } }));
  const jira = stopLater(await startJira());
  const provider = stopLater(await startProvider(service.url));
  const [builds, releases] = [stopLater(await startReceiver()), stopLater(await startReceiver())];
  const { api } = service;

  const cwd = folderWith({ 'hookwell/web.yaml': blocksOf(2, 'yaml') });
  const run = (script: string) =>
    runInShell(script, { ...envFor(service), BUILDS_URL: builds.url }, cwd);
  async function createInEach(summary: string) {
    for (const project of ['OPS', 'SHOP', 'WEB']) {
      const { body, identifier } = jira.create({ project, summary });
      await service.postEvent(body, { identifier });
    }
  }
  const keysAt = ({ requests }) => requests.map(({ body }) => JSON.parse(body).issue.key).sort();

  // What there was before the team: a connection, single sign-on, and two webhooks that are held.
  await api('PUT', '/api/jira', { ...jira.connection, catchUpSeconds: 0 });
  await api('PUT', '/api/sso', { ...provider.settings, roles: { admin: ['platform'] } });
  const held = { url: releases.url, events: ['issue'], enabled: false };
  const { id } = (await api('POST', '/api/webhooks', { ...held, name: 'Releases' })).body;
  const central = (await api('POST', '/api/webhooks', { ...held, name: 'Builds' })).body;
  jira.create({ project: 'SHOP' });

  // The test's receivers are on loopback, and its reader is in the group "staff".
  const first = blocksOf(1)
    .replace('10.20.0.0/16', '127.0.0.0/8')
    .replace('--read web', '--read staff');
  const output = await run(`${first}${blocksOf(2)}echo "$HOOKWELL_APPLY_TOKEN"`);
  expect(output).toMatch(/1 change to make[^]*Made 1 change[^]*Team +web, with WEB, SHOP/);
  const token = output.trim().split('\n').at(-1)!;
  const team = clientOf({ ...service, token }).api;
  expect((await api('GET', `/api/webhooks/${central.id}`)).body.updatedAt).toBe(central.updatedAt);
  const reader = createVisitor(service.url);
  await reader.signIn('reader');
  expect((await reader.api('GET', '/api/webhooks')).body.items).toMatchObject([
    { name: 'Builds', team: 'web' },
  ]);

  await createInEach('A planted summary');
  await eventually(async () => {
    expect(keysAt(builds)).toEqual(['SHOP-2', 'WEB-1']);
    expect((await api('GET', `/api/webhooks/${id}`)).body.backlog).toBe(3);
  });

  const [entry] = /^ {2}Releases:\n( {4}.*\n)+/m.exec(await run(blocksOf(3)))!;
  appendFileSync(resolve(cwd, 'hookwell/web.yaml'), entry);
  expect(await run(`HOOKWELL_TOKEN=${token} hookwell apply hookwell --prune`)).toBe(
    'No changes.\n',
  );

  await run(blocksOf(4));
  await team('PATCH', `/api/webhooks/${id}`, { enabled: true });
  await eventually(async () =>
    expect((await api('GET', `/api/webhooks/${id}`)).body.backlog).toBe(0),
  );
  expect(keysAt(releases)).toEqual(['WEB-1']);
  async function loadLog() {
    const { items } = (await team('GET', '/api/logs')).body;
    const rows = await Promise.all(items.map((row) => team('GET', `/api/logs/${row.id}`)));
    return JSON.stringify(rows.map(({ body }) => body));
  }
  expect(await loadLog()).toContain('A planted summary');
  expect(await loadLog()).not.toMatch(/SHOP-|OPS-/);

  // Outside a terminal, nobody can answer its question.
  const erase = `${blocksOf(5).trim()} --yes`;
  await expect(run(`HOOKWELL_TOKEN=${token} ${erase}`)).rejects.toThrow('may not do it');
  expect(await run(erase)).toMatch(/Builds[^]*Releases|Releases[^]*Builds/);
  expect(await loadLog()).not.toContain('A planted summary');
}, 180_000);
