import { expect, test } from '@jest/globals';
import { renderUrl } from '../../lib/destinations/url-template.ts';
import { edit, start } from '../delivery/editing.ts';
import { logOf, viewOf } from '../delivery/reading.ts';
import { issueEvent, rename } from '../support/bodies.ts';

const render = (rest: string, value: unknown) =>
  renderUrl(`https://example.com${rest}`, { value }).slice('https://example.com'.length);

test.each([
  ['/a/{{value}}', 'x/../y?z#ü', '/a/x%2F..%2Fy%3Fz%23%C3%BC'],
  ['/a/{{{value}}}', 'a b&c', '/a/a%20b%26c'],
  ['/a/{{value}}', '%2e%2e', '/a/%252e%252e'],
  ['/a/{{value}}', 0, '/a/0'],
  ['/a?q={{value}}', undefined, '/a?q='],
  ['/a?q=/{{value}}', '..', '/a?q=/..'],
  ['/a/{{value | default "none"}}', undefined, '/a/none'],
  ['/a{{#value}}/{{.}}{{/value}}', undefined, '/a'],
  ['/a/{{#value}}{{id}}{{/value}}/', { id: 7 }, '/a/7/'],
  ['/a/{{#value}}{{id}}{{/value}}{{^value}}none{{/value}}', null, '/a/none'],
  ['/a/{{#value}}?q={{.}}{{/value}}', undefined, '/a/'],
  ['/a?q=/{{#value}}{{.}}{{/value}}', undefined, '/a?q=/'],
  ['/a/{{value | url}}?q={{value | url}}', 'a b/c', '/a/a%20b%2Fc?q=a%20b%2Fc'],
  ['/a/{{value | url | default "x/y"}}', undefined, '/a/x%2Fy'],
  ['/a/{{value | url | url}}', 'a b', '/a/a%2520b'],
])('%s with %j is %s', (template, value, wanted) => {
  expect(render(template, value)).toBe(wanted);
});

test.each([
  ['/a/{{value}}', undefined, /needs \{\{value\}\}/],
  ['/a/b-{{value}}?q=1', '', /needs \{\{value\}\}/],
  ['/users/{{#value}}{{accountId}}{{/value}}', null, /empty segment/],
  ['/a/{{#value}}{{.}}{{/value}}/b?q=1', [], /empty segment/],
  ['/a/{{#value}}{{#id}}{{.}}{{/id}}{{/value}}', {}, /empty segment/],
  ['/a/{{^value}}none{{/value}}', 1, /empty segment/],
  ['/a/{{value}}/b', '..', /as a segment/],
  ['/a/{{value}}{{value}}', '.', /as a segment/],
  ['/a?q={{value}}', 'x'.repeat(9000), /longer than/],
])('%s is not sent where a value would change its meaning (%#)', (template, value, cause) => {
  expect(() => render(template, value)).toThrow(cause);
});

async function withUrl(rest: string, definition = {}, script?) {
  const world = await start();
  const receiver = world.receiver(script);
  const hook = await world.ok('POST', '/api/webhooks', {
    name: 'put',
    url: receiver.url + rest,
    events: ['issue'],
    method: 'PUT',
    ...definition,
  });
  const sent = () =>
    world.calls
      .filter(({ service }) => service === 'http')
      .map(({ input }) => input.url.slice(receiver.url.length));
  return { world, hook, sent };
}

test('a URL has only what fields lets out, and neither it nor its secret is logged', async () => {
  const { world, sent } = await withUrl(
    '/s3cr3t-key-{{issue.key}}?s={{issue.fields.summary}}&d={{issue.fields.description}}',
    { fields: ['summary'] },
    () => ({ body: 'Stored at s3cr3t-key-WEB-1' }),
  );
  await edit(
    world,
    issueEvent('created', 1, { summary: 'A & B', description: 'private' }, [], '1'),
  );
  expect(sent()).toEqual(['/s3cr3t-key-WEB-1?s=A%20%26%20B&d=']);
  const [{ id }] = await logOf(world);
  const { request, response } = await world.ok('GET', `/api/logs/${id}`);
  expect([request.url, response.body]).toEqual([
    'https://receiver-1.example.com/***',
    'Stored at ***WEB-1',
  ]);
});

test('a leave notice goes to the address of its issue', async () => {
  const { world, sent } = await withUrl('/{{issue.key}}', {
    jql: 'labels = a',
    notifyOnLeave: true,
  });
  await edit(world, issueEvent('created', 1, { labels: ['a'] }, [], '1'));
  await edit(world, issueEvent('updated', 2, { labels: [] }, [['labels', 'a', '']], '1'));
  expect(sent()).toEqual(['/WEB-1', '/WEB-1']);
});

test('a path that needs a field which fields leaves out is saved with a warning', async () => {
  const path = '/{{issue.fields.status.name}}';
  expect((await withUrl(path, { fields: ['summary'] })).hook.warnings.join()).toContain(
    'fields leaves out',
  );
  expect((await withUrl(path, { fields: ['Status'] })).hook.warnings).toEqual([]);
});

test('a missing value fails that delivery, and says nothing against the receiver', async () => {
  const { world, hook, sent } = await withUrl('/{{issue.fields.team}}', { notifyOnLeave: true });
  expect(hook.warnings.join()).toContain("A leave notice has only the issue's id and key");
  await edit(
    world,
    ['1', '2', '3'].map((id) => rename(1, id)),
  );
  expect(sent()).toEqual([]);
  expect(await logOf(world)).toMatchObject(
    Array(3).fill({ status: 'failed', code: 'template-failed' }),
  );
  expect(await viewOf(world, hook)).toMatchObject({ abandoned: 3, health: { state: 'healthy' } });
  const { status, body } = await world.api('POST', `/api/webhooks/${hook.id}/test`);
  expect([status, body.detail]).toEqual([400, expect.stringContaining('{{issue.fields.team}}')]);
});
