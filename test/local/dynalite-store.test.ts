import { rmSync } from 'node:fs';
import { expect, jest, test } from '@jest/globals';
import { openStore } from '../../lib/local/aws/dynalite-store.ts';
import { dynamoDbService } from '../../lib/local/aws/dynamodb.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/process.ts';

const inPartition = {
  KeyConditionExpression: 'pk = :pk',
  ExpressionAttributeValues: { ':pk': { S: 'a' } },
};

test.each([
  ['Query', inPartition, 50],
  ['Query', { ...inPartition, Limit: 1 }, 1],
  ['Scan', { Limit: 1 }, 1],
])('%s with %j closes its iterator', async (operation, input, count) => {
  await using started = new AsyncDisposableStack();
  const folder = started.adopt(temporaryFolder(), (path) => rmSync(path, { recursive: true }));
  const store = started.adopt(await openStore(folder, () => {}), ({ db }) => db.close());
  const service = dynamoDbService(store);
  const call = (name, body) =>
    service({
      method: 'POST',
      path: '/',
      headers: { 'x-amz-target': name },
      body: JSON.stringify({ TableName: 'config', ...body }),
    });
  for (let n = 0; n < 50; n++)
    await call('PutItem', { Item: { pk: { S: 'a' }, sk: { S: String(n) } } });

  const values = jest.spyOn(store.db, 'values');
  expect((await call(operation, input)).body).toMatchObject({ Count: count });
  const iterator: any = values.mock.results[0].value;
  await eventually(() =>
    expect(iterator.next()).rejects.toMatchObject({ code: 'LEVEL_ITERATOR_NOT_OPEN' }),
  );
});
