import { readFileSync, writeFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';

/** What a release had stored when it was stopped, and what the world around it had seen. */
export interface WorldFixture {
  startedAt: number;
  stoppedAt: number;
  /** Every item of every table, in DynamoDB's wire format. */
  tables: Record<string, object[]>;
  /** The bucket's objects in base64, by request path. */
  blobs: Record<string, string>;
  /** Timers that SQS or Scheduler had yet to deliver. */
  timers: { queue: string; body: string; at: number }[];
  /** The calls that bring a stand-in Jira to the same state. */
  jiraEdits: { at: number; method: string; args: unknown[] }[];
  /** By name, in the order in which their receivers were made. */
  webhooks: Record<string, FixtureWebhook>;
}

export interface DeliveriesFixture extends WorldFixture {
  /** API tokens, by role. */
  tokens: Record<string, string>;
  /** The log as the API showed it, each row with the body of its request. */
  log: { id: string; webhookId: string; status: string; deliveryId: string; body?: string }[];
  /** The receipt of the queued message that is being processed. */
  pulled: { id: string; receipt: string };
  /** The SHA-256 of the description that is too large for a table. */
  largeDescriptionHash: string;
}

export interface FeaturesFixture extends WorldFixture {
  /** The secret of the second site, and the id of its one issue. */
  site: { secret: string; issueId: string };
  /** The signing secret that was rotated out, and still signs. */
  previousSecret: string;
  /** The messages that the Slack bot had posted. */
  slackMessages: any[];
}

/** From the local runtime, since the test world has no scripts and no AWS destinations. */
export interface RuntimeFixture extends Pick<WorldFixture, 'stoppedAt' | 'tables'> {
  secrets: { adminToken: string; jiraSecret: string; dataKey: string };
  /** The value of a signed-in admin's cookie. */
  session: string;
}

export interface FixtureWebhook {
  id: string;
  url: string;
  secret: string;
  /** The ids of the issues in its project, which no other webhook takes. */
  issues: string[];
  /** Every request that its receiver had seen. */
  requests: { id: string; status: number; text: string }[];
}

const fileOf = (name: string) => new URL(`fixtures/${name}.json.gz`, import.meta.url);

export const readFixture = <T>(name: string): T =>
  JSON.parse(gunzipSync(readFileSync(fileOf(name))).toString());

export const writeFixture = (name: string, fixture: object) =>
  writeFileSync(fileOf(name), gzipSync(JSON.stringify(fixture), { level: 9 }));
