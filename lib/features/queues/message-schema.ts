// Apart from `message.ts`, so that the functions which deliver start without zod.
import * as z from 'zod';

export const messageView = z.object({
  id: z.string(),
  payload: z.unknown(),
  priority: z.number(),
  status: z.enum(['pending', 'processing', 'failed', 'deleted']),
  attempts: z.number().describe('How many times it was pulled or consumed'),
  pushedAt: z.string(),
  leaseUntil: z.string().optional(),
  delayedUntil: z.string().optional().describe('It cannot be taken before this time'),
  failures: z.number().optional().describe("The consumer's failed runs that count to maxAttempts"),
  error: z.string().optional().describe('The error of the latest of those runs'),
  reason: z.string().optional().describe('Why it is failed: what `reject` gave, or that error'),
  receipt: z.string().optional().describe('Only in the reply to a pull'),
});

export const ackResult = z.object({
  id: z.string(),
  ok: z.boolean(),
  error: z.string().optional().describe('Why the message was not acknowledged'),
  code: z.string().optional().describe('The code that a single ack would have failed with'),
});
