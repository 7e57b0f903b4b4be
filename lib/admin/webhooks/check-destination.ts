// Checks that a webhook's destination can be reached: that its URL can be filled in, or that it exists.
import { awsTargetOf } from '../../destinations/aws-targets.ts';
import { causeOf, howToGrant } from '../../destinations/aws.ts';
import { hasPlainOrigin, hasTag, tagsInPath } from '../../destinations/url-template.ts';
import { queueStore } from '../../features/queues/queue.ts';
import { scriptExists } from '../../features/scripts/store.ts';
import { isCustomFieldId } from '../../jira/field-names.ts';
import { canonicalField } from '../../jira/fields.ts';
import { pathWarnings } from '../../payloads/templates/check.ts';
import { TemplateError } from '../../payloads/templates/errors.ts';
import type { Expression } from '../../payloads/templates/expression.ts';
import { parseTemplate } from '../../payloads/templates/parse.ts';
import { valueAt } from '../../payloads/templates/scope.ts';
import { envNames } from '../../platform/aws/resources.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid, messageOf, Problem } from '../../platform/problem.ts';
import type { Definition } from '../../webhooks/definition.ts';
import { receiverOf } from '../../webhooks/destination.ts';
import { headerValueOf } from '../../webhooks/headers.ts';
import type { StoredWebhook } from '../../webhooks/stored.ts';
import { parseDestination } from '../../webhooks/webhook.ts';

const AWS_CHECK_MS = 5 * SECOND;

/** All that a leave notice says about an issue. */
const LEAVE_NOTICE = { issue: { id: '1', key: 'A-1' } };

/** A custom field may be listed by its name, which only Jira can match to its id. */
function isRemovedBy(fields: string[], { name }: Expression): boolean {
  const field = /^issue\.fields\.(\w+)/.exec(name)?.[1];
  if (field === undefined || isCustomFieldId(field)) return false;
  return !fields.some((listed) => canonicalField(listed) === canonicalField(field));
}

/** Checks the `{{…}}` tags in a URL. Gives warnings. */
export function checkUrlTemplate(definition: Definition): string[] {
  const { url, headers = {}, notifyOnLeave, mirror, fields } = definition;
  const templated = Object.entries(headers).find(([, header]) =>
    hasTag(headerValueOf(header)),
  )?.[0];
  if (templated)
    throw invalid(`headers.${templated}`, "cannot be a template; only a URL's path and query can");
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
    ...pathWarnings(url),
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

/** Gives warnings. AWS is asked only about a new destination, so its outage cannot block other edits. */
export async function checkDestinationExists(
  host: Host,
  definition: Definition,
  before?: StoredWebhook,
): Promise<string[]> {
  const { script, queue } = definition;
  if (script !== undefined && !(await scriptExists(host, script)))
    throw invalid('script', `no script is saved as "${script}"`);
  if (queue !== undefined && !(await queueStore(host).find(queue)))
    throw invalid('queue', `there is no queue named "${queue}"`);
  return before && receiverOf(before) === receiverOf(definition)
    ? []
    : checkInAws(host, definition);
}
