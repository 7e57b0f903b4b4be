import type { ConnectionView } from '../admin/routes/jira.ts';
import { baseUrlOf, isCloudSite, isScoped } from '../jira/base-url.ts';
import type { Credentials } from '../jira/connection.ts';
import type { Registration } from '../jira/register.ts';
import { connectionRouteOf, DEFAULT_SITE } from '../jira/site.ts';
import { messageOf } from '../platform/problem.ts';
import { Failure, usageError } from './failure.ts';
import {
  askForAdmin,
  type EventsUrlOptions,
  findEventsUrl,
  loadRegistration,
  registerAt,
  UNREACHABLE,
} from './registration.ts';
import { rotateJiraSecret } from './rotation.ts';
import type { Session } from './session.ts';
import { commandFor, loadSite } from './sites.ts';
import { variable } from './terminal.ts';
import { oneLine } from './text.ts';

interface ConnectOptions
  extends EventsUrlOptions, Partial<Pick<Credentials, 'email' | 'deployment'>> {
  jiraUrl?: string;
  register: boolean;
  replace?: boolean;
}

function required(answer: string, howToGive: string): string {
  if (answer === '') throw usageError(howToGive);
  return answer;
}

async function askForCredentials(session: Session, options: ConnectOptions): Promise<Credentials> {
  const pasted = options.jiraUrl ?? (await session.ask("Jira's address:"));
  const baseUrl = baseUrlOf(required(pasted, "Give Jira's address: hookwell connect <jira-url>"));
  const isCloud = isCloudSite(baseUrl) || isScoped(baseUrl) || options.email !== undefined;
  const deployment = options.deployment ?? (isCloud ? 'cloud' : 'datacenter');
  const email =
    options.email ??
    (deployment === 'cloud' ? await session.ask("The e-mail address of the token's account:") : '');
  if (deployment === 'cloud' && !isScoped(baseUrl))
    required(email, "Give the address of the token's account as --email.");
  const token =
    variable(session.terminal.env, 'HOOKWELL_JIRA_TOKEN') ??
    (await session.ask('The token for Hookwell to search with:', { secret: true }));
  required(token, 'Set HOOKWELL_JIRA_TOKEN to the token for Hookwell to search with.');
  return { baseUrl, deployment, email: email || undefined, token };
}

const registered = ({ created, name, url }: Registration & { created: boolean }): string =>
  oneLine(`${created ? 'Registered' : 'Updated'} Jira's webhook "${name}", which sends to ${url}`);

/** Saves the connection, and shows what Jira then found wrong with existing webhooks. */
export async function saveJira(
  session: Session,
  credentials: Credentials,
  { site = DEFAULT_SITE, replace }: Pick<ConnectOptions, 'site' | 'replace'>,
): Promise<ConnectionView> {
  const { warnings = [], ...connection } = await session.api.call(
    `PUT ${connectionRouteOf(site)}`,
    { name: site, body: { ...credentials, replace } },
  );
  for (const warning of warnings) session.note(oneLine(warning));
  return connection;
}

export async function connect(session: Session, options: ConnectOptions): Promise<void> {
  const { api } = session;
  // Nobody should type a token for a service or a site that is not there.
  await loadSite(api, options.site);
  const credentials = await askForCredentials(session, options);
  const connection = await saveJira(session, credentials, options);
  const saved = `Saved the connection to ${connection.baseUrl}.`;
  if (!options.register) return session.show({ connection }, saved);

  try {
    const url = await findEventsUrl(session, connection, options);
    if (!url) throw new Failure(UNREACHABLE);
    const admin = (await askForAdmin(session, connection, 'use the same')) ?? {
      ...credentials,
      gatewayUrl: connection.gatewayUrl,
    };
    const registration = await registerAt(api, admin, url, options.site);
    session.show({ connection, registration }, `${saved}\n${registered(registration)}`);
  } catch (error) {
    throw new Failure(
      `${saved} The webhook is not registered: ${messageOf(error)}. Finish with ${commandFor('register', options.site)}.`,
    );
  }
}

async function prepareRegistration(
  session: Session,
  options: EventsUrlOptions,
): Promise<[Credentials, string]> {
  const { jira: connection } = await loadSite(session.api, options.site);
  if (!connection)
    throw new Failure(`No Jira connection is saved. Run ${commandFor('connect', options.site)}.`);
  const url = await findEventsUrl(session, connection, options);
  if (!url) throw usageError(UNREACHABLE);
  const admin = await askForAdmin(session, connection, 'cancel');
  if (!admin) throw usageError("Set HOOKWELL_JIRA_ADMIN_TOKEN to a Jira admin's token.");
  return [admin, url];
}

export async function register(session: Session, options: EventsUrlOptions): Promise<void> {
  const registration = await registerAt(
    session.api,
    ...(await prepareRegistration(session, options)),
    options.site,
  );
  session.show({ registration }, registered(registration));
}

export async function rotateInJira(
  session: Session,
  options: EventsUrlOptions & { overlap: boolean },
): Promise<void> {
  const { api } = session;
  const [admin, url] = await prepareRegistration(session, options);
  if (!(await loadRegistration(admin, url))) {
    throw new Failure(
      `Jira has no webhook for ${url}, so nothing was rotated. Give its address as --public-url, or use --no-register.`,
    );
  }
  // Register before rotating, for two reasons. It proves that we can change Jira's webhook. And a
  // rotation keeps only the previous secret valid, so Jira must not be left with an older one.
  await registerAt(api, admin, url, options.site);
  const { reply, oldValue } = await rotateJiraSecret(session, options);
  const registration = await registerAt(api, admin, url, options.site).catch((error: unknown) => {
    throw new Failure(
      `The secret was replaced, but Jira still has the old one, which ${oldValue}: ${messageOf(error)}. Finish with ${commandFor('register', options.site)}.`,
    );
  });
  session.show(
    { previousValidUntil: reply.previousValidUntil, registration },
    `Jira now signs with the new secret. The old one ${oldValue}.\n` +
      `A Forge forwarder needs the new one too: ${commandFor('jira-secret', options.site)} prints it.`,
  );
}
