import type { Row } from './tables.ts';

export const QUICK = process.argv.includes('--quick');

/** The first for a full run, the second for `--quick`. */
export const sized = <T>(full: T, quick: T) => (QUICK ? quick : full);

export const REPEATS = sized(3, 1);

export const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);

/** By nearest rank. */
export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];

export const median = (values: number[]) => percentile(values, 0.5);

export const ratios = (values: number[], bases: number[]) =>
  values.map((value, index) => value / bases[index]);

export const shown = (value: number) =>
  value.toLocaleString('en-US', {
    maximumFractionDigits: Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 2,
  });

export function addRow(table: string, cells: Row['cells'], miss?: string) {
  process.send?.({ table, cells, miss } satisfies Row);
}

export interface Figure {
  name: string;
  unit?: string;
  /** One for each repeat. */
  samples: number[];
  /** Timed on emulators, counted from calls, or counted and then priced or timed on paper. */
  basis: 'measured' | 'counted' | 'modelled';
  atMost?: number;
  atLeast?: number;
}

/** The median is held against the target, but a target of none allows none in any repeat. */
export function report({ name, unit = '', samples, basis, atMost, atLeast }: Figure) {
  if (samples.length === 0 || !samples.every(Number.isFinite))
    throw new Error(`"${name}" has no value: ${samples.join()}`);
  const [least, most] = [Math.min(...samples), Math.max(...samples)];
  const value = atMost === 0 ? most : median(samples);
  const withUnit = (amount: number) => `${shown(amount)} ${unit}`.trim();
  const isMet = value <= (atMost ?? Infinity) && value >= (atLeast ?? -Infinity);
  const cells = {
    Figure: name,
    Value: withUnit(value),
    Runs: String(samples.length),
    Spread: samples.length > 1 ? `${shown(least)} to ${shown(most)}` : '',
    Basis: basis,
  };
  addRow(
    'Figures',
    cells,
    isMet ? undefined : `${name} is ${cells.Value}, against ${withUnit((atMost ?? atLeast)!)}`,
  );
}

/** One after another. */
export async function repeated<T>(times: number, run: (index: number) => Promise<T>) {
  const results: T[] = [];
  for (let index = 0; index < times; index++) results.push(await run(index));
  return results;
}

/** Milliseconds. */
export async function timed(work: () => Promise<unknown>) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** The processor time that this process has used so far. */
export function processorMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
