import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ApiReply, clientOf } from '../client.ts';
import { loadFunctions } from '../functions.ts';
import type { JiraEvent, StandInJira } from '../jira/jira.ts';
import { startJira } from '../jira/server.ts';
import { printEntry } from '../log.ts';
import { type Receiver, startReceiver } from '../receiver.ts';
import { startRuntime } from '../runtime.ts';

export const WINDOW_SECONDS = 2;

/** Hookwell, with a Jira on one side and a receiver on the other. */
export interface Stage {
  consoleUrl: string;
  jira: StandInJira;
  receiver: Receiver;
  /** Calls the REST API, and gives the reply's body. */
  api(this: void, method: string, path: string, body: object): Promise<ApiReply['body']>;
  /** Posts the event to Hookwell, as Jira would. */
  post(this: void, event: JiraEvent): Promise<void>;
}

function accepted(what: string, { status, body }: ApiReply): ApiReply['body'] {
  if (status >= 300) throw new Error(`${what} got ${status}: ${JSON.stringify(body)}`);
  return body;
}

/** Starts the demo's services, and registers their clean-up with `started`. */
export async function startStage(started: AsyncDisposableStack): Promise<Stage> {
  const stop = (each: { stop(): Promise<void> }): Promise<void> => each.stop();
  const { path: folder } = started.use(await mkdtempDisposable(join(tmpdir(), 'hookwell-demo-')));
  const jira = started.adopt(await startJira(), stop);
  const receiver = started.adopt(await startReceiver(), stop);
  await loadFunctions();
  const runtime = started.adopt(
    await startRuntime({ folder, onLog: (entry) => entry.level === 'error' && printEntry(entry) }),
    stop,
  );
  const client = clientOf(runtime);
  const stage: Stage = {
    consoleUrl: `${runtime.url}/#token=${runtime.token}`,
    jira,
    receiver,
    api: async (method, path, body) =>
      accepted(`${method} ${path}`, await client.api(method, path, body)),
    post: async ({ body, identifier }) =>
      accepted('An event', await client.postEvent(body, { identifier })),
  };
  await stage.api('PATCH', '/api/settings', { debounceSeconds: WINDOW_SECONDS });
  await stage.api('PUT', '/api/jira', jira.connection);
  return stage;
}
