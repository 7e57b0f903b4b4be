import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { jest } from '@jest/globals';
import Provider from 'oidc-provider';
import { listen } from '../../lib/platform/http/listen.ts';

const CLIENT = { clientId: 'hookwell', clientSecret: 'a client secret: 100% + more' };

/** The claims of each account, by its sign-in name. */
export const ACCOUNTS = {
  admin: { email: 'admin@example.com', email_verified: true, groups: ['staff', 'platform'] },
  reader: { email: 'reader@example.com', email_verified: true, groups: ['staff'] },
  guest: { email: 'Guest@Example.com', email_verified: true, groups: [] },
  impostor: { email: 'guest@example.com', email_verified: false, groups: ['guest@example.com'] },
};

const SIGN_IN_PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form><label>Account <input name="account"></label><button>Continue</button></form>`;

const signingKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;

/**
 * oidc-provider on loopback, with one client for the service at `serviceUrl`. Its sign-in page asks
 * only for an account's name. `configuration` is passed on to the library.
 */
export async function startProvider(serviceUrl: string, configuration: object = {}) {
  const server = createServer();
  const listening = await listen(server);
  const { url } = listening;
  // The library warns that it keeps its state in memory.
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  const provider = new Provider(url, {
    clients: [
      {
        client_id: CLIENT.clientId,
        client_secret: CLIENT.clientSecret,
        redirect_uris: [`${serviceUrl}/auth/callback`],
      },
    ],
    jwks: { keys: [signingKey.export({ format: 'jwk' })] },
    cookies: { keys: ['a key for tests'] },
    claims: { email: ['email', 'email_verified'], groups: ['groups'] },
    pkce: { required: () => true },
    // Some tests move the service's clock days ahead of the provider's.
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 30 * 86_400 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
    // The library's own pages load a font from the internet.
    features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
    renderError: (context, error) => void (context.body = error),
    ...configuration,
  });
  warn.mockRestore();

  async function interact(request, response) {
    const accountId = new URL(request.url, url).searchParams.get('account');
    if (accountId === null)
      return response.setHeader('content-type', 'text/html').end(SIGN_IN_PAGE);
    if (!(accountId in ACCOUNTS))
      return provider.interactionFinished(request, response, { error: 'access_denied' });
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  }
  const serve = provider.callback();
  const userinfo = { calls: 0, isDown: false };
  server.on('request', (request, response) => {
    if (request.url === '/me') userinfo.calls++;
    if (request.url === '/me' && userinfo.isDown) return void response.writeHead(503).end();
    void (request.url?.startsWith('/interaction/') ? interact : serve)(request, response);
  });

  const roles = { admin: ['platform'], read: ['staff', 'guest@example.com'] };
  return {
    url,
    userinfo,
    /** Makes the visitor's own session at the provider older. */
    async ageSession({ cookies }: { cookies: Map<string, string> }, seconds: number) {
      const session = await provider.Session.find(cookies.get('_session'));
      session.loginTs -= seconds;
      await session.persist();
    },
    stop: () => listening.close(),
    /** For `PUT /api/sso`. */ settings: { issuer: url, ...CLIENT, roles },
  };
}

/** Just enough of a browser to sign in: it keeps cookies, and follows redirects. */
export function createVisitor(serviceUrl: string) {
  const cookies = new Map<string, string>();

  async function request(
    url: string,
    { headers, ...init }: Omit<RequestInit, 'headers'> & { headers?: object } = {},
  ) {
    const cookie = [...cookies].map((pair) => pair.join('=')).join('; ');
    const reply = await fetch(url, {
      ...init,
      redirect: 'manual',
      headers: { cookie, ...headers },
    });
    for (const line of reply.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
      if (value) cookies.set(name, value);
      else cookies.delete(name);
    }
    return reply;
  }

  /** Goes as far as the provider's redirect, and returns the callback's URL. */
  async function visitProvider(account: string, query = '') {
    let url = `${serviceUrl}/auth/login${query}`;
    while (!url.startsWith(`${serviceUrl}/auth/callback`)) {
      const reply = await request(
        url.includes('/interaction/') ? `${url}?account=${account}` : url,
      );
      const location = reply.headers.get('location');
      if (!location) throw new Error(`${url} answered ${reply.status}: ${await reply.text()}`);
      url = new URL(location, url).href;
    }
    return url;
  }

  /** Calls the service with the cookies, by default as the console's page would. */
  async function api(
    method: string,
    path: string,
    body?: object,
    headers: object = { origin: serviceUrl },
  ) {
    const reply = await request(serviceUrl + path, { method, headers, body: JSON.stringify(body) });
    return { status: reply.status, body: reply.status === 204 ? undefined : await reply.json() };
  }

  const signIn = async (account: string, query?: string) =>
    request(await visitProvider(account, query));
  return { cookies, request, visitProvider, signIn, api };
}
