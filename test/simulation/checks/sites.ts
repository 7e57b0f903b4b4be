import { type Check, rule } from './rule.ts';
import { idOf, kept, logOf } from './queries.ts';

const ownRequests = rule('sitesStayApart/a request names its site, and has nothing from the other');
const ownRows = rule('sitesStayApart/a log row names its site');

/** Every other check runs for each site as well, against that site's Jira alone. */
export const sitesStayApart: Check = function* (run, hook) {
  if (!run.plan.secondSite) return;
  const { name, jira } = run.site;
  if (!kept(hook, ['site'])) return;
  for (const request of [...hook.requests, ...hook.lists]) {
    const origins = new Set(request.text.match(/https:\/\/(jira|second)\.example\.com/g));
    origins.delete(jira.siteUrl);
    yield ownRequests(
      request.body.hookwell.site === name && origins.size === 0,
      `${idOf(request)} names ${request.body.hookwell.site} and [${[...origins].join()}]`,
    );
  }
  for (const { id, site } of logOf(run, hook)) yield ownRows(site === name, `${id} names ${site}`);
};
