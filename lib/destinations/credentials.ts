import type { NotSent, Status } from '../delivery/index.ts';
import { DATA_KEY_CHANGED, tryUnseal } from '../platform/aws/seal.ts';
import { SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import type { Credentials } from '../webhooks/stored.ts';
import type { Webhook } from '../webhooks/webhook.ts';

const PAUSE_MS = 30 * SECOND;

export const UNREADABLE_CREDENTIALS = `Its credentials ${DATA_KEY_CHANGED}`;

/** Undefined if the data key has changed. */
export const loadCredentials = (host: Host, webhook: Webhook): Promise<Credentials | undefined> =>
  tryUnseal(host, webhook.credentials);

/** Credentials that cannot be read are Hookwell's fault, so they pause the webhook and fail nothing. */
export async function withCredentials<T>(
  host: Host,
  webhook: Webhook,
  send: (credentials: Credentials) => Promise<T>,
): Promise<T | NotSent> {
  let cause = UNREADABLE_CREDENTIALS;
  const credentials = await loadCredentials(host, webhook).catch((error: unknown) => {
    host.log.error('The data key could not be fetched', { error });
    cause = 'The data key could not be fetched from Secrets Manager';
  });
  if (credentials) return send(credentials);
  return {
    kind: 'not-sent',
    pause: { ms: PAUSE_MS, cause },
  };
}

/** A webhook whose credentials cannot be read is as good as paused, even before a delivery finds out. */
export const pausedIfUnreadable = (status: Status, credentials: Credentials | undefined): Status =>
  credentials ? status : { ...status, pause: { until: 0, cause: UNREADABLE_CREDENTIALS } };
