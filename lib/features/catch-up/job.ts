// Catch-up: one job for each site, which searches Jira for recently updated issues, and passes each
// of their events that never arrived to ingest. Its cost follows the issues, and not the webhooks.
import { openEndpoint, type Plugins } from '../../delivery/index.ts';
import type { Job, JobRun } from '../../due/job.ts';
import { dueTable, rowKey } from '../../due/row.ts';
import { wake } from '../../due/wake.ts';
import { signal } from '../../due/watch.ts';
import { JiraUnavailable } from '../../jira/errors.ts';
import { parseJql } from '../../jira/jql/parse.ts';
import { translate } from '../../jira/jql/translate.ts';
import { patientJira, readIssues } from '../../jira/reader.ts';
import { idOf } from '../../jira/search.ts';
import type { SiteRecord } from '../../jira/site-store.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import { DAY, MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { type CatchUp, catchUpOf, catchUpRowOf } from '../../webhooks/catch-up.ts';
import { type Config, loadConfig } from '../../webhooks/config.ts';
import { subscriptionOf, type Webhook } from '../../webhooks/webhook.ts';
import { lastEventAt } from '../ingest/last-seen.ts';
import { clearReadFailure, reportReadFailure } from '../reads/failures.ts';
import { changedIdsChooser } from './changed-ids.ts';
import { type Check, type Checked, checkIssues, checkPage } from './check-page.ts';
import { type Ledger, loadLedger } from './ledger.ts';
import {
  beginPass,
  endPass,
  lastPassAt,
  loadProgress,
  LOOK_BACK_MS,
  type Pass,
  type Progress,
  progressFrom,
  withJql,
  withoutUnreadable,
  withRecovered,
  withUnreadable,
} from './progress.ts';

/** A run hands over to the next after this long, which then starts from the settings as they are. */
const RUN_MS = MINUTE;
/** With more unreadable issues than this, the fault is Jira's own, and the pass waits for it. */
const MAX_UNREADABLE = 1000;
const RETRIES_PER_PASS = 20;

/** One run of the job. `progress` changes as it goes, so that a failure keeps what was done. */
interface Run extends CatchUp {
  site: SiteRecord;
  config: Config;
  served: Webhook[];
  /** Once an event's log row has expired, nothing shows that it arrived. */
  retainedSince: number;
  progress: Progress;
  checkpoint: JobRun<Progress>['checkpoint'];
}

/** Release 0.2.0 had a row for each webhook, with the time up to which it had reconciled. */
const formerRowOf = ({ id }: Webhook): ReturnType<typeof rowKey> => rowKey('reconcile', id);

/** Where a site's first pass begins. */
async function loadStart(host: Host, served: Webhook[], { servedSince }: CatchUp): Promise<number> {
  const former = await dueTable(host).getMany(served.map(formerRowOf));
  const starts = served.map((webhook) => {
    const row = former.find(({ pk }) => pk === formerRowOf(webhook).pk);
    const { through = 0 } = (row?.state ?? {}) as { through?: number };
    return Math.max(servedSince.get(webhook.id) ?? 0, through);
  });
  return Math.min(host.clock.now(), ...starts);
}

/** Keeps a row of release 0.2.0 until the site's catch-up has taken its time from it. */
export const formerReconcileJob: Job<unknown> = async (host, { subject, state }) => {
  const { webhooksById, sites } = await loadConfig(host);
  const webhook = webhooksById.get(subject);
  const site = webhook && subscriptionOf(webhook).reconcileSeconds && sites.get(webhook.site);
  if (!site || (await loadProgress(host, site))) return {};
  await wake(host, catchUpRowOf(site));
  return { state, nextAt: host.clock.now() + MINUTE };
};

async function countRecovered(host: Host, run: Run, times: number[]): Promise<void> {
  const { site, pollOnly } = run.site;
  const lastWebhookAt = pollOnly ? undefined : await lastEventAt(host, site);
  const before = run.progress.silence;
  run.progress = withRecovered(run.progress, times, { now: host.clock.now(), lastWebhookAt });
  if (run.progress.silence !== before) await signal(host, 'catch-up', site);
}

async function prepareCheck(host: Host, run: Run, { until }: Pass): Promise<Omit<Check, 'ledger'>> {
  const { site, config, served, progress } = run;
  return {
    site,
    jira: await patientJira(host, site),
    config,
    scope: site.jql ? translate(parseJql(site.jql).logic, undefined) : undefined,
    served,
    floor: progress.floor,
    uncheckedFrom: progress.cursor - LOOK_BACK_MS,
    until,
    sendsUpdatesFor: new Set(progress.sendsUpdatesFor),
  };
}

/** Puts what a check has found in the run's progress. */
async function recordChecked(
  host: Host,
  run: Run,
  { sendsUpdatesFor }: Pick<Check, 'sendsUpdatesFor'>,
  { recoveredAt, failed }: Checked,
): Promise<void> {
  run.progress = { ...run.progress, sendsUpdatesFor: [...sendsUpdatesFor] };
  if (recoveredAt.length > 0) await countRecovered(host, run, recoveredAt);
  if (failed.length === 0) return;
  const progress = withUnreadable(run.progress, failed, host.clock.now());
  const { issues = [], cause = '' } = progress.unreadable ?? {};
  if (issues.length > MAX_UNREADABLE) throw new JiraUnavailable('partial', cause);
  await signal(host, 'catch-up', run.site.site);
  run.progress = progress;
}

/** Tries some of the issues that Jira had failed to give before this pass, each from where it was left. */
async function retryUnreadable(host: Host, run: Run, pass: Pass): Promise<void> {
  const waiting = run.progress.unreadable?.issues.filter(({ since }) => since < pass.startedAt);
  if (!waiting?.length) return;
  // Each try may take until a call times out, and the next pass must not wait for them all.
  const stopAt = host.clock.now() + Math.min(RUN_MS, run.periodMs);
  const check = await prepareCheck(host, run, pass);
  for (const { id, key, from } of waiting.slice(0, RETRIES_PER_PASS)) {
    const floor = Math.max(from, run.retainedSince);
    const own = { ...check, floor, uncheckedFrom: floor, ledger: new Map() };
    const checked = await checkIssues(host, own, [{ id, key }]);
    await recordChecked(host, run, check, checked);
    if (checked.failed.length === 0) run.progress = withoutUnreadable(run.progress, id);
    if (host.clock.now() > stopAt) return;
  }
}

/** Continues the pass, until it ends or the run's time is up. */
async function readPass(host: Host, run: Run, begun: Pass): Promise<void> {
  const { site } = run;
  const stopAt = host.clock.now() + RUN_MS;
  const check = await prepareCheck(host, run, begun);
  const unreadableIds = new Set(run.progress.unreadable?.issues.map(({ id }) => id));
  const list = { condition: site.jql, updatedSince: begun.from, after: begun.after };
  // A pass that lists nothing need not read the ledger.
  let loading: Promise<Ledger> | undefined;
  const ledgerOnce = (): Promise<Ledger> =>
    (loading ??= loadLedger(host, site, check.uncheckedFrom));
  const content = {
    fields: [],
    areSmall: true,
    chooseIds: changedIdsChooser(host, site, ledgerOnce),
  };
  let pass = begun;
  for await (const { issues, next } of readIssues(host, site, list, content)) {
    const ledger = issues.length > 0 ? await ledgerOnce() : new Map();
    const readable = issues.filter((issue) => !unreadableIds.has(idOf(issue)));
    const checked = await checkPage(host, { ...check, ledger }, readable);
    await recordChecked(host, run, check, checked);
    const { recoveredAt, hasDeferred } = checked;
    pass = { ...pass, after: next, hasDeferred: hasDeferred || pass.hasDeferred };
    run.progress = { ...run.progress, pass };
    if (!next) run.progress = endPass(run.progress, pass);
    else if (host.clock.now() > stopAt) return;
    else if (recoveredAt.length > 0 && !(await run.checkpoint(run.progress))) return;
  }
}

/** A webhook that asks for catch-up itself also shows the failure in its own log and health. */
async function tellWebhooks(host: Host, plugins: Plugins, run: Run, cause?: string): Promise<void> {
  const outcome = 'Catch-up will be tried again, and loses nothing meanwhile.';
  const webhooks = run.config.webhooks.filter(
    (webhook) => webhook.site === run.site.site && webhook.source.kind !== 'schedule',
  );
  await eachOf(webhooks, WRITES_AT_ONCE, async (webhook) => {
    if (cause !== undefined && !subscriptionOf(webhook).reconcileSeconds) return;
    const endpoint = await openEndpoint(host, plugins, webhook);
    if (cause === undefined) await clearReadFailure(host, endpoint, 'reconcile');
    else await reportReadFailure(host, endpoint, 'reconcile', { cause, outcome });
  });
}

/** Gives the time of the next run. */
async function runPass(host: Host, plugins: Plugins, run: Run): Promise<number> {
  const { site, config, periodMs, served } = run;
  const { failure, pass: resumed } = run.progress;
  const now = host.clock.now();
  const expectsWebhooks = run.waitMs > 0 && (await lastEventAt(host, site.site)) !== undefined;
  const pass = resumed ?? beginPass(run.progress, now, expectsWebhooks ? run.waitMs : 0);
  try {
    if (served.length > 0) await readPass(host, run, pass);
    else run.progress = endPass({ ...run.progress, unreadable: undefined }, pass);
    if (!run.progress.pass) await retryUnreadable(host, run, pass);
  } catch (error) {
    if (!(error instanceof JiraUnavailable)) throw error;
    await signal(host, 'catch-up', site.site);
    run.progress = { ...run.progress, failure: { since: now, ...failure, cause: error.message } };
    await tellWebhooks(host, plugins, run, error.message);
    const waitMs = Math.min(periodMs, config.settings.probeSeconds * SECOND);
    return Math.max(host.clock.now() + waitMs, error.retryAt ?? 0);
  }
  if (failure) await tellWebhooks(host, plugins, run);
  run.progress = { ...run.progress, failure: undefined };
  if (!run.progress.pass) return pass.startedAt + periodMs;
  await signal(host, 'catch-up', site.site);
  return host.clock.now();
}

export const catchUpJob =
  (plugins: Plugins): Job<Progress> =>
  async (host, { subject, state, checkpoint }) => {
    const config = await loadConfig(host);
    const site = config.sites.get(subject);
    const catchUp = site && catchUpOf(site, config.webhooks);
    if (!site || !catchUp) return {};
    const served = config.webhooks.filter(({ id }) => catchUp.servedSince.has(id));
    const saved =
      state?.siteId === site.siteId
        ? state
        : progressFrom(site, await loadStart(host, served, catchUp));

    const now = host.clock.now();
    const retainedSince = now - config.settings.retentionDays * DAY;
    const wantedSince = Math.min(now, ...catchUp.servedSince.values());
    const floor = Math.max(saved.floor, retainedSince, wantedSince);
    const progress = withJql({ ...saved, floor }, site.jql);
    const dueAt = lastPassAt(progress) + catchUp.periodMs;
    if (!progress.pass && !progress.failure && now < dueAt)
      return { state: progress, nextAt: dueAt };

    const run: Run = { ...catchUp, site, config, served, retainedSince, progress, checkpoint };
    const nextAt = await runPass(host, plugins, run);
    return { state: run.progress, nextAt };
  };
