// The features that search Jira.
import type { Course } from './course.ts';
import type { Sizes } from './stock.ts';

export async function mirror(course: Course, { issues }: Sizes) {
  const { ok, once, get, command, page, sink, jira } = course;
  jira.populate(issues, () => ({ project: 'OPS' }));
  await once('PUT /api/jira', 'webhooks', () => ok('PUT', '/api/jira', jira.connection));
  const shared = { url: sink.url, events: ['issue'], jql: 'project = OPS' };
  const definition = { name: 'mirror', ...shared, notifyOnLeave: true, batch: { size: 100 } };
  const { id } = await ok('POST', '/api/webhooks', definition);
  await command('webhooks backfill mirror', 'issues');
  await get(`/api/webhooks/${id}/backfill`, 'issues');
  await command('webhooks verify mirror', 'issues');
  await get(`/api/webhooks/${id}/verify`, 'issues');
  await command('webhooks verify mirror --status', 'issues');
  await page(`webhooks/${id}`, 'issues');

  // Only Jira can evaluate this filter, so the save records the issues that match now.
  const alert = { name: 'alert', ...shared, jql: 'project = OPS AND created >= -1d', on: 'enter' };
  await once('POST /api/webhooks, with on: enter', 'issues', () =>
    ok('POST', '/api/webhooks', alert),
  );
}
