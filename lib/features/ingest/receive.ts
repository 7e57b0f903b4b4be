// The edge of ingest: it checks a request from Jira, and reports each one that is refused.
import { gunzipSync } from 'node:zlib';
import type { CloudWatchLogsDecodedData, CloudWatchLogsEvent } from 'aws-lambda';
import { checkOnSweep } from '../../due/last-sweep.ts';
import { signal, trySignal } from '../../due/watch.ts';
import type { Body } from '../../jira/events/body.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { hubSignature, sameSecret } from '../../jira/events/signature.ts';
import { senderAmong } from '../../jira/identity.ts';
import type { SiteRecord } from '../../jira/site-store.ts';
import { DEFAULT_SITE } from '../../jira/site.ts';
import { allOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId } from '../../platform/ids.ts';
import { idAt } from '../../platform/json.ts';
import { parseObject } from '../../platform/parse-body.ts';
import { Problem } from '../../platform/problem.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { ingest, type Ingested } from './ingest.ts';
import { recordEventSeen, recordSignatureRefused } from './last-seen.ts';
import { siteAccepts } from './site-secrets.ts';

async function checkSignature(
  host: Host,
  site: SiteRecord,
  bytes: Uint8Array,
  signature: string | undefined,
): Promise<void> {
  const given = signature?.trim().toLowerCase();
  const matches = (secret: string): boolean => sameSecret(hubSignature(secret, bytes), given ?? '');
  if (given && (await siteAccepts(host, site, matches))) return;
  await trySignal(host, 'bad-signature', site.site);
  await recordSignatureRefused(host, site.site);
  throw new Problem(
    401,
    given
      ? "is not this body's signature under the site's Jira secret"
      : 'is missing; give the webhook in Jira its secret',
    'X-Hub-Signature',
  );
}

async function readBody(host: Host, site: SiteRecord, bytes: Uint8Array): Promise<Body> {
  try {
    return parseObject(bytes);
  } catch (error) {
    await trySignal(host, 'bad-body', site.site);
    throw error;
  }
}

async function recordTraffic(host: Host, site: SiteRecord): Promise<void> {
  const { webhooks } = await loadConfig(host);
  await Promise.all([recordEventSeen(host, site), checkOnSweep(host, webhooks)]);
}

/** Takes in a body whose sender has proved that it may post to the site. */
export async function ingestFromJira(
  host: Host,
  site: SiteRecord,
  body: Body,
  identity: string,
): Promise<Ingested> {
  const name = idAt(body, 'webhookEvent') ?? idAt(body, 'eventType') ?? '';
  if (typeNamed(name).family === 'hookwell')
    return { outcome: 'ignored', reason: `Only Hookwell itself sends ${name}` };
  // A Jira that was replaced still has the site's address and secret, and its ids mean other issues.
  const former = senderAmong(site.formerUrls ?? [], body);
  if (former) {
    const reason = `It is from ${former}, and the site has since been connected to another Jira`;
    host.log.warn('An event from a former Jira was ignored', { site: site.site, former });
    return { outcome: 'ignored', reason };
  }
  const ingested = ingest(host, body, identity, site.site);
  await allOf<unknown>([ingested, recordTraffic(host, site)]);
  return ingested;
}

/** Takes one request from Jira or Forge. Header names are in lower case. */
export async function receive(
  host: Host,
  bytes: Uint8Array,
  headers: Record<string, string | undefined>,
  siteName?: string,
): Promise<Ingested> {
  const site = await requireSite(host, siteName);
  await checkSignature(host, site, bytes, headers['x-hub-signature']);
  const identity = headers['x-atlassian-webhook-identifier'] || derivedId(bytes);
  return ingestFromJira(host, site, await readBody(host, site, bytes), identity);
}

/**
 * API Gateway refuses a body that is too large before any function sees it. So the ingest function is
 * sent the access log's lines for those requests, and reports them here.
 */
export async function reportTooLarge(host: Host, { awslogs }: CloudWatchLogsEvent): Promise<void> {
  const text = gunzipSync(Buffer.from(awslogs.data, 'base64')).toString();
  const { messageType, logEvents } = JSON.parse(text) as CloudWatchLogsDecodedData;
  if (messageType !== 'DATA_MESSAGE') return;
  const { sites } = await loadConfig(host);
  for (const { message } of logEvents) {
    const match = /^\d+ \/jira\/(?:events|automation)(?:\/(\S+))? /.exec(message);
    const site = match && (match[1] ?? DEFAULT_SITE);
    if (site && sites.has(site)) await signal(host, 'too-large', site);
  }
}
