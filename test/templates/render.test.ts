import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { checkTemplate } from '../../lib/payloads/templates/check.ts';
import { TemplateError } from '../../lib/payloads/templates/errors.ts';
import { render } from '../../lib/payloads/render.ts';
import { sampleBody } from '../../lib/payloads/templates/samples.ts';

const as =
  (contentType) =>
  (template, body, context = {}) =>
    render({ template, contentType }, body, context);
const plain = as('text/plain');
const json = async (template, body) => JSON.parse(await as('application/json')(template, body));

const AWKWARD = 'say "hi" \\ C:\\new\r\n<b>&amp; {{x}} 👩‍👩‍👧 \u2028\0';

test('with no template or preset, the body goes as JSON', async () => {
  expect(
    JSON.parse(await render({ contentType: 'application/json' }, sampleBody('event'), {})),
  ).toEqual(sampleBody('event'));
});

test.each(['{{comment.body}}', '{{{comment.body}}}', '{{&comment.body}}'])(
  '%s in JSON is exactly the text, in or out of quotes',
  async (tag) => {
    await fc.assert(
      fc.asyncProperty(fc.string({ unit: 'binary' }), async (body) => {
        expect(await json(`{"t":"${tag}", "q\\"": ${tag} }`, { comment: { body } })).toEqual({
          t: body.toWellFormed(),
          'q"': body.toWellFormed(),
        });
      }),
      { seed: 1, examples: [[AWKWARD], ['", "admin": "yes'], ['\uD83D']] },
    );
  },
);

test('whole values go into JSON as they are, and missing ones leave it valid', async () => {
  const body = { o: { a: [1, 'x"'] }, n: 0, no: false, nil: null };
  const template =
    '[{{o}}, {{o | json}}, "{{o | json}}", {{n}}, "{{n}}", {{no}}, {{nil}}, "{{nil}}", {{a.b}}, "{{a.b}}", {{a | json}}]';
  expect(await json(template, body)).toEqual([
    body.o,
    body.o,
    JSON.stringify(body.o),
    0,
    '0',
    false,
    null,
    '',
    null,
    '',
    null,
  ]);
});

test.each([
  ['Application/JSON; charset=UTF-8', '"{{t}}"', '"<a b=\\"c\\">&\'é"'],
  ['application/vnd.api+json', '{{t}}', '"<a b=\\"c\\">&\'é"'],
  ['application/x-ndjson', '{}\n{{t}}\n', '{}\n"<a b=\\"c\\">&\'é"\n'],
  [
    'application/x-www-form-urlencoded',
    'n=1\r\n&t={{{t}}}\r\n',
    'n=1&t=%3Ca%20b%3D%22c%22%3E%26%27%C3%A9',
  ],
  ['text/HTML;charset=utf-8', '<p>{{{t}}}</p>', '<p>&lt;a b=&quot;c&quot;&gt;&amp;&#39;é</p>'],
  ['application/soap+xml', '<t>{{control}}</t>', '<t>\uFFFD&#13;\n😀</t>'],
  ['text/plain', '{{t}}', '<a b="c">&\'é'],
])('values are escaped for %s', async (contentType, template, expected) => {
  expect(await as(contentType)(template, { t: '<a b="c">&\'é', control: '\0\r\n😀' })).toBe(
    expected,
  );
});

const body = {
  labels: ['a', 'b', 'c'],
  parts: [{ name: 'Web' }, {}, { name: 'API' }],
  none: [],
  zero: 0,
  family: 'ab👩‍👩‍👧cd',
  at: '2027-07-01T23:30:00.000-0700',
  ms: 0,
  seconds: 1_800_000_000,
  secondsText: '1800000000',
  due: '2027-03-05',
  'Story Points': 3,
  items: [{ toString: 'Done' }, { toString: null }, {}],
};

test.each([
  ['{{labels | join}}/{{labels|join " | "}}/{{nothing | join}}', 'a, b, c/a | b | c/'],
  ['{{parts | map "name" | join "+"}}', 'Web+API'],
  ['{{#labels | limit 2 | join ";"}}{{@index}}{{.}}{{/labels}}', '0a;1b'],
  ['{{#labels}}{{#@first}}>{{/@first}}{{.}}{{^@last}},{{/@last}}{{/labels}}', '>a,b,c'],
  ['{{^none}}empty{{/none}} {{labels.length}} {{labels.1}} {{none | count}}', 'empty 3 b 0'],
  ['{{x | truncate 5 | default "–"}} {{none | default 1}} {{zero | default 9}}', '– 1 0'],
  [
    '{{family | truncate 10}} {{family | truncate 11}} {{family | truncate 12}}',
    'ab… ab👩‍👩‍👧… ab👩‍👩‍👧cd',
  ],
  [`{{at | date "MMM ''yy, h 'o''clock'"}}`, "Jul '27, 6 o'clock"],
  ['{{at | date}}', '2027-07-02T06:30:00+00:00'],
  [
    `{{at | date "EEE d MMMM YYYY 'at' h:mm a XXX" "Asia/Kolkata"}}`,
    'Fri 2 July 2027 at 12:00 PM +05:30',
  ],
  ['{{due | date "dd.MM.yy" "America/Los_Angeles"}} {{ms | date "yyyy"}}', '05.03.27 1970'],
  ['{{seconds | date}} {{secondsText | date "yyyy"}}', '2027-01-15T08:00:00+00:00 2027'],
  ['{{labels.0 | date}}{{nothing | date}}', 'a'],
  ['{{"Story Points"}} {{at | url}}', '3 2027-07-01T23%3A30%3A00.000-0700'],
  ['{{#items}}[{{toString}}]{{/items}}', '[Done][][]'],
  [
    '{{constructor}}{{__proto__}}{{labels.pop}}{{#due.constructor}}x{{/due.constructor}}{{parts | map "valueOf" | join}}',
    '',
  ],
  ['{{=<% %>=}}{{#a | b}} <% zero %>', '{{#a | b}} 0'],
  ['\uFEFF{{#labels | limit 1}}\r\n{{.}}\r\n{{/labels}}\r\n{{! note }}', 'a\r\n'],
])('%j gives %j', async (template, expected) => {
  expect(await plain(template, body)).toBe(expected);
});

test.each([
  [
    { siteUrl: 'https://site.example.com/' },
    'https://other.example.com/rest/api/2/issue/1',
    'https://site.example.com/browse/A-1',
  ],
  [{}, 'https://example.com/jira/rest/api/2/issue/1', 'https://example.com/jira/browse/A-1'],
  [{}, 'https://api.atlassian.com/ex/jira/1/rest/api/2/issue/1', ''],
  [{}, 'javascript:alert(1)', ''],
])('with %j and %s, the link is %j', async (context, self, expected) => {
  const issue = { key: 'A-1', self, fields: { project: { key: 'A' } } };
  expect(
    await plain(
      '{{#issue.fields.project}}{{@issueUrl}}{{/issue.fields.project}}',
      { issue },
      context,
    ),
  ).toBe(expected);
  expect(await plain('{{#issues}}{{@issueUrl}}{{/issues}}', { issues: [issue] }, context)).toBe(
    expected,
  );
});

const PINGS =
  '<!channel> <@U1> <@&2> @everyone\n@here\n@devs <https://evil.example.com|a> a](https://b) &';

test.each([
  ['hooks.slack.com', /<[!@h]|@\w/],
  ['Hooks.Slack-Gov.com.:443', /<[!@h]|@\w/],
  ['discord.com', /<[!@h]|@\w|\]\(/],
  ['ptb.discordapp.com', /<[!@h]|@\w|\]\(/],
])('a value cannot ping or link at %s, but the template can', async (targetHost, active) => {
  const template =
    '{"own": "<!here> <{{url}}|{{mail}}>", "all": ["{{t}}", {{t}}, {{o}}, "{{o}}", {{t | json}}, "{{at}}here"], "n": {{n}} }';
  const url = 'https://example.com/?a=1&b=2';
  const body = { t: PINGS, o: { [PINGS]: [PINGS] }, url, mail: 'a@example.com', at: '@', n: 1 };
  const sent = JSON.parse(await as('application/json')(template, body, { targetHost }));
  expect(sent).toMatchObject({ own: `<!here> <${url}|a@example.com>`, n: 1 });
  expect(JSON.stringify(sent.all)).toContain('channel');
  expect(JSON.stringify(sent.all)).not.toMatch(active);
});

test.each(['example.com', 'notslack.com', 'discord.com.example.com', undefined])(
  'a value is sent unchanged to %s',
  async (targetHost) => {
    expect(await plain('{{t}}', { t: PINGS }, { targetHost })).toBe(PINGS);
  },
);

test('output that is not JSON fails with its place in the template', async () => {
  const attempt = json('[\n  {{#data}}{{.}}{{/data}}\n]', { data: ['a', 'b'] });
  await expect(attempt).rejects.toThrow(TemplateError);
  await expect(attempt).rejects.toThrow('line 2, column 12: the output is not valid JSON');
});

const issues = Array.from({ length: 50_000 }, (_, i) => ({
  key: `A-${i}`,
  fields: { labels: ['x', 'y'] },
}));

test('a list of 50,000 issues renders whole', async () => {
  const row = `{"key": "{{key}}", "pad": "${'x'.repeat(300)}", "labels": [{{#fields.labels | join}}{{.}}{{/fields.labels}}]}`;
  const rows = await json(`[{{#issues | join}}${row}{{/issues}}]`, { issues });
  expect(rows).toHaveLength(50_000);
  expect(rows.at(-1)).toMatchObject({ key: 'A-49999', labels: ['x', 'y'] });
});

test.each([
  [
    '{{#issues}}{{#issues}}{{/issues}}{{/issues}}',
    { issues },
    'column 12: this section repeats too often',
  ],
  ['{{#labels}}'.repeat(16) + '{{/labels}}'.repeat(16), body, 'repeats too often'],
  [
    '{{#issues}}{{issues | json | truncate 1}}{{/issues}}',
    { issues: issues.slice(0, 5000) },
    'too much work',
  ],
  [`{{due${' | json'.repeat(60)}}}`, body, 'too much work'],
])('work that multiplies is stopped (%#)', async (template, body, cause) => {
  await expect(plain(template, body)).rejects.toThrow(cause);
});

const examples = [
  ...readFileSync('docs/reference/templates.md', 'utf8').matchAll(
    /```mustache\n(.*?)```.*?```text\n(.*?)```/gs,
  ),
];

test.each(examples.map(([, template, output]) => [template, output]))(
  'the manual’s example %# holds',
  async (template, output) => {
    checkTemplate(template, 'application/json');
    expect(
      await as('application/json')(
        template,
        sampleBody(template.includes('issues') ? 'list' : 'event'),
      ),
    ).toBe(output);
  },
);
