import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { checkSchedule } from '../../lib/features/schedules/cron/fires.ts';
import { describe } from '../../lib/features/schedules/cron/describe.ts';
import { parseQuartz } from '../../lib/features/schedules/cron/parse.ts';

const check =
  (cron, timeZone = 'UTC') =>
  () =>
    checkSchedule({ cron, timeZone }, Date.UTC(2027, 0));

test.each([
  ['*/5 * * * *', 'Use "0 */5 * * * ?"'],
  ['0 9 * * 1-5', 'Use "0 0 9 ? * 2-6"'],
  ['0 9 * * mon-fri', 'Use "0 0 9 ? * MON-FRI"'],
  ['0 9 * * 0', 'Use "0 0 9 ? * 1"'],
  ['0 9 * * 7', 'Use "0 0 9 ? * 1"'],
  ['0 9 * * 0-7', 'Use "0 0 9 ? * 1-7"'],
  ['0 9 * * 5-7', 'Use "0 0 9 ? * 1,6,7"'],
  ['0 9 * * 1-5/2', 'Use "0 0 9 ? * 2,4,6"'],
  ['0 9 * * 5#2', 'Use "0 0 9 ? * 6#2"'],
  ['30 6 1 * *', 'Use "0 30 6 1 * ?"'],
  ['0 9 1 * 1', '"0 0 9 1 * ?" and "0 0 9 ? * 2"'],
  ['0 25 * * *', 'hours field, "25" is not one of 0 to 23'],
  ['@daily', 'Use "0 0 0 * * ?"'],
  ['@weekly', 'Use "0 0 0 ? * SUN"'],
  ['@reboot', 'no equivalent'],
  ['0 9 ? * MON-FRI *', 'Use "0 0 9 ? * MON-FRI *"'],
  ['0 0 9 * * *', 'one must be ?. Use "0 0 9 * * ?"'],
  ['0 0 9 * * 1-5', 'Use "0 0 9 ? * 1-5", where Sunday is 1'],
  ['0 0 9 1 * MON', 'Use "0 0 9 1 * ?" or "0 0 9 ? * MON"'],
  ['0 0 9 ? * ?', 'Use "0 0 9 * * ?"'],
  ['', 'needs 6 or 7 fields'],
  ['* * * * * ?', 'must be one value'],
  ['0,30 * * * * ?', 'at most once a minute'],
  ['0 */0 * * * ?', 'step in "*/0" must be 1 to 59'],
  ['0 */90 * * * ?', 'step in "*/90" must be 1 to 59'],
  ['0 H * * * ?', 'minutes field, "H"'],
  ['0 1, * * * ?', 'minutes field, ""'],
  ['0 0 9 ? * 0', '"0" is not one of 1 to 7 or SUN to SAT'],
  ['0 0 9 ? * MONDAY', '"MONDAY" is not one of'],
  ['0 0 9 ? * MON#6', 'MON#1 to MON#5'],
  ['0 0 9 1,L * ?', 'L and W stand alone'],
  ['0 0 9 L-31 * ?', 'more than 30 days'],
  ['0 0 9 1 1 ? 2030-2028', 'runs backwards'],
  ['0 0 9 30 2 ?', 'can never fire, because its day does not occur'],
  ['0 0 9 1 1 ? 2026', 'can never fire, because all its times are in the past'],
  [`0 ${'1,'.repeat(500)}1 * * * ?`, 'longer than 1000'],
])('%s is refused: %s', (cron, cause) => {
  expect(check(cron)).toThrow(cause);
  expect(check(cron)).toThrow(expect.objectContaining({ status: 400, field: 'schedule.cron' }));
});

test.each(['Europe/Berlim', 'BST', 'CEST', ''])('the zone "%s" is refused', (timeZone) => {
  expect(check('0 0 9 * * ?', timeZone)).toThrow(`schedule.timeZone: "${timeZone}" is not an IANA`);
});

test.each(['UTC', 'europe/berlin', ' Asia/Kolkata\n', 'CET'])(
  'the zone %j is taken',
  (timeZone) => {
    expect(check('0 0 9 * * ?', timeZone)).not.toThrow();
  },
);

test('a pasted expression reads as the clean one', () => {
  expect(parseQuartz('\uFEFF 0\t0\u00A09\u200B  ? * mon–fri\r\n', 'cron')).toEqual(
    parseQuartz('0 0 9 ? * MON-FRI', 'cron'),
  );
});

const documented = [
  ...readFileSync('docs/reference/cron.md', 'utf8').matchAll(/^\| `(\d+ [^`]+)` +\| (.+?) +\|$/gm),
];

test.each(documented.map(([, cron, label]) => [cron, label]))(
  '%s is labelled "%s"',
  (cron, label) => {
    expect(describe(parseQuartz(cron, 'cron'))).toBe(label);
  },
);
