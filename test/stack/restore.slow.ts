// The guide's restore procedure, as far as it can be run without AWS.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { tableNames } from '../../lib/local/aws/environment.ts';
import { tables } from '../../lib/platform/aws/resources.ts';
import { MINUTE } from '../../lib/platform/clock.ts';
import { stackFromContext } from '../../lib/stack/context.ts';
import { expectTakenBack, postThread, SECURE, withBot } from '../take-back/rig.ts';
import { dumpTables, loadTables } from '../upgrade/tables.ts';
import { createWorld } from '../support/world/world.ts';
import { bundles, folder, newApp, templateOf } from './app.ts';

const script = readFileSync('docs/examples/restore-tables.sh', 'utf8');
const copyScript = readFileSync('docs/examples/copy-slack-records.sh', 'utf8');

const TABLE_ARN = 'arn:aws:dynamodb:eu-west-1:123456789012:table';
const DATA_KEY_ARN = 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:OldDataKey-a1B2c3';

/** A shell function takes the place of the command. It records each call, and answers the queries. */
const STAND_IN = `aws() {
  echo "$*" >>"$CALLS"
  case "$*" in
    *Table.TableStatus*) echo ACTIVE ;;
    *LatestStreamArn*) echo "${TABLE_ARN}/$4/stream/2027-03-01T09:30:00.000" ;;
    *query*Old-config*token*) printf 'kept\\ta\\nmade again\\tnew\\n' ;;
    *query*token*) printf 'kept\\ta\\nmade again\\told\\nrevoked\\tb\\n' ;;
    *query*Old-config*session*) ;;
    *query*session*) printf 'ended\\tNone\\n' ;;
    *) echo '{}' ;;
  esac
}
date() { echo 1; }
`;

function restore(names: string[]) {
  const CALLS = join(folder, `calls-${names.join('-')}`);
  const TABLES = names.map((name) => `${name}=Old-${name}`).join();
  const env = { PATH: process.env.PATH, CALLS, TABLES, TIME: '2027-03-01T09:00:00Z' };
  const printed = execFileSync('bash', ['--norc', '-c', STAND_IN + script], {
    env,
    encoding: 'utf8',
  });
  const existingTables = printed.trim().replace('existingTables=', '');
  return { existingTables, calls: readFileSync(CALLS, 'utf8').split('\n') };
}

const synth = (context: object) =>
  templateOf(stackFromContext(newApp({ alarmsSubscribed: true, ...context }), bundles));

describe('with every table restored', () => {
  const { existingTables, calls } = restore(tableNames);

  test.each(tableNames)('%s gets back each setting that a restore drops', (name) => {
    const own = calls.filter((call) => call.includes(` hookwell-${name}-1 `)).join('\n');
    expect(own).toContain(`--source-table-name Old-${name} `);
    expect(own).toContain('PointInTimeRecoveryEnabled=true');
    expect(own).toContain('--deletion-protection-enabled');
    expect(own.includes('StreamViewType=NEW_IMAGE')).toBe(Boolean(tables[name].stream));
    // Expiry does no harm on a table whose items have no `ttl`.
    expect(!tables[name].ttl || own.includes('AttributeName=ttl')).toBe(true);
  });

  test('tokens that were revoked since, and sessions that were ended, do not come back', () => {
    const deleted = calls.flatMap(
      (call) => /delete-item --table-name hookwell-config-1 --key (.*)/.exec(call)?.[1] ?? [],
    );
    expect(deleted.map((key) => JSON.parse(key)).map(({ pk, sk }) => `${pk.S} ${sk.S}`)).toEqual([
      'token made again',
      'token revoked',
      'session ended',
    ]);
  });

  test('a new stack uses them, the old bucket and the old data key, and makes none of its own', () => {
    const template = synth({
      existingTables,
      existingBucket: 'old-blobs',
      existingDataKeyArn: DATA_KEY_ARN,
    });
    expect([...template.all('DynamoDB::Table'), ...template.all('S3::Bucket')]).toEqual([]);
    expect(template.all('SecretsManager::Secret')).toHaveLength(2);
    expect(template.one('Lambda::Function', 'Deliver').Environment.Variables).toMatchObject({
      HOOKWELL_TABLE_CONFIG: 'hookwell-config-1',
      HOOKWELL_TABLE_DUE: 'hookwell-due-1',
      HOOKWELL_BUCKET: 'old-blobs',
      HOOKWELL_SECRET_DATA_KEY: DATA_KEY_ARN,
    });
    const grants = JSON.stringify(template.one('IAM::Policy', 'Admin'));
    for (const resource of [':table/hookwell-logs-1/index/byIssue', ':::old-blobs/*', DATA_KEY_ARN])
      expect(grants).toContain(resource);
    expect(template.one('Lambda::EventSourceMapping', 'Stream').EventSourceArn).toBe(
      `${TABLE_ARN}/hookwell-due-1/stream/2027-03-01T09:30:00.000`,
    );
    expect(template.warnings).toEqual([]);
  });
});

test('a stack that adopts its restored config table keeps its other tables and its data key', () => {
  const template = synth({ existingTables: restore(['config']).existingTables });
  expect(template.all('DynamoDB::Table')).toHaveLength(tableNames.length - 1);
  expect(template.all('SecretsManager::Secret')).toHaveLength(3);
  expect(template.warnings).toEqual([expect.stringContaining('also give existingDataKeyArn')]);
});

test('on a copy of its tables, with every timer lost, the service finishes the waiting work', async () => {
  const old = await createWorld();
  const hook = await old.webhook({ headers: { 'x-api-key': 'sealed' } }, () => ({ status: 503 }));
  await old.post(old.jira.create());
  await old.advance(MINUTE);
  await old.post(old.jira.create());

  const restored = await createWorld({ seed: 2, startAt: old.clock.now() + 60 * MINUTE });
  const receiver = restored.receiver();
  expect(receiver.url).toBe(hook.url);
  await loadTables(restored, await dumpTables(old, tableNames));
  await restored.advance(3 * MINUTE);
  expect(
    receiver.accepted
      .map(({ body, headers }) => `${body.issue.key} ${headers['x-api-key']}`)
      .toSorted(),
  ).toEqual(['ABC-1 sealed', 'ABC-2 sealed']);
});

/** Answers each query from the file that is named after the table, and prints each write. */
const TABLES_IN_FILES = `exec 3>&1
aws() {
  case $2 in
    query) jq --argjson values "$9" '{Items: map(select(.pk == $values[":pk"]))}' "$4" ;;
    put-item) jq -c --arg table "$4" '["PutItem", {TableName: $table, Item: .}]' "\${6#file://}" >&3 ;;
    update-item) jq -cn --arg table "$4" --argjson key "$6" --arg set "$8" --argjson values "\${10}" \\
      '["UpdateItem", {TableName: $table, Key: $key, UpdateExpression: $set, ExpressionAttributeValues: $values}]' >&3 ;;
  esac
}
`;

test('messages are taken back after config is restored to a time before their bot was made', async () => {
  const rig = await withBot();
  const { world } = rig;
  await postThread(rig);
  const { config: present } = await dumpTables(world, ['config']);
  const call = (operation: string, input: object) =>
    world.aws.services.dynamodb({
      method: 'POST',
      path: '/',
      headers: { 'x-amz-target': operation },
      body: JSON.stringify(input),
    });
  for (const { pk, sk } of present as any[])
    if (/^(slack-|webhook$)/.test(pk.S))
      await call('DeleteItem', { TableName: 'config', Key: { pk, sk } });
  writeFileSync(join(folder, 'present'), JSON.stringify(present));
  writeFileSync(
    join(folder, 'config'),
    JSON.stringify((await dumpTables(world, ['config'])).config),
  );

  const copy = () =>
    execFileSync('bash', ['--norc', '-c', TABLES_IN_FILES + copyScript], {
      cwd: folder,
      env: { PATH: process.env.PATH, OLD: 'present', NEW: 'config' },
      encoding: 'utf8',
    })
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  for (const [operation, input] of copy()) expect((await call(operation, input)).status).toBe(200);
  await world.advance(2 * MINUTE);
  expect((await world.ok('GET', '/api/webhooks')).items).toEqual([]);
  await rig.tell(rig.jira.edit('ABC-1', SECURE));
  expectTakenBack(rig);
  // A second run must not undo what the service has written since.
  expect(copy().map(([operation]) => operation)).toEqual(['UpdateItem']);
});
