import * as z from 'zod';
import {
  countAbandoned,
  countBacklog,
  isEnabled,
  loadStatus,
  type Status,
} from '../../delivery/index.ts';
import { loadCredentials, pausedIfUnreadable } from '../../destinations/credentials.ts';
import { jiraErrorOf } from '../../features/reads/failures.ts';
import { nextFire } from '../../features/schedules/cron/fires.ts';
import { parseQuartz } from '../../features/schedules/cron/parse.ts';
import { isoTime, optionalTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { definitionSchema } from '../../webhooks/definition.ts';
import { redactedDestination } from '../../webhooks/redaction.ts';
import { openDefinitionOf } from '../../webhooks/stored.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { fingerprintsSchema, loadFingerprints } from '../credentials/fingerprints.ts';
import { openOverlapEnd } from '../credentials/overlap.ts';

const time = z.iso.datetime();

const healthSchema = z.object({
  state: z.enum(['healthy', 'slow', 'failing', 'down', 'waiting-for-jira', 'disabled']),
  failures: z.number().describe('Consecutive failed attempts'),
  failingSince: time.optional(),
  lastError: z.string().optional(),
  jiraError: z.string().optional().describe('Why Jira cannot be asked'),
  heldUntil: time.optional(),
});

export const webhookSchema = z
  .object({
    id: z.string(),
    ...definitionSchema.shape,
    fingerprints: fingerprintsSchema,
    disabledReason: z.string().nullable().describe('Why Hookwell itself disabled it'),
    backlog: z.number().describe('How many elements have a delivery that is held'),
    abandoned: z
      .number()
      .describe('Deliveries that were given up, and have not been made good or dismissed'),
    health: healthSchema,
    nextFireAt: time.optional(),
    previousSecretValidUntil: time
      .optional()
      .describe(
        'Until then, deliveries are also signed with the secret from before the last rotation',
      ),
    createdAt: time,
    updatedAt: time,
    warnings: z.array(z.string()).optional().describe('Only in the reply to a save'),
  })
  .meta({ id: 'Webhook' });

export type WebhookView = z.infer<typeof webhookSchema>;

function stateOf(webhook: Webhook, status: Status): WebhookView['health']['state'] {
  if (!isEnabled({ webhook, status })) return 'disabled';
  if (status.probeAt !== undefined) return 'down';
  if (jiraErrorOf(status)) return 'waiting-for-jira';
  if (status.failures ?? status.pause) return 'failing';
  return status.slow ? 'slow' : 'healthy';
}

/** A webhook as the API shows it, with every credential hidden. */
export async function loadView(host: Host, webhook: Webhook): Promise<WebhookView> {
  const { id, source } = webhook;
  const [unsealed, stored, backlog, abandoned] = await Promise.all([
    loadCredentials(host, webhook),
    loadStatus(host, id),
    countBacklog(host, id),
    countAbandoned(host, id),
  ]);
  const status = pausedIfUnreadable(stored, unsealed);
  const credentials = unsealed ?? {};
  const now = host.clock.now();
  const enabled = isEnabled({ webhook, status });
  const holdEndsAt = Math.max(status.probeAt ?? 0, status.retryAfter ?? 0);
  return {
    id,
    ...openDefinitionOf(webhook.stored),
    ...redactedDestination(credentials),
    fingerprints: await loadFingerprints(host, credentials, redactedDestination(credentials)),
    enabled,
    disabledReason: status.disabledReason ?? null,
    backlog,
    abandoned,
    health: {
      state: stateOf(webhook, status),
      failures: status.failures ?? 0,
      failingSince: optionalTime(status.failingSince),
      lastError: status.pause?.cause ?? status.lastError,
      jiraError: jiraErrorOf(status),
      heldUntil: optionalTime(holdEndsAt > now ? holdEndsAt : undefined),
    },
    nextFireAt: optionalTime(
      enabled && source.kind === 'schedule'
        ? nextFire(parseQuartz(source.cron, 'schedule.cron'), source.timeZone, now)
        : undefined,
    ),
    previousSecretValidUntil: openOverlapEnd(unsealed?.previous?.until, now),
    createdAt: isoTime(webhook.createdAt),
    updatedAt: isoTime(webhook.updatedAt),
  };
}
