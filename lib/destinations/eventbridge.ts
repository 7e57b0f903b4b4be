// An EventBridge bus.
import { Unsendable } from '../delivery/index.ts';
import type { Host } from '../platform/host.ts';
import { JSON_STRING_OR_NUMBER } from '../platform/json.ts';
import { type AwsTarget, clientFor, outcomeOfEntry, regionOf } from './aws.ts';

const SOURCE = 'hookwell';
const ENTRIES_PER_CALL = 10;
const MAX_DETAIL_TYPE_LENGTH = 128;
/** A call must stay under 1 MB, with each entry's source and type. */
const MAX_DETAIL_BYTES =
  1_000_000 - ENTRIES_PER_CALL * (SOURCE.length + 4 * MAX_DETAIL_TYPE_LENGTH);

function fitsIn64Bits(integer: string): boolean {
  return integer.length <= 20 && BigInt.asIntN(64, BigInt(integer)) === BigInt(integer);
}

/** EventBridge takes only integers of 64 bits, so a longer one goes as text. */
const detailOf = (json: string): string =>
  json.replace(JSON_STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !fitsIn64Bits(token) ? `"${token}"` : token,
  );

export function eventBridgeTarget(host: Host, arn: string): AwsTarget {
  const load = () =>
    import('./sdk/eventbridge.ts').then((sdk) => ({
      ...sdk,
      client: clientFor(host, sdk.EventBridgeClient, { region: regionOf(arn) }),
    }));

  return {
    arn,
    limits: { items: ENTRIES_PER_CALL, bytes: MAX_DETAIL_BYTES },
    load,
    dropsWhenMissing: true,
    async describe(options) {
      const { client, DescribeEventBusCommand } = await load();
      return client.send(new DescribeEventBusCommand({ Name: arn }), options);
    },
    async check({ body }) {
      if (!body.toString().trimStart().startsWith('{'))
        throw new Unsendable('EventBridge takes only a JSON object');
    },
    async send(messages, options) {
      const { client, PutEventsCommand } = await load();
      const Entries = messages.map(({ eventType, body }) => ({
        EventBusName: arn,
        Source: SOURCE,
        DetailType: eventType.slice(0, MAX_DETAIL_TYPE_LENGTH).toWellFormed(),
        Detail: detailOf(body.toString()),
      }));
      const reply = await client.send(new PutEventsCommand({ Entries }), options);
      return Entries.map(({ Source, DetailType }, index) => {
        const { EventId, ErrorCode, ErrorMessage } = reply.Entries?.[index] ?? {};
        const sent = { method: 'PutEvents', url: arn, headers: { Source, DetailType } };
        return outcomeOfEntry(arn, sent, {
          id: EventId,
          code: ErrorCode,
          message: ErrorMessage,
          isServersFault: ErrorCode?.startsWith('Internal'),
        });
      });
    },
  };
}
