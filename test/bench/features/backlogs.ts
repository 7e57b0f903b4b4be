// Deliveries that are held while their webhooks are disabled, and then sent to each destination.
import { isoTime } from '../../../lib/platform/clock.ts';
import { standardIssue } from '../harness/load.ts';
import type { Course } from './course.ts';
import { type Sizes, times } from './stock.ts';

const arn = (service: string, name: string) => `arn:aws:${service}:us-east-1:000000000000:${name}`;

export async function backlogs(course: Course, { held }: Sizes) {
  const { ok, once, get, command, page, untilReply, send, sink, jira } = course;
  await ok('POST', '/api/queues', { name: 'inbox' });
  const destinations = {
    url: { url: sink.url },
    batch: { url: sink.url, batch: { size: 100 } },
    queue: { queue: 'inbox' },
    sqs: { sqs: { arn: arn('sqs', 'issues') } },
    sns: { sns: { arn: arn('sns', 'issues') } },
    eventBridge: { eventBridge: { arn: arn('events', 'event-bus/issues') } },
    s3: { s3: { bucket: 'warehouse' } },
  };
  const routes: Record<string, string> = {};
  for (const [name, to] of Object.entries({ ...destinations, dropped: { url: sink.url } })) {
    const definition = { name, events: ['issue'], jql: 'project = WEB', enabled: false, ...to };
    routes[name] = `/api/webhooks/${(await ok('POST', '/api/webhooks', definition)).id}`;
  }
  const since = isoTime(Date.now());
  await times(held, (n) => send(jira.create({ ...standardIssue(n), project: 'WEB' })));
  await ok('POST', '/api/delivery-queue/flush');
  await untilReply('/api/delivery-queue?limit=1', ({ items }) => items.length === 0);

  await get(`${routes.dropped}/backlog`, 'held');
  await get(`${routes.dropped}/backlog?issueKey=WEB-7`, 'held');
  await get('/api/explain?issueKey=WEB-7', 'held');
  await command('backlog dropped', 'held');
  await page(`${routes.dropped.slice('/api/'.length)}/backlog`, 'held');
  await command('webhooks drop-backlog dropped --yes', 'held');

  const untilSent = (route: string) => untilReply(route, ({ backlog }) => backlog === 0);
  for (const name of Object.keys(destinations)) {
    await once(`A backlog, until it is sent: ${name}`, 'held', async () => {
      await ok('PATCH', routes[name], { enabled: true });
      await untilSent(routes[name]);
    });
  }
  await once('hookwell replay, until all is sent again', 'held', async () => {
    await course.hookwell('replay', '--webhook', 'url', '--since', since, '--status', 'success');
    await untilSent(routes.url);
  });
}
