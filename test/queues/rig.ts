import { connectionRoutes } from '../../lib/admin/routes/connections.ts';
import { etagOf } from '../../lib/admin/routes/etag.ts';
import { messageRoutes } from '../../lib/admin/routes/messages.ts';
import { queueRoutes } from '../../lib/admin/routes/queues.ts';
import { scriptRoutes, scriptRunRoutes, storeRoutes } from '../../lib/admin/routes/scripts.ts';
import { dueTable, rowKey } from '../../lib/due/row.ts';
import { consumerJob } from '../../lib/features/scripts/consumer.ts';
import { systemClock } from '../../lib/platform/clock.ts';
import type { Host } from '../../lib/platform/host.ts';
import { startEmulators } from '../support/emulators.ts';

const ROUTES = [
  queueRoutes,
  messageRoutes,
  scriptRoutes,
  scriptRunRoutes,
  connectionRoutes,
  storeRoutes,
].flat();

/** The routes' handlers with no HTTP in front, so that a test chooses their host. They throw Problems. */
export function routesOn(host: Host) {
  return async (method: string, url: string, body: unknown = {}): Promise<any> => {
    const { pathname, searchParams } = new URL(url, 'http://localhost/');
    for (const route of ROUTES) {
      const pattern = new RegExp(`^${route.path.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`);
      const match = route.method === method.toLowerCase() && pattern.exec(`/api${pathname}`);
      if (!match) continue;
      const query = route.query?.parse(Object.fromEntries(searchParams));
      return route.handle({
        host,
        params: match.groups ?? {},
        query,
        etag: etagOf({}, () => {}),
        body: route.checksOwnBody ? body : route.body?.parse(body),
      });
    }
    throw new Error(`No route for ${method} ${url}`);
  };
}

/** Emulators with no triggers, on a clock that moves only when told to. */
export async function startRig(options = {}) {
  const time = { now: Date.UTC(2027, 0, 1) };
  const emulators = await startEmulators({
    clock: { ...systemClock, now: () => time.now },
    ...options,
  });
  const call = routesOn(emulators.host);
  let made = 0;
  return {
    ...emulators,
    time,
    call,
    /** Makes a queue with a name of its own. */
    async queue(this: void, settings = {}): Promise<string> {
      return (await call('POST', 'queues', { name: `queue-${++made}`, ...settings })).name;
    },
    async script(this: void, source: string, settings = {}): Promise<string> {
      return (await call('POST', 'scripts', { name: `script-${++made}`, source, ...settings }))
        .name;
    },
    run: (source: string, settings = {}) => call('POST', 'scripts/run', { source, ...settings }),
    async payloads(this: void, queue: string) {
      const { items } = await call('POST', `queues/${queue}/peek`, { count: 500 });
      return items.map(({ payload }) => payload);
    },
    /** Gives a function that runs the queue's job, and gives the seconds until it wants to run again. */
    turnsOf(this: void, subject: string) {
      const key = rowKey('consumer', subject);
      const rows = dueTable(emulators.host);
      return async () => {
        const saved = (await rows.get(key))?.state as any;
        const checkpoint = async () => true;
        const { nextAt, state } = await consumerJob(emulators.host, {
          subject,
          state: saved,
          checkpoint,
        });
        await rows.put({ ...key, status: 'PENDING', version: 1, state });
        return nextAt && (nextAt - time.now) / 1000;
      };
    },
    async triggerAll(this: void) {
      for (let batch; (batch = emulators.takeMessages('pushes')).Records.length > 0;)
        await emulators.invoke('script', batch);
    },
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
