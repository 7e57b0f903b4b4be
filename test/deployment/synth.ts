import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const APP = fileURLToPath(new URL('../../bin/app.ts', import.meta.url));

/** What `npm run synth` does, into a folder of the caller's. */
export const synth = (folder: string, ...args: string[]) =>
  spawnSync(process.execPath, [APP, '--output', folder, ...args], {
    encoding: 'utf8',
  });
