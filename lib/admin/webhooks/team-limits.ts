// Refuses a save that asks for more than its team is allowed. Each limit is applied again whenever a
// request leaves, since the team may have changed, and a host name can lead to any address.
import { awsTargetOf } from '../../destinations/aws-targets.ts';
import { whyNotTeams } from '../../destinations/aws.ts';
import { checkTeamClauses } from '../../jira/jql/team-clauses.ts';
import type { Host } from '../../platform/host.ts';
import { parseRanges, TEAM_ADVICE, whyUrlForbidden } from '../../platform/http/addresses.ts';
import { invalid } from '../../platform/problem.ts';
import { loadOwnTeam } from '../../webhooks/config.ts';
import type { Definition } from '../../webhooks/definition.ts';
import { parseDestination } from '../../webhooks/webhook.ts';

const CODE = 'outside-team';

/** `urls` has each URL by the name of its field. It does nothing if the host has no team. */
export async function checkTeamMayCall(
  host: Host,
  urls: Record<string, string | undefined>,
): Promise<void> {
  const team = await loadOwnTeam(host);
  for (const [field, url] of Object.entries(urls)) {
    const cause = team && url && whyUrlForbidden(url, parseRanges(team.allowTargets.join()));
    if (cause) throw invalid(field, `${cause}; ${TEAM_ADVICE}`, CODE);
  }
}

/**
 * Checks only the keys in `changed`, or all of them if the team is new to the webhook. So a webhook
 * whose team has since lost a permission can still be disabled or repaired.
 */
export async function checkTeamAllows(
  host: Host,
  definition: Definition,
  changed: string[],
): Promise<void> {
  const team = await loadOwnTeam(host);
  if (!team) return;
  const isNew = (key: keyof Definition): boolean =>
    changed.includes(key) || changed.includes('team');
  const { includeRestricted, jql, url, oauth, slack } = definition;
  if (includeRestricted && isNew('includeRestricted') && !team.allowRestricted)
    throw invalid(
      'includeRestricted',
      `is not allowed for the team "${team.name}"; an admin can set its allowRestricted`,
      CODE,
    );
  // New JQL is checked when it is compiled.
  if (jql !== undefined && changed.includes('team') && !changed.includes('jql'))
    await checkTeamClauses(host, team, team.projects, jql);
  await checkTeamMayCall(host, {
    url: isNew('url') ? url : undefined,
    'oauth.tokenUrl': isNew('oauth') ? oauth?.tokenUrl : undefined,
    'slack.apiUrl': isNew('slack') ? slack?.apiUrl : undefined,
  });
  const destination = parseDestination(definition);
  if (!('arn' in destination || 'bucket' in destination) || !isNew(destination.kind)) return;
  const cause = whyNotTeams(team, awsTargetOf(host, destination).arn);
  if (cause) throw invalid(destination.kind, cause, CODE);
}
