// A deployment over a release must replace nothing that holds data, nor the API, whose id is in the
// URL that Jira holds. Each fixture has those resources from a release's template, with the
// properties that they must keep.
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { stackWith, templateOf } from '../stack/app.ts';

const released = [1, 2].flatMap((format) => {
  const file = new URL(`fixtures/format-${format}-template.json`, import.meta.url);
  const resources = Object.entries<any>(JSON.parse(readFileSync(file, 'utf8')));
  return resources.map(([id, resource]) => [format, id, resource] as const);
});
const { Resources } = templateOf(stackWith());

/** A resource is also replaced if it gains one of these. */
const REPLACING = {
  'AWS::DynamoDB::Table': ['TableName', 'LocalSecondaryIndexes'],
  'AWS::S3::Bucket': ['BucketName'],
  'AWS::SecretsManager::Secret': ['Name'],
  'AWS::SQS::Queue': ['QueueName'],
};

test.each(released)('from format %i, %s is updated in place', (_, id, { Type, Properties }) => {
  const { GlobalSecondaryIndexes: oldIndexes = [], ...kept } = Properties;
  expect(Resources[id]).toMatchObject({ Type });
  const now = Resources[id].Properties ?? {};
  for (const key of [...Object.keys(kept), ...(REPLACING[Type] ?? [])])
    expect({ [key]: now[key] }).toEqual({ [key]: kept[key] });

  // One update can add one global index to a table, and change none.
  const { GlobalSecondaryIndexes: indexes = [] } = now;
  expect(indexes).toEqual(expect.arrayContaining(oldIndexes));
  expect(indexes.length).toBeLessThanOrEqual(oldIndexes.length + 1);
});

test('the access log moves under /aws/vendedlogs/, and its stage and subscription follow it', () => {
  const { entries, one } = templateOf(stackWith());
  const [id, { Properties }] = entries('Logs::LogGroup').find(([id]) => id.includes('AccessLog'));
  // The stack's id keeps the name from being taken by another stack's group, or by a leftover.
  expect(JSON.stringify(Properties.LogGroupName)).toMatch(/"\/aws\/vendedlogs\/.*AWS::StackId/);
  const arn = { 'Fn::GetAtt': [id, 'Arn'] };
  expect(one('ApiGatewayV2::Stage').AccessLogSettings.DestinationArn).toEqual(arn);
  expect(one('Logs::SubscriptionFilter').LogGroupName).toEqual({ Ref: id });
  expect(one('Lambda::Permission', 'TooLarge').SourceArn).toEqual(arn);
});
