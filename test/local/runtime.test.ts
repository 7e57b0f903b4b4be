import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { getBlob, putBlob } from '../../lib/platform/aws/blobs.ts';
import { scheduleMessage } from '../../lib/platform/aws/scheduler.ts';
import { sendMessage } from '../../lib/platform/aws/sqs.ts';
import { claim } from '../../lib/due/claim.ts';
import { dueTable, rowKey } from '../../lib/due/row.ts';
import { wake } from '../../lib/due/wake.ts';
import { systemClock } from '../../lib/platform/clock.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/process.ts';
import { startService } from '../support/service.ts';

const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

function newFolder() {
  const parent = temporaryFolder();
  cleanUps.push(() => rmSync(parent, { recursive: true }));
  return join(parent, 'data');
}

/** The runtime, with every function replaced by one that records its events. */
async function start(options = {}, reply: (name, event) => unknown = () => undefined) {
  const events: Record<string, any[]> = {};
  const service = await startService({
    wrapHandler: (_handler, name) => async (event) => {
      (events[name] ??= []).push(event);
      return reply(name, event);
    },
    ...options,
  });
  cleanUps.push(service.stop);
  const records = (name) => (events[name] ?? []).flatMap((event) => event.Records ?? []);
  return { ...service, events, records };
}

test('a new due row reaches the timer function, as does the sweep', async () => {
  const { host, events, records } = await start();
  await wake(host, rowKey('backlog', 'a'), 5);
  await eventually(() => expect(records('timer')).toHaveLength(1));
  expect(records('timer')[0]).toMatchObject({
    eventName: 'INSERT',
    dynamodb: { Keys: { pk: { S: 'backlog a' }, sk: { S: '-' } }, NewImage: { dueAt: { N: '5' } } },
  });
  expect(events.timer).toContainEqual({ sweep: true });
});

test('Scheduler sends its input to the queue, which triggers its worker', async () => {
  let skippedMs = 0;
  const clock = { ...systemClock, now: () => Date.now() + skippedMs };
  const { host, records, emulators } = await start({ clock });
  await scheduleMessage(host, 'batches', 'soon', clock.now() + 600_000);
  await scheduleMessage(host, 'batches', 'later', clock.now() + 900_000);
  skippedMs = 601_000;
  await eventually(() => expect(records('batch')).toMatchObject([{ body: '"soon"' }]));
  await eventually(() => expect(emulators.scheduler.schedules.size).toBe(1));
});

test('a restart keeps data and secrets, frees what workers held, and arms every row', async () => {
  const folder = newFolder();
  const first = await start({ folder }, (name) => name === 'script' && Promise.reject(new Error()));
  const [held, waiting] = [rowKey('backlog', 'held'), rowKey('backlog', 'waiting')];
  await wake(first.host, held);
  await wake(first.host, waiting);
  await claim(first.host, held);
  const blob = await putBlob(first.host, 'id', Buffer.from('bytes'), 1);
  await sendMessage(first.host, 'pushes', 'in flight', {
    MessageGroupId: 'g',
    MessageDeduplicationId: 'd',
  });
  await eventually(() => expect(first.records('script')).toHaveLength(1));
  await first.stop();

  const second = await start({ folder });
  expect([second.token, second.jiraSecret]).toEqual([first.token, first.jiraSecret]);
  expect(await dueTable(second.host).get(held)).toMatchObject({ status: 'PENDING' });
  expect(Buffer.from((await getBlob(second.host, blob))!).toString()).toBe('bytes');
  await eventually(() => {
    const armed = second.records('timer').map((record) => record.dynamodb.Keys.pk.S);
    expect(new Set(armed)).toEqual(new Set([held.pk, waiting.pk]));
    expect(second.records('script')).toMatchObject([{ body: '"in flight"' }]);
  });
});

test('a busy service stops cleanly, and its folder can be used again', async () => {
  const folder = newFolder();
  const { host, stop } = await start({ folder });
  async function keepBusy() {
    for (;;) await dueTable(host).get(rowKey('backlog', 'busy'));
  }
  for (let worker = 0; worker < 50; worker++) keepBusy().catch(() => {});
  await expect(stop()).resolves.toBeUndefined();
  await start({ folder });
});

test('only their owner may read the data folder and the secrets', async () => {
  const folder = newFolder();
  await start({ folder });
  const modes = ['.', 'admin-token', 'jira-secret', 'data-key'].map(
    (name) => statSync(join(folder, name)).mode & 0o777,
  );
  expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
});

test('copies run side by side, but not on one folder or one port', async () => {
  const [folder, other] = [newFolder(), newFolder()];
  const port = Number(new URL((await start({ folder })).url).port);
  await expect(start({ folder })).rejects.toThrow(
    `Another Hookwell is using the data folder ${folder}`,
  );
  await expect(start({ folder: other, port })).rejects.toThrow(`Port ${port} is in use`);
  await expect(start({ folder: other })).resolves.toBeDefined();
});

test('a data folder that is a file is named as the cause', async () => {
  const folder = newFolder();
  await start({ folder });
  await expect(start({ folder: join(folder, 'data-key') })).rejects.toThrow(
    /data-key cannot be used \(EEXIST/,
  );
});
