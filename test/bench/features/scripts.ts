// What scripts can use: queues, the store and connections.
import type { Course } from './course.ts';
import type { Sizes } from './stock.ts';

const loop = (count: number, statement: string) =>
  `for (let n = 0; n < ${count}; n++) ${statement}`;

export async function queues(course: Course, { messages }: Sizes) {
  const { ok, once, time, get, command, page, runScript } = course;
  await ok('POST', '/api/queues', { name: 'work' });
  await runScript('1');
  await once('A script that pushes', 'messages', () =>
    runScript(loop(messages, `queue.push('work', { n })`)),
  );
  await get('/api/queues/work/messages', 'messages');
  await get('/api/script-runs');
  await command('queues list', 'messages');
  await page('queues/work', 'messages');
  await once('POST /api/queues/work/pull', 'messages', () =>
    ok('POST', '/api/queues/work/pull', { count: messages }),
  );
  await once('DELETE /api/queues/work/messages', 'messages', () =>
    ok('DELETE', '/api/queues/work/messages'),
  );

  await ok('POST', '/api/queues', { name: 'later' });
  await once('A script that pushes delayed messages', 'messages', () =>
    runScript(loop(messages, `queue.push('later', { n }, 0, { delaySeconds: 3600 + n })`)),
  );
  await get('/api/queues/later/stats', 'messages');
  await time('POST /api/queues/later/pull, with all delayed', 'messages', () =>
    ok('POST', '/api/queues/later/pull'),
  );
}

export async function store(course: Course, { storeKeys }: Sizes) {
  const { once, get, command, page, runScript } = course;
  const calls = {
    set: `set('key-' + n, { n })`,
    get: `get('key-' + n)`,
    increment: `increment('n')`,
  };
  for (const [name, call] of Object.entries(calls))
    await once(`A script that calls store.${name}`, 'storeKeys', () =>
      runScript(loop(storeKeys, `await store.${call}`)),
    );
  await get('/api/store', 'storeKeys');
  await command('store list', 'storeKeys');
  await page('scripts?tab=store', 'storeKeys');
}

export async function connections(course: Course, { requests }: Sizes) {
  const { ok, once, get, page, runScript, sink } = course;
  const connection = { name: 'crm', baseUrl: sink.url, headers: { 'x-key': 'secret' } };
  await ok('POST', '/api/connections', connection);
  const source = loop(requests, `await request('crm', '/' + n, { method: 'POST', body: { n } })`);
  await once('A script that calls a connection', 'requests', () =>
    runScript(source, { connections: ['crm'] }),
  );
  await get('/api/connections');
  await page('scripts?tab=connections');
}
