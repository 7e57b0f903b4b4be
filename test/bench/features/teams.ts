// Teams, their files, and the sessions of their members.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startSession } from '../../../lib/admin/access/sessions.ts';
import { saveSso } from '../../../lib/admin/access/sso-settings.ts';
import type { Course } from './course.ts';
import { type Sizes, times } from './stock.ts';

const namesOf = (count: number, prefix: string) =>
  Array.from({ length: count }, (_, n) => `${prefix}${n}`);

/** Leaves the team `team-0`, which has many webhooks, among many teams that have none. */
export async function teams(course: Course, sizes: Sizes) {
  const { ok, once, get, command, page, hookwell, sink, jira, folder } = course;
  const file = join(folder, 'teams.yaml');
  const run = (name: string, size: keyof Sizes, ...args: string[]) =>
    once(`hookwell ${name}`, size, () => hookwell(...args));
  const [names, projects] = [namesOf(sizes.teams, 'team-'), namesOf(sizes.teams, 'T')];
  jira.populate(projects.length, (n) => ({ project: projects[n] }));

  const allowTargets = ['127.0.0.0/8'];
  const all = names.map((name, n) => [name, { projects: [projects[n]], allowTargets }]);
  await writeFile(file, JSON.stringify({ teams: Object.fromEntries(all) }));
  await run('apply, which creates teams', 'teams', 'apply', file);
  await run('export, with teams', 'teams', 'export', '-o', file);
  await run('apply, with teams and no change', 'teams', 'apply', file);
  await get('/api/teams?limit=1000', 'teams');
  await command('teams list', 'teams');
  await page('settings/teams', 'teams');

  const hooks = namesOf(sizes.teamWebhooks, 'hook-');
  const definition = { url: sink.url, events: ['issue'], jql: 'project = T0' };
  const webhooks = Object.fromEntries(hooks.map((name) => [name, definition]));
  await writeFile(file, JSON.stringify({ team: 'team-0', webhooks }));
  await run("apply, which creates a team's webhooks", 'teamWebhooks', 'apply', file);
  await run('export --team', 'teamWebhooks', 'export', '--team', 'team-0', '-o', file);
  await writeFile(file, (await readFile(file, 'utf8')).replaceAll('= T0', '$& AND type = Task'));
  await run("apply, which changes a team's webhooks", 'teamWebhooks', 'apply', file);
  await once('PATCH /api/teams/{name}, with more projects', 'teams', () =>
    ok('PATCH', '/api/teams/team-0', { projects }),
  );
  await once('POST /api/moves', 'teamWebhooks', () =>
    ok('POST', '/api/moves', { from: 'team-0', webhooks: hooks }),
  );
  const chosen = hooks.flatMap((name) => ['--webhook', name]);
  await run('teams move', 'teamWebhooks', 'teams', 'move', '--to', 'team-0', '--yes', ...chosen);
  await command('teams show team-0', 'teamWebhooks');
  await get('/api/webhooks?team=team-0', 'teamWebhooks');
  await get('/api/audit?team=team-1', 'teams');
  await once('DELETE /api/teams/{name}', 'teams', () => ok('DELETE', '/api/teams/team-1'));
}

/** What a team reads of a log and a delivery queue that are mostly others'. */
export async function teamViews({ ok, once, get, command, page }: Course) {
  await get('/api/logs?team=team-0', 'logRows');
  await get('/api/explain?team=team-0&issueKey=T0-1', 'logRows');
  await once("GET /api/overview, a team's, until first complete", 'logRows', async () => {
    while (!(await ok('GET', '/api/overview?team=team-0')).complete);
  });
  await get('/api/overview?team=team-0', 'logRows');
  await command('logs --team team-0', 'logRows');
  await page('logs', 'logRows', undefined, 'team-0');
}

export async function sessions(course: Course, sizes: Sizes) {
  const { ok, once, get, command, page, host } = course;
  // Nobody signs in, so the provider is never called.
  const provider = { issuer: 'http://127.0.0.1:1', clientId: 'id', clientSecret: 'secret' };
  const roles = { admin: [], read: ['staff'] };
  const sso = await saveSso(host, { ...provider, groupsClaim: 'groups', roles }, undefined);
  await times(sizes.sessions, (n) => {
    const name = n % 2 === 0 ? `person-${n}@example.com` : `regular-${n % 20}@example.com`;
    return startSession(host, { name, roles: [{ role: 'read' }] }, sso);
  });
  await get('/api/sessions', 'sessions');
  await command('sessions list', 'sessions');
  await page('settings/sessions', 'sessions');
  const { items } = await ok('GET', '/api/sessions');
  const { id } = items.find(({ name }) => name.startsWith('person'));
  await once('DELETE /api/sessions/{id}', 'sessions', () => ok('DELETE', `/api/sessions/${id}`));
  await command('sessions end regular-1@example.com', 'sessions');
  await ok('DELETE', '/api/sso');
}
