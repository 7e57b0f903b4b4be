import { SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { idAt } from '../platform/json.ts';
import { invalid, Problem } from '../platform/problem.ts';
import { baseUrlOf, gatewayUrlOf, isCloudSite, isScoped } from './base-url.ts';
import { type Jira, jiraAt } from './client.ts';
import type { Connection, Credentials } from './connection.ts';
import { type JiraUnavailable, unlessUnavailable } from './errors.ts';
import { loadInstanceId } from './identity.ts';
import { searchAll } from './search.ts';

const TIMEOUT_MS = 8 * SECOND;
const SCOPES = 'read:jira-work and read:jira-user';

/** Trims and normalises credentials that a user has pasted. */
export function cleanCredentials({ baseUrl, deployment, email, token }: Credentials): Credentials {
  const clean = {
    baseUrl: baseUrlOf(baseUrl),
    deployment,
    // Data Center's personal access tokens are bearer tokens, so any e-mail address is ignored.
    email: (deployment === 'cloud' && email?.trim()) || undefined,
    token: token
      .trim()
      .replace(/^bearer\s+/i, '')
      .replace(/[\s\u200b]/g, ''),
  };
  if (!/^[!-~]+$/.test(clean.token))
    throw invalid('token', 'is empty, or has characters that no token has');
  if (deployment !== 'cloud' && (isCloudSite(clean.baseUrl) || isScoped(clean.baseUrl))) {
    throw invalid('deployment', 'must be "cloud" for this Jira');
  }
  if (deployment === 'cloud' && !clean.email && !isScoped(clean.baseUrl)) {
    throw invalid(
      'email',
      'is required for Jira Cloud: the address of the account that owns the token',
    );
  }
  return clean;
}

/**
 * Failure is tolerated: a token's scopes may not cover this call, and Hookwell needs only search.
 */
async function loadServerInfo(jira: Jira): Promise<unknown> {
  const asked = jira.call({ method: 'GET', path: '/rest/api/2/serverInfo' });
  return (await unlessUnavailable(asked, () => undefined))?.body;
}

/** Why the token cannot search, or undefined if it can. */
function findSearchFailure(jira: Jira): Promise<JiraUnavailable | undefined> {
  const search = searchAll(jira, { jql: 'key = INVALID-0', fields: ['id'] });
  return unlessUnavailable(
    search.then(() => undefined),
    (failure) => failure,
  );
}

/** Proves that the token can search, and learns the Jira's URL and id. Throws a `Problem` if not. */
export async function checkConnection(
  host: Host,
  pasted: Credentials,
): Promise<Connection & { instanceId?: string }> {
  const credentials = cleanCredentials(pasted);
  const { baseUrl, deployment } = credentials;
  const jira = jiraAt(host, credentials, { timeoutMs: TIMEOUT_MS });

  const [info, instanceId] = await Promise.all([
    loadServerInfo(jira),
    loadInstanceId(jira, baseUrl),
  ]);
  const type = idAt(info, 'deploymentType');
  const actual = type === 'Cloud' ? 'cloud' : 'datacenter';
  if (type && actual !== deployment)
    throw invalid('deployment', `must be "${actual}" for this Jira`);

  const failure = await findSearchFailure(jira);
  // The token may be scoped. One that was given for any other host must not be sent to Atlassian.
  if (failure?.reason === 'credentials' && isCloudSite(baseUrl) && instanceId) {
    const scoped = { ...credentials, gatewayUrl: gatewayUrlOf(instanceId) };
    const atGateway = await findSearchFailure(jiraAt(host, scoped, { timeoutMs: TIMEOUT_MS }));
    if (!atGateway) return { ...scoped, instanceId, siteUrl: baseUrl };
    refuse({
      reason: atGateway.reason === 'throttled' ? 'throttled' : 'credentials',
      message: `${failure.message}. It was also tried as a scoped token, which needs ${SCOPES}, at Atlassian's gateway: ${atGateway.message}`,
    });
  }
  if (failure) refuse(failure);

  const claimed = URL.parse(idAt(info, 'baseUrl') ?? '');
  const told =
    claimed?.protocol.match(/^https?:$/) && (claimed.origin + claimed.pathname).replace(/\/+$/, '');
  return { ...credentials, instanceId, siteUrl: told ?? (isScoped(baseUrl) ? undefined : baseUrl) };
}

function refuse({ reason, message }: Pick<JiraUnavailable, 'reason' | 'message'>): never {
  if (reason === 'throttled') throw new Problem(503, `${message}. Nothing was saved`);
  if (reason !== 'credentials') throw invalid('baseUrl', message);
  throw invalid('token', `${message}. Check the email and the deployment too`);
}
