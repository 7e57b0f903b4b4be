import * as z from 'zod';
import { DEFAULT_SITE } from '../../jira/site.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { Problem } from '../../platform/problem.ts';
import { invokeScript, type RunRequest } from '../../features/scripts/invoke.ts';
import {
  type KeptRun,
  keptRun,
  listRuns,
  type ScriptRun,
  scriptRun,
} from '../../features/scripts/runs.ts';
import { type Script, scriptStore } from '../../features/scripts/store.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { fromCursor, type List, listOf, pageQuery, toCursor } from './paging.ts';
import { type Route, route } from './route.ts';
import { checkConnections, checkSize, connections, jiraWrite, site, source } from './scripts.ts';

const event = z.unknown().optional().describe('Stands in for a delivery, as the `event` global');

async function runNow(
  host: Host,
  script: RunRequest['script'],
  event: unknown,
): Promise<ScriptRun> {
  const outcome = await invokeScript(host, {
    script,
    event,
    runId: randomId(host),
    trigger: 'manual',
  });
  if (outcome.kind === 'ran') return outcome.run;
  throw new Problem(503, outcome.cause + (outcome.mayHaveRun ? '. The script may have run' : ''));
}

async function loadRuns(
  host: Host,
  script: Script | undefined,
  { cursor, limit }: { cursor?: string; limit: number },
): Promise<List<KeptRun>> {
  const after = fromCursor(cursor, z.string().max(100));
  const { items, next } = await listRuns(host, script, { limit, after });
  return { items, cursor: toCursor(next) };
}

export const scriptRunRoutes: Route[] = [
  route(
    {
      method: 'post',
      path: '/api/scripts/run',
      operationId: 'runUnsavedScript',
      summary: 'Run source without saving it',
      body: z.strictObject({
        source,
        jiraWrite: jiraWrite.default(false),
        connections: connections.default([]),
        site: site.default(DEFAULT_SITE),
        event,
      }),
      reply: scriptRun,
    },
    async ({ host, body: { event, ...script } }) => {
      checkSize(script.source);
      await checkConnections(host, script.connections);
      await requireSite(host, script.site, 'site');
      return runNow(host, script, event);
    },
  ),
  route(
    {
      method: 'get',
      path: '/api/script-runs',
      operationId: 'listUnsavedScriptRuns',
      summary: 'List the runs of source that was not saved, newest first',
      query: z.object(pageQuery),
      reply: listOf(keptRun),
    },
    ({ host, query }) => loadRuns(host, undefined, query),
  ),
  route(
    {
      method: 'post',
      path: '/api/scripts/{name}/run',
      summary: 'Run a saved script now',
      body: z.strictObject({ event }),
      reply: scriptRun,
    },
    async ({ host, params, body }) =>
      runNow(host, (await scriptStore(host).get(params.name)).name, body.event),
  ),
  route(
    {
      method: 'get',
      path: '/api/scripts/{name}/runs',
      summary: "List a script's runs, newest first",
      query: z.object(pageQuery),
      reply: listOf(keptRun),
    },
    async ({ host, params, query }) =>
      loadRuns(host, await scriptStore(host).get(params.name), query),
  ),
];
