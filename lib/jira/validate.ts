import { own } from '../platform/json.ts';
import type { Jira } from './client.ts';
import { errorMessagesIn, failureOf } from './http.ts';
import { fetchDataCenterPage, namesMissingIssue } from './search-page.ts';

/** The errors that Jira finds in a query. Naming an issue that does not exist is not an error. */
export async function askForQueryErrors(jira: Jira, jql: string): Promise<string[]> {
  const reply =
    jira.deployment === 'cloud'
      ? await jira.call({
          method: 'POST',
          path: '/rest/api/2/jql/parse?validation=strict',
          body: { queries: [jql] },
        })
      : await fetchDataCenterPage(jira, { jql, fields: ['id'] }, 0, 0);
  if (reply.status !== 200 && reply.status !== 400) throw failureOf(reply, 'the check');
  return [own(reply.body, 'queries') ?? reply.body]
    .flat()
    .flatMap(errorMessagesIn)
    .filter((message) => !namesMissingIssue(message));
}
