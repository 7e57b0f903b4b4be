import type { ConnectionView } from '../../admin/routes/jira.ts';
import type { SiteView } from '../../admin/routes/sites.ts';
import { webhookEventsOf } from '../../jira/webhook-events.ts';
import { counted } from '../../platform/words.ts';
import type { Api } from '../api.ts';
import {
  askForAdmin,
  type EventsUrlOptions,
  findEventsUrl,
  loadRegistration,
  UNREACHABLE,
} from '../registration.ts';
import type { Session } from '../session.ts';
import { commandFor } from '../sites.ts';
import { fail, ok, type Outcome, skip, warn } from './outcome.ts';

export async function checkConnection(
  api: Api,
  { name: site, jira: connection }: SiteView,
): Promise<Outcome> {
  const connect = commandFor('connect', site);
  if (!connection)
    return warn('None is saved. Schedules, backfill and some filters need one.', `Run ${connect}.`);
  const { status, error = '' } = await api.call('GET /sites/{name}/jira/check', { name: site });
  if (status === 'ok') return ok(`${connection.baseUrl} accepts the saved token.`);
  const changed = status === 'refused' ? 'token' : 'address';
  return fail(`${error}.`, `If the ${changed} has changed, run ${connect}.`);
}

export async function checkRegistration(
  session: Session,
  connection: ConnectionView | undefined,
  options: EventsUrlOptions,
): Promise<Outcome> {
  if (!connection) return skip('It needs a Jira connection.');
  const url = await findEventsUrl(session, connection, options);
  if (!url) return skip(`${UNREACHABLE}.`);
  const admin = await askForAdmin(session, connection, 'skip');
  if (!admin) return skip("It needs a Jira admin's token, in HOOKWELL_JIRA_ADMIN_TOKEN.");

  const register = `Run ${commandFor('register', options.site)}.`;
  const found = await loadRegistration(admin, url);
  if (!found) return fail(`Jira has no webhook for ${url}.`, register);
  const webhook = `Jira's webhook "${found.name}"`;
  if (!found.enabled) return fail(`${webhook} is disabled.`, register);
  if (found.signed === false)
    return fail(`${webhook} has no secret, so its events are refused.`, register);
  const missing = webhookEventsOf(connection.deployment).filter(
    (name) => !found.events.includes(name),
  );
  return missing.length > 0
    ? warn(
        `${webhook} leaves out ${counted(missing.length, 'event')}, such as ${missing[0]}.`,
        register,
      )
    : ok(`${webhook} sends every event to ${url}.`);
}
