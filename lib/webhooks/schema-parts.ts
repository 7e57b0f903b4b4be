// Schemas that several parts of a webhook's definition, and a script's connection, have in common.
import * as z from 'zod';

const MAX_HEADERS = 50;

/** The HTTP client sets these itself. */
export const TRANSPORT_HEADER =
  /^(host|connection|keep-alive|upgrade|expect|te|transfer-encoding|content-length)$/i;

export const text = (maxLength: number): z.ZodString => z.string().trim().min(1).max(maxLength);

export const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]{1,128}$/, 'is not a header name');

export const headerValue = z
  .string()
  .trim()
  .max(8192)
  .regex(/^[\t -~]*$/, 'must be printable ASCII on one line');

export const savedHeader = z.union(
  [
    headerValue.describe('Hidden once it is saved'),
    z
      .strictObject({ value: headerValue, secret: z.literal(false) })
      .describe('Shown, and never masked'),
  ],
  'must be text in quotes, or {value, secret: false}',
);

export const headersSchema = <Value extends z.ZodType>(
  name: z.ZodString,
  value: Value,
): z.ZodRecord<z.ZodString, Value> =>
  z
    .record(name, value)
    .refine(
      (all) => Object.keys(all).length <= MAX_HEADERS,
      `has more than the limit of ${MAX_HEADERS}`,
    );
