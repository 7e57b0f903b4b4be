import * as z from 'zod';

const seconds = (max: number): z.ZodNumber => z.number().min(0).max(max);

export const settingsSchema = z
  .strictObject({
    debounceSeconds: seconds(86_400).describe(
      'How long an element must be quiet before its burst is sent',
    ),
    maxWaitSeconds: seconds(86_400).describe(
      "The longest wait after a burst's first event. A longer debounceSeconds overrides it",
    ),
    retrySeconds: z
      .array(seconds(604_800))
      .max(50)
      .describe(
        'Waits between attempts at a refused delivery; [] means one attempt and no holding',
      ),
    probeSeconds: seconds(3600)
      .positive()
      .describe('How often a receiver that is down, or a Jira that cannot be asked, is tried'),
    autoDisable: z
      .strictObject({ failures: z.number().int().min(1), afterSeconds: seconds(31_536_000) })
      .describe('Consecutive failures, and the time that they must span'),
    alertAfterSeconds: seconds(86_400).describe(
      'How long a webhook, queue, job or Jira connection must fail before an event and an alarm say so',
    ),
    retentionDays: z
      .number()
      .int()
      .min(1)
      .max(365)
      .describe('How long logs, stored events and held deliveries are kept'),
  })
  .meta({ id: 'Settings' });

export type Settings = z.infer<typeof settingsSchema>;
