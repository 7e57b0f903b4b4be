import { findEndpoint, keepLane, lanePages, type Plugins } from '../../delivery/index.ts';
import type { Job } from '../../due/job.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import { tracksIssues } from '../../webhooks/webhook.ts';
import { RUN_MS } from './runs.ts';

/** Once a webhook starts to track issues, the lanes that were written before must not expire. */
export const keepLanesJob =
  (plugins: Plugins): Job<{ after?: string }> =>
  async (host, { subject: webhookId, state }) => {
    const endpoint = await findEndpoint(host, plugins, webhookId);
    if (!endpoint || !tracksIssues(endpoint.webhook)) return {};
    const stopAt = host.clock.now() + RUN_MS;
    for await (const lanes of lanePages(host, webhookId, state?.after)) {
      await eachOf(lanes, WRITES_AT_ONCE, (lane) => keepLane(host, endpoint, lane));
      if (host.clock.now() > stopAt)
        return { state: { after: lanes.at(-1)?.sk }, nextAt: host.clock.now() };
    }
    return {};
  };
