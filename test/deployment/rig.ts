import { randomBytes } from 'node:crypto';
import { afterAll, afterEach, beforeAll, beforeEach, expect } from '@jest/globals';
import { requireEndpoint } from '../../lib/features/plugins.ts';
import { commit, loadLane } from '../../lib/delivery/store.ts';
import { dueTable } from '../../lib/due/row.ts';
import { table } from '../../lib/platform/aws/table.ts';
import { type RunningJira, startJira } from '../../lib/local/jira/server.ts';
import { eventually } from '../support/eventually.ts';
import { type Receiver, startReceiver } from '../support/receiver.ts';
import { type Deployment, startDeployment } from './deployment.ts';

export let stack: Deployment;
export let jira: RunningJira;
export let receiver: Receiver;

/** Gives the body of a reply that must be a success. */
export async function api(method: string, path: string, body?: unknown) {
  const reply = await stack.api(method, `/api/${path}`, body);
  if (reply.status >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(reply.body)}`);
  return reply.body;
}

export const addWebhook = (fields: Record<string, unknown> = {}) =>
  api('POST', 'webhooks', {
    name: randomBytes(4).toString('hex'),
    ...(!fields.script && { url: receiver.url }),
    ...(!fields.schedule && { events: ['*'] }),
    ...fields,
  });

export const post = async ({ body, identifier }: { body: object; identifier?: string }) =>
  (await stack.postEvent(body, { identifier })).body.outcome;

export const itemsOf = async (path: string) => (await api('GET', path)).items;

export const expectItems = (path: string, wanted: object[]) =>
  eventually(async () => {
    const items = await itemsOf(path);
    expect(items).toMatchObject(wanted);
    return items;
  });

export const expectScheduled = (text: string) =>
  eventually(() =>
    expect(JSON.stringify([...stack.emulators.scheduler.schedules.values()])).toContain(text),
  );

export const rowsOf = async (subject: string) =>
  (await dueTable(stack.host).all({})).filter(({ pk }) => pk.endsWith(` ${subject}`));

/** Too random to fit an item, however it is compressed. */
export const longText = () => randomBytes(60_000).toString('base64');

/** A schedule that fires only when it is told to run. */
export const NEVER_DUE = { cron: '0 0 0 1 1 ? 2099' };

/** Gives a lane so many event ids that it outgrows its item, and forgets its earlier ones. */
export async function crowdLane(webhookId: string, entity: string, receivedAt: number) {
  const elementId = entity.split(':').at(-1);
  const arrivals = Array.from({ length: 4000 }, () => ({
    event: { id: randomBytes(12).toString('hex'), elementId, at: 1, receivedAt },
    result: 'seen',
  }));
  const lane = await loadLane(stack.host, { pk: webhookId, sk: entity });
  await commit(stack.host, await requireEndpoint(stack.host, webhookId), lane, [
    { type: 'enqueue', arrivals, forgottenThrough: lane.forgottenThrough } as any,
  ]);
  expect(await table(stack.host, 'lanes').get(lane)).toHaveProperty('blob');
}

/** One deployment, and one Jira, for all the tests of a file. */
export function useDeployment() {
  beforeAll(async () => {
    stack = await startDeployment();
    jira = await startJira({ clock: stack.clock, onRestEdit() {} });
    await api('PUT', 'jira', jira.connection);
  });

  afterAll(async () => {
    await stack?.stop();
    await jira?.stop();
  });
}

/** A receiver for each test, whose webhooks are deleted after it. */
export function useReceiver() {
  beforeEach(async () => {
    receiver = await startReceiver();
    await api('PATCH', 'settings', { debounceSeconds: 0, probeSeconds: 600 });
  });

  afterEach(async () => {
    for (const { id } of await itemsOf('webhooks')) await api('DELETE', `webhooks/${id}`);
    await receiver.stop();
  });
}
