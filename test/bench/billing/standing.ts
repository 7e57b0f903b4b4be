// What the synthesised stack costs each month, whether or not anything runs.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../../lib/build/functions.ts';
import { scratchFolder } from '../harness/children.ts';
import { addRow, sum } from '../harness/report.ts';
import { MONTH_MINUTES, PRICES } from './prices.ts';

/** A line of a month's bill, with the share of it that a free allowance covers. */
export type MonthLine = [name: string, usd: number, freeShare?: number];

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

export function standingCharges(): MonthLine[] {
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
  const secrets = all('SecretsManager::Secret').length;
  return [
    [`${secrets} secrets`, secrets * PRICES.secretMonth],
    [`${triggers.length} SQS triggers that poll`, pollUsd, FREE.sqsRequests / polls],
    ["The sweep's schedule", PRICES.schedule * MONTH_MINUTES, FREE.schedules / MONTH_MINUTES],
    [
      `${alarmMetrics} metrics in alarms`,
      alarmMetrics * PRICES.alarmMetricMonth,
      FREE.alarmMetrics / alarmMetrics,
    ],
  ];
}

/** Adds the lines to a table, and gives their total with and without the free allowances. */
export function reportMonth(table: string, lines: MonthLine[]) {
  const priced = lines.map(([name, full, freeShare = 0]) => ({
    name,
    full,
    withAllowances: full * Math.max(0, 1 - freeShare),
  }));
  const total = {
    name: 'Total',
    full: sum(priced.map(({ full }) => full)),
    withAllowances: sum(priced.map(({ withAllowances }) => withAllowances)),
  };
  for (const { name, full, withAllowances } of [...priced, total]) {
    addRow(table, {
      Line: name,
      'With the free allowances': withAllowances.toFixed(2),
      'If they are used up': full.toFixed(2),
    });
  }
  return total;
}
