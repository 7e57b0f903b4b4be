import { checkSchedule } from '../../features/schedules/cron/fires.ts';
import { scriptStore } from '../../features/scripts/store.ts';
import { loadConnection } from '../../jira/connection.ts';
import { howToConnect } from '../../jira/errors.ts';
import { compileFilter, refreshFilter } from '../../jira/jql/compile.ts';
import type { Filter } from '../../jira/jql/predicate.ts';
import { type Site, siteOf } from '../../jira/site.ts';
import { checkGroupByIsSent } from '../../payloads/chat/groups.ts';
import { checkTemplate, pathWarnings } from '../../payloads/templates/check.ts';
import { DAY, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid } from '../../platform/problem.ts';
import { loadConfig } from '../../webhooks/config.ts';
import type { Definition } from '../../webhooks/definition.ts';
import { presetOf } from '../../webhooks/presets.ts';
import { namesIn } from '../../webhooks/resolved-names.ts';
import type { StoredWebhook } from '../../webhooks/stored.ts';
import { takesIssueCreates, takesIssueUpdates } from '../../webhooks/webhook.ts';
import { checkDestination, checkDestinationExists } from './check-destination.ts';
import { chatWarnings, eventWarnings, issueWarnings } from './warnings.ts';

type Key = keyof Definition;

/** A default, such as `false` or `on: change`, does not count. `slack` stands in for a preset. */
function isSet(definition: Definition, key: Key): boolean {
  if (key === 'on') return definition.on === 'enter';
  return (
    definition[key] === 0 || Boolean(key === 'preset' ? presetOf(definition) : definition[key])
  );
}

/** Keys that cannot be given together. */
const EXCLUDES: [Key, Key[]][] = [
  [
    'schedule',
    [
      'events',
      'immediate',
      'debounceSeconds',
      'maxWaitSeconds',
      'on',
      'mergeCreate',
      'watchFields',
      'ignoreActors',
      'notifyOnLeave',
      'reconcileSeconds',
      'summaryAbove',
    ],
  ],
  ['mirror', ['schedule', 'preset', 'on', 'watchFields', 'ignoreActors']],
  ['preset', ['template']],
  ['immediate', ['debounceSeconds', 'maxWaitSeconds']],
];

const NEEDS: [Key, Key][] = [
  ['schedule', 'jql'],
  ['summaryAbove', 'preset'],
  ['groupBy', 'schedule'],
  ['groupBy', 'preset'],
];

function checkCombination(definition: Definition): void {
  const has = (key: Key): boolean => isSet(definition, key);
  if (!has('events') && !has('schedule'))
    throw invalid('events', 'is required, unless schedule is given');
  for (const [key, others] of EXCLUDES) {
    const clash = has(key) ? others.find(has) : undefined;
    if (clash)
      throw invalid(clash, `cannot be given together with ${key}; set one of them to null`);
  }
  for (const [key, needed] of NEEDS)
    if (has(key) && !has(needed)) throw invalid(needed, `is required with ${key}`);
  if (has('reconcileSeconds') && !takesIssueCreates(definition) && !takesIssueUpdates(definition))
    throw invalid('events', 'must include issue creates or updates, which reconcileSeconds finds');
  if (has('afterSeconds') && !has('on')) throw invalid('on', 'must be enter with afterSeconds');
  if (has('on') && !has('jql')) throw invalid('jql', 'is required with on: enter');
  if (has('on') && !takesIssueUpdates(definition))
    throw invalid('events', 'must include issue updates, by which an issue enters and leaves');
  const isJson = /^application\/json\b/i.test(definition.contentType);
  if (has('preset') && !isJson)
    throw invalid('contentType', 'must be application/json with a preset');
}

/** The checks that need nothing but the definition, which `hookwell validate` makes too. Gives warnings. */
export function checkWithoutService(definition: Definition): string[] {
  const { events = [], template, contentType } = definition;
  const aboutDestination = checkDestination(definition);
  checkCombination(definition);
  const warnings = [...aboutDestination, ...events.flatMap(eventWarnings)];
  if (template !== undefined) checkTemplate(template, contentType);
  if (template !== undefined) warnings.push(...pathWarnings(template));
  checkGroupByIsSent(namesIn(definition));
  return warnings;
}

/** A script may copy issues from one site to another, so a different site gets only a warning. */
async function scriptSiteWarnings(
  host: Host,
  { site, script: name }: Definition,
): Promise<string[]> {
  const script = name === undefined ? undefined : await scriptStore(host).find(name);
  if (!script) return [];
  const called = siteOf(script).site;
  if (called === site || !/\brequestJira\b/.test(script.source)) return [];
  return [
    `The webhook takes events from the site "${site}", but requestJira in the script ` +
      `"${name}" calls the site "${called}", where the same issue key means another issue.`,
  ];
}

/** Whether an event would expire while its webhook is still waiting to send it. */
export const outlastsRetention = (
  { afterSeconds = 0 }: Pick<Definition, 'afterSeconds'>,
  retentionDays: number,
): boolean => afterSeconds * SECOND >= retentionDays * DAY;

export function checkWait(
  definition: Pick<Definition, 'afterSeconds'>,
  retentionDays: number,
): void {
  if (outlastsRetention(definition, retentionDays))
    throw invalid('afterSeconds', `must be shorter than retentionDays, which is ${retentionDays}`);
}

/** Checks all that the schema cannot. A filter that Jira has checked is not put to it again. */
export async function checkDefinition(
  host: Host,
  site: Site,
  definition: Definition,
  before?: StoredWebhook,
): Promise<{ filter?: Filter; warnings: string[] }> {
  const { jql, schedule } = definition;
  const warnings = checkWithoutService(definition);
  if (schedule && JSON.stringify(schedule) !== JSON.stringify(before?.schedule))
    checkSchedule(schedule, host.clock.now());
  warnings.push(...(await checkDestinationExists(host, definition, before)));
  warnings.push(...(await scriptSiteWarnings(host, definition)));

  checkWait(definition, (await loadConfig(host)).settings.retentionDays);

  const isConnected = (await loadConnection(host, site)) !== undefined;
  const searching = (['schedule', 'reconcileSeconds'] as const).find(
    (key) => isSet(definition, key) && !before?.[key],
  );
  if (searching && !isConnected)
    throw invalid(
      searching,
      `needs a Jira connection to search with; ${howToConnect(site)}`,
      'jira-not-connected',
    );
  warnings.push(...issueWarnings(site, definition, isConnected));
  if (before) warnings.push(...chatWarnings(before, definition));

  if (jql === undefined) return { warnings };
  const unchanged = jql === before?.jql ? before.filter : undefined;
  const compiled = await (unchanged
    ? refreshFilter(host, site, unchanged)
    : compileFilter(host, site, jql));
  return { filter: compiled.filter, warnings: [...warnings, ...compiled.warnings] };
}
