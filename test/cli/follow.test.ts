import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ApiFailure } from '../../lib/cli/api.ts';
import { followLogs, OVERLAP_MS } from '../../lib/cli/watch.ts';
import type { Session } from '../../lib/cli/session.ts';

const START = Date.UTC(2027, 0, 4);
const END = START + 10 * 60_000;

/** Follows a log whose rows reach the index late, through a service that is away for a while. */
async function follow(rows: { at: number; lagMs: number }[], limit: number, outage = [0, 0]) {
  let [now, repliedAt] = [START, 0];
  const reply = () => {
    if (now > START + outage[0] && now < START + outage[1]) throw new ApiFailure(503, 'Away.');
    repliedAt = now - (now % 1000);
  };
  const api = {
    call: async () => reply(),
    repliedAt: () => repliedAt,
    async list(_, { query: { since }, most = Infinity }) {
      const visible = rows
        .map((row, id) => ({ ...row, id }))
        .filter(({ at, lagMs }) => at + lagMs <= now && !(at < Date.parse(since)))
        .sort((a, b) => b.at - a.at);
      reply();
      return visible.slice(0, most).map(({ id, at }) => ({ id, at: new Date(at).toISOString() }));
    },
  };
  const clock = { sleep: async (ms: number) => void (now += ms) };
  const session = { api, terminal: { clock }, progress() {} } as unknown as Session;
  const ids: unknown[] = [];
  for await (const batch of followLogs(session, {}, limit)) {
    ids.push(...batch.map(({ id }) => id));
    if (now > END + OVERLAP_MS) break;
  }
  return ids;
}

test('no row is missed or repeated, however the index lags and the service fails', async () => {
  const row = fc.record({
    at: fc.integer({ min: START, max: END }),
    lagMs: fc.integer({ min: 0, max: OVERLAP_MS }),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(row, { maxLength: 40 }), fc.nat(300_000), async (rows, awayAt) => {
      const ids = await follow(rows, 50, [awayAt, awayAt + 200_000]);
      expect(ids.toSorted((a, b) => Number(a) - Number(b))).toEqual([...rows.keys()]);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('it starts with the last rows, oldest first, and never goes back before them', async () => {
  const rows = [-4, -3, -2, -1, 9].map((second) => ({ at: START + second * 1000, lagMs: 0 }));
  expect(await follow(rows, 2)).toEqual([2, 3, 4]);
});
