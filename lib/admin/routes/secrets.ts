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
import { openOverlapEnd, overlapWarning } from '../credentials/overlap.ts';
import { type Route, route, type RouteSpec } from './route.ts';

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

const rotationRoute = (
  name: RotatingSecret,
  spec: Pick<RouteSpec, 'path' | 'operationId' | 'summary'>,
): Route =>
  route(
    {
      ...spec,
      method: 'post',
      needsRecentSignIn: true,
      body: rotationSchema,
      reply: rotatedSchema,
    },
    async ({ host, body }) => {
      const earlierEnd = await loadOverlapEnd(host, name);
      const secret = await replaceSecret(host, name, body);
      return rotatedReply(host, name, { ...body, secret, earlierEnd });
    },
  );

export const secretRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/secrets/jira',
      operationId: 'getJiraSecret',
      summary: 'Read the secret with which Jira must sign',
      needsRecentSignIn: true,
      reply: z.object({ secret: z.string() }),
    },
    async ({ host }) => ({ secret: await readSecret(host, 'jiraSecret', 0) }),
  ),
  rotationRoute('jiraSecret', {
    path: '/api/secrets/jira/rotate',
    operationId: 'rotateJiraSecret',
    summary: 'Replace the secret with which Jira must sign',
  }),
  route(
    {
      method: 'get',
      path: '/api/secrets/admin/overlap',
      operationId: 'getAdminTokenOverlap',
      summary: 'Say whether the admin token from before the last rotation is still accepted',
      reply: overlapSchema,
    },
    async ({ host }) => overlapOf(host, await loadOverlapEnd(host, 'adminToken')),
  ),
  rotationRoute('adminToken', {
    path: '/api/secrets/admin/rotate',
    operationId: 'rotateAdminToken',
    summary: "Replace the stack's admin token",
  }),
];
