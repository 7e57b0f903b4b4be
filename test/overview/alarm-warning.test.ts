import { expect, test } from '@jest/globals';
import { checkAlarms } from '../../lib/cli/doctor/doctor.ts';
import { createWorld } from '../support/world/world.ts';

test.each([
  ['true', ['warning'], ['warn']],
  [undefined, [], []],
])('with HOOKWELL_ALARMS_UNWATCHED %s, the Overview has %j', async (value, concerns, results) => {
  const world = await createWorld({ env: { HOOKWELL_ALARMS_UNWATCHED: value } });
  const { attention } = await world.ok('GET', '/api/overview');
  expect(attention.map(({ severity }) => severity)).toEqual(concerns);
  const status = await world.ok('GET', '/api/status');
  expect(checkAlarms(status).map(({ result }) => result)).toEqual(results);
});
