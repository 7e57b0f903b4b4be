// Erasing an issue and a person, beside all that the other parts have stored.
import { accountIdOf } from '../../../lib/local/jira/entities.ts';
import type { Course } from './course.ts';
import { type Sizes, times } from './stock.ts';

export async function erasure(course: Course, { comments }: Sizes) {
  const { ok, once, get, command, page, untilReply, send, sink, jira } = course;
  const [busy, quiet] = [jira.create({ project: 'HR' }), jira.create({ project: 'HR' })];
  const definition = { url: sink.url, events: ['issue', 'comment'], jql: 'project = HR' };
  await ok('POST', '/api/webhooks', { name: 'people', ...definition });
  await Promise.all([send(busy), send(quiet)]);
  await times(comments, (n) => send(jira.comment(busy.issueId, `Remark ${n}`, 'Leaver')));
  await ok('POST', '/api/delivery-queue/flush');
  await untilReply('/api/delivery-queue?limit=1', ({ items }) => items.length === 0);

  async function erase(subject: object) {
    const { id } = await ok('POST', '/api/erasures', subject);
    await untilReply(`/api/erasures/${id}`, ({ status }) => status !== 'running');
  }
  await once('POST /api/erasures, of an issue, until done', 'comments', () =>
    erase({ issueKey: busy.issueKey }),
  );
  await command(`erase ${quiet.issueKey} --yes`, 'logRows');
  await once('POST /api/erasures, of a person, until done', 'logRows', () =>
    erase({ accountId: accountIdOf('Leaver') }),
  );
  await get('/api/erasures');
  await command('erasures list');
  await page('settings/erasures');
}
