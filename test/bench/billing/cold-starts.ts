import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { bundleFunction } from '../../../lib/build/functions.ts';
import { type FunctionName, functions } from '../../../lib/platform/aws/resources.ts';
import { scratchFolder } from '../harness/children.ts';
import { median, sized } from '../harness/report.ts';

/** It calls no handler, so nothing is sent anywhere. */
const LOAD_BUNDLE = `
await import(process.argv[1]);
const { user, system } = process.cpuUsage();
console.log((user + system) / 1000);
`;

/**
 * The milliseconds that a new process takes to start Node and load each function's real bundle.
 * That is processor time, so other work on the machine does not lengthen it.
 */
export async function measureColdStarts() {
  const folder = scratchFolder();
  const times = {} as Record<FunctionName, number>;
  for (const name of Object.keys(functions) as FunctionName[]) {
    await bundleFunction(name, join(folder, name));
    const args = ['--input-type=module', '--eval', LOAD_BUNDLE, join(folder, name, `${name}.mjs`)];
    const start = () => Number(execFileSync(process.execPath, args, { encoding: 'utf8' }));
    times[name] = median(Array.from({ length: sized(5, 1) }, start));
  }
  return times;
}
