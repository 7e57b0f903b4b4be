// What a service holds while its features are timed.
import { writeLog } from '../../../lib/delivery/log/row.ts';
import { burstKey, joinBurst } from '../../../lib/due/bursts.ts';
import { ISSUE_UPDATED } from '../../../lib/jira/events/catalogue.ts';
import { sentence } from '../../../lib/local/jira/prose.ts';
import { eachOf } from '../../../lib/platform/batches.ts';
import { DAY, SECOND } from '../../../lib/platform/clock.ts';
import type { Host } from '../../../lib/platform/host.ts';
import { randomId } from '../../../lib/platform/ids.ts';
import { loadConfig, saveLogIndexedSince } from '../../../lib/webhooks/config.ts';

export const SMALL = {
  webhooks: 2,
  logRows: 100,
  queueRows: 10,
  eventKb: 10,
  burst: 2,
  jqlKeys: 2,
  templateKb: 1,
  messages: 10,
  held: 10,
  issues: 10,
  sites: 2,
  textKb: 1,
  requests: 2,
  storeKeys: 10,
  teams: 2,
  teamWebhooks: 2,
  sessions: 4,
  comments: 2,
  edits: 5,
  lost: 5,
};

export type Sizes = typeof SMALL;

export const LARGE: Sizes = {
  webhooks: 200,
  logRows: 100_000,
  queueRows: 10_000,
  eventKb: 5000,
  burst: 500,
  jqlKeys: 1000,
  templateKb: 60,
  messages: 500,
  held: 1500,
  issues: 3000,
  sites: 60,
  textKb: 32,
  requests: 200,
  storeKeys: 2000,
  teams: 200,
  teamWebhooks: 50,
  sessions: 3000,
  comments: 300,
  edits: 3000,
  lost: 500,
};

export const times = <T>(count: number, work: (index: number) => Promise<T>) =>
  eachOf(Array(count).keys(), 30, work);

/** Spread over a week and over every webhook, as if all had been there for that long. One row in a hundred has failed. */
export async function stockLog(host: Host, rows: number) {
  const { webhooks, settings, logIndexedSince } = await loadConfig(host, 0);
  const [now, clock] = [host.clock.now(), { ...host.clock }];
  if (logIndexedSince !== undefined) {
    await saveLogIndexedSince(host, undefined);
    await saveLogIndexedSince(host, now - 7 * DAY);
  }
  // With `instance`, the configuration is still cached by the real clock.
  const past = { ...host, instance: host, clock };
  await times(rows, (index) => {
    clock.now = () => now - Math.floor((7 * DAY * (rows - index)) / rows);
    const failed = index % 100 === 0;
    const webhook = webhooks[index % webhooks.length];
    return writeLog(
      past,
      { webhook, settings },
      {
        status: failed ? 'failed' : 'success',
        code: failed ? 'refused' : 'delivered',
        statusCode: failed ? 500 : 200,
        eventType: ISSUE_UPDATED,
        elementId: String(index % 5000),
        issueKey: `${webhook.privacy.projects?.[0].key ?? 'ABC'}-${index % 5000}`,
      },
    );
  });
}

/** Rows that wait for longer than they are looked at. */
export const stockQueue = (host: Host, rows: number) =>
  times(rows, (index) =>
    joinBurst(host, burstKey(`issue:${index}`, 'windowed', ISSUE_UPDATED), randomId(host), {
      windowMs: 280 * SECOND,
      maxWaitMs: 0,
      issueKey: `ABC-${index}`,
    }),
  );

export const jqlOf = (keys: number) =>
  `project = ABC AND key in (${Array.from({ length: keys }, (_, n) => `ABC-${n + 1}`).join(', ')})`;

export function templateOf(kb: number) {
  const part =
    '"{{issue.key}}: {{#changelog.items}}{{field}} is {{toString}}; {{/changelog.items}}"';
  return `[${Array(Math.floor((kb * 1000) / (part.length + 1)))
    .fill(part)
    .join()}]`;
}

/** Jira's wiki markup, with the parts that a chat message must convert. */
export function markupOf(kb: number) {
  const part = (n: number) =>
    `h2. Step ${n}\n* *${sentence(`a${n}`, 8)}* [a link|https://example.com/${n}]\n` +
    `||Name||Value||\n|_${n}_|{{code}}|\n{code}retry(${n});{code}\n`;
  let text = '';
  for (let n = 0; text.length < kb * 1000; n++) text += part(n);
  return text;
}
