import * as z from 'zod';
import { DEFAULT_SITE } from '../../jira/site.ts';
import type { Host } from '../../platform/host.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { KB } from '../../platform/sizes.ts';
import { queuesConsumedBy, restartConsumer } from '../../features/queues/queue.ts';
import { connectionStore } from '../../features/scripts/connection.ts';
import { MAX_SOURCE_BYTES } from '../../features/scripts/limits.ts';
import { syntaxFaultOf } from '../../features/scripts/source.ts';
import { type Script, scriptStore } from '../../features/scripts/store.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { sendsTo } from '../../webhooks/webhook.ts';
import { refuseIfUsed } from '../webhooks/in-use.ts';
import { definitionName } from './definition-name.ts';
import { listOf, pageByName, pageQuery } from './paging.ts';
import { type Route, route } from './route.ts';

export const source = z.string().describe('JavaScript: the body of an async function');
export const jiraWrite = z.boolean().describe('Whether `requestJira` may change Jira');
export const site = definitionName.describe('The Jira site that `requestJira` calls');
export const connections = z
  .array(definitionName)
  .max(50)
  .describe('The names of the connections that `request` may use');

export const newScript = z.strictObject({
  name: definitionName,
  source,
  jiraWrite: jiraWrite.default(false),
  connections: connections.default([]),
  site: site.default(DEFAULT_SITE),
});
const scriptView = z.object({ name: z.string(), source, jiraWrite, connections, site });

export type ScriptView = z.infer<typeof scriptView>;

const viewOf = (script: Script): ScriptView =>
  scriptView.parse({ connections: [], site: DEFAULT_SITE, ...script });

export function checkSize(text: string): void {
  if (Buffer.byteLength(text) > MAX_SOURCE_BYTES)
    throw new Problem(
      413,
      `is over the source size limit of ${MAX_SOURCE_BYTES / KB} KB`,
      'source',
    );
}

export function checkSource(text: string): void {
  checkSize(text);
  const fault = syntaxFaultOf(text);
  if (fault) throw invalid('source', fault.error);
}

export async function checkConnections(host: Host, names: string[]): Promise<void> {
  for (const name of names) {
    if (!(await connectionStore(host).find(name)))
      throw invalid('connections', `there is no connection named "${name}"`);
  }
}

export const scriptRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/scripts',
      summary: 'List scripts',
      query: z.object(pageQuery),
      reply: listOf(scriptView),
    },
    async ({ host, query }) => pageByName((await scriptStore(host).all()).map(viewOf), query),
  ),
  route(
    {
      method: 'post',
      path: '/api/scripts',
      summary: 'Save a script',
      body: newScript,
      reply: scriptView,
      status: 201,
    },
    async ({ host, body }) => {
      checkSource(body.source);
      await checkConnections(host, body.connections);
      await requireSite(host, body.site, 'site');
      return viewOf(await scriptStore(host).create(body));
    },
  ),
  route(
    {
      method: 'get',
      path: '/api/scripts/{name}',
      summary: 'Read a script',
      reply: scriptView,
      hasETag: true,
    },
    async ({ host, params, etag }) => etag.set(viewOf(await scriptStore(host).get(params.name))),
  ),
  route(
    {
      method: 'patch',
      path: '/api/scripts/{name}',
      summary: 'Change a script, and restart it on the queues that it consumes',
      body: z
        .strictObject({
          name: z.string(),
          source,
          jiraWrite: jiraWrite.nullable(),
          connections: connections.nullable(),
          site: site.nullable(),
        })
        .partial(),
      reply: scriptView,
      hasETag: true,
    },
    async ({ host, params: { name }, body, etag }) => {
      if ((body.name ?? name) !== name) throw invalid('name', 'cannot be changed');
      checkSource(body.source ?? '');
      await checkConnections(host, body.connections ?? []);
      if (body.site) await requireSite(host, body.site, 'site');
      const script = await scriptStore(host).change(name, (was) => {
        etag.check(viewOf(was));
        return {
          ...was,
          source: body.source ?? was.source,
          site: body.site === null ? DEFAULT_SITE : (body.site ?? was.site ?? DEFAULT_SITE),
          jiraWrite: body.jiraWrite === undefined ? was.jiraWrite : (body.jiraWrite ?? false),
          connections: body.connections === undefined ? was.connections : (body.connections ?? []),
        };
      });
      for (const queue of await queuesConsumedBy(host, name))
        await restartConsumer(host, queue.name);
      return etag.set(viewOf(script));
    },
  ),
  route(
    { method: 'delete', path: '/api/scripts/{name}', summary: 'Delete a script that nothing uses' },
    async ({ host, params: { name } }) => {
      const script = await scriptStore(host).get(name);
      refuseIfUsed('script', {
        queue: await queuesConsumedBy(host, name),
        webhook: (await loadConfig(host)).webhooks.filter((each) => sendsTo(each, 'script', name)),
      });
      await scriptStore(host).delete(script);
    },
  ),
];
