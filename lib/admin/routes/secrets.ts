import * as z from 'zod';
import {
  OVERLAP_MS,
  readSecret,
  replaceSecret,
  type RotatingSecret,
} from '../../platform/aws/secrets.ts';
import { isoTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { type Route, route, type RouteSpec } from './route.ts';

export const rotatedSchema = z.object({
  secret: z.string(),
  previousValidUntil: z.iso
    .datetime()
    .optional()
    .describe('Or until the next rotation, if that is sooner'),
});

export const rotationSchema = z.strictObject({
  overlap: z
    .boolean()
    .default(true)
    .describe('False after a leak: the old value stops within five minutes'),
});

export type Rotated = z.infer<typeof rotatedSchema>;

export const rotatedReply = (
  host: Host,
  name: RotatingSecret,
  { overlap }: z.infer<typeof rotationSchema>,
  secret: string,
): Rotated => ({
  secret,
  previousValidUntil: overlap ? isoTime(host.clock.now() + OVERLAP_MS[name]) : undefined,
});

const rotationRoute = (
  name: RotatingSecret,
  spec: Pick<RouteSpec, 'path' | 'operationId' | 'summary'>,
): Route =>
  route(
    { ...spec, method: 'post', body: rotationSchema, reply: rotatedSchema },
    async ({ host, body }) => rotatedReply(host, name, body, await replaceSecret(host, name, body)),
  );

export const secretRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/secrets/jira',
      operationId: 'getJiraSecret',
      summary: 'Read the secret with which Jira must sign',
      reply: z.object({ secret: z.string() }),
    },
    async ({ host }) => ({ secret: await readSecret(host, 'jiraSecret', 0) }),
  ),
  rotationRoute('jiraSecret', {
    path: '/api/secrets/jira/rotate',
    operationId: 'rotateJiraSecret',
    summary: 'Replace the secret with which Jira must sign',
  }),
  rotationRoute('adminToken', {
    path: '/api/secrets/admin/rotate',
    operationId: 'rotateAdminToken',
    summary: "Replace the stack's admin token",
  }),
];
