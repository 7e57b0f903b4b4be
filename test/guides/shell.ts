import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';

const COMMANDS = `hookwell() { "${process.execPath}" "${resolve('bin/hookwell.ts')}" "$@"; }
curl() { command curl -q -sS "$@"; }`;

/** Runs a guide's lines in bash with the real command, and gives their output. */
export async function runInShell(script: string, variables: object, cwd?: string) {
  const env = { PATH: process.env.PATH, ...variables };
  const run = promisify(execFile);
  return (await run('bash', ['-ec', `${COMMANDS}\n${script}`], { cwd, env })).stdout;
}
