import { expect, test } from '@jest/globals';
import { MINUTE } from '../../lib/platform/clock.ts';
import { sentence } from '../../lib/local/jira/prose.ts';
import { meteredWorld } from '../bench/billing/bill.ts';
import { editOf, standardIssue } from '../bench/harness/load.ts';

test.each([1, 4, 12])(
  'a delivery of %i edits writes its lane and its log in five units, however many came before',
  async (edits) => {
    const world = await meteredWorld();
    const hook = await world.webhook({}, () => ({ body: sentence('a reply', 60) }));
    const [id] = world.jira.populate(1, standardIssue);
    const units: number[] = [];
    for (let burst = 0; burst < 10; burst++) {
      const { charges } = await world.billFor(async () => {
        for (let round = 0; round < edits; round++)
          await world.postEvent(editOf(world.jira, id, round).body);
        await world.advance(MINUTE);
      });
      const own = charges.filter(({ table }) => table === 'lanes' || table === 'logs');
      units.push(own.reduce((total, { writes }) => total + writes, 0));
    }
    expect(hook.accepted).toHaveLength(10);
    expect(units).toEqual(Array(10).fill(5));
  },
);
