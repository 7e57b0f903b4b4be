import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { derivedId } from '../../lib/platform/ids.ts';
import { createRandom } from '../support/world/random.ts';
import { createWorld } from '../support/world/world.ts';

async function burst(seed: number) {
  const world = await createWorld({ seed });
  const hook = await world.webhook();
  const [id] = world.jira.populate(1);
  for (const summary of ['one', 'two', 'three']) {
    await world.post(world.jira.edit(id, { summary }));
    await world.advance(5 * SECOND);
  }
  await world.advance(MINUTE);
  return { world, hook };
}

test('takes a burst through the real handlers to one delivery', async () => {
  const { world, hook } = await burst(1);
  expect(hook.accepted.map(({ body }) => body.issue.fields.summary)).toEqual(['three']);
  expect((await world.ok('GET', '/api/logs')).items).toMatchObject([{ status: 'success' }]);
  expect(await world.items('due')).toEqual([]);
});

test('makes the same calls for the same seed, and others for another', async () => {
  const traceOf = async (seed: number) =>
    derivedId(JSON.stringify((await burst(seed)).world.calls));
  const first = await traceOf(7);
  expect(await traceOf(7)).toBe(first);
  expect(await traceOf(8)).not.toBe(first);
});

test('has the SDK apply a write twice when its reply is lost', async () => {
  const world = await createWorld();
  await world.webhook();
  let lost = 0;
  world.faults.call = ({ operation, input }) =>
    operation === 'UpdateItem' && input.TableName === 'due' && lost++ === 0
      ? { loseReply: true }
      : undefined;
  await world.post(world.jira.create());
  expect(await world.items('due')).toMatchObject([{ version: 2 }]);
});

test('lets a crashed instance make no further call', async () => {
  const world = await createWorld();
  const hook = await world.webhook();
  world.faults.call = ({ service }) =>
    service === 'http' && hook.requests.length === 0 ? { crash: 'after' } : undefined;
  await world.post(world.jira.create());
  await world.advance(5 * MINUTE);
  const crash = world.calls.findIndex(({ fate }) => fate?.crash);
  const later = world.calls.slice(crash + 1).map(({ instance }) => instance);
  expect(later).not.toContain(world.calls[crash].instance);
  expect(hook.requests).toHaveLength(2);
});

test('carries a body that is too large for an item through S3', async () => {
  const world = await createWorld();
  const hook = await world.webhook();
  const description = createRandom('text').bytes(60_000).toString('base64');
  await world.post(world.jira.create({ description }));
  await world.advance(MINUTE);
  expect(world.calls.map(({ operation }) => operation)).toContain('GetObject');
  expect(hook.accepted[0].body.issue.fields.description).toBe(description);
});

test('shows a log row late in a stale index', async () => {
  const world = await createWorld();
  await world.webhook();
  world.faults.carry = (cargo) => (cargo === 'index' ? [2 * MINUTE] : undefined);
  await world.post(world.jira.create());
  await world.advance(MINUTE);
  expect((await world.ok('GET', '/api/logs')).items).toHaveLength(0);
  await world.advance(2 * MINUTE);
  expect((await world.ok('GET', '/api/logs')).items).toHaveLength(1);
});

async function forwardingScript() {
  const world = await createWorld();
  const receiver = world.receiver(() => ({ afterMs: 2 * SECOND }));
  await world.ok('POST', '/api/connections', { name: 'crm', baseUrl: receiver.url });
  const source = "request('crm', '/cases', { method: 'POST', body: { issueKey } })";
  await world.ok('POST', '/api/scripts', { name: 'copy', source, connections: ['crm'] });
  await world.ok('POST', '/api/webhooks', { name: 'CRM', events: ['issue'], script: 'copy' });
  async function createIssues(count: number) {
    for (let n = 0; n < count; n++) await world.post(world.jira.create());
    await world.advance(5 * MINUTE);
    return receiver.accepted.map(({ body }) => body.issueKey);
  }
  return { world, createIssues };
}

test('runs several scripts at once in the real sandbox, with the same calls each time', async () => {
  async function trace() {
    const { world, createIssues } = await forwardingScript();
    expect((await createIssues(3)).sort()).toEqual(['ABC-1', 'ABC-2', 'ABC-3']);
    return derivedId(JSON.stringify(world.calls));
  }
  expect(await trace()).toBe(await trace());
});

test('runs a script again after its instance crashed in a call', async () => {
  const { world, createIssues } = await forwardingScript();
  let crashes = 0;
  world.faults.call = ({ service }) =>
    service === 'http' && crashes++ === 0 ? { crash: 'after' } : undefined;
  expect(await createIssues(1)).toEqual(['ABC-1', 'ABC-1']);
});
