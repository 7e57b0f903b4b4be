// Troubles that a site's catch-up has, or has found.
import type { SiteRecord } from '../../jira/site-store.ts';
import { isoTime, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { counted } from '../../platform/words.ts';
import { catchUpOf } from '../../webhooks/catch-up.ts';
import type { Config } from '../../webhooks/config.ts';
import { loadProgress, type Progress } from '../catch-up/progress.ts';
import { lastEventAt } from '../ingest/last-seen.ts';
import type { Trouble } from './trouble.ts';

/** Jira loses a webhook now and then, which is no reason to call anybody. */
const SILENT_AFTER_EVENTS = 3;

interface Situation {
  site: string;
  progress: Progress;
  now: number;
  alertAfterMs: number;
}

function troubleOf(
  { site, alertAfterMs }: Situation,
  trouble: Pick<Trouble, 'code' | 'severity' | 'summary'> & { cause: string },
  notice?: Pick<NonNullable<Trouble['notice']>, 'eventType' | 'count' | 'since'>,
): Trouble[] {
  const subject = { site, name: site };
  const announced = notice && { ...notice, subject, error: trouble.cause, afterMs: alertAfterMs };
  return [{ ...trouble, about: 'site', id: site, notice: announced }];
}

function findDelay(situation: Situation, usualDelayMs: number): Trouble[] {
  const { site, progress, now, alertAfterMs } = situation;
  const { failure, through } = progress;
  const reached = `It has read up to ${isoTime(through)}, and will go on from there`;
  const eventType = 'hookwell:job.failing';
  if (failure) {
    const summary = `Catch-up cannot ask the Jira of the site ${site}`;
    const cause = `${failure.cause}. ${reached}`;
    const trouble = { code: 'catch-up-failing', severity: 'error', summary, cause } as const;
    return troubleOf(situation, trouble, { eventType, count: 1, since: failure.since });
  }
  const since = through + usualDelayMs;
  if (now < since + alertAfterMs) return [];
  const summary = `Catch-up on the site ${site} is behind`;
  const cause = `${reached}. If it stays behind, give the connection a narrower jql`;
  const trouble = { code: 'catch-up-behind', severity: 'warning', summary, cause } as const;
  return troubleOf(situation, trouble, { eventType, count: 1, since });
}

const KEYS_NAMED = 5;

function findUnreadable(situation: Situation): Trouble[] {
  const { site, progress } = situation;
  if (!progress.unreadable) return [];
  const { issues, cause: lastCause } = progress.unreadable;
  const keys = issues.map(({ key }) => key).sort();
  const named =
    keys.slice(0, KEYS_NAMED).join(', ') + (keys.length > KEYS_NAMED ? ' and more' : '');
  const summary = `Catch-up cannot read ${counted(issues.length, 'issue')} of the site ${site}`;
  const cause = `Jira fails to give ${named}. ${lastCause}. Catch-up keeps trying, and goes on with the other issues`;
  const since = Math.min(...issues.map((issue) => issue.since));
  return troubleOf(
    situation,
    { code: 'catch-up-unreadable', severity: 'warning', summary, cause },
    { eventType: 'hookwell:job.failing', count: issues.length, since },
  );
}

async function findSilence(host: Host, situation: Situation): Promise<Trouble[]> {
  const { site, progress, now, alertAfterMs } = situation;
  if (!progress.silence) return [];
  const { lastWebhookAt, firstAt: since, count } = progress.silence;
  const isSure = count >= SILENT_AFTER_EVENTS;
  if (!isSure && now < since + alertAfterMs) return [];
  if ((await lastEventAt(host, site)) !== lastWebhookAt) return [];
  const summary = `Jira has stopped sending webhooks to the site ${site}`;
  const cause =
    `None has come since about ${isoTime(lastWebhookAt)}, and catch-up has recovered ${counted(count, 'later event')}. ` +
    "Deliveries go on, but late, and without deletes. Check that Hookwell's webhook in Jira still exists and is enabled";
  const notice = isSure
    ? ({ eventType: 'hookwell:jira.silent', count, since } as const)
    : undefined;
  return troubleOf(situation, { code: 'jira-silent', severity: 'warning', summary, cause }, notice);
}

export async function findCatchUpTroubles(
  host: Host,
  { webhooks, settings }: Config,
  site: SiteRecord,
): Promise<Trouble[]> {
  const catchUp = catchUpOf(site, webhooks);
  const progress = catchUp && (await loadProgress(host, site));
  if (!progress) return [];
  const alertAfterMs = settings.alertAfterSeconds * SECOND;
  const situation = { site: site.site, progress, now: host.clock.now(), alertAfterMs };
  return [
    // An issue that is being edited can wait for a second pass.
    ...findDelay(situation, 2 * catchUp.periodMs + catchUp.waitMs),
    ...findUnreadable(situation),
    ...(site.pollOnly ? [] : await findSilence(host, situation)),
  ];
}
