import * as z from 'zod';
import { optionalTime } from '../../platform/clock.ts';
import { invalid } from '../../platform/problem.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { ROLE_SUMMARIES, ROLES } from '../access/role-names.ts';
import { createToken, listTokens, revokeToken, tokenSchema } from '../access/tokens.ts';
import { listOf, pageByName, pageQuery } from './paging.ts';
import { type Route, route } from './route.ts';
import { timeSchema } from './time.ts';

const newToken = z
  .strictObject({
    name: z
      .string()
      .trim()
      .regex(/^[\w][\w .@-]{0,63}$/, 'must be 1 to 64 letters, digits, spaces or any of _ . @ -'),
    role: z
      .enum(ROLES)
      .describe(ROLES.map((role) => `${role} may ${ROLE_SUMMARIES[role]}`).join('; ')),
    queues: z.array(z.string().trim().min(1).max(255)).min(1).max(100).optional(),
    site: z.string().trim().optional().describe('For the role automation. By default, `default`'),
    expiresAt: timeSchema.optional().describe('Without it, the token works until it is revoked'),
  })
  .refine(({ role, queues }) => (role === 'queues') === (queues !== undefined), {
    path: ['queues'],
    error: 'must be given with the role "queues", and with no other',
  })
  .refine(({ role, site }) => role === 'automation' || site === undefined, {
    path: ['site'],
    error: 'can be given only with the role "automation"',
  });

export const tokenRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/tokens',
      summary: 'List named tokens',
      query: z.object(pageQuery),
      reply: listOf(tokenSchema),
    },
    async ({ host, query }) => pageByName(await listTokens(host), query),
  ),
  route(
    {
      method: 'post',
      path: '/api/tokens',
      summary: 'Create a named token',
      needsRecentSignIn: true,
      body: newToken,
      status: 201,
      reply: tokenSchema,
    },
    async ({ host, body }) => {
      const expiresAt = body.expiresAt === undefined ? undefined : Date.parse(body.expiresAt);
      if (expiresAt !== undefined && expiresAt <= host.clock.now())
        throw invalid('expiresAt', 'must be in the future');
      const site =
        body.role === 'automation' ? await requireSite(host, body.site, 'site') : undefined;
      return createToken(host, { ...body, site: site?.site, expiresAt: optionalTime(expiresAt) });
    },
  ),
  route(
    { method: 'delete', path: '/api/tokens/{name}', summary: 'Revoke a named token' },
    ({ host, params }) => revokeToken(host, params.name),
  ),
];
