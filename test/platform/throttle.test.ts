import { expect, test } from '@jest/globals';
import { throttle } from '../../lib/platform/throttle.ts';

function rig(rate) {
  let now = 0;
  const host: any = { clock: { now: () => now } };
  const throttled = throttle(rate);
  return (at: number, key = 'a', work = async () => {}) => {
    now = at;
    return throttled(host, key, work);
  };
}

test('a key runs its burst at once, then once a period, and gets the burst back after a quiet time', () => {
  const callAt = rig({ everyMs: 10, burst: 2 });
  const times = [0, 0, 0, 9, 10, 10, 20, 500, 500, 500];
  expect(times.filter((at) => callAt(at) !== undefined)).toEqual([0, 0, 10, 20, 500, 500]);
  expect(callAt(500, 'b')).toBeDefined();
});

test('work that throws does not count', async () => {
  const callAt = rig({ everyMs: 10 });
  await expect(callAt(0, 'a', () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  expect([callAt(1), callAt(2)]).toEqual([expect.any(Promise), undefined]);
});
