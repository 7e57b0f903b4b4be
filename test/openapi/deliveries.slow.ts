import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { MINUTE } from '../../lib/platform/clock.ts';
import { sampleBodies } from '../../lib/payloads/templates/samples.ts';
import { connectedWorld, DEPLOYMENTS } from '../schedules/rig.ts';

const GENERATOR = resolve('test/openapi/generator/node_modules/openapi-typescript/bin/cli.js');
const folder = mkdtempSync(join(tmpdir(), 'hookwell-openapi-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** Real deliveries, each with its name under `webhooks`. */
async function collectDeliveries(deployment) {
  const world = await connectedWorld({ jira: { deployment }, settings: { debounceSeconds: 1 } });
  const { jira } = world;
  async function tell(...events) {
    for (const event of events.flatMap((each) => [each, each.twin ?? []].flat()))
      await world.post(event);
    await world.advance(MINUTE);
  }
  const jql = 'project = ABC';
  const hooks = {
    mirror: await world.webhook({ events: ['issue', 'comment'], jql, notifyOnLeave: true }),
    whole: await world.webhook({ events: ['issue', 'comment', 'worklog'], jql, mirror: true }),
    narrow: await world.webhook({ fields: ['summary'], includeRestricted: false }),
    custom: await world.webhook({ events: ['custom'] }),
    list: await world.webhook({ jql, schedule: { cron: '0 0 0 1 1 ? 2099' } }),
    chat: await world.webhook({ preset: 'slack', summaryAbove: 1, enabled: false }),
    batch: await world.webhook({ events: ['*'], jql, notifyOnLeave: true, batch: { size: 10 } }),
    troubles: await world.webhook({ events: ['hookwell'] }),
    down: await world.webhook({}, () => ({ status: 503 })),
  };

  const [first, second, third] = jira.populate(3);
  await tell(jira.create(), jira.edit(first, { status: 'Done' }), jira.comment(first, 'Done'));
  await tell(jira.edit(second, { labels: ['a'] }), jira.edit(third, { priority: 'High' }));
  await tell(jira.comment(second, 'Moving it'), jira.logWork(second, 60));
  // Jira loses this webhook, so catch-up recovers the edit.
  jira.edit(first, { summary: 'Lost' });
  await tell(jira.move(second, 'OPS'), jira.edit(third, { security: 'Staff' }));
  await tell(jira.delete(third));
  for (const data of [{ version: 7 }, undefined])
    await world.ok('POST', '/api/events', { eventType: 'custom:deploy', elementId: 'web', data });
  await world.ok('POST', `${hooks.mirror.path}/backfill`, {});
  await world.ok('POST', `${hooks.list.path}/run`);
  await hooks.chat.patch({ enabled: true });
  await world.advance(10 * MINUTE);
  hooks.down.script = () => ({});
  await world.advance(5 * MINUTE);

  // A summary is rendered for chat. Without the preset, a replay shows what it was rendered from.
  const summary = (await hooks.chat.log()).find((row) => row.eventType === 'hookwell:summary');
  await hooks.chat.patch({ preset: null, summaryAbove: null });
  await world.ok('POST', `/api/logs/${summary.id}/replay`);
  await world.advance(MINUTE);
  for (const hook of [hooks.mirror, hooks.list]) await world.ok('POST', `${hook.path}/test`);

  const named = (name, bodies) => bodies.map((body) => ({ name, body }));
  const events = [hooks.mirror, hooks.whole, hooks.narrow].flatMap((hook) => hook.bodies());
  return {
    document: (await world.api('GET', '/openapi.json')).body,
    deliveries: [
      ...events.map((body) => ({ name: body.hookwell.left ? 'leaveNotice' : 'event', body })),
      ...named('customEvent', hooks.custom.bodies()),
      ...named('hookwellEvent', hooks.troubles.bodies()),
      ...named('batch', hooks.batch.bodies()),
      ...named('list', hooks.list.bodies()),
      ...named('summary', hooks.chat.bodies().slice(-1)),
    ],
  };
}

let document;
const deliveries: { name: string; body: any }[] = [];
beforeAll(async () => {
  for (const deployment of DEPLOYMENTS) {
    const collected = await collectDeliveries(deployment);
    ({ document } = collected);
    deliveries.push(...collected.deliveries);
  }
});

function faultsIn(name, body) {
  const ajv = new Ajv2020({ strict: false, validateFormats: false, ownProperties: true });
  ajv.addSchema(document, 'api');
  const { $ref } = document.webhooks[name].post.requestBody.content['application/json'].schema;
  return ajv.validate(`api${$ref}`, body) ? [] : ajv.errors;
}

test('every real delivery fits the schema of its kind', () => {
  const kinds = Object.keys(document.webhooks);
  expect(new Set(deliveries.map(({ name }) => name))).toEqual(new Set(kinds));
  for (const { name, body } of deliveries) expect([name, faultsIn(name, body)]).toEqual([name, []]);
  const event = deliveries.find(({ name }) => name === 'event')!.body;
  for (const name of Object.keys(document.webhooks).filter((each) => each !== 'event'))
    expect(faultsIn(name, event)).not.toEqual([]);
});

test('the real deliveries include a recovered event, and each kind of leave notice', () => {
  expect(deliveries.some(({ body }) => body.hookwell?.recovered)).toBe(true);
  const notices = deliveries.filter(({ name }) => name === 'leaveNotice');
  expect(new Set(notices.map(({ body }) => body.webhookEvent))).toEqual(
    new Set(['jira:issue_updated', 'comment_deleted', 'worklog_deleted']),
  );
});

test('every sample is a delivery', () => {
  expect(faultsIn('batch', { deliveries: sampleBodies() })).toEqual([]);
});

// A literal may have no key that its type lacks, so this also finds a key that is not documented.
test('the generated types take every real delivery, and refuse a wrong one', async () => {
  const literals = deliveries.map(
    ({ name, body }) => `(${JSON.stringify(body)}) satisfies Body<'${name}'>;`,
  );
  writeFileSync(join(folder, 'openapi.json'), JSON.stringify(document));
  writeFileSync(
    join(folder, 'receiver.ts'),
    `import type { components, operations, webhooks } from './api.js';
    type Body<Name extends keyof webhooks> =
      webhooks[Name]['post']['requestBody']['content']['application/json'];
    export type Created = operations['createWebhook']['responses'][201];
    export const sequenceOf = (body: components['schemas']['EventDelivery']): number =>
      body.hookwell.sequence;
    // @ts-expect-error A list has no sequence.
    export const wrong = (body: Body<'list'>) => body.hookwell.sequence;
    ${literals.join('\n')}`,
  );
  const run = (file, ...args) =>
    promisify(execFile)(file, args, { cwd: folder }).catch(({ stdout, stderr }) => {
      throw new Error(stdout + stderr);
    });
  await run(process.execPath, GENERATOR, 'openapi.json', '--output', 'api.ts');
  const checked = await run(
    resolve('node_modules/.bin/tsc'),
    '--strict',
    '--noEmit',
    'receiver.ts',
  );
  expect(checked.stdout).toBe('');
});
