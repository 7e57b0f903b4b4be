// Runs a release in its own test world, and records all that a later release needs to take over.
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import type { WorldFixture } from '../fixture.ts';
import { dumpTables } from '../tables.ts';

export interface Release {
  format: number;
  /** Imports a module of its checkout. */
  load(this: void, path: string): Promise<any>;
  tableNames: string[];
}

/** Fails unless the release is in each state that the fixture is meant to have. */
export function assertAll(states: Record<string, unknown>) {
  const missing = Object.entries(states).flatMap(([state, held]) => (held ? [] : state));
  assert.deepEqual(missing, []);
}

function viewOf({ id, url, secret, issues, requests }) {
  const seen = requests.map(({ headers, answer: { status = 200 }, text }) => ({
    id: headers['webhook-id'],
    status,
    text,
  }));
  return { id, url, secret, issues, requests: seen };
}

export async function startRecording({ load, tableNames }: Release) {
  const { createWorld } = await load('test/support/world/world.ts');
  const world = await createWorld();
  const { clock, aws } = world;
  const startedAt = clock.now();
  const wait = (seconds: number) => world.advance(seconds * 1000);

  const timers: WorldFixture['timers'] = [];
  for (const [name, queue] of Object.entries<any>(aws.queues)) {
    const { send } = queue;
    queue.send = (body: string, delayMs: number) => {
      timers.push({ queue: name, body, at: clock.now() + delayMs });
      send(body, delayMs);
    };
  }

  // The test world has no FIFO queue. A push needs only its sequence number.
  const { sqs } = aws.services;
  let pushes = 0;
  aws.services.sqs = async (request) => {
    const { MessageGroupId, MessageBody } = JSON.parse(request.body);
    if (!MessageGroupId) return sqs(request);
    const SequenceNumber = String(++pushes);
    return { status: 200, body: { MD5OfMessageBody: hash('md5', MessageBody), SequenceNumber } };
  };

  const jiraEdits: WorldFixture['jiraEdits'] = [];
  function inJira(method: string, ...args: unknown[]) {
    jiraEdits.push({ at: clock.now(), method, args });
    return world.jira[method](...args);
  }
  const edit = (issue: string, fields: object) => world.post(inJira('edit', issue, fields));

  /** A webhook with a project of its own, which has `count` issues. */
  const hooks: Record<string, any> = {};
  async function webhook(name: string, count: number, definition: object = {}) {
    const project = name.toUpperCase();
    const issues = Array.from({ length: count }, () => inJira('create', { project }).issueId);
    const hook = await world.webhook({ name, jql: `project = ${project}`, ...definition });
    return (hooks[name] = Object.assign(hook, { issues }));
  }
  const answer = (hook, status: number) => (hook.script = () => ({ status }));
  async function editAll(hook, fields: object) {
    for (const issue of hook.issues) await edit(issue, fields);
  }

  const stop = async (): Promise<WorldFixture> => ({
    startedAt,
    stoppedAt: clock.now(),
    tables: await dumpTables(world, tableNames),
    blobs: Object.fromEntries(
      [...aws.blobs].map(([path, bytes]) => [path, bytes.toString('base64')]),
    ),
    timers: timers.filter(({ at }) => at > clock.now()),
    jiraEdits,
    webhooks: Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, viewOf(hook)])),
  });

  return { world, wait, inJira, edit, editAll, webhook, answer, stop };
}
