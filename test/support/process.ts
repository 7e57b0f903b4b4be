import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { clientOf } from './client.ts';
import { secretFile } from '../../lib/local/vault.ts';
import { saveSettings } from './service.ts';

const COMMAND = fileURLToPath(new URL('../../bin/hookwell.ts', import.meta.url));

export const temporaryFolder = () => mkdtempSync(join(tmpdir(), 'hookwell-test-'));

/** Runs the `hookwell` command, with none of the caller's own Hookwell variables. */
export function runCommand(args: string[], env: Record<string, string> = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('HOOKWELL_'));
  const child = spawn(process.execPath, [COMMAND, ...args], {
    env: { ...Object.fromEntries(inherited), ...env },
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => {
    output.stderr += text;
    if (process.env.HOOKWELL_TEST_LOG) process.stderr.write(text);
  });
  const exited = once(child, 'close').then(([code]) => ({ code, ...output }));
  return {
    pid: child.pid!,
    output,
    exited,
    kill(this: void, signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
    async printed(this: void, pattern: RegExp) {
      while (!pattern.test(output.stdout)) {
        const ended = await Promise.race([exited, once(child.stdout, 'data').then(() => false)]);
        if (ended)
          throw new Error(`hookwell ended before it printed ${pattern}:\n${output.stderr}`);
      }
      return pattern.exec(output.stdout)!;
    },
  };
}

export interface ProcessOptions {
  /** By default a temporary one, which `stop` removes. */
  folder?: string;
  env?: Record<string, string>;
  settings?: object;
}

/** `hookwell serve` as a child process. After `restart`, it has the same address, data and secrets. */
export async function startProcess({ folder: given, env = {}, settings }: ProcessOptions = {}) {
  const folder = given ?? temporaryFolder();
  const serve = (port: string) =>
    runCommand(['serve'], { HOOKWELL_DATA: folder, ...env, HOOKWELL_PORT: port });
  let command = serve(env.HOOKWELL_PORT ?? '0');
  const ready = () => command.printed(/listening on (\S+:(\d+))\n[^]*Ctrl-C/);
  const [, url, port] = await ready();

  const kept = (name) => readFileSync(secretFile(folder, name), 'utf8').trim();
  const token = env.HOOKWELL_ADMIN_TOKEN ?? kept('adminToken');
  const jiraSecret = env.HOOKWELL_JIRA_SECRET ?? kept('jiraSecret');
  const service = {
    url,
    token,
    jiraSecret,
    folder,
    ...clientOf({ url, token, jiraSecret }),
    pid: () => command.pid,
    output: () => command.output,
    /** `kill -9`, unless given another signal. */
    kill: (signal?: NodeJS.Signals) => command.kill(signal),
    /** Kills it if it still runs, and starts it again. */
    async restart(this: void) {
      await command.kill();
      command = serve(port);
      await ready();
    },
    async stop(this: void) {
      const ended = await command.kill('SIGINT');
      if (!given) rmSync(folder, { recursive: true, force: true });
      return ended;
    },
  };
  await saveSettings(service, settings).catch(async (error) => {
    await service.stop();
    throw error;
  });
  return service;
}
