import { clientOf } from './client.ts';
import { type RuntimeOptions, startRuntime } from '../../lib/local/runtime.ts';
import { recordLogs } from './logs.ts';

export interface ServiceOptions extends RuntimeOptions {
  /** Saved through the API before the test begins, such as `{ debounceSeconds: 1 }`. */
  settings?: object;
}

export async function saveSettings({ api }: ReturnType<typeof clientOf>, settings?: object) {
  const reply = settings && (await api('PATCH', '/api/settings', settings));
  if (reply && reply.status !== 200)
    throw new Error(`The settings were refused: ${JSON.stringify(reply.body)}`);
}

/** The whole service in this process, on a free port. Its data is in memory unless given a `folder`. */
export async function startService({ settings, ...options }: ServiceOptions = {}) {
  const { logs, onLog } = recordLogs();
  const runtime = await startRuntime({ onLog, ...options });
  const client = clientOf(runtime);
  await saveSettings(client, settings).catch(async (error) => {
    await runtime.stop();
    throw error;
  });
  return { ...runtime, ...client, host: runtime.emulators.host, logs };
}

export type Service = Awaited<ReturnType<typeof startService>>;
