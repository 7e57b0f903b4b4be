import type { Host } from '../platform/host.ts';
import { isObject } from '../platform/json.ts';
import { savedJira } from './client.ts';
import { failureOf, isNotShown } from './http.ts';
import { isMarkedRestricted } from './restriction.ts';
import { shareAnswers } from './shared-answers.ts';
import type { Site } from './site.ts';

type Visibility = 'open' | 'restricted' | 'hidden';

/**
 * Asks whether a service desk's comment is internal, for an event that arrived at `receivedAt`.
 * `hidden` means deleted, or not for the token to see. Throws `JiraUnavailable`.
 */
export async function askCommentVisibility(
  host: Host,
  site: Site,
  issueId: string,
  commentId: string,
  receivedAt: number,
): Promise<Visibility> {
  if (!/^\d+ \d+$/.test(`${issueId} ${commentId}`)) return 'hidden';
  const jira = await savedJira(host, site);
  async function ask(): Promise<Map<string, Visibility>> {
    const path = `/rest/api/2/issue/${issueId}/comment/${commentId}?expand=properties`;
    const reply = await jira.call({ method: 'GET', path });
    if (isNotShown(reply)) return new Map([[commentId, 'hidden']]);
    // A proxy's login page has no mark of a restriction either.
    if (reply.status !== 200 || !isObject(reply.body))
      throw failureOf(reply, 'a request for a comment');
    return new Map([[commentId, isMarkedRestricted(reply.body) ? 'restricted' : 'open']]);
  }
  const answers = await shareAnswers(host, jira, { name: 'comment', ask }, [
    { id: commentId, receivedAt },
  ]);
  return answers.get(commentId) as Visibility;
}
