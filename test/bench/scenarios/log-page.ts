import assert from 'node:assert/strict';
import { startService } from '../../support/service.ts';
import { stockLog, times } from '../features/stock.ts';
import { scratchFolder } from '../harness/children.ts';
import { printTrouble } from '../harness/log.ts';
import { median, repeated, report, sized, timed } from '../harness/report.ts';
import { okOf } from '../harness/sides.ts';

/** Times the first page of a log whose rows are spread evenly over the webhooks. */
async function timePages(webhooks: number) {
  const service = await startService({ folder: scratchFolder(), onLog: printTrouble });
  const ok = okOf(service);
  await times(webhooks, (n) =>
    ok('POST', '/api/webhooks', { name: `w${n}`, url: 'http://127.0.0.1:1/', events: ['issue'] }),
  );
  await stockLog(service.host, sized(10_000, 500));
  const timePage = () =>
    timed(async () => assert.equal((await ok('GET', '/api/logs?limit=50')).items.length, 50));
  await repeated(sized(20, 1), timePage);
  const samples = await repeated(sized(20, 3), timePage);
  await service.stop();
  return samples;
}

export async function run() {
  // The larger goes first and warms up the code, so that nothing flatters the ratio.
  const samples = await timePages(200);
  const base = median(await timePages(1));
  report({ name: 'A page of the log, with 200 webhooks', unit: 'ms', samples, basis: 'measured' });
  report({
    name: '↳ as a multiple of its time with one',
    unit: '×',
    samples: samples.map((ms) => ms / base),
    basis: 'measured',
    atMost: 2,
  });
}
