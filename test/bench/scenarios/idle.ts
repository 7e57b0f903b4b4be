import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../../lib/build/functions.ts';
import { MINUTE } from '../../../lib/platform/clock.ts';
import { meteredWorld, totalOf } from '../billing/bill.ts';
import { MONTH_MINUTES, PRICES } from '../billing/prices.ts';
import { scratchFolder } from '../harness/children.ts';
import { addRow, report, sum } from '../harness/report.ts';

const WATCHED_MINUTES = 120;
const JIRA_REPLY_MS = 200;
const RECEIVER_REPLY_MS = 100;

/** An idle trigger keeps five long polls of 20 s open. Without a cap, Lambda can drop to two. */
const monthlyPollsOf = ({ ScalingConfig }) => (ScalingConfig ? 5 : 2) * 3 * MONTH_MINUTES;

const pollPriceOf = ({ EventSourceArn }) =>
  /Pushes/.test(JSON.stringify(EventSourceArn)) ? PRICES.sqsFifoRequest : PRICES.sqsRequest;

/** AWS leaves these free in every account. It does the same for Lambda and data out, which count in full. */
const FREE = { alarmMetrics: 10, sqsRequests: 1e6, schedules: 14e6 };

/** These cost nothing while unused. Any other type must be given a price here. */
const FREE_AT_REST =
  /^AWS::(IAM|ApiGatewayV2|Lambda|Logs|SNS|SQS|S3|DynamoDB|Scheduler|CDK)::|^AWS::(CloudWatch::Alarm|SecretsManager::Secret)$/;

function synthesise() {
  const folder = scratchFolder();
  execFileSync(process.execPath, [join(ROOT, 'bin/app.ts'), '-o', folder], { stdio: 'pipe' });
  const { Resources } = JSON.parse(readFileSync(join(folder, 'Hookwell.template.json'), 'utf8'));
  const resources = Object.values<any>(Resources);
  for (const { Type } of resources) assert.match(Type, FREE_AT_REST);
  return (type: string) =>
    resources.filter(({ Type }) => Type === `AWS::${type}`).map(({ Properties }) => Properties);
}

export async function run() {
  const all = synthesise();
  for (const { LoggingConfig } of all('Lambda::Function'))
    assert.equal(LoggingConfig.SystemLogLevel, 'WARN');
  for (const { BillingMode } of all('DynamoDB::Table'))
    assert.equal(BillingMode, 'PAY_PER_REQUEST');
  const alarmMetrics = sum(
    all('CloudWatch::Alarm').map(({ Metrics }) => Metrics?.filter((m) => m.MetricStat).length ?? 1),
  );
  const triggers = all('Lambda::EventSourceMapping').filter((each) => !each.StartingPosition);
  const polls = sum(triggers.map(monthlyPollsOf));
  const pollUsd = sum(triggers.map((each) => monthlyPollsOf(each) * pollPriceOf(each)));

  const world = await meteredWorld();
  await world.webhook();
  const { bill } = await world.billFor(() => world.advance(WATCHED_MINUTES * MINUTE));
  const sweepUsd = (totalOf(bill) / WATCHED_MINUTES) * MONTH_MINUTES;

  // The schedule finds ten issues each minute, and sends them.
  world.jira.populate(10);
  Object.assign(world.jira.behaviour, { latencyMs: JIRA_REPLY_MS });
  await world.connectJira();
  const schedule = { jql: 'project = ABC', schedule: { cron: '0 * * * * ?' } };
  const hook = await world.webhook(schedule, () => ({ afterMs: RECEIVER_REPLY_MS }));
  const scheduled = await world.billFor(() => world.advance(WATCHED_MINUTES * MINUTE));
  assert(hook.accepted.length >= WATCHED_MINUTES - 1);
  const scheduleUsd = (...names: string[]) =>
    (sum(names.map((name) => scheduled.bill[name] - bill[name])) / WATCHED_MINUTES) * MONTH_MINUTES;
  const otherLines = Object.keys(bill).filter((name) => name !== 'Lambda time');

  const secrets = all('SecretsManager::Secret').length;
  /** Each with its price, and the share of it that the allowance covers. */
  const lines: [string, number, number][] = [
    [`${secrets} secrets`, secrets * PRICES.secretMonth, 0],
    [`${triggers.length} SQS triggers that poll`, pollUsd, FREE.sqsRequests / polls],
    ['The sweep, each minute', sweepUsd, 0],
    ["The sweep's schedule", PRICES.schedule * MONTH_MINUTES, FREE.schedules / MONTH_MINUTES],
    ['A schedule, each minute: Lambda time', scheduleUsd('Lambda time'), 0],
    ['A schedule, each minute: the rest', scheduleUsd(...otherLines), 0],
    [
      `${alarmMetrics} metrics in alarms`,
      alarmMetrics * PRICES.alarmMetricMonth,
      FREE.alarmMetrics / alarmMetrics,
    ],
  ];
  const priced = lines.map(([name, usd, free]) => ({
    name,
    usd,
    own: usd * Math.max(0, 1 - free),
  }));
  const total = {
    name: 'Total',
    usd: sum(priced.map(({ usd }) => usd)),
    own: sum(priced.map(({ own }) => own)),
  };
  for (const { name, usd, own } of [...priced, total]) {
    addRow('Idle cost of a month, in USD', {
      Line: name,
      'With the free allowances': own.toFixed(2),
      'If they are used up': usd.toFixed(2),
    });
  }
  const figure = { unit: 'USD', basis: 'modelled', atMost: 3 } as const;
  report({
    name: "Idle month with a schedule each minute, with AWS's standing free allowances",
    samples: [total.own],
    ...figure,
  });
  report({ name: '↳ in an account that has used them up', samples: [total.usd], ...figure });
}
