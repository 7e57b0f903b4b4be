// The thread in which scripts run, so that none can block the function. `script.ts` starts it.

import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { boundedLog, loadEngine } from '../lib/features/scripts/engine.ts';
import { formatForLocale } from '../lib/features/scripts/locale.ts';
import type { FromWorker, Program, WorkerData } from '../lib/features/scripts/protocol.ts';

const { answered, answers } = workerData as WorkerData;
const post = (message: FromWorker): void => parentPort?.postMessage(message);

let log: (text: string) => void;

const run = await loadEngine((method, args) => {
  if (method === 'log') {
    log(String(JSON.parse(args)));
    return '';
  }
  if (method === 'locale') return JSON.stringify(formatForLocale(args));
  Atomics.store(answered, 0, 0);
  post({ kind: 'call', method, args });
  while (Atomics.load(answered, 0) === 0) Atomics.wait(answered, 0, 0);
  return receiveMessageOnPort(answers)?.message as string;
});

parentPort?.on('message', (program: Program) => {
  log = boundedLog((text) => post({ kind: 'log', text }));
  post({ kind: 'end', ...run(program) });
});
