import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';

/** The stored format. Every item carries it as `v`; `docs/maintainers/storage.md` describes each one. */
export const FORMAT = 3;

export type Attributes = Record<string, AttributeValue>;

export const toAttributes = (item: object): Attributes =>
  marshall(item, { removeUndefinedValues: true, convertClassInstanceToMap: true });

/** An item with its format `v`. An item from a later release is refused rather than misread. */
export function readItem(attributes: Attributes): Record<string, unknown> {
  const item = unmarshall(attributes);
  if (item.v > FORMAT) throw new Error(`An item has format ${item.v}, from a later Hookwell`);
  return item;
}

export function fromAttributes<T>(attributes: Attributes): T {
  const { v: _format, ...item } = readItem(attributes);
  return item as T;
}

/**
 * Write `#name` for any attribute and `:name` for an entry of `values`. Unused values are dropped.
 */
export function placeholders(
  expressions: (string | undefined)[],
  values: Record<string, unknown> = {},
): { ExpressionAttributeNames?: Record<string, string>; ExpressionAttributeValues?: Attributes } {
  const text = expressions.join(' ');
  const names = text.match(/#\w+/g)?.map((name) => [name, name.slice(1)] as const);
  const used = text.match(/:\w+/g)?.map((name) => [name, values[name.slice(1)]] as const);
  return {
    ExpressionAttributeNames: names && Object.fromEntries(names),
    ExpressionAttributeValues: used && toAttributes(Object.fromEntries(used)),
  };
}

export const ttlAt = (at: number): number => Math.ceil(at / 1000);
