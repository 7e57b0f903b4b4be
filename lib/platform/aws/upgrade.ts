// The one place where items of earlier releases are converted, one format at a time, as they are read.
import type { Host } from '../host.ts';
import type { Json } from '../json.ts';
import { convertFormat1, isFormat1, type ReadRaw } from './format-1.ts';
import { convertFormat2, convertPushRecord } from './format-2.ts';
import { FORMAT } from './items.ts';
import type { TableName } from './resources.ts';

/** Gives the item in the current format. */
export async function upgradeItem(
  host: Host,
  table: TableName,
  { v: format, ...item }: Json,
  readRaw: ReadRaw,
): Promise<Json> {
  if (format === FORMAT) return item;
  const inFormat2 = isFormat1(table, format as number | undefined, item)
    ? await convertFormat1(host, table, item, readRaw)
    : item;
  return convertFormat2(host, table, inFormat2, readRaw);
}

/** Gives the body of a message on the FIFO queue in the current format. */
export const upgradePushRecord = (record: Json): Json => convertPushRecord(record);
