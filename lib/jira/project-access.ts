// Asks Jira about a project: its key and name, and whether the token can see its issues.
import type { Host } from '../platform/host.ts';
import { idAt, own } from '../platform/json.ts';
import type { Jira } from './client.ts';
import { JiraUnavailable } from './errors.ts';
import type { Issue } from './events/body.ts';
import { failureOf } from './http.ts';
import { patientJira } from './reader.ts';
import { searchPages } from './search.ts';
import type { Site } from './site.ts';

/**
 * - `hidden`: the project is deleted, or the token may not browse it.
 * - `unproven`: Jira says that the token may browse it, but shows it no issue of anyone else's.
 */
export type ProjectAccess = 'browsable' | 'archived' | 'hidden' | 'unproven';

const ROLES = ['reporter', 'assignee'];
const MAX_ISSUES_READ = 1000;

const userIdOf = (user: unknown): string | undefined =>
  idAt(user, 'accountId') ?? idAt(user, 'key');

const peopleOn = (issue: Issue): string[] =>
  ROLES.flatMap((role) => userIdOf(own(issue, 'fields', role)) ?? []);

/** Undefined if Jira refuses. */
async function read(jira: Jira, path: string): Promise<unknown> {
  const reply = await jira.call({ method: 'GET', path: `/rest/api/2/${path}` });
  if (reply.status === 200) return reply.body;
  if ([400, 401, 403, 404].includes(reply.status)) return undefined;
  throw failureOf(reply, 'a request about a project');
}

/** Undefined if the project is deleted, or hidden from the token. */
export const fetchProject = (jira: Jira, id: string): Promise<unknown> =>
  read(jira, `project/${encodeURIComponent(id)}`);

/**
 * Whether a search shows an issue that the token's account neither reported nor is assigned. A
 * scoped token may not be told its account, which could then be anyone who is on every issue.
 */
async function showsOthersIssues(
  jira: Jira,
  projectKey: string,
  accountId: string | undefined,
): Promise<boolean> {
  const jql = `project = ${JSON.stringify(projectKey)} ORDER BY created DESC`;
  let possibleAccounts = accountId === undefined ? undefined : [accountId];
  let issuesRead = 0;
  try {
    for await (const { issues } of searchPages(jira, { jql, fields: ROLES })) {
      for (const people of issues.map(peopleOn))
        possibleAccounts = (possibleAccounts ?? people).filter((id) => people.includes(id));
      if (possibleAccounts?.length === 0) return true;
      issuesRead += issues.length;
      if (issuesRead >= MAX_ISSUES_READ) break;
    }
  } catch (error) {
    // Data Center rejects a search that names a project which the token cannot see.
    if (!(error instanceof JiraUnavailable && error.reason === 'query')) throw error;
  }
  return false;
}

/** Throws `JiraUnavailable` if Jira gives no clear answer. */
export async function askProjectAccess(
  host: Host,
  site: Site,
  projectKey: string,
): Promise<ProjectAccess> {
  const jira = await patientJira(host, site);
  const key = encodeURIComponent(projectKey);
  if (own(await read(jira, `project/${key}`), 'archived') === true) return 'archived';
  // An admin can read a project without being allowed to browse its issues, so ask for the permission.
  const mine = await read(jira, `mypermissions?projectKey=${key}&permissions=BROWSE_PROJECTS`);
  if (own(mine, 'permissions', 'BROWSE_PROJECTS', 'havePermission') !== true) return 'hidden';
  // Jira also says yes where only reporters, assignees or a service desk's customers may browse.
  const accountId = userIdOf(await read(jira, 'myself'));
  return (await showsOthersIssues(jira, projectKey, accountId)) ? 'browsable' : 'unproven';
}
