import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { REGION } from '../../lib/local/aws/environment.ts';

const BOOTSTRAP = fileURLToPath(new URL('bootstrap.ts', import.meta.url));

/** One function of a template, run from its asset, with nothing of this process's environment. */
export function startInstance(folder: string, lambda: any, endpoint: string) {
  const root = join(folder, `asset.${lambda.Code.S3Key.replace('.zip', '')}`);
  const variables = Object.entries<string>(lambda.Environment.Variables);
  const child = fork(BOOTSTRAP, {
    cwd: root,
    execArgv: [],
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    env: {
      ...Object.fromEntries(variables.map(([key, text]) => [key, text.replace('/var/task', root)])),
      _HANDLER: lambda.Handler,
      LAMBDA_TASK_ROOT: root,
      AWS_LAMBDA_FUNCTION_NAME: lambda.Ref,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(lambda.MemorySize),
      AWS_LAMBDA_LOG_FORMAT: lambda.LoggingConfig.LogFormat,
      AWS_REGION: REGION,
      // Every signature then says which function made the call.
      AWS_ACCESS_KEY_ID: lambda.Ref,
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_ENDPOINT_URL: endpoint,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
  });
  const lines: string[] = [];
  for (const input of [child.stdout!, child.stderr!]) {
    createInterface({ input }).on('line', (line) => {
      lines.push(line);
      if (process.env.HOOKWELL_TEST_LOG) process.stderr.write(`${lambda.Ref} ${line}\n`);
    });
  }
  const replies = new EventEmitter().setMaxListeners(0);
  child.on('message', (reply: any) => replies.emit(reply.id, reply));
  const exited = once(child, 'close').then(() => [{ error: `It exited:\n${lines.join('\n')}` }]);

  return {
    /** All that it has written to its log. */
    lines,
    async invoke(this: void, event: unknown) {
      const id = randomUUID();
      child.send({ id, event }, () => {});
      const [{ result, error }] = await Promise.race([once(replies, id), exited]);
      if (error) throw new Error(`${lambda.Ref}: ${error}`);
      return result;
    },
    setSkipped: (skippedMs: number) => child.send({ skippedMs }),
    async stop() {
      child.kill();
      await exited;
    },
  };
}
