import { nestsDeeper } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { KB } from '../../platform/sizes.ts';
import { MAX_PAYLOAD_BYTES, MAX_PAYLOAD_DEPTH } from './limits.ts';

/** The stored form of a message's payload, or of a value in the store, that arrived as JSON. */
export function storedJson(field: 'payload' | 'value', value: unknown): string {
  if (value === undefined) throw invalid(field, 'is required, and must be a JSON value');
  if (nestsDeeper(value, MAX_PAYLOAD_DEPTH))
    throw invalid(field, `is nested deeper than the limit of ${MAX_PAYLOAD_DEPTH} levels`);
  const text = JSON.stringify(value);
  const bytes = Buffer.byteLength(text);
  if (bytes <= MAX_PAYLOAD_BYTES) return text;
  const cause = `is ${Math.ceil(bytes / KB)} KB as JSON, over the ${field} size limit of ${MAX_PAYLOAD_BYTES / KB} KB`;
  throw new Problem(413, cause, field);
}
