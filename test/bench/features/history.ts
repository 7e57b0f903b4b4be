// The features that read issues' histories.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../harness/sink.ts';
import type { Course } from './course.ts';
import type { Sizes } from './stock.ts';

export async function historyBackfill(course: Course, { issues, edits }: Sizes) {
  const { ok, once, get, command, untilReply, sink, jira } = course;
  const [busy] = jira.populate(1, () => ({ project: 'BUSY' }));
  for (let n = 0; n < edits; n++) jira.edit(busy, { storyPoints: n });
  for (const id of jira.populate(issues, () => ({ project: 'PAST' })))
    for (const status of ['In Progress', 'Done']) jira.edit(id, { status });
  const definition = { url: sink.url, events: ['issue'], batch: { size: 100, waitSeconds: 1 } };
  const add = (name: string, jql: string) =>
    ok('POST', '/api/webhooks', { name, jql, ...definition });

  const path = `/api/webhooks/${(await add('busy', 'project = BUSY')).id}/backfill`;
  await once('POST /api/webhooks/{id}/backfill, of one history, until done', 'edits', async () => {
    await ok('POST', path, { include: ['history'] });
    await untilReply(path, ({ status }) => status !== 'running');
  });
  await add('past', 'project = PAST');
  await command('webhooks backfill past --include history', 'issues');
  await command('webhooks backfill past --status', 'issues');
  await get('/api/explain?issueKey=BUSY-1', 'edits');
}

export async function catchUp(course: Course, { lost }: Sizes) {
  const { ok, once, get, command, page, untilReply, sink, jira } = course;
  // The project must exist before a filter can name it.
  jira.populate(1, () => ({ project: 'LOST' }));
  await sleep(2000);
  const definition = { url: sink.url, events: ['issue'], jql: 'project = LOST', immediate: true };
  await ok('POST', '/api/webhooks', { name: 'lost', ...definition });
  await ok('PATCH', '/api/jira', { catchUpSeconds: 1, pollOnly: true, jql: 'project = LOST' });
  await once('Catch-up, until all is delivered', 'lost', async () => {
    const before = sink.requests;
    jira.populate(lost, () => ({ project: 'LOST' }));
    await until(() => sink.requests >= before + lost, 'the recovered events');
  });
  await untilReply('/api/jira', ({ catchUp }) => catchUp.recovered === lost);
  // Its passes would otherwise be counted among the calls of what is timed next.
  await ok('PATCH', '/api/jira', { catchUpSeconds: 3600 });

  await get('/api/jira', 'lost');
  await command('catch-up', 'lost');
  await get('/api/explain?issueKey=LOST-2', 'lost');
  await get('/api/explain?issueKey=NEVER-1', 'lost');
  await command('explain LOST-2', 'lost');
  await page('explain?issueKey=LOST-2', 'lost', '.timeline');
  await ok('PATCH', '/api/jira', { catchUpSeconds: 0, pollOnly: false, jql: null });
}
