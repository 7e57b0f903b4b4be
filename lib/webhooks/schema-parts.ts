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

export const headersNamed = (name: z.ZodString): z.ZodRecord<z.ZodString, z.ZodString> =>
  z
    .record(name, headerValue)
    .refine(
      (all) => Object.keys(all).length <= MAX_HEADERS,
      `has more than the limit of ${MAX_HEADERS}`,
    );
