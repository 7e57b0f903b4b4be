import { expect, test } from '@jest/globals';
import { inPartition, table } from '../../../lib/platform/aws/table.ts';
import { HOUR, MINUTE } from '../../../lib/platform/clock.ts';
import { eventually } from '../../support/eventually.ts';
import { addWebhook, api, jira, post, stack } from '../rig.ts';
import { runList, SENDERS } from './lists.ts';

/** For each function, some work that makes it call Jira. */
const CALLERS = {
  async deliver() {
    await addWebhook({ jql: 'summary ~ "outage"' });
    await post(jira.create({ summary: 'An outage' }));
  },
  batch: () => runList(SENDERS.batch),
  list: () => runList(SENDERS.list),
  script: () => api('POST', 'scripts/run', { source: `requestJira('/rest/api/2/myself')` }),
};

export function rateLimits() {
  test.each(Object.entries(CALLERS))(
    "have %s share Jira's Retry-After with the other functions",
    async (name, work) => {
      // A function reads the shared wait just before it calls Jira.
      const throttled = stack.beforeCall(
        ({ caller, input }) => caller === name && input.Key?.pk.S === 'jira-wait',
        () => (jira.behaviour.throttledUntil = stack.clock.now() + 10 * MINUTE),
      );
      await Promise.all([work(), throttled]);
      await eventually(async () => {
        const waits = await table<any>(stack.host, 'config').all(inPartition('jira-wait'));
        const until = Math.max(...waits.map((wait) => wait.until));
        expect(until).toBeGreaterThanOrEqual(jira.behaviour.throttledUntil);
      });
      await stack.skip(HOUR);
    },
  );
}
