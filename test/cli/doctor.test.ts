import { expect, test } from '@jest/globals';
import { checkEvents, troublesAbout } from '../../lib/cli/doctor/checks.ts';
import { DAY, isoTime } from '../../lib/platform/clock.ts';

const NOW = Date.UTC(2027, 0, 4);

test('a quiet weekend is no cause for a warning, and a quiet week is', () => {
  const after = (ms: number) => checkEvents({ lastEventAt: isoTime(NOW - ms) } as any, NOW).result;
  expect([after(2.5 * DAY), after(7 * DAY)]).toEqual(['ok', 'warn']);
});

test('an error on the Overview is a failure, with the command that fixes it', () => {
  const queue = { about: 'queue', id: 'jobs', summary: 'jobs is in trouble' } as const;
  const outcomes = troublesAbout(
    [
      { ...queue, code: 'queue-stuck', severity: 'error' },
      { ...queue, code: 'message-failed', severity: 'warning' },
      { code: 'sweep-stopped', about: 'deployment', severity: 'error', summary: '' },
    ],
    'queue',
  );
  expect(outcomes).toMatchObject([
    { result: 'fail', advice: expect.stringContaining('hookwell queues resume jobs') },
    { result: 'warn' },
  ]);
});

test("the advice about a site's trouble names that site", () => {
  const trouble = { about: 'site', code: 'jira-refused', severity: 'error', summary: '' } as const;
  const outcomes = troublesAbout(
    [
      { ...trouble, id: 'dc' },
      { ...trouble, id: 'default' },
    ],
    'site',
  );
  expect(outcomes.map(({ advice }) => advice)).toEqual([
    'Run `hookwell connect --site dc` with a new token.',
    'Run `hookwell connect` with a new token.',
  ]);
});
