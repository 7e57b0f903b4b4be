import { setMaxListeners } from 'node:events';
import { fromAttributes } from '../../../lib/platform/aws/items.ts';
import {
  envNames,
  queues,
  sweepEvent,
  type TableName,
} from '../../../lib/platform/aws/resources.ts';
import { MINUTE, SECOND } from '../../../lib/platform/clock.ts';
import type { Host } from '../../../lib/platform/host.ts';
import { route } from '../../../lib/local/aws/gateway.ts';
import { pollQueue } from '../../../lib/local/aws/poller.ts';
import { type Client, clientOf } from '../client.ts';
import { localEnv, queueNames } from '../../../lib/local/aws/environment.ts';
import type { Invoke } from '../../../lib/local/aws/lambda.ts';
import { createJira, type JiraEvent, type JiraOptions } from '../../../lib/local/jira/jira.ts';
import { logTo } from '../../../lib/local/log.ts';
import { openVault } from '../../../lib/local/vault.ts';
import { recordLogs } from '../logs.ts';
import { type Aws, openAws, type Surroundings } from './aws.ts';
import { createClock } from './clock.ts';
import type { Call, Cargo, Faults } from './faults.ts';
import { hostFor } from './host.ts';
import { createLambda, type Instance, type InstanceLimits } from './lambda.ts';
import { createNetwork, type Receiver } from './network.ts';
import { createRandom } from './random.ts';

export interface WorldOptions {
  seed?: number;
  /** Saved through the API before the world is handed over. */
  settings?: object;
  /** Added to every function's environment. */
  env?: Host['env'];
  schedulerOnly?: boolean;
  streamShards?: number;
  /** By default, an instance stays warm for ever. */
  instanceLimits?: InstanceLimits;
  jira?: Omit<JiraOptions, 'clock'>;
  startAt?: number;
  /** Takes each call in place of `calls`, which a long run would fill. */
  onCall?(this: void, call: Call): void;
}

const SECRETS = { adminToken: 'admin-token', jiraSecret: 'jira-secret', dataKey: 'data-key' };

function startTriggers(aws: Aws, { clock, log, invoke, carry }: Surroundings) {
  const { signal: never } = new AbortController();
  setMaxListeners(0, never);
  void aws.stream.poll((event) => invoke('timer', event), never);
  for (const queue of queueNames) {
    const handler = (event: unknown) => invoke(queues[queue].worker, event);
    void pollQueue({ queue, source: aws.queues[queue].source, handler, log }, never);
  }
  const sweep = () =>
    void invoke('timer', sweepEvent).catch((error) => log.error('The sweep failed', { error }));
  (function eachMinute() {
    for (const lateMs of carry('sweep')) clock.after(lateMs, sweep);
    clock.after(MINUTE, eachMinute);
  })();
}

/** The HTTP API, in the shape of `fetch`. */
const gatewayOf = (host: Host, invoke: Invoke) => async (target: string, init: RequestInit) => {
  const { statusCode, headers, body } = await route(host, invoke, {
    method: init.method as string,
    target,
    headers: init.headers as Record<string, string>,
    body: (init.body as Buffer | undefined) ?? Buffer.alloc(0),
    sourceIp: '127.0.0.1',
  });
  return new Response(body || null, { status: statusCode, headers: headers as HeadersInit });
};

/**
 * The whole service on a virtual clock: the real handlers and SDK clients over the
 * local stand-ins. The same seed and the same steps give the same run. It holds nothing to close.
 */
export async function createWorld(options: WorldOptions = {}) {
  const { seed = 1, startAt = Date.parse('2027-03-01T09:00:00Z'), schedulerOnly } = options;
  const clock = createClock(startAt);
  const random = createRandom(`world ${seed}`);
  const { logs, onLog } = recordLogs();
  const calls: Call[] = [];
  const faults: Faults = {};
  const jira = createJira({ ...options.jira, clock });
  const network = createNetwork(clock, jira.send);

  const usualLateness = (cargo: Cargo) =>
    cargo === 'schedule' || cargo === 'sweep' ? random.between(0, 59 * SECOND) : 0;
  const around: Surroundings = {
    clock,
    log: logTo(onLog, 'runtime'),
    vault: openVault(undefined, SECRETS),
    invoke: (name, event) => invoke(name, event),
    carry: (cargo, body) => faults.carry?.(cargo, body) ?? [usualLateness(cargo)],
  };
  const aws = await openAws(around, options.streamShards);
  const env = { ...localEnv, [envNames.schedulerOnly]: String(schedulerOnly), ...options.env };
  const hostOf = (instance: Instance) =>
    hostFor(instance, {
      clock,
      random,
      env,
      aws,
      faults,
      onLog,
      send: network.send,
      onCall: options.onCall ?? ((call) => calls.push(call)),
      latencyMs: () => random.between(1, 5),
    });
  const { invoke, invocations } = createLambda(clock, hostOf, options.instanceLimits);
  startTriggers(aws, around);

  const gateway = gatewayOf({ env, clock, randomBytes: random.bytes, log: around.log }, invoke);
  const clientWith = (secrets: { token?: string; jiraSecret?: string }) =>
    clientOf({ url: '', token: SECRETS.adminToken, ...SECRETS, ...secrets }, gateway);
  const client = clientWith({});
  /** Calls the REST API with a token. */
  function apiAs(token: string): Client['api'] {
    const caller = clientWith({ token });
    return (...args) => clock.until(caller.api(...args));
  }
  const api = apiAs(SECRETS.adminToken);
  const postEvent: Client['postEvent'] = (body, given) =>
    clock.until(client.postEvent(body, { identifier: random.bytes(8).toString('hex'), ...given }));

  /** The body of a call that must succeed. */
  async function ok(...args: Parameters<Client['api']>) {
    const { status, body } = await api(...args);
    if (status >= 300) throw new Error(`${args[0]} ${args[1]}: ${JSON.stringify(body)}`);
    return body;
  }
  if (options.settings) await ok('PATCH', '/api/settings', options.settings);

  return {
    clock,
    aws,
    jira,
    faults,
    calls,
    invocations,
    logs,
    api,
    apiAs,
    clientWith,
    gateway,
    ok,
    postEvent,
    receiver: network.receiver,
    serve: network.serve,
    advance: (ms: number) => clock.until(clock.sleep(ms)),
    /** Posts one of the stand-in Jira's webhooks. Its `twin` is the caller's to post. */
    post: ({ body, identifier }: JiraEvent) => postEvent(body, { identifier: identifier ?? null }),
    connectJira: () => ok('PUT', '/api/jira', jira.connection),

    /** Saves a webhook for issue events, with a receiver of its own. */
    async webhook(definition: object = {}, script?: Receiver['script']) {
      const receiver = network.receiver(script);
      const { url } = receiver;
      const events = 'schedule' in definition ? undefined : ['issue'];
      const body = { name: new URL(url).hostname, url, events, ...definition };
      const { id, secret } = await ok('POST', '/api/webhooks', body);
      return Object.assign(receiver, { id: id as string, secret: secret as string });
    },

    /** A table's items, read past the faults, the clock and `calls`. */
    async items<T = any>(this: void, TableName: TableName) {
      const items: T[] = [];
      const headers = { 'x-amz-target': 'Scan' };
      let ExclusiveStartKey;
      do {
        const body = JSON.stringify({ TableName, ExclusiveStartKey });
        const page: any = await aws.services.dynamodb({ method: 'POST', path: '/', headers, body });
        for (const item of JSON.parse(JSON.stringify(page.body.Items), binaryValues))
          items.push(fromAttributes(item));
        ExclusiveStartKey = page.body.LastEvaluatedKey;
      } while (ExclusiveStartKey);
      return items;
    },

    /** Deletes a table's items that are past their `ttl`, as DynamoDB does and dynalite does not. */
    async expireItems(TableName: TableName) {
      const headers = { 'x-amz-target': 'DeleteItem' };
      for (const { pk, sk, ttl } of await this.items(TableName)) {
        if (!(ttl * 1000 < clock.now())) continue;
        const body = JSON.stringify({ TableName, Key: { pk: { S: pk }, sk: sk && { S: sk } } });
        await aws.services.dynamodb({ method: 'POST', path: '/', headers, body });
      }
    },
  };
}

const binaryValues = (key: string, value: string) =>
  key === 'B' ? Buffer.from(value, 'base64') : value;

export type World = Awaited<ReturnType<typeof createWorld>>;
