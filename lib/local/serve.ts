// `npm start`: reads the options, starts the runtime, and says how to use it.
import { once } from 'node:events';
import { relative, resolve } from 'node:path';
import * as z from 'zod';
import { envNames, type SecretName } from '../platform/aws/resources.ts';
import type { Host } from '../platform/host.ts';
import { parseRanges } from '../platform/http/addresses.ts';
import { messageOf } from '../platform/problem.ts';
import { DEFAULT_FOLDER, recordAddress } from './address.ts';
import { LOOPBACK_RANGES } from './aws/environment.ts';
import { loadFunctions } from './functions.ts';
import { interruption } from './interrupt.ts';
import { type RuntimeOptions, startRuntime } from './runtime.ts';
import { StartError } from './start-errors.ts';
import { type GivenSecrets, secretFile } from './vault.ts';

const shellWord = (text: string): string =>
  /^[\w./][\w./-]*$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

/** What `serve` prints. It says where the secrets are, and never what they are. */
function greeting(url: string, folder: string, given: GivenSecrets = {}): string {
  function fileOf(name: SecretName): string {
    const file = secretFile(folder, name);
    return relative('.', file).startsWith('..') ? file : relative('.', file);
  }
  const token = given.adminToken
    ? '$HOOKWELL_ADMIN_TOKEN'
    : `$(cat ${shellWord(fileOf('adminToken'))})`;
  const call = (path: string, body?: object): string =>
    `  curl ${url}/api/${path} -H "Authorization: Bearer ${token}"` +
    (body
      ? ` \\\n    -H 'Content-Type: application/json' \\\n    -d '${JSON.stringify(body)}'`
      : '');
  return `Hookwell is listening on ${url}

  Console       ${url}/
  Jira webhook  ${url}/jira/events
  Admin token   in ${given.adminToken ? 'HOOKWELL_ADMIN_TOKEN' : fileOf('adminToken')}
  Jira secret   in ${given.jiraSecret ? 'HOOKWELL_JIRA_SECRET' : fileOf('jiraSecret')}
  Data          ${folder}

In another terminal, add a webhook, with the URL of your own receiver:

${call('webhooks', { name: 'hello', url: 'http://127.0.0.1:3000/', events: ['custom:hello'], immediate: true })}

Send it an event, and see how the delivery went:

${call('events', { eventType: 'custom:hello', elementId: '1', data: { text: 'Hello' } })}
${call('logs')}

Ctrl-C stops Hookwell.`;
}

const ranges = z.string().superRefine((text, context) => {
  try {
    parseRanges(text);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

const isPort = (text: string): boolean => /^\d+$/.test(text) && Number(text) <= 65_535;

const variables = z.object({
  HOOKWELL_PORT: z
    .string()
    .refine(isPort, 'must be a whole number from 0 to 65535')
    .default('8787'),
  HOOKWELL_DATA: z.string().default(DEFAULT_FOLDER),
  HOOKWELL_ADMIN_TOKEN: z
    .string()
    .regex(/^[!-~]+$/, 'must be ASCII with no spaces, since it travels in a header')
    .optional(),
  HOOKWELL_JIRA_SECRET: z.string().optional(),
  HOOKWELL_DESTINATION_ENDPOINT: z
    .url({ protocol: /^https?$/, error: 'must be an http: or https: URL' })
    .optional(),
  [envNames.allowTargets]: ranges.default(LOOPBACK_RANGES),
  [envNames.adminRanges]: ranges.optional(),
  [envNames.schedulerOnly]: z.enum(['true', 'false'], 'must be true or false').optional(),
});

/** Reads the user's variables. Space around a value is dropped, and an empty one counts as unset. */
export function optionsFrom(given: Host['env']): RuntimeOptions & { folder: string } {
  const trimmed = Object.entries(given).map(([name, value]) => [name, value?.trim() || undefined]);
  const { data, error } = variables.safeParse(Object.fromEntries(trimmed));
  if (error)
    throw new StartError(
      error.issues.map(({ path, message }) => `${path.join()}: ${message}`).join('\n'),
    );
  const { HOOKWELL_PORT, HOOKWELL_DATA, HOOKWELL_ADMIN_TOKEN, HOOKWELL_JIRA_SECRET, ...rest } =
    data;
  const { HOOKWELL_DESTINATION_ENDPOINT: destinationEndpoint, ...env } = rest;
  return {
    port: Number(HOOKWELL_PORT),
    folder: resolve(HOOKWELL_DATA),
    secrets: { adminToken: HOOKWELL_ADMIN_TOKEN, jiraSecret: HOOKWELL_JIRA_SECRET },
    destinationEndpoint,
    env,
  };
}

/** Runs the service until it is interrupted. */
export async function serve(): Promise<void> {
  const options = optionsFrom(process.env);
  const interrupted = once(interruption(), 'abort');
  await loadFunctions();
  const runtime = await startRuntime(options);
  const forgetAddress = recordAddress(options.folder, runtime.url);
  console.log(greeting(runtime.url, options.folder, options.secrets));
  await interrupted;
  forgetAddress();
  await runtime.stop();
  console.log('\nHookwell has stopped. Waiting deliveries are kept for the next start.');
}
