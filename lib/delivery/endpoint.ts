// An endpoint is a webhook during one round of work, with its destination and its status.
import type { Host } from '../platform/host.ts';
import { loadConfig } from '../webhooks/config.ts';
import type { Webhook } from '../webhooks/webhook.ts';
import type { Endpoint, Plugins } from './plugins.ts';
import { loadStatus } from './status.ts';

export async function openEndpoint(
  host: Host,
  plugins: Plugins,
  webhook: Webhook,
): Promise<Endpoint> {
  const [{ settings, erasureVersion }, status] = await Promise.all([
    loadConfig(host),
    loadStatus(host, webhook.id),
  ]);
  const destination = plugins.destinationFor(host, webhook);
  return { webhook, settings, status, destination, plugins, erasureVersion };
}

/** Undefined if the webhook has been deleted. */
export async function findEndpoint(
  host: Host,
  plugins: Plugins,
  webhookId: string,
): Promise<Endpoint | undefined> {
  const webhook = (await loadConfig(host)).webhooksById.get(webhookId);
  return webhook && openEndpoint(host, plugins, webhook);
}

export const isEnabled = ({ webhook, status }: Pick<Endpoint, 'webhook' | 'status'>): boolean =>
  webhook.enabled && status.disabledReason === undefined;

/** The time before which nothing may be sent. */
export function heldUntil(endpoint: Pick<Endpoint, 'webhook' | 'status'>): number {
  const { probeAt = 0, retryAfter = 0, pause } = endpoint.status;
  return isEnabled(endpoint) ? Math.max(probeAt, retryAfter, pause?.until ?? 0) : Infinity;
}

/** False once the webhook is held, or if it has been edited or deleted, or something erased, since this round read it. */
export async function maySend(host: Host, endpoint: Endpoint): Promise<boolean> {
  const { id, etag } = endpoint.webhook;
  const { webhooksById, erasureVersion } = await loadConfig(host);
  const isCurrent =
    webhooksById.get(id)?.etag === etag && erasureVersion === endpoint.erasureVersion;
  return isCurrent && heldUntil(endpoint) <= host.clock.now();
}

/** Whether a first attempt can be made on the spot, if any rate limit has a slot. Otherwise the webhook's backlog makes it. */
export function mayBypassBacklog(endpoint: Endpoint, now: number): boolean {
  const { status, destination } = endpoint;
  const isInDoubt = status.probeAt !== undefined || status.batchFailed || status.slow;
  return heldUntil(endpoint) <= now && !isInDoubt && !destination.limits.needsOneWorker;
}

/** Whether any number of first attempts can be made on the spot. */
export const sendsDirectly = (endpoint: Endpoint, now: number): boolean =>
  endpoint.webhook.ratePerSecond === undefined && mayBypassBacklog(endpoint, now);
