import { expect, test } from '@jest/globals';
import { countPairs, planOf } from './plan.ts';

const pairsIn = (seeds: number) =>
  countPairs(Array.from({ length: seeds }, (_, index) => planOf(index + 1)));

test('every purpose meets every trouble in at least ten of the first 1,000 seeds', () => {
  expect(pairsIn(1000).filter(([, times]) => times < 10)).toEqual([]);
});

test('a pair that is never drawn is counted too', () => {
  expect(pairsIn(2).some(([, times]) => times === 0)).toBe(true);
});
