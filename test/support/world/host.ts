import type { Clock } from '../../../lib/platform/clock.ts';
import type { Send } from '../../../lib/platform/exchange.ts';
import type { Host, Service } from '../../../lib/platform/host.ts';
import { type LogSink, logTo } from '../../../lib/local/log.ts';
import type { Aws } from './aws.ts';
import type { VirtualClock } from './clock.ts';
import type { Call, Faults } from './faults.ts';
import type { Instance } from './lambda.ts';
import type { Random } from './random.ts';
import { answer, describe, sdkOptions, type SdkRequest } from './sdk.ts';

export interface Setting {
  clock: VirtualClock;
  random: Random;
  env: Host['env'];
  aws: Aws;
  send: Send;
  faults: Faults;
  onCall(this: void, call: Call): void;
  onLog: LogSink;
  /** How long a call to AWS takes, each way. */
  latencyMs(this: void): number;
}

const timeout = () => Object.assign(new Error('The reply was lost'), { name: 'TimeoutError' });

/** All that one instance can reach. Each call passes through `faults`, and a dead instance hangs. */
export function hostFor(instance: Instance, setting: Setting): Host {
  const { clock, random, aws, faults, latencyMs } = setting;
  // A new promise each time, so that what waits on it can be collected.
  const ifAlive = () => (instance.dead ? new Promise<never>(() => {}) : undefined);
  const ownClock: Clock = {
    now: clock.now,
    sleep: (ms, signal) => clock.sleep(ms, signal).then(ifAlive),
  };

  function begin(service: Call['service'], what: Pick<Call, 'operation' | 'input'>) {
    const { name, id } = instance;
    const call: Call = { function: name, instance: id, service, ...what, at: clock.now() };
    if (instance.dead) return call;
    call.fate = faults.call?.(call);
    setting.onCall(call);
    if (call.fate?.crash === 'before') instance.kill('The instance crashed');
    return call;
  }

  async function end({ fate }: Call) {
    if (fate?.crash === 'after' && !instance.dead) instance.kill('The instance crashed');
    await ifAlive();
  }

  async function callAws(service: Service, request: SdkRequest) {
    const call = begin(service, describe(service, request));
    if (instance.dead) await ifAlive();
    const { delayMs = 0, replyDelayMs = 0, loseReply } = call.fate ?? {};
    // A request that has left has its effect, even if its sender dies meanwhile.
    const response = await new Promise<object>((resolve) => {
      clock.after(latencyMs() + delayMs, async () => {
        const answered = answer(aws, call, request);
        // Time stands still while a service answers, except for an invoked function, which needs time.
        resolve(service === 'lambda' ? answered : await answered);
      });
    });
    await clock.sleep(latencyMs() + replyDelayMs);
    await end(call);
    if (loseReply) throw timeout();
    return response;
  }

  return {
    env: setting.env,
    clock: ownClock,
    randomBytes: random.bytes,
    log: logTo((entry) => instance.dead || setting.onLog(entry), instance.name),
    clientOptions: (service) =>
      sdkOptions(service, ownClock, random, (request) => callAws(service, request)),
    // Of the AWS destinations, the world has only buckets. Their files are in `aws.blobs`.
    destinationOptions: sdkOptions('s3', ownClock, random, (request) => callAws('s3', request)),
    async send(request) {
      const call = begin('http', { operation: request.method, input: request });
      if (instance.dead) await ifAlive();
      const exchange = await setting.send(request);
      call.output = exchange;
      call.status = exchange.kind === 'reply' ? exchange.status : 0;
      await end(call);
      return exchange;
    },
  };
}
