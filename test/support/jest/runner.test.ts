import { spawnSync } from 'node:child_process';
import { basename, join } from 'node:path';
import { expect, test } from '@jest/globals';

test('the runner reports each kind of failure, and isolates one file from the next', () => {
  const { status, stdout } = spawnSync(
    process.execPath,
    ['node_modules/jest/bin/jest.js', '--runInBand', '--json', '--testMatch=**/fixtures/*.case.ts'],
    { cwd: join(import.meta.dirname, '../../..'), encoding: 'utf8' },
  );
  const results = JSON.parse(stdout).testResults.flatMap(({ name, assertionResults }) =>
    assertionResults.map((each) => `${basename(name)}: ${each.title}: ${each.status}`),
  );
  expect([status, ...results.sort()]).toEqual([
    1,
    'failing.case.ts: a hang: failed',
    'failing.case.ts: a wrong value: failed',
    'failing.case.ts: an uncaught error: failed',
    'failing.case.ts: sees nothing of another file: passed',
    'passing.case.ts: sees nothing of another file: passed',
  ]);
});
