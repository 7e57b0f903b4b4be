import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../platform/problem.ts';
import { usageError } from '../failure.ts';

const CONFIGURATION = /\.(ya?ml|json)$/i;

/** Hidden files, npm's files, and the schema that editors read are never configuration. */
const IGNORED = /^\.|^node_modules$|^package(-lock)?\.json$|\.schema\.json$/i;

/** Undefined for a path that leads nowhere, which reading it will then report. */
export const isFolder = (path: string): Promise<boolean | undefined> =>
  stat(path).then(
    (found) => found.isDirectory(),
    () => undefined,
  );

/** The YAML and JSON files in a folder and below it, in order. Links are followed, each once. */
export async function listConfigFiles(folder: string, seen = new Set<string>()): Promise<string[]> {
  const names = await readdir(folder).catch((error: unknown) => {
    throw usageError(`Cannot read ${folder}: ${messageOf(error)}`);
  });
  seen.add(await realpath(folder));
  const files: string[] = [];
  for (const name of names.filter((each) => !IGNORED.test(each)).sort()) {
    const path = join(folder, name);
    if (await isFolder(path)) {
      if (!seen.has(await realpath(path))) files.push(...(await listConfigFiles(path, seen)));
    } else if (CONFIGURATION.test(name)) {
      files.push(path);
    }
  }
  return files;
}
