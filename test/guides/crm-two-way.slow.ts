// The CRM guide's two files, run between the stand-in Jira and a CRM that calls back for every change.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { webhooksOf } from '../../lib/local/jira/editor.ts';
import { startJira } from '../../lib/local/jira/server.ts';
import { folderWith } from '../cli/files.ts';
import { useService } from '../cli/rig.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';

const example = (name: string) => readFileSync(`docs/examples/crm/${name}`, 'utf8');
const PATIENCE_MS = 30_000;

/** It reports its API's own changes too, and sends each callback twice. */
async function startCrm(callBack: (body: object, key: string) => Promise<unknown>) {
  const cases: any[] = [];
  const writes: string[] = [];
  const faults = { losesNextReply: false };
  let count = 0;
  async function report(body: object) {
    const key = `callback-${count++}`;
    await Promise.all([callBack(body, key), callBack(body, key)]);
  }
  function setStatus(found, status) {
    found.status = status;
    return report({ caseId: found.id });
  }
  function addComment(found, given) {
    const comment = { id: `c${count}`, ...given };
    found.comments.push(comment);
    return report({ caseId: found.id, comment });
  }
  function answer(method, url: URL, given) {
    const [, , id, list] = url.pathname.split('/');
    const found = cases.find((each) => each.id === id);
    if (method !== 'GET') writes.push(`${method} ${list ?? 'case'}`);
    if (id === undefined && method === 'GET')
      return cases.filter(({ externalId }) => externalId === url.searchParams.get('externalId'));
    if (id === undefined)
      return cases[
        cases.push({ id: `k${cases.length}`, status: 'open', comments: [], ...given }) - 1
      ];
    if (method === 'PATCH') void setStatus(found, given.status);
    if (method === 'POST') void addComment(found, given);
    return list ? found.comments : found;
  }
  const server = await startReceiver(({ method, path, json }) => {
    const body = JSON.stringify(answer(method, new URL(path, 'http://localhost'), json));
    if (method === 'GET' || !faults.losesNextReply) return { status: 200, body };
    faults.losesNextReply = false;
    return 'reset';
  });
  return { ...server, cases, writes, faults, setStatus, addComment };
}

describe.each(['cloud', 'datacenter'] as const)('on %s', (deployment) => {
  const { service, command } = useService();
  const get = async (route: string) => (await service.api('GET', `/api/${route}`)).body;
  const inFlight = new Set<Promise<unknown>>();
  function track<T>(request: Promise<T>) {
    inFlight.add(request);
    return request.finally(() => inFlight.delete(request));
  }
  const post = (event) =>
    track(Promise.all(webhooksOf(event).map((each) => service.postEvent(each.body))));
  let jira;
  let crm;

  beforeAll(async () => {
    jira = await startJira({ deployment, onRestEdit: (event) => void post(event) });
    jira.create({ project: 'HELP', summary: 'From before' });
    await service.api('PUT', '/api/jira', { ...jira.connection, catchUpSeconds: 0 });
    const { token } = (await command('tokens create crm --role events --json')).json();
    crm = await startCrm((body, key) =>
      track(
        fetch(`${service.url}/api/events/custom:crm`, {
          method: 'POST',
          headers: { authorization: `Basic ${btoa(`crm:${token}`)}`, 'idempotency-key': key },
          body: JSON.stringify(body),
        }),
      ),
    );
    const settings = 'settings: { debounceSeconds: 0 }';
    const folder = folderWith({
      'cases.yaml': example('cases.yaml'),
      'sync.yaml': example('sync.yaml'),
      'fast.yaml': settings,
    });
    const applied = await command(['apply', folder], {
      env: { CRM_URL: crm.url, CRM_TOKEN: 'crm-token' },
    });
    if (applied.code !== 0) throw new Error(applied.stderr);
  });
  afterAll(() => Promise.all([jira.stop(), crm.stop()]));

  /** Waits until nothing is on its way in either direction, so that any echo has had its effect. */
  async function settle() {
    const traffic = () => crm.requests.length + jira.calls.length;
    await eventually(async () => {
      const before = traffic();
      expect(inFlight.size).toBe(0);
      expect((await get('delivery-queue')).items).toEqual([]);
      expect((await get('webhooks')).items.map(({ backlog }) => backlog)).toEqual([0, 0, 0]);
      for (const queue of ['cases', 'crm-callbacks'])
        expect(await get(`queues/${queue}/stats`)).toMatchObject({ total: 0 });
      expect([inFlight.size, traffic()]).toEqual([0, before]);
    }, PATIENCE_MS);
  }
  const casesOf = (issueId) => crm.cases.filter(({ externalId }) => externalId === issueId);
  const jiraWrites = () =>
    jira.calls.filter(({ method, path }) => method === 'POST' && /\/issue\/\d+\//.test(path))
      .length;

  async function openIssue() {
    const created = jira.create({ project: 'HELP' });
    await post(created);
    await settle();
    crm.writes.length = jira.calls.length = 0;
    return { issue: created.issueId, found: casesOf(created.issueId)[0] };
  }

  test('public comments go each way once, and internal notes go nowhere', async () => {
    const { issue, found } = await openIssue();
    crm.faults.losesNextReply = true;
    await post(jira.comment(issue, 'We are on it'));
    await post(jira.comment(issue, 'Jira secret 1', { internal: true }));
    await post(jira.comment(issue, 'Jira secret 2', { role: 'Developers' }));
    await settle();
    await crm.addComment(found, { body: 'Thank you', public: true });
    await crm.addComment(found, { body: 'CRM secret', public: false });
    await settle();

    expect(found.comments.map(({ body }) => body)).toEqual([
      'We are on it',
      'Thank you',
      'CRM secret',
    ]);
    expect(JSON.stringify(crm.requests)).not.toContain('Jira secret');
    const posted = jira.calls.filter(
      ({ method, path }) => method === 'POST' && path.endsWith('/comment'),
    );
    expect(posted.map(({ input }) => input.body)).toEqual([
      expect.stringMatching(/^From the CRM.*\nThank you$/),
    ]);
    expect(crm.writes).toEqual(['POST comments']);
  }, 90_000);

  test('a status goes each way once, and Jira wins when both sides change it', async () => {
    const { issue, found } = await openIssue();
    const inJira = () => jira.issue(issue).fields.status.name;
    await post(jira.edit(issue, { status: 'In Progress' }));
    await settle();
    expect([found.status, crm.writes, jiraWrites()]).toEqual(['working', ['PATCH case'], 0]);

    await crm.setStatus(found, 'closed');
    await settle();
    expect([inJira(), crm.writes.length, jiraWrites()]).toEqual(['Done', 1, 1]);

    const late = jira.edit(issue, { status: 'To Do' });
    await crm.setStatus(found, 'working');
    await eventually(() => expect(jira.calls.at(-1).path).toMatch(/issue\/\d+$/));
    await post(late);
    await eventually(() => expect(found.status).toBe('open'), PATIENCE_MS);
    await settle();
    expect([found.status, inJira(), jiraWrites()]).toEqual(['open', 'To Do', 1]);
  }, 120_000);

  test('an issue that is moved in, or whose create is lost, gets one case, and an old one none', async () => {
    const moved = jira.create({ project: 'WEB', status: 'In Progress' });
    await post(moved);
    await post(jira.move(moved.issueId, 'HELP'));
    const lost = jira.create({ project: 'HELP' });
    for (const summary of ['Edited', 'Edited again'])
      for (const issue of [lost.issueId, moved.issueId, 'HELP-1'])
        await post(jira.edit(issue, { summary }));
    await settle();
    expect(casesOf(moved.issueId)).toMatchObject([{ status: 'working' }]);
    expect(casesOf(lost.issueId)).toHaveLength(1);
    expect(casesOf(jira.issue('HELP-1').id)).toEqual([]);
  }, 90_000);

  test('with catch-up, an issue and a comment whose webhooks never come still arrive once', async () => {
    await service.api('PATCH', '/api/jira', { catchUpSeconds: 1 });
    const { issueId } = jira.create({ project: 'HELP' });
    jira.comment(issueId, 'Never announced');
    const isSynced = () =>
      expect(casesOf(issueId)).toMatchObject([{ comments: [{ body: 'Never announced' }] }]);
    await eventually(isSynced, PATIENCE_MS);
    await post(jira.edit(issueId, { summary: 'Edited' }));
    await settle();
    isSynced();
  }, 90_000);
});
