import { expect, test } from '@jest/globals';
import { HOUR } from '../../lib/platform/clock.ts';
import { createWorld } from '../support/world/world.ts';

async function withDiscord(path: string, first?: object) {
  const world = await createWorld({ settings: { retrySeconds: [1], probeSeconds: 1 } });
  const discord = world.receiver(() => (discord.requests.length === 0 && first) || {});
  await world.webhook({ preset: 'discord', url: new URL(path, discord.url).href });
  await world.post(world.jira.create());
  await world.advance(HOUR);
  return discord.requests;
}

test.each([
  ['milliseconds on a URL with no version', '/api/webhooks/1/t', '9500', '{"retry_after":9500}'],
  ['milliseconds on version 6', '/api/v6/webhooks/1/t', '9500', '{"retry_after":9500}'],
  ['seconds on version 10', '/api/v10/webhooks/1/t', '10', '{"retry_after":9.5}'],
  ['seconds from its proxy', '/api/webhooks/1/t', '10', 'error code: 1015'],
])("Discord's Retry-After counts %s", async (_, path, wait, body) => {
  const limited = { status: 429, headers: { 'retry-after': wait }, body };
  const [first, second] = await withDiscord(path, limited);
  expect(second.at - first.at).toBeGreaterThanOrEqual(9500);
  expect(second.at - first.at).toBeLessThan(13_000);
});

test('Discord is asked to answer only once it has saved the message', async () => {
  const [{ url }] = await withDiscord('/api/webhooks/1/t?thread_id=2&wait=false');
  expect(new URL(url).search).toBe('?thread_id=2&wait=true');
});
