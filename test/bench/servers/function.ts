// One function in a process of its own, so that its memory is not mixed with the emulators'.
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { systemClock } from '../../../lib/platform/clock.ts';
import { localClientOptions } from '../../../lib/local/aws/environment.ts';
import { logTo } from '../../../lib/local/log.ts';
import { printTrouble } from '../harness/log.ts';
import { processorMs } from '../harness/report.ts';

const { name, env, endpoint, authorizations } = JSON.parse(process.argv[2]);
const { create } = await import(`../../../lambdas/${name}.ts`);
const handler = create({
  env,
  clock: systemClock,
  randomBytes,
  log: logTo(printTrouble, name),
  clientOptions: (service) => localClientOptions(endpoint, authorizations[service]),
});

/** On Linux, `maxRSS` starts from the size of the parent. */
const peakKb = () =>
  existsSync('/proc/self/status')
    ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1])
    : process.resourceUsage().maxRSS;

process.on('message', ({ event }: any) => {
  if (!event)
    return void process.send?.({ result: { peakMb: peakKb() / 1024, processorMs: processorMs() } });
  handler(event).then(
    (result) => process.send?.({ result }),
    (error) => process.send?.({ error: String(error) }),
  );
});
process.send?.({});
