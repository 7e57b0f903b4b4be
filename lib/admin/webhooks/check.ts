// The checks on a webhook's definition that go beyond its schema. `checkWithoutService` needs only the
// definition. `checkDefinition` also asks the service's own data, AWS and Jira.
import { awsTargetOf } from '../../destinations/aws-targets.ts';
import { causeOf, howToGrant } from '../../destinations/aws.ts';
import { hasPlainOrigin, hasTag, tagsInPath } from '../../destinations/url-template.ts';
import { queueStore } from '../../features/queues/queue.ts';
import { checkSchedule } from '../../features/schedules/cron/fires.ts';
import { scriptExists, scriptStore } from '../../features/scripts/store.ts';
import { loadConnection } from '../../jira/connection.ts';
import { howToConnect } from '../../jira/errors.ts';
import { isCustomFieldId } from '../../jira/field-names.ts';
import { canonicalField } from '../../jira/fields.ts';
import { typesTakenBy } from '../../jira/events/catalogue.ts';
import { isRecoverable } from '../../jira/occurrence.ts';
import { compileFilter, refreshFilter } from '../../jira/jql/compile.ts';
import type { Filter } from '../../jira/jql/predicate.ts';
import { type Site, siteOf } from '../../jira/site.ts';
import { jiraVariableAdvice } from '../../jira/url-variables.ts';
import { checkGroupByIsSent } from '../../payloads/chat/groups.ts';
import { checkTemplate, pathWarnings } from '../../payloads/templates/check.ts';
import { TemplateError } from '../../payloads/templates/errors.ts';
import { syntaxOf } from '../../payloads/templates/escape.ts';
import type { Expression } from '../../payloads/templates/expression.ts';
import { parseTemplate } from '../../payloads/templates/parse.ts';
import { valueAt } from '../../payloads/templates/scope.ts';
import { envNames } from '../../platform/aws/resources.ts';
import { DAY, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid, messageOf, Problem } from '../../platform/problem.ts';
import { isSelfTest } from '../../platform/self-test.ts';
import { loadConfig, loadOwnTeam } from '../../webhooks/config.ts';
import type { Definition } from '../../webhooks/definition.ts';
import { receiverOf } from '../../webhooks/destination.ts';
import { headerValueOf } from '../../webhooks/headers.ts';
import { loadPastAndPresentWebhooks } from '../../webhooks/history.ts';
import {
  DESTINATION_KINDS,
  isGiven,
  type Key,
  kindsOf,
  type Rules,
  rulesFor,
  SEARCHING_KEYS,
} from '../../webhooks/kinds.ts';
import { namesIn } from '../../webhooks/resolved-names.ts';
import type { StoredWebhook } from '../../webhooks/stored.ts';
import { parseDestination, takesEventType } from '../../webhooks/webhook.ts';
import { addressWarnings } from './address-warnings.ts';
import { chatWarnings, eventWarnings, issueWarnings } from './warnings.ts';

const AWS_CHECK_MS = 5 * SECOND;

/** All that a leave notice says about an issue. */
const LEAVE_NOTICE = { issue: { id: '1', key: 'A-1' } };

/** A custom field may be listed by its name, which only Jira can match to its id. */
function isRemovedBy(fields: string[], { name }: Expression): boolean {
  const field = /^issue\.fields\.(\w+)/.exec(name)?.[1];
  if (field === undefined || isCustomFieldId(field)) return false;
  return !fields.some((listed) => canonicalField(listed) === canonicalField(field));
}

/** Refuses `{{…}}` where it would be sent as it is written, and warns of Jira's own variables. */
function checkUnfilled({ url = '', headers = {}, oauth, slack }: Definition): string[] {
  const plainTexts = {
    ...Object.fromEntries(
      Object.entries(headers).map(([name, header]) => [`headers.${name}`, headerValueOf(header)]),
    ),
    'oauth.tokenUrl': oauth?.tokenUrl,
    'slack.apiUrl': slack?.apiUrl,
  };
  const [field] = Object.entries(plainTexts).find(([, text]) => hasTag(text)) ?? [];
  if (field) throw invalid(field, "cannot be a template; only a URL's path and query can");
  if (slack?.channel.includes('{'))
    throw invalid(
      'slack.channel',
      "cannot be a template; give one channel's id, such as C0123456789. For several channels, make a webhook with its own jql for each",
    );
  const advice = jiraVariableAdvice(url);
  return [
    ...(advice ? [`In the URL, ${advice}.`] : []),
    ...(url.includes('${{') ? ['In the URL, the $ before {{…}} is sent too; leave it out.'] : []),
  ];
}

/** Checks the `{{…}}` tags in a URL. Gives warnings. */
function checkUrlTemplate(definition: Definition): string[] {
  const { url, events, notifyOnLeave, mirror, fields } = definition;
  if (!hasTag(url)) return [];
  if (!hasPlainOrigin(url))
    throw invalid('url', 'can have {{…}} only in its path and query, and not in its origin');
  let tags: Expression[];
  try {
    tags = [...tagsInPath(parseTemplate(url).nodes)];
  } catch (error) {
    throw error instanceof TemplateError ? invalid('url', error.message) : error;
  }
  const isLacking = ({ name }: Expression): boolean =>
    name.startsWith('issue.') && valueAt(LEAVE_NOTICE, name.split('.')) === undefined;
  const lacking = notifyOnLeave || mirror ? tags.find(isLacking) : undefined;
  const removed = fields && tags.find((tag) => isRemovedBy(fields, tag));
  return [
    ...pathWarnings(url, events, 'URL'),
    ...(removed
      ? [
          `fields leaves out {{${removed.name}}}, so every delivery fails unless that tag in the URL has a default.`,
        ]
      : []),
    ...(lacking
      ? [
          `A leave notice has only the issue's id and key, so it fails unless {{${lacking.name}}} in the URL has a default.`,
        ]
      : []),
  ];
}

/** Asks AWS with the admin function's own role, so the answer covers the grant as well. */
async function checkInAws(host: Host, definition: Definition): Promise<string[]> {
  const destination = parseDestination(definition);
  if (!('arn' in destination || 'bucket' in destination)) return [];
  const target = awsTargetOf(host, destination);
  const { arn } = target;
  const { s3 } = definition;
  const field = `${destination.kind}.${s3 ? 'bucket' : 'arn'}`;
  if (s3 && s3.bucket === host.env[envNames.bucket] && !host.destinationOptions)
    throw invalid(field, "is Hookwell's own bucket, which cannot be a destination");
  try {
    await target.describe({ abortSignal: AbortSignal.timeout(AWS_CHECK_MS) });
    return [];
  } catch (error) {
    const cause = causeOf(error);
    if (cause === 'missing')
      throw invalid(
        field,
        `does not exist, or was not granted. Create it, then ${howToGrant(arn)}`,
        'destination-not-found',
      );
    // Locally every destination counts as granted, and an emulator may not have the call.
    if (host.destinationOptions)
      return [`Hookwell could not check that ${arn} exists: ${messageOf(error)}`];
    if (cause === 'denied')
      throw invalid(
        field,
        `was not granted to Hookwell, or does not exist; ${howToGrant(arn)}`,
        'destination-not-granted',
      );
    throw new Problem(502, `AWS could not be asked about it: ${messageOf(error)}`, field);
  }
}

/** The script or the queue that a webhook sends to must be one of the host's team. */
export async function checkReferences(host: Host, { script, queue }: Definition): Promise<void> {
  if (script !== undefined && !(await scriptExists(host, script)))
    throw invalid('script', `no script is saved as "${script}"`);
  if (queue !== undefined && !(await queueStore(host).find(queue)))
    throw invalid('queue', `there is no queue named "${queue}"`);
}

/** Gives warnings. AWS is asked only about a new destination, so its outage cannot block other edits. */
async function checkDestinationExists(
  host: Host,
  definition: Definition,
  before?: StoredWebhook,
): Promise<string[]> {
  return before && receiverOf(before) === receiverOf(definition)
    ? []
    : checkInAws(host, definition);
}

/** A kind as a user writes it, such as `schedule` or `on: enter`. */
const nameOf = ({ key, value }: Rules): string => (value ? `${key}: ${value}` : `${key}`);

/** Refuses a definition that breaks a rule of one of its kinds. */
function checkKinds(definition: Definition): void {
  const has = (key: Key): boolean => isGiven(definition, key);
  if (!DESTINATION_KINDS.some(has)) {
    const others = DESTINATION_KINDS.filter((kind) => kind !== 'url').join(', ');
    throw invalid('url', `is required, unless one of these is given: ${others}`);
  }
  const chosen = rulesFor(kindsOf(definition));
  for (const rules of chosen) {
    const clash = rules.refuses.find(has);
    if (clash)
      throw invalid(
        clash,
        `cannot be given together with ${nameOf(rules)}; set one of them to null`,
      );
  }
  for (const rules of chosen) {
    const { needs = [], others, needsEvents, needsJson } = rules;
    const missing = needs.find((key) => !has(key));
    if (missing === 'events')
      throw invalid('events', 'is required, unless schedule or mirror is given');
    if (missing) throw invalid(missing, `is required with ${nameOf(rules)}`);
    for (const { key, value, owns = [] } of others) {
      const owned = owns.find(has);
      if (key && owned)
        throw invalid(key, `${value ? `must be ${value}` : 'is required'} with ${owned}`);
    }
    if (needsEvents && !needsEvents.types.every((type) => takesEventType(definition, type)))
      throw invalid('events', `must include ${needsEvents.words}`);
    if (needsJson && syntaxOf(definition.contentType) !== 'json')
      throw invalid('contentType', `must be JSON with ${nameOf(rules)}`);
  }
}

/** The rules that depend on what a key holds, and not only on whether it is given. */
function checkValues(definition: Definition): void {
  const { batch, url, contentType, reconcileSeconds } = definition;
  if (batch && hasTag(url))
    throw invalid('batch', 'cannot be used with {{…}} in url, since a batch goes to one address');
  if (batch && syntaxOf(contentType) !== 'json')
    throw invalid('batch', 'needs a JSON body, and contentType is not JSON');
  if (kindsOf(definition).body === 'preset' && !/^application\/json\b/i.test(contentType))
    throw invalid('contentType', 'must be application/json with a preset');
  if (reconcileSeconds && !typesTakenBy(definition.events ?? []).some(isRecoverable))
    throw invalid(
      'events',
      "must include an event that reconcileSeconds can recover, such as an issue's update or a comment",
    );
}

/** A Slack bot's template gives text, whatever the content type of the request that carries it. */
export function checkTemplateOf({
  template,
  contentType,
  slack,
  groupBy,
}: Pick<Definition, 'template' | 'contentType' | 'groupBy'> & { slack?: object }): void {
  if (template === undefined) return;
  checkTemplate(template, slack ? 'text/plain' : contentType);
  if (!slack) return;
  if (groupBy)
    throw invalid('groupBy', 'cannot be given together with template; set one of them to null');
  if (/^\s*\{\s*"/.test(template))
    throw invalid('template', "must be the message's text with slack, and not JSON");
}

/** The checks that need nothing but the definition, which `hookwell validate` makes too. Gives warnings. */
export function checkWithoutService(definition: Definition): string[] {
  const { events = [], template } = definition;
  checkKinds(definition);
  checkValues(definition);
  const warnings = [
    ...checkUnfilled(definition),
    ...checkUrlTemplate(definition),
    ...events.flatMap(eventWarnings),
  ];
  checkTemplateOf(definition);
  if (template !== undefined) warnings.push(...pathWarnings(template, events));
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

/** A webhook that is made again, as when a prune is reverted, gets a secret that its receiver does not have. */
async function newSecretWarnings(
  host: Host,
  { name, team, url, secret }: Definition,
): Promise<string[]> {
  if (url === undefined || secret !== undefined) return [];
  const [all, { webhooksById }] = await Promise.all([
    loadPastAndPresentWebhooks(host),
    loadConfig(host),
  ]);
  const wasDeleted = [...all.values()].some(
    (other) => other.name === name && other.team === team && !webhooksById.has(other.id),
  );
  return wasDeleted
    ? [
        'A webhook of this name was deleted, and this one gets a new signing secret. Receivers that check the old one will refuse its deliveries. To pin a secret, give the key secret, which a file writes as "secret: ${NAME}".',
      ]
    : [];
}

/** Whether an event would expire while an escalation is still waiting to send it. */
export const outlastsRetention = (waitMs: number, retentionDays: number): boolean =>
  waitMs >= retentionDays * DAY;

export function checkWait(
  { afterSeconds = 0 }: Pick<Definition, 'afterSeconds'>,
  retentionDays: number,
): void {
  if (outlastsRetention(afterSeconds * SECOND, retentionDays))
    throw invalid('afterSeconds', `must be shorter than retentionDays, which is ${retentionDays}`);
}

/** Checks all that the schema cannot. Jira is not asked again about a filter that it has already checked. */
export async function checkDefinition(
  host: Host,
  site: Site,
  definition: Definition,
  before?: StoredWebhook,
): Promise<{ filter?: Filter; warnings: string[] }> {
  const { jql, schedule, url, oauth, slack } = definition;
  const warnings = checkWithoutService(definition);
  if (schedule && JSON.stringify(schedule) !== JSON.stringify(before?.schedule))
    checkSchedule(schedule, host.clock.now());
  warnings.push(...(await checkDestinationExists(host, definition, before)));
  warnings.push(...(await scriptSiteWarnings(host, definition)));

  checkWait(definition, (await loadConfig(host)).settings.retentionDays);
  const urls = { url, 'oauth.tokenUrl': oauth?.tokenUrl, 'slack.apiUrl': slack?.apiUrl };
  warnings.push(...addressWarnings(host, urls));

  const isConnected = (await loadConnection(host, site)) !== undefined;
  const searching = SEARCHING_KEYS.find((key) => isGiven(definition, key) && !before?.[key]);
  if (searching && !isConnected && !isSelfTest(site.site))
    throw invalid(
      searching,
      `needs a Jira connection to search with; ${howToConnect(site)}`,
      'jira-not-connected',
    );
  warnings.push(...issueWarnings(site, definition, isConnected));
  warnings.push(
    ...(before ? chatWarnings(before, definition) : await newSecretWarnings(host, definition)),
  );

  if (jql === undefined) return { warnings };
  const unchanged = jql === before?.jql ? before.filter : undefined;
  const projects = (await loadOwnTeam(host))?.projects;
  const compiled = await (unchanged
    ? refreshFilter(host, site, unchanged, projects)
    : compileFilter(host, site, jql, projects));
  return { filter: compiled.filter, warnings: [...warnings, ...compiled.warnings] };
}
