// Installs from the registry, which takes minutes. It reads no reference data.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { clientOf } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/process.ts';
import { attempt, CHECKOUT, freshClone, install, projectWith, run, userEnv } from './consumer.ts';

const INSTALL_MS = 900_000;
const COMMAND = 'node_modules/.bin/hookwell';

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
const { version, devDependencies } = JSON.parse(read(CHECKOUT, 'package.json'));
const CDK = ['aws-cdk-lib', 'constructs'].map((name) => `${name}@${devDependencies[name]}`);
const DOCUMENTED_APP = /```ts\n([^]*?)```/.exec(read(CHECKOUT, 'docs/guides/deploy.md'))![1];

const folder = temporaryFolder();
const clone = freshClone(join(folder, 'clone'));
// An older Node must fetch its own here, whatever the machine's cache holds.
Object.assign(userEnv, { XDG_CACHE_HOME: join(folder, 'cache') });

/** Starts the service as a shell would, on the machine's own Node. */
async function serve(cwd: string, command: string, ...args: string[]) {
  const env = { ...userEnv, HOOKWELL_PORT: '0' };
  const child = spawn(command, [...args, 'serve'], { cwd, env, detached: true });
  const closed = once(child, 'close');
  let printed = '';
  for (const output of [child.stdout, child.stderr]) output.on('data', (text) => (printed += text));
  /** A terminal signals the whole process group. */
  async function stop(signal: NodeJS.Signals) {
    if (child.exitCode === null) process.kill(-child.pid!, signal);
    await closed;
  }
  try {
    await eventually(() => expect(printed).toContain('Ctrl-C'), 100_000);
  } catch (error) {
    await stop('SIGKILL');
    throw error;
  }
  return { url: /listening on (\S+)/.exec(printed)![1], child, stop };
}

afterAll(() => rmSync(folder, { recursive: true }), INSTALL_MS);

test(
  '`npm ci` in a checkout builds nothing',
  () => {
    run(clone, 'npm', 'ci', '--prefer-offline');
    expect(existsSync(join(clone, 'dist'))).toBe(false);
  },
  INSTALL_MS,
);

describe.each([
  ['npm pack', 'packed', () => join(clone, run(clone, 'npm', 'pack', '--silent'))],
  ['a git URL', 'cloned', () => `git+file://${clone}`],
])('installed from %s', (_, name, source) => {
  const project = join(folder, name);
  beforeAll(() => void projectWith(project, source()), INSTALL_MS);

  test('it takes under half of the 150 MB that release 0.1.0 took', () => {
    expect(parseInt(run(project, 'du', '-sm', 'node_modules'))).toBeLessThan(75);
  });

  test(
    '`npx hookwell serve` serves the API, the console and scripts, and the command is their client',
    async () => {
      const { url, stop } = await serve(project, 'npx', 'hookwell');
      try {
        const token = read(project, '.hookwell/admin-token').trim();
        const [, script] = /src="([^"]+)"/.exec(await (await fetch(url)).text())!;
        expect((await fetch(`${url}/${script}`)).status).toBe(200);
        const { api } = clientOf({ url, token, jiraSecret: '' });
        await api('POST', '/api/queues', { name: 'work' });
        const source = "queue.push('work', 42); return queue.peek('work')[0].payload";
        expect((await api('POST', '/api/scripts/run', { source })).body.result).toBe(42);
        expect(JSON.parse(run(project, COMMAND, 'flush', '--json'))).toEqual({ flushed: 0 });
        run(project, COMMAND, 'export', '--output', 'hookwell.yaml');
        expect(run(project, COMMAND, 'validate', 'hookwell.yaml')).toContain('1 queue');
      } finally {
        await stop('SIGINT');
      }
    },
    INSTALL_MS,
  );

  test('the service does not outlive a command that is killed', async () => {
    const { url, child } = await serve(project, COMMAND);
    child.kill('SIGKILL');
    await once(child, 'close');
    await expect(fetch(url)).rejects.toThrow('fetch failed');
  });

  test("the command gives its output and its exit code, on Lambda's Node and the machine's", () => {
    expect(run(project, process.execPath, COMMAND, '--version')).toBe(version);
    expect(run(project, COMMAND, '--version')).toBe(version);
    expect(attempt(project, COMMAND, 'validate', 'nowhere').status).toBe(2);
  });

  test('the demo runs', () => {
    expect(attempt(project, COMMAND, 'demo', '--once').status).toBe(0);
  });

  describe('beside the CDK', () => {
    beforeAll(() => install(project, ...CDK), INSTALL_MS);

    test.each(['mts', 'cts'])(
      "the manual's CDK app, as .%s, type-checks and synthesises",
      (type) => {
        const tsc = join(CHECKOUT, 'node_modules/typescript/bin/tsc');
        const mistake = `// @ts-expect-error\nexport const wrong: import('hookwell').HookwellProps = { vpc: 1 };`;
        writeFileSync(join(project, `app.${type}`), `${DOCUMENTED_APP}\n${mistake}`);
        const flags = ['--strict', '--skipLibCheck', '--module', 'node16', '--target', 'es2022'];
        run(project, process.execPath, tsc, ...flags, `app.${type}`);

        const out = `out-${type}`;
        run(project, 'env', `CDK_OUTDIR=${out}`, 'node', `app.${type.replace('t', 'j')}`);
        const { Resources } = JSON.parse(read(project, out, 'Integrations.template.json'));
        const files = Object.values<any>(Resources)
          .filter(({ Type }) => Type === 'AWS::Lambda::Function')
          .map(({ Properties: { Code, Handler } }) =>
            join(
              out,
              `asset.${Code.S3Key.replace('.zip', '')}`,
              Handler.replace('.handler', '.mjs'),
            ),
          );
        expect(files.filter((file) => existsSync(join(project, file)))).toHaveLength(7);
      },
    );
  });
});
