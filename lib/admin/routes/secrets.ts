import * as z from 'zod';
import {
  loadOverlapEnd,
  OVERLAP_MS,
  readSecret,
  replaceSecret,
  type RotatingSecret,
} from '../../platform/aws/secrets.ts';
import { isoTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { FOR_ADMINS, FOR_RECENT_ADMINS } from '../access/roles.ts';
import { openOverlapEnd, overlapWarning } from '../credentials/overlap.ts';
import { route } from './route.ts';

export const overlapSchema = z.object({
  previousValidUntil: z.iso
    .datetime()
    .optional()
    .describe('Or until the next rotation, if that is sooner'),
});

export type Overlap = z.infer<typeof overlapSchema>;

export const rotatedSchema = overlapSchema.extend({
  secret: z.string(),
  warnings: z
    .array(z.string())
    .optional()
    .describe("Present if it ended an earlier rotation's overlap"),
});

export const rotationSchema = z.strictObject({
  overlap: z
    .boolean()
    .default(true)
    .describe('False after a leak: the old value stops within five minutes'),
});

export type Rotated = z.infer<typeof rotatedSchema>;

export const overlapOf = (host: Host, endsAt: number | undefined): Overlap => ({
  previousValidUntil: openOverlapEnd(endsAt, host.clock.now()),
});

/** `earlierEnd` is the end of the last rotation's overlap, as it was read before this rotation. */
export function rotatedReply(
  host: Host,
  name: RotatingSecret,
  { secret, overlap, earlierEnd }: { secret: string; overlap: boolean; earlierEnd?: number },
): Rotated {
  const now = host.clock.now();
  const cutShort = openOverlapEnd(earlierEnd, now);
  return {
    secret,
    previousValidUntil: overlap ? isoTime(now + OVERLAP_MS[name]) : undefined,
    warnings: cutShort ? [overlapWarning(cutShort)] : undefined,
  };
}

/** Rotates one of the stack's own secrets. */
async function rotate(
  host: Host,
  name: RotatingSecret,
  { overlap }: { overlap: boolean },
): Promise<Rotated> {
  const earlierEnd = await loadOverlapEnd(host, name);
  const secret = await replaceSecret(host, name, { overlap });
  return rotatedReply(host, name, { secret, overlap, earlierEnd });
}

const rotation = {
  method: 'post',
  access: FOR_RECENT_ADMINS,
  touches: 'deployment',
  body: rotationSchema,
  reply: rotatedSchema,
} as const;

export const secretRoutes = [
  route(
    {
      method: 'get',
      path: '/api/secrets/jira',
      operationId: 'getJiraSecret',
      summary: 'Read the secret with which Jira must sign',
      access: FOR_RECENT_ADMINS,
      action: 'read the Jira secret',
      audited: true,
      auditObject: 'secrets/jira',
      touches: 'deployment',
      reply: z.object({ secret: z.string() }),
    },
    async ({ host }) => ({ secret: await readSecret(host, 'jiraSecret', 0) }),
  ),
  route(
    {
      ...rotation,
      path: '/api/secrets/jira/rotate',
      operationId: 'rotateJiraSecret',
      summary: 'Replace the secret with which Jira must sign',
      action: 'rotate the Jira secret',
      auditObject: 'secrets/jira',
    },
    ({ host, body }) => rotate(host, 'jiraSecret', body),
  ),
  route(
    {
      method: 'get',
      path: '/api/secrets/admin/overlap',
      operationId: 'getAdminTokenOverlap',
      summary: 'Say whether the admin token from before the last rotation is still accepted',
      access: FOR_ADMINS,
      action: 'read the last rotation of the admin token',
      auditObject: 'secrets/admin',
      touches: 'deployment',
      reply: overlapSchema,
    },
    async ({ host }) => overlapOf(host, await loadOverlapEnd(host, 'adminToken')),
  ),
  route(
    {
      ...rotation,
      path: '/api/secrets/admin/rotate',
      operationId: 'rotateAdminToken',
      summary: "Replace the stack's admin token",
      action: 'rotate the admin token',
      auditObject: 'secrets/admin',
    },
    ({ host, body }) => rotate(host, 'adminToken', body),
  ),
];
