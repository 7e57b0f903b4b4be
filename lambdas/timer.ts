import type { DynamoDBStreamEvent } from 'aws-lambda';
import { type Attributes, fromAttributes } from '../lib/platform/aws/items.ts';
import type { sweepEvent } from '../lib/platform/aws/resources.ts';
import { arm } from '../lib/due/arm.ts';
import type { DueRow } from '../lib/due/row.ts';
import { sweep, type Swept } from '../lib/due/sweep.ts';
import { inspectSweep } from '../lib/features/monitor/inspect-sweep.ts';
import { MINUTE } from '../lib/platform/clock.ts';
import type { Host } from '../lib/platform/host.ts';
import { type Handler, onLambda } from '../lib/platform/lambda.ts';
import { loadConfig } from '../lib/webhooks/config.ts';
import { allStandingRows } from '../lib/webhooks/standing-rows.ts';

/** Fewer bursts than this at one time leave few enough log rows for the Overview to count by itself. */
const MANY_BURSTS = 10;

/** A tally reads the log of every webhook, so it runs less often when there are fewer new rows. */
function minutesBetweenTallies({ active: { bursts, jobs } }: Swept): number {
  if (jobs > 0 || bursts >= MANY_BURSTS) return 5;
  return bursts > 0 ? 30 : 6 * 60;
}

async function runEachMinute(host: Host): Promise<void> {
  const minute = Math.floor(host.clock.now() / MINUTE);
  const config = await loadConfig(host);
  const swept = await sweep(host, allStandingRows(config));
  await inspectSweep(host, swept, config);
  if (minute % minutesBetweenTallies(swept) !== 0) return;
  // Loaded only now, so that a cold start which arms timers does not wait for it.
  const { tallyInBackground } = await import('../lib/admin/overview/tally.ts');
  await tallyInBackground(host);
}

export function create(host: Host): Handler<DynamoDBStreamEvent | typeof sweepEvent> {
  return async (event) => {
    if ('sweep' in event) return runEachMinute(host);
    const images = event.Records.flatMap(({ dynamodb }) =>
      dynamodb?.NewImage ? [dynamodb.NewImage] : [],
    );
    return arm(
      host,
      images.map((image) => fromAttributes<DueRow>(image as Attributes)),
    );
  };
}

export const handler = onLambda(create);
