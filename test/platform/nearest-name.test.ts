import { expect, test } from '@jest/globals';
import { nearestName } from '../../lib/platform/nearest-name.ts';

test.each([
  ['staus', 'status'],
  ['feilds', 'fields'],
  ['SUMARY', 'summary'],
  ['fixversions', 'fixVersions'],
  ['kye', 'key'],
  ['DI', 'id'],
  ['yek', undefined],
  ['', undefined],
  ['budget', undefined],
  ['at', undefined],
])('the nearest name to %s is %s', (typed, expected) => {
  expect(nearestName(typed, ['id', 'key', 'status', 'fields', 'summary', 'fixVersions'])).toBe(
    expected,
  );
});
