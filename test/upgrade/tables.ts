// Copies whole tables out of a stand-in for DynamoDB and into one, in its wire format.
import assert from 'node:assert/strict';
import type { WireService } from '../../lib/local/aws/wire.ts';
import type { World } from '../support/world/world.ts';

type Tables = Record<string, object[]>;

async function call(dynamodb: WireService, operation: string, input: object): Promise<any> {
  const headers = { 'x-amz-target': operation };
  const request = { method: 'POST', path: '/', headers, body: JSON.stringify(input) };
  const { status, body } = await dynamodb(request);
  assert.equal(status, 200, JSON.stringify(body));
  return body;
}

export async function scanTables(dynamodb: WireService, names: string[]): Promise<Tables> {
  const tables: Tables = {};
  for (const TableName of names) {
    const { Items, LastEvaluatedKey } = await call(dynamodb, 'Scan', { TableName });
    assert(!LastEvaluatedKey, `${TableName} has outgrown one page`);
    tables[TableName] = Items;
  }
  return tables;
}

export async function fillTables(dynamodb: WireService, tables: Tables) {
  for (const [TableName, items] of Object.entries(tables))
    for (const Item of items) await call(dynamodb, 'PutItem', { TableName, Item });
}

export const dumpTables = ({ aws }: World, names: string[]) =>
  scanTables(aws.services.dynamodb, names);

/** The items were there before the service started, so loading them makes no Stream records. */
export async function loadTables(world: World, tables: Tables) {
  world.faults.carry = (cargo) => (cargo === 'record' ? [] : undefined);
  await fillTables(world.aws.services.dynamodb, tables);
  world.faults.carry = undefined;
}
