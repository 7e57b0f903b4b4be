// Webhooks and sites, through the API and as files.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Course } from './course.ts';
import { type Sizes, times } from './stock.ts';

export async function configuration(course: Course, sizes: Sizes) {
  const { ok, once, get, command, page, hookwell, sink, jira, folder } = course;
  const [file, event] = [join(folder, 'hookwell.yaml'), join(folder, 'event.json')];
  const run = (name: string, ...args: string[]) =>
    once(`hookwell ${name}`, 'webhooks', () => hookwell(...args));
  const teamOf = (index: number) => ({
    url: sink.url,
    events: ['issue'],
    jql: `project = P${index}`,
  });

  const teams = Array.from({ length: sizes.webhooks - 1 }, (_, n) => [`team-${n}`, teamOf(n)]);
  await writeFile(file, JSON.stringify({ webhooks: Object.fromEntries(teams) }));
  await run('apply, which creates them', 'apply', file);
  await once('POST /api/webhooks', 'webhooks', () =>
    ok('POST', '/api/webhooks', { name: 'last', ...teamOf(sizes.webhooks) }),
  );
  await get('/api/webhooks?limit=1000', 'webhooks');
  await command('webhooks list', 'webhooks');
  await command('webhooks show last', 'webhooks');
  await page('webhooks', 'webhooks');
  await page('webhooks?new=changes', undefined, 'form');
  await get('/api/audit', 'webhooks');

  await run('export', 'export', '-o', file);
  await run('validate', 'validate', file);
  await run('apply, with no change', 'apply', file);
  const exported = await readFile(file, 'utf8');
  await writeFile(file, exported.replaceAll(/project = P\d+/g, '$& AND type = Task'));
  await run('apply, which changes them all', 'apply', file);
  await writeFile(event, JSON.stringify(jira.create({ project: 'P0' }).body));
  await run('try', 'try', file, '--event', event);
  await command('doctor', 'webhooks');
}

export async function sites(course: Course, sizes: Sizes) {
  const { ok, once, get, command, page, hookwell, jira } = course;
  const names = Array.from({ length: sizes.sites }, (_, n) => `site-${n}`);
  const create = (index: number) => ok('POST', '/api/sites', { name: names[index] });
  await times(names.length - 1, create);
  await once('POST /api/sites', 'sites', () => create(names.length - 1));
  await times(names.length, (n) => ok('PUT', `/api/sites/${names[n]}/jira`, jira.connection));
  await get('/api/sites', 'sites');
  await get('/api/explain?issueKey=P0-1', 'sites');
  await command('sites list', 'sites');
  await once('hookwell doctor, on every site', 'sites', () => hookwell('doctor'));
  await page('settings/jira', 'sites', 'form');
  await times(names.length, (n) => ok('DELETE', `/api/sites/${names[n]}`));
}

export async function importing({ once, hookwell, jira, folder }: Course, { webhooks }: Sizes) {
  for (let n = 1; n <= webhooks; n++)
    jira.registrations.push({
      id: n,
      name: `hook ${n}`,
      url: `https://receiver-${n}.example.com/in/\${issue.key}`,
      events: ['jira:issue_updated', 'comment_created'],
      filters: { 'issue-related-events-section': `project = P${n}` },
    });
  await once('hookwell import', 'webhooks', () =>
    hookwell('import', jira.url, '-o', join(folder, 'imported.yaml')),
  );
  await once('hookwell import --disable', 'webhooks', () =>
    hookwell('import', jira.url, '--disable', 'hook 1'),
  );
  jira.registrations.length = 0;
}
