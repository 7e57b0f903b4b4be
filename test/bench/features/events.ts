// An event's way in, and the delivery queue in which it waits.
import { inSteps } from '../../../lib/admin/client.ts';
import { sentence } from '../../../lib/local/jira/prose.ts';
import { editOf, standardIssue } from '../harness/load.ts';
import { until } from '../harness/sink.ts';
import type { Course } from './course.ts';
import { type Sizes, stockQueue, times } from './stock.ts';

export async function events(course: Course, { eventKb, burst }: Sizes) {
  const { ok, once, time, send, sink, jira } = course;
  const webhook = { name: 'everything', url: sink.url, events: ['issue'] };
  const { id } = await ok('POST', '/api/webhooks', webhook);
  async function delivered(cause: () => Promise<unknown>) {
    const before = sink.requests;
    await cause();
    await until(() => sink.requests > before, 'a delivery');
  }
  const flush = () => delivered(() => ok('POST', '/api/delivery-queue/flush'));
  await send(jira.create());
  await flush();

  const lines = Array.from({ length: Math.ceil(eventKb * 2.5) }, (_, n) =>
    sentence(`line ${n}`, 60),
  );
  const large = jira.create({ description: lines.join('\n') });
  await once('POST /jira/events', 'eventKb', () => send(large));
  await once('Flush, until an event is delivered', 'eventKb', flush);

  const { token } = await ok('POST', '/api/tokens', { name: 'rules', role: 'automation' });
  const bearer = { authorization: `Bearer ${token}` };
  await once('POST /jira/automation/{site}', 'eventKb', () =>
    ok('POST', '/jira/automation/default', large.body.issue, bearer),
  );
  await flush();

  const [issue] = jira.populate(1, standardIssue);
  await times(burst - 1, (round) => send(editOf(jira, issue, round)));
  // The 500th event fires its row by itself.
  const last = async () => {
    await send(editOf(jira, issue, burst));
    await ok('POST', '/api/delivery-queue/flush');
  };
  await once('Flush, until a burst is delivered', 'burst', () => delivered(last));
  await course.untilReply(`/api/logs?elementId=${issue}`, ({ items }) => items.length > 0);
  const path = `/api/logs/${(await ok('GET', `/api/logs?elementId=${issue}`)).items[0].id}`;
  await time('GET /api/logs/{id}', 'burst', () => ok('GET', path));
  await once('POST /api/logs/{id}/replay, until delivered', 'burst', () =>
    delivered(() => ok('POST', `${path}/replay`)),
  );
  const { key } = jira.issue(issue)!;
  await course.get(`/api/explain?issueKey=${key}`, 'burst');
  await course.command(`explain ${key}`, 'burst');
  await course.page(`explain?issueKey=${key}`, 'burst', '.timeline');
  await time('POST /api/webhooks/{id}/test', undefined, () =>
    ok('POST', `/api/webhooks/${id}/test`),
  );
  await ok('DELETE', `/api/webhooks/${id}`);
}

export async function deliveryQueue(course: Course, { queueRows }: Sizes) {
  const { ok, once, get, command, page, host } = course;
  await stockQueue(host, queueRows);
  await get('/api/delivery-queue', 'queueRows');
  await get('/api/status', 'queueRows');
  await get('/api/attention', 'queueRows');
  await get('/api/explain?issueKey=ABC-1', 'queueRows');
  await command('delivery-queue list', 'queueRows');
  await page('delivery-queue', 'queueRows');
  await page('settings/audit', 'queueRows');
  const change = (method: string, path: string, count: string) =>
    once(`${method} ${path}`, 'queueRows', () => inSteps(count, () => ok(method, path)));
  await change('DELETE', '/api/delivery-queue', 'deleted');
  await stockQueue(host, queueRows);
  await change('POST', '/api/delivery-queue/flush', 'flushed');
}

export async function customEvents(course: Course, { eventKb }: Sizes) {
  const { ok, once, time, command, sink } = course;
  const webhook = { name: 'custom', url: sink.url, events: ['custom'], immediate: true };
  const { id } = await ok('POST', '/api/webhooks', webhook);
  async function untilDelivered(path: string, body: object) {
    const before = sink.requests;
    await ok('POST', path, body);
    await until(() => sink.requests > before, 'a custom event');
  }
  const rows = Array.from({ length: eventKb * 5 }, (_, n) => ({ n, text: sentence(`${n}`, 20) }));
  await once('POST /api/events, until delivered', 'eventKb', () =>
    untilDelivered('/api/events', { eventType: 'custom:report', elementId: 'r', data: rows }),
  );
  await time('POST /api/events/{eventType}, until delivered', 'webhooks', () =>
    untilDelivered('/api/events/custom:deploy', { version: '1.4.0' }),
  );
  await command('send custom:deploy {}', 'webhooks');
  await ok('DELETE', `/api/webhooks/${id}`);
}
