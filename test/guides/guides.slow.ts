import { readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { accountIdOf } from '../../lib/local/jira/entities.ts';
import type { JiraEvent } from '../../lib/local/jira/jira.ts';
import { type RunningJira, startJira } from '../../lib/local/jira/server.ts';
import { LIST_LIMITS } from '../../lib/features/schedules/gather.ts';
import { folderWith } from '../cli/files.ts';
import { envFor } from '../cli/rig.ts';
import { eventually } from '../support/eventually.ts';
import { type Receiver, startReceiver } from '../support/receiver.ts';
import { type Service, startService } from '../support/service.ts';
import { runInShell } from './shell.ts';

let service: Service;
let jira: RunningJira;
let receiver: Receiver;

beforeEach(async () => {
  service = await startService({ settings: { debounceSeconds: 1 } });
  [jira, receiver] = await Promise.all([startJira(), startReceiver()]);
  await service.api('PUT', '/api/jira', jira.connection);
});
afterEach(() => Promise.all([service.stop(), jira.stop(), receiver.stop()]));

const page = (name: string) =>
  readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8');

/** A guide, or with `name#Heading` one section of it. */
function guide(name: string) {
  const [file, heading = ''] = name.split('#');
  const text = page(`guides/${file}`);
  return heading ? text.split('\n## ').find((section) => section.startsWith(heading))! : text;
}

const blocksOf = (name: string, language: string) =>
  [...guide(name).matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, 'g'))].map(
    ([, block]) => block,
  );

/** Applies a recipe's file, and runs its commands. `lastAgain` gives the last command's JSON. */
async function follow(name: string, variables: Record<string, string>) {
  const file = `${name.split('#')[0]}.yaml`;
  const folder = folderWith({ [file]: blocksOf(name, 'yaml')[0] });
  const run = (line: string) => runInShell(line, { ...envFor(service), ...variables }, folder);
  const lines = blocksOf(name, 'sh').flatMap((block) => block.trim().split('\n'));
  for (const line of new Set([`hookwell apply ${file}`, ...lines])) await run(line);
  const [saved] = (await service.api('GET', '/api/webhooks')).body.items;
  const lastAgain = async () => JSON.parse(await run(`${lines.at(-1)} --json`));
  return { id: saved.id, saved, lastAgain };
}

async function tell(...events: JiraEvent[]) {
  for (const { body, identifier } of events) await service.postEvent(body, { identifier });
}

test('the digest is due on weekdays at 09:00 in Berlin, and lists the open bugs', async () => {
  jira.create({ issuetype: 'Bug', summary: 'Still open' });
  jira.create({ issuetype: 'Bug', summary: 'Fixed', status: 'Done' });
  const { saved } = await follow('alerts#A daily digest', { SLACK_URL: receiver.url });
  const { cron, timeZone } = saved.schedule;
  const preview = (await service.api('POST', '/api/cron/preview', { cron, timeZone, count: 5 }))
    .body;
  const berlin = new Intl.DateTimeFormat('en-GB', {
    timeZone: 'Europe/Berlin',
    weekday: 'short',
    hour: '2-digit',
    minute: '2-digit',
  });
  expect(preview.next.map((at) => berlin.format(new Date(at)).replace(',', '')).sort()).toEqual(
    ['Fri', 'Mon', 'Thu', 'Tue', 'Wed'].map((day) => `${day} 09:00`),
  );
  expect(preview.next).toContain(saved.nextFireAt);
  const [{ body }] = await receiver.waitFor(1);
  expect(body).toMatch(/1 issue matches[^]*Still open/);
  expect(body).not.toMatch('Fixed');
});

test('the alerts post a watched change, and the log says why others were not', async () => {
  const { lastAgain } = await follow('alerts#Urgent bugs', {
    SLACK_URL: receiver.url,
    BOT_ACCOUNT_ID: accountIdOf('Release bot'),
  });
  const [reworded, synced, started] = jira.populate(3, () => ({
    issuetype: 'Bug',
    priority: 'High',
  }));
  await tell(
    jira.edit(reworded, { description: 'Reworded' }),
    jira.edit(synced, { status: 'Done' }, 'Release bot'),
    jira.edit(started, { status: 'In Progress' }),
  );
  await eventually(async () => {
    expect(await lastAgain()).toMatchObject([
      { issueKey: 'ABC-1', error: 'No watched field changed' },
    ]);
    expect((await service.api('GET', '/api/delivery-queue')).body.items).toEqual([]);
    expect(receiver.requests.map(({ body }) => body)).toEqual([
      expect.stringMatching(/ABC-3[^]*In Progress/),
    ]);
  });
});

test('the escalation posts the blocker that nobody took in time', async () => {
  const { id, saved } = await follow('alerts#Escalation', { SLACK_URL: receiver.url });
  expect(saved.afterSeconds).toBe(30 * 60);
  await tell(jira.create({ priority: 'Highest' }), jira.create({ priority: 'Highest' }));
  await tell(jira.edit('ABC-1', { assignee: 'Developer' }));
  await eventually(async () =>
    expect((await service.api('GET', '/api/delivery-queue')).body.items).toEqual([]),
  );
  expect(receiver.requests).toEqual([]);
  await service.api('PATCH', `/api/webhooks/${id}`, { afterSeconds: 1 });
  await eventually(async () =>
    expect((await service.api('GET', `/api/webhooks/${id}`)).body.backlog).toBe(0),
  );
  expect(receiver.requests.map(({ body }) => body)).toEqual([
    expect.stringMatching(/ABC-2[^]*Unassigned/),
  ]);
});

test("the mirror ends equal to Jira's filter result, though webhooks are lost", async () => {
  const apply = runInNewContext(`(${blocksOf('mirror', 'js')[0]})`);
  const rows = new Map();
  receiver.respond(({ path, headers, json }) => {
    if (path === '/token') return { body: '{"access_token": "granted"}' };
    if (headers.authorization !== 'Bearer granted') return { status: 401 };
    apply(rows, json);
    return {};
  });
  const ids = jira.populate(6, (index) => ({ project: index < 5 ? 'ABC' : 'OPS' }));
  const { id, lastAgain } = await follow('mirror', {
    RECEIVER_URL: receiver.url,
    TOKEN_URL: `${receiver.url}/token`,
    CLIENT_SECRET: 'client-secret',
  });
  await eventually(async () =>
    expect(await lastAgain()).toMatchObject({ status: 'done', issues: 5 }),
  );
  expect(rows.size).toBe(5);

  await tell(jira.move(ids[0], 'OPS'), jira.delete(ids[1]), jira.create());
  jira.edit(ids[2], { summary: 'Its webhook is lost' });
  jira.move(ids[3], 'WEB');
  jira.move(ids[5], 'ABC');
  await service.api('PATCH', `/api/webhooks/${id}`, { reconcileSeconds: 1 });
  const wanted = new Map(jira.matching('project = ABC').map((each) => [each, jira.issue(each)]));
  // A search also embeds an issue's comments and worklogs, which Cloud's webhooks leave out.
  const withoutLists = (key, value) => (key === 'comment' || key === 'worklog' ? undefined : value);
  await eventually(() =>
    expect(JSON.parse(JSON.stringify(Object.fromEntries(rows), withoutLists))).toEqual(
      Object.fromEntries(wanted),
    ),
  );
});

test('the limits that the page on schedules states are the real ones', () => {
  const { issues, megabytes, megabytesForScript } = LIST_LIMITS;
  expect(page('reference/schedules')).toMatch(
    `A list can have ${issues.toLocaleString('en-US')} issues and ${megabytes} MB of JSON, or ${megabytesForScript} MB for a script.`,
  );
});
