import * as z from 'zod';
import { ROLES } from './roles.ts';

export const callerSchema = z.object({
  kind: z.enum(['token', 'person']).describe('A person has signed in with single sign-on'),
  name: z.string(),
  role: z.enum(ROLES),
  queues: z.array(z.string()).optional(),
  site: z.string().optional().describe('The site that an automation token posts to'),
  sessionId: z.string().optional().describe("The id of a person's session"),
  authenticatedAt: z.iso
    .datetime()
    .optional()
    .describe("When the identity provider last checked a person's credentials"),
  expiresAt: z.iso.datetime().optional().describe('When the token or the session ends'),
});

/** Who is making a request. */
export type Caller = z.infer<typeof callerSchema>;
