import * as z from 'zod';
import { text } from './schema-parts.ts';

export const slackSchema = z.strictObject({
  token: text(1024)
    .regex(/^[!-~]+$/, 'must be printable ASCII with no spaces')
    .describe("The app's bot token, which starts with xoxb-"),
  channel: text(100).describe("A channel's id, such as C0123456789, or its name"),
  thread: z.boolean().default(true).describe('Keep one thread for each issue'),
  mention: z
    .array(text(255))
    .max(10)
    .optional()
    .describe('The names or ids of user fields, such as assignee, whose people are mentioned'),
  users: z
    .record(
      text(255),
      text(30).regex(/^[UW][A-Z\d]+$/, 'must be a Slack member id, such as U0123456789'),
    )
    .optional()
    .describe('Slack member ids, by Jira account id or user name'),
  apiUrl: text(2048)
    .refine((url) => {
      const parsed = URL.parse(url);
      return /^https?:$/.test(parsed?.protocol ?? '') && !/[?#@]/.test(url);
    }, 'must be an http: or https: URL with no query or user name')
    .default('https://slack.com/api'),
});

export type Slack = z.infer<typeof slackSchema>;
