// Follows the guide on the local runtime, with its own webhook and its own query.
import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { startJira } from '../../lib/local/jira/server.ts';
import { systemClock } from '../../lib/platform/clock.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/process.ts';
import { startService } from '../support/service.ts';
import { blockUnder, guide, query } from './warehouse.ts';

async function startWarehouse(started: AsyncDisposableStack) {
  const folder = started.adopt(temporaryFolder(), (path) => rmSync(path, { recursive: true }));
  const jira = started.adopt(await startJira({ clock: systemClock }), (each) => each.stop());
  const service = started.adopt(
    await startService({ folder, settings: { debounceSeconds: 0 } }),
    (each) => each.stop(),
  );
  const { api } = service;
  const post = ({ body, identifier }) => service.postEvent(body, { identifier });
  const root = join(folder, 'destinations/s3');
  const expectRows = (rows: object[], sql = blockUnder('3. Query it', 'sql')) =>
    eventually(async () =>
      expect(await query(sql.replace('s3://', `${root}/`))).toMatchObject(rows),
    );
  return { folder, root, jira, api, post, expectRows };
}

test("the query gives each issue's current state, after edits, a delete, a move, a test and a repeat", async () => {
  await using started = new AsyncDisposableStack();
  const { folder, root, jira, api, post, expectRows } = await startWarehouse(started);

  const [kept, edited, deleted, moved] = ['Kept', 'Edited', 'Deleted', 'Moved'].map(
    (summary) => jira.create({ project: 'ABC', summary }).issueId,
  );
  await api('PUT', '/api/jira', jira.connection);
  const { Warehouse } = parse(blockUnder('2. Add the webhook', 'yaml')).webhooks;
  const { id } = (
    await api('POST', '/api/webhooks', {
      ...Warehouse,
      name: 'Warehouse',
      batch: { ...Warehouse.batch, waitSeconds: 0 },
    })
  ).body;
  expect((await api('POST', `/api/webhooks/${id}/test`)).body.status).toBe('success');
  await expectRows([kept, edited, deleted, moved].map((each) => ({ id: each })));

  // The backfill's lines arrive a second time, on a later day.
  const prefix = join(root, 'my-warehouse/jira');
  cpSync(join(prefix, readdirSync(prefix)[0]), join(prefix, 'dt=2999-01-01'), { recursive: true });
  await post(jira.edit(edited, { summary: 'Two\nlines, "quoted" 🚀', status: 'Done' }));
  await post(jira.edit(kept, { summary: 'Kept \ud83d' }));
  await post(jira.delete(deleted));
  await post(jira.edit(moved, { project: 'OPS' }));
  await expectRows([
    { id: kept, key: 'ABC-1', summary: 'Kept \ufffd' },
    { id: edited, key: 'ABC-2', summary: 'Two\nlines, "quoted" 🚀', status: 'Done' },
  ]);

  const arn = 'arn:aws:sns:eu-west-1:123456789012:jira';
  await api('PATCH', `/api/webhooks/${id}`, { s3: null, batch: null, sns: { arn } });
  await api('POST', `/api/webhooks/${id}/test`);
  const message = JSON.parse(readFileSync(join(folder, 'destinations/sns/jira.ndjson'), 'utf8'));
  expect(message).toMatchObject({
    attributes: { elementId: 'test' },
    body: { hookwell: { test: true } },
  });
});

test('the mirror and the second query give the comments and worklogs, even if webhooks are lost', async () => {
  await using started = new AsyncDisposableStack();
  const { jira, api, post, expectRows } = await startWarehouse(started);
  const { issueId } = jira.create({ summary: 'Commented' });
  const [edited, lost, deleted] = ['Edited', 'Lost', 'Deleted'].map(
    (text) => jira.comment(issueId, text).commentId,
  );
  const { worklogId } = jira.logWork(issueId, 60);
  await api('PUT', '/api/jira', jira.connection);
  const { Warehouse } = parse(blockUnder('2. Add the webhook', 'yaml')).webhooks;
  const batch = { size: 10, waitSeconds: 0 };
  const { id } = (await api('POST', '/api/webhooks', { ...Warehouse, name: 'Warehouse', batch }))
    .body;
  const path = `/api/webhooks/${id}`;
  await api('PATCH', path, { events: parse(/Change `events` to `(.*?)`/.exec(guide)![1]) });
  const sql = blockUnder('Comments and worklogs', 'sql');
  await expectRows([{ id: edited }, { id: lost }, { id: deleted }], sql);
  await expectRows([{ id: worklogId }], sql.replaceAll('comment', 'worklog'));

  jira.editComment(issueId, edited, { text: 'Edited again' });
  jira.deleteComment(issueId, lost);
  await post(jira.deleteComment(issueId, deleted));
  await api('POST', `${path}/verify`);
  await expectRows([{ id: edited, issue_id: issueId, body: 'Edited again' }], sql);
  await expectRows([{ id: issueId, summary: 'Commented' }]);
});
