// The fields of a webhook that name a destination in AWS, and `batch`.
import * as z from 'zod';
import { DEFAULT_BATCH_WAIT_SECONDS } from './batch-defaults.ts';

/** Each item of a batch is claimed with a write of its own, and all of those must fit in one lease. */
const MAX_BATCH_SIZE = 5000;
const MAX_BATCH_WAIT_SECONDS = 3600;

const byArn = (
  service: string,
  resource: string,
  example: string,
): z.ZodObject<{ arn: z.ZodString }, z.core.$strict> =>
  z.strictObject({
    arn: z
      .string()
      .trim()
      .regex(
        new RegExp(`^arn:aws[a-z-]*:${service}:[a-z0-9-]{1,32}:\\d{12}:${resource}$`),
        `must be like arn:aws:${service}:eu-west-1:123456789012:${example}`,
      ),
  });

const s3Schema = z.strictObject({
  bucket: z
    .string()
    .trim()
    .regex(
      /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/,
      "must be a bucket's name alone, such as my-warehouse; a folder goes in prefix",
    ),
  prefix: z
    .string()
    .trim()
    .max(512)
    .refine(
      (prefix) => !/[\p{Cc}\\{}]/u.test(prefix),
      'cannot hold a template, a backslash or a control character',
    )
    .refine((prefix) => !/(^|\/)\.\.?(\/|$)/.test(prefix), 'cannot have "." or ".." as a folder')
    .optional(),
});

const batchSchema = z.strictObject({
  size: z.int().min(1).max(MAX_BATCH_SIZE).describe('The most deliveries in one request or file'),
  waitSeconds: z
    .number()
    .min(0)
    .max(MAX_BATCH_WAIT_SECONDS)
    .default(DEFAULT_BATCH_WAIT_SECONDS)
    .describe('How long a batch that is not full waits for more'),
});

export const destinationFields = {
  sqs: byArn('sqs', '[\\w-]{1,80}(\\.fifo)?', 'jira')
    .optional()
    .describe('An SQS queue, in place of url'),
  sns: byArn('sns', '[\\w-]{1,256}(\\.fifo)?', 'jira')
    .optional()
    .describe('An SNS topic, in place of url'),
  eventBridge: byArn('events', 'event-bus/[\\w./-]{1,256}', 'event-bus/jira')
    .optional()
    .describe('An EventBridge bus, in place of url'),
  s3: s3Schema
    .optional()
    .describe('A bucket that gets files of gzipped JSON lines, in place of url'),
  batch: batchSchema
    .optional()
    .describe('With url or script, sends {deliveries: [...]}. With s3, sets the size of a file'),
};
