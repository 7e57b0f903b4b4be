// The services that are compared. Each runs in a process of its own, with its data on disk.
import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { type Client, clientOf } from '../../support/client.ts';
import { listen } from '../../../lib/platform/http/listen.ts';
import type { Settings } from '../../../lib/webhooks/settings.ts';
import type { RelayOptions } from '../servers/relay.ts';
import { scratchFolder, startChild, tied } from './children.ts';
import { senderTo, type Target } from './load.ts';

/** Gives the body of a call that must succeed. */
export const okOf =
  ({ api }: Pick<Client, 'api'>) =>
  async (...args: Parameters<Client['api']>) => {
    const { status, body } = await api(...args);
    if (status >= 300) throw new Error(`${args[0]} ${args[1]}: ${JSON.stringify(body)}`);
    return body;
  };

/** With `floor`, a bare handler stands in for the ingest function. */
export async function startHookwell(settings: Partial<Settings>, { floor = false } = {}) {
  const floorWindowMs = floor && settings.debounceSeconds! * 1000;
  const input = { folder: scratchFolder(), floorWindowMs };
  const service = await startChild<Target & { token: string }>('hookwell', input);
  const ok = okOf(clientOf(service));
  await ok('PATCH', '/api/settings', settings);
  return { ...service, ...senderTo(service), ok };
}

async function freePort() {
  const listening = await listen(createServer());
  await listening.close();
  return Number(new URL(listening.url).port);
}

export async function startRedis() {
  const port = await freePort();
  const settings = { port, bind: '127.0.0.1', appendonly: 'yes', appendfsync: 'always', save: '' };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const redis = spawn('redis-server', args, { cwd: scratchFolder() });
  const stop = tied(redis);
  await new Promise<void>((resolve, reject) => {
    redis.stdout.on('data', (text) => String(text).includes('Ready to accept') && resolve());
    redis.once('exit', (code) => reject(new Error(`redis-server ended with code ${code}`)));
    redis.once('error', (cause) =>
      reject(new Error('The peer needs Redis: apt-get install redis-server', { cause })),
    );
  });
  return { port, stop };
}

export async function startPeer(options: Omit<RelayOptions, 'redisPort'>) {
  const redis = await startRedis();
  const relay = await startChild<Target>('relay', { ...options, redisPort: redis.port });
  return {
    ...senderTo(relay),
    async [Symbol.asyncDispose]() {
      await relay[Symbol.asyncDispose]();
      await redis.stop();
    },
  };
}
