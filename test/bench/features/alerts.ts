// Filters, templates and chat messages, as the console checks them while they are typed.
import { sampleBody } from '../../../lib/payloads/templates/samples.ts';
import type { Course } from './course.ts';
import { jqlOf, markupOf, type Sizes, templateOf } from './stock.ts';

export async function alerts({ ok, time }: Course, { jqlKeys, templateKb, textKb }: Sizes) {
  const post = (path: string, size: keyof Sizes | undefined, body: object, detail = '') =>
    time(`POST ${path}${detail}`, size, () => ok('POST', path, body));
  await post('/api/jql/check', 'jqlKeys', { jql: jqlOf(jqlKeys) });
  await post('/api/webhooks/preview', 'templateKb', { template: templateOf(templateKb) });
  await post('/api/cron/preview', undefined, {
    cron: '0 0 9 ? * 6L',
    timeZone: 'Europe/Berlin',
    count: 20,
  });

  const comment: any = sampleBody('event', 'avi:jira:commented:issue');
  const payload = { ...comment, comment: { ...comment.comment, body: markupOf(textKb) } };
  for (const preset of ['slack', 'teams', 'discord'])
    await post('/api/webhooks/preview', 'textKb', { preset, payload }, `, a comment for ${preset}`);
}
