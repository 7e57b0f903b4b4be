import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { createClient, headerOf, sendRequest } from '../../lib/admin/client.ts';
import { useService } from '../cli/rig.ts';

const { service } = useService();
const { call, list, pages } = createClient((request) => sendRequest(service, request));
const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

test('a list is read page by page, as far as is asked', async () => {
  for (const name of ['a', 'b', 'c']) await call('POST /queues', { body: { name } });
  const query = { limit: 2 };
  expect((await list('GET /queues', { query })).map(({ name }) => name)).toEqual(['a', 'b', 'c']);
  expect(await pages('GET /queues', { most: 1 })).toMatchObject({
    items: [{ name: 'a' }],
    cursor: expect.any(String),
  });
});

test('a parameter stays one segment of the path', async () => {
  await expect(call('GET /queues/{name}', { name: 'a?b#c' })).rejects.toMatchObject({
    status: 404,
    message: expect.stringContaining('a?b#c'),
  });
  for (const id of ['', '.', '..', '../sso', 'a/../../sso', '..\\sso'])
    await expect(call('DELETE /delivery-queue/{id}', { id })).rejects.toMatchObject({
      code: 'invalid-name',
    });
});

test("a reply's ETag makes a later change conditional", async () => {
  const etag = headerOf(await call('GET /settings'), 'etag');
  await call('PATCH /settings', { body: { probeSeconds: 7 }, etag });
  await expect(call('PATCH /settings', { body: { probeSeconds: 8 }, etag })).rejects.toMatchObject({
    code: 'stale-etag',
  });
});

test("the client's bundle holds nothing of the server", async () => {
  const entryPoints = [inProject('lib/admin/client.ts')];
  const { metafile } = await build({
    entryPoints,
    bundle: true,
    write: false,
    metafile: true,
    absWorkingDir: inProject(''),
  });
  expect(Object.keys(metafile.inputs).sort()).toEqual([
    'lib/admin/client.ts',
    'lib/platform/json.ts',
  ]);
});
