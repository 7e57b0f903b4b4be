import { beforeAll, expect, test } from '@jest/globals';
import { App, Stack, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import {
  BLOB_LIFETIMES_DAYS,
  functions,
  queues,
  routes,
  streamTrigger,
} from '../../lib/platform/aws/resources.ts';
import { tableDefinition } from '../../lib/local/aws/dynalite-store.ts';
import { tableNames } from '../../lib/local/aws/environment.ts';
import { Hookwell } from '../../lib/stack/index.ts';
import { bundles, newApp, stackWith, templateOf } from './app.ts';

let template: ReturnType<typeof templateOf>;

beforeAll(() => {
  const stack = stackWith(() => ({ dashboard: true }));
  const app = App.of(stack)!;
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  template = templateOf(stack);
});

const titled = (name: string) => name[0].toUpperCase() + name.slice(1);

test('the tables, the bucket and the data key outlive the stack, and nothing else does', () => {
  const kept = Object.entries<any>(template.Resources)
    .filter(([, { DeletionPolicy }]) => DeletionPolicy?.startsWith('Retain'))
    .map(([id]) => id.slice('HookwellStorage'.length, -8));
  expect(kept).toEqual([...tableNames.map(titled), 'Blobs', 'DataKey']);
});

test.each(tableNames)('the %s table is the one that runs locally, and can be restored', (name) => {
  const { TableName: _, AttributeDefinitions, ...local } = tableDefinition(name);
  const schema = JSON.stringify(local, (key, value) => (key === 'isGlobal' ? undefined : value));
  expect(template.one('DynamoDB::Table', titled(name))).toMatchObject({
    ...JSON.parse(schema),
    AttributeDefinitions: expect.arrayContaining(AttributeDefinitions!),
    BillingMode: 'PAY_PER_REQUEST',
    DeletionProtectionEnabled: true,
    PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
  });
});

test('rolling back a first deployment does not try to delete a protected table', () => {
  const policies = template.entries('DynamoDB::Table').map(([, each]) => each.DeletionPolicy);
  expect([...new Set(policies)]).toEqual(['Retain']);
});

test("the admin routes are throttled once their route exists, and Jira's are not", () => {
  const [[, stage]] = template.entries('ApiGatewayV2::Stage');
  const [route] = template
    .entries('ApiGatewayV2::Route')
    .find(([, { Properties }]) => Properties.RouteKey === '$default');
  expect(stage.Properties.RouteSettings).toEqual({
    $default: { ThrottlingRateLimit: 100, ThrottlingBurstLimit: 200 },
  });
  expect(stage.Properties).not.toHaveProperty('DefaultRouteSettings');
  expect(stage.DependsOn).toContain(route);
});

test("the sweep's alarm watches the function that it invokes, and fires on silence", () => {
  const alarm = template.one('CloudWatch::Alarm', 'SweepStopped');
  const [swept] = template.one('Scheduler::Schedule').Target.Arn['Fn::GetAtt'];
  const watched = alarm.Metrics.flatMap(({ MetricStat }) => MetricStat?.Metric.Dimensions ?? []);
  expect(watched.map(({ Value }) => Value.Ref)).toEqual([swept, swept]);
  expect(alarm).toMatchObject({
    TreatMissingData: 'breaching',
    ComparisonOperator: 'LessThanThreshold',
  });
  // With retries, a sweep that fails would not be counted as dropped at once.
  expect(template.one('Lambda::EventInvokeConfig').MaximumRetryAttempts).toBe(0);
});

test('each blob expires after the days in its name', () => {
  expect(template.one('S3::Bucket').LifecycleConfiguration.Rules).toEqual(
    BLOB_LIFETIMES_DAYS.map((days) => ({
      Prefix: `${days}d/`,
      ExpirationInDays: days,
      Status: 'Enabled',
    })),
  );
});

test.each(Object.entries(queues))("the %s trigger is within Lambda's limits", (name, spec) => {
  const trigger = template.one('Lambda::EventSourceMapping', titled(name));
  const queue = template.Resources[trigger.EventSourceArn['Fn::GetAtt'][0]].Properties;
  const worker = template.Resources[trigger.FunctionName.Ref].Properties;
  const dead = template.Resources[queue.RedrivePolicy.deadLetterTargetArn['Fn::GetAtt'][0]];
  expect(queue).toBe(template.one('SQS::Queue', `Queues${titled(name)}`));
  expect(worker.Handler).toBe(`${spec.worker}.handler`);
  expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(worker.Timeout);
  expect([queue.FifoQueue, dead.Properties.FifoQueue]).toEqual([spec.fifo, spec.fifo]);
  expect(trigger.BatchSize).toBeLessThanOrEqual(10);
  expect(trigger.ScalingConfig?.MaximumConcurrency).toBe(spec.maxConcurrency);
  expect(spec.maxConcurrency ?? Infinity).toBeGreaterThanOrEqual(2);
  expect(trigger.FunctionResponseTypes).toEqual(['ReportBatchItemFailures']);
  expect(trigger).not.toHaveProperty('MaximumBatchingWindowInSeconds');
});

test('the Stream misses no early record, and gives up on a batch that keeps failing', () => {
  expect(template.one('Lambda::EventSourceMapping', 'TimerFunctionStream')).toMatchObject({
    EventSourceArn: { 'Fn::GetAtt': ['HookwellStorageDue5478CC8D', 'StreamArn'] },
    StartingPosition: 'TRIM_HORIZON',
    MaximumRetryAttempts: 3,
    FilterCriteria: {
      Filters: streamTrigger.filters.map((each) => ({ Pattern: JSON.stringify(each) })),
    },
  });
});

test('each route leads to its function, which API Gateway may invoke', () => {
  const permitted = template.all('Lambda::Permission').map(({ FunctionName }) => FunctionName);
  const led = template.all('ApiGatewayV2::Route').map(({ RouteKey, Target }) => {
    const integration = template.Resources[Target['Fn::Join'][1][1].Ref].Properties;
    expect(integration.PayloadFormatVersion).toBe('2.0');
    expect(permitted).toContainEqual(integration.IntegrationUri);
    const { Handler } = template.Resources[integration.IntegrationUri['Fn::GetAtt'][0]].Properties;
    return [RouteKey, Handler.replace('.handler', '')];
  });
  expect(Object.fromEntries(led)).toEqual(routes);
});

test('the functions fit a new account, whose quota allows no reserved concurrency', () => {
  const lambdas = template.all('Lambda::Function');
  expect(lambdas).toHaveLength(Object.keys(functions).length);
  for (const lambda of lambdas) {
    expect(lambda).toMatchObject({ Runtime: 'nodejs24.x', Architectures: ['arm64'] });
    expect(lambda).not.toHaveProperty('ReservedConcurrentExecutions');
    expect(lambda.MemorySize).toBeLessThanOrEqual(3008);
  }
});

test('nothing has a fixed name that a second stack would collide with', () => {
  // The first two need not be unique, and the rest name something else.
  const harmless = /^(Api\.Name|Policy\.PolicyName|Alarm\.MetricName|Stage\.StageName)$/;
  const named = Object.values<any>(template.Resources).flatMap(({ Type, Properties = {} }) =>
    Object.keys(Properties)
      .filter((key) => key.endsWith('Name') && typeof Properties[key] === 'string')
      .map((key) => `${Type.split('::')[2]}.${key}`),
  );
  expect(named.filter((each) => !harmless.test(each))).toEqual([]);
});

test('the outputs have the names by which the command finds them', () => {
  expect(Object.keys(template.Outputs)).toEqual([
    'JiraUrl',
    'ConsoleUrl',
    'AdminTokenSecret',
    'JiraSecret',
    'AlarmTopic',
    'AlarmWarning',
    'Tables',
    'Bucket',
    'DataKey',
  ]);
});

test('two in one stack have outputs and metrics of their own', () => {
  const stack = new Stack(newApp(), 'Team');
  for (const id of ['Live', 'Test']) new Hookwell(stack, id, { bundles });
  const both = templateOf(stack);
  expect(Object.keys(both.Outputs).filter((key) => key.endsWith('JiraUrl'))).toEqual([
    'LiveJiraUrl',
    'TestJiraUrl',
  ]);
  const services = both
    .all('Lambda::Function')
    .map(({ Environment }) => Environment.Variables.POWERTOOLS_SERVICE_NAME);
  expect([...new Set(services)]).toEqual(['Team-Live', 'Team-Test']);
});

test("the alarms all notify, and with the dashboard fit CloudWatch's free tier", () => {
  const alarms = template.all('CloudWatch::Alarm');
  for (const { AlarmActions } of alarms)
    expect(AlarmActions).toEqual([template.Outputs.AlarmTopic.Value]);
  const billed = alarms.flatMap(({ Metrics }) => Metrics?.filter((each) => each.MetricStat) ?? 1);
  expect(billed.length).toBeLessThanOrEqual(10);

  const parts = template.one('CloudWatch::Dashboard').DashboardBody['Fn::Join'][1];
  const { widgets } = JSON.parse(parts.map((part) => (part.length ? part : 'x')).join(''));
  const graphed = widgets.flatMap(({ properties }) => properties.metrics ?? []);
  expect(graphed.length).toBeGreaterThan(0);
  expect(graphed.length + billed.length).toBeLessThanOrEqual(50);
});
