import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import type { FunctionName } from '../../lib/platform/aws/resources.ts';
import { bundleFunction } from '../../lib/build/functions.ts';

/** Looks in the files that load at the start, and not in those that `import()` loads later. */
async function modulesIn(name: FunctionName, packageName: RegExp) {
  const folder = await mkdtempDisposable(join(tmpdir(), 'hookwell-bundle-'));
  const { outputs } = await bundleFunction(name, folder.path).finally(() => folder.remove());
  const loaded = new Set(
    Object.keys(outputs).filter((file) => outputs[file].entryPoint?.startsWith('lambdas/')),
  );
  expect(loaded.size).toBeGreaterThan(0);
  for (const file of loaded)
    for (const { path, kind, external } of outputs[file].imports)
      if (kind === 'import-statement' && !external) loaded.add(path);
  return [...loaded]
    .flatMap((file) => Object.entries(outputs[file].inputs))
    .filter(([path, { bytesInOutput }]) => packageName.test(path) && bytesInOutput > 0)
    .map(([path]) => path);
}

test.each<FunctionName>(['ingest', 'timer', 'deliver', 'batch', 'list'])(
  'the %s function starts without zod and the S3 client',
  async (name) => expect(await modulesIn(name, /\/(zod|client-s3)\//)).toEqual([]),
);

// `import { z }` would bring all of zod; `import * as z` brings what is used.
test("the script function has zod's English messages, and no other language's", async () => {
  const locales = (await modulesIn('script', /\/zod\//)).filter((path) =>
    path.includes('/locales/'),
  );
  expect(locales).toEqual([expect.stringMatching(/\/en\.js$/)]);
});
