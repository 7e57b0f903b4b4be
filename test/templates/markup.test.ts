import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { composeMessage } from '../../lib/payloads/chat/compose.ts';
import { fitMessage } from '../../lib/payloads/chat/fit.ts';
import { writeSlack } from '../../lib/payloads/chat/slack.ts';
import { lookupsNeeded } from '../../lib/payloads/render.ts';
import { sampleBody } from '../../lib/payloads/templates/samples.ts';
import { PRESETS } from '../../lib/webhooks/definition.ts';
import { commentSaying, formatOf, read, send, SITE } from './reading.ts';

const RUNBOOK = 'See [the runbook|https://example.com/run], *urgent*\n!screen shot.png|thumbnail!';
const STRUCTURE =
  'h2. Steps\n# one\n## _two_\n\n||a||b||\n|-c-|{{d}}|\n\n{code}\nx = *y*\n{code}\n{quote}said{quote}';

const elsewhere = (urls) => urls.filter((url) => !url.startsWith(SITE));
const doc = (...content) => ({ type: 'doc', content });
const paragraph = (...content) => ({ type: 'paragraph', content });

describe.each(PRESETS)('%s', (preset) => {
  test('wiki markup is rendered in a comment, a description and a custom field', async () => {
    const changing = (item) => ({ ...sampleBody('event'), changelog: { items: [item] } });
    for (const body of [
      commentSaying(RUNBOOK),
      changing({ field: 'description', fromString: '*old*', toString: RUNBOOK }),
      changing({ field: 'Steps', fieldtype: 'custom', toString: RUNBOOK }),
    ]) {
      const { text, urls } = await read(preset, body);
      expect(text).toMatch(/See the runbook \(example\.com\), urgent\s*📎 screen shot\.png/);
      expect(elsewhere(urls)).toEqual(['https://example.com/run']);
    }
  });

  test.each([
    [
      '[https://bank.example|https://evil.example/]',
      'https://bank.example (https://evil.example/)',
    ],
    ['[*bank*.example|https://evil.example/]', '(https://evil.example/)'],
    ['[bank|https://evil.example/].example', 'bank (evil.example).example'],
  ])('%s shows where it leads', async (markup, shown) => {
    expect((await read(preset, commentSaying(markup))).text).toContain(shown);
  });

  test.each(['javascript:alert(1)', 'https://bank.example@evil.example/', 'file:///etc/passwd'])(
    '%s is not made a link',
    async (href) => {
      const link = { type: 'text', text: 'here', marks: [{ type: 'link', attrs: { href } }] };
      const card = { type: 'inlineCard', attrs: { url: href } };
      const { urls } = await read(preset, commentSaying(doc(paragraph(link, card))));
      expect(elsewhere(urls)).toEqual([]);
    },
  );

  test('a cut leaves no half of a link, and no code read as markup', async () => {
    const url = `https://example.com/${'a'.repeat(100)}`;
    const nearTheEnd = await read(preset, commentSaying(`${'word '.repeat(195)}${url}`));
    expect(nearTheEnd.text).toMatch(/word …/);
    expect(elsewhere(nearTheEnd.urls)).toEqual([]);
    const log = await read(preset, commentSaying(`{code}\n${'at *a* -b-\n'.repeat(3000)}{code}`));
    expect(log.text).toContain('at *a* -b-\nat');
  });

  test('people are named from the body, then from the context', async () => {
    const body = commentSaying(
      '[~accountid:sample-reporter] [~accountid:5:ab] [~jsmith] [~accountid:6:cd] [~constructor]',
    );
    expect(lookupsNeeded(formatOf(preset), body)).toEqual({
      people: ['5:ab', 'jsmith', '6:cd', 'constructor'],
      issues: [],
    });
    const { text } = await read(preset, body, { people: { '5:ab': 'Tester', jsmith: 'Analyst' } });
    expect(text).toContain('@Reporter @Tester @Analyst @someone @constructor');
  });

  test('a Forge event’s actor and an ADF mention without a name are looked up', async () => {
    const mention = { type: 'mention', attrs: { id: '5:ab' } };
    const body = commentSaying(doc(paragraph(mention)));
    body.hookwell.history = [{ user: { accountId: '7:ef' } }];
    expect(lookupsNeeded(formatOf(preset), body).people).toEqual(['7:ef', '5:ab']);
    const { text } = await read(preset, body, { people: { '5:ab': 'Tester', '7:ef': 'Lead' } });
    expect(text).toMatch(/added by Lead.*@Tester/s);
  });

  test('a worklog and a link get their issues from the context', async () => {
    const worklog: any = sampleBody('event', 'avi:jira:created:worklog');
    worklog.worklog.issueId = '14';
    const link: any = sampleBody('event', 'avi:jira:deleted:issuelink');
    Object.assign(link.issueLink, { sourceIssueId: 14, destinationIssueId: 15 });
    expect(lookupsNeeded(formatOf(preset), worklog).issues).toEqual(['14']);
    expect(lookupsNeeded(formatOf(preset), link).issues).toEqual(['14', '15']);
    expect(lookupsNeeded(formatOf(undefined), link).issues).toEqual([]);

    const context = { issues: { 14: { key: 'WEB-4', summary: 'Slow search' } } };
    expect(await read(preset, worklog, context)).toEqual({
      text: expect.stringMatching(/^WEB-4: Slow search/),
      urls: [`${SITE}/browse/WEB-4`],
    });
    expect((await read(preset, link, context)).text).toMatch(/removed.*WEB-4 blocks Issue 15/);
    expect((await read(preset, worklog)).text).toMatch(/^Issue 14/);
    expect((await read(preset, worklog, context, { fields: ['status'] })).text).not.toMatch(/Slow/);
  });

  test('any markup gives the same accepted message twice', async () => {
    const pieces = '* _ - # | || [ ] ! {{ }} ` {code} {quote} {panel} [~] [~a] ---- (/) a'.split(
      ' ',
    );
    const link = `[a|https://example.com/${'x'.repeat(150)}]`;
    const piece = fc.constantFrom(...pieces, ' ', '\n', '\n* ', '*b* ', link);
    await fc.assert(
      fc.asyncProperty(fc.array(piece, { maxLength: 200, size: 'max' }), async (parts) => {
        const body = commentSaying(parts.join(''));
        expect(await send(preset, body)).toBe(await send(preset, body));
      }),
      { seed: 1, numRuns: 30, examples: [[Array(500).fill('*a* _b_ ')], [Array(99).fill(link)]] },
    );
  });

  test('a huge or deeply nested document is read only at its start', async () => {
    let deep: object = paragraph({ type: 'text', text: 'deep' });
    for (let n = 0; n < 20_000; n++) deep = { type: 'blockquote', content: [deep] };
    const many = Array(100_000).fill(paragraph({ type: 'text', text: 'line' }));
    const { text } = await read(preset, commentSaying({ type: 'doc', content: [deep, ...many] }));
    expect(text.match(/line/g).length).toBeLessThan(40);
  });
});

test('Slack gets lists, code and styles as rich text', async () => {
  const { blocks } = JSON.parse(await send('slack', commentSaying(STRUCTURE)));
  const item = (text) => [{ elements: [text] }];
  expect(blocks[0].elements.slice(1)).toMatchObject([
    { type: 'rich_text_quote', elements: [{ text: 'Steps', style: { bold: true } }] },
    { type: 'rich_text_list', style: 'ordered', elements: item({ text: 'one' }) },
    { indent: 1, elements: item({ text: 'two', style: { italic: true } }) },
    { elements: expect.arrayContaining([{ type: 'text', text: 'c', style: { strike: true } }]) },
    { type: 'rich_text_preformatted', elements: [{ text: 'x = *y*' }] },
    { type: 'rich_text_quote', elements: [{ text: '▎' }, { text: 'said' }] },
  ]);
});

test('Slack really mentions the people whose ids it is given', async () => {
  const draft = await composeMessage({}, commentSaying('[~accountid:a] [~accountid:b]'), {});
  const sent = JSON.stringify(fitMessage(draft, (message) => writeSlack(message, { a: 'U1' })));
  expect(sent).toMatch(/{"type":"user","user_id":"U1"}.*@someone/);
});

test('Teams gets styles as properties of its text', async () => {
  const { attachments } = JSON.parse(await send('teams', commentSaying(STRUCTURE)));
  const runs = attachments[0].content.body.at(-1).items.flatMap(({ inlines }) => inlines);
  expect(runs).toEqual(
    expect.arrayContaining(
      [
        { text: 'Steps', weight: 'Bolder' },
        { text: '1. ' },
        { text: 'two', italic: true },
        { text: 'c', strikethrough: true },
        { text: 'x = *y*', fontType: 'Monospace' },
      ].map((run) => ({ type: 'TextRun', ...run })),
    ),
  );
});

const discordQuote = async (text) =>
  JSON.parse(await send('discord', commentSaying(text))).embeds[0].description.split('>>> ')[1];

test('Discord gets Markdown', async () => {
  expect(await discordQuote(STRUCTURE)).toBe(
    '**Steps**\n1. one\n  1. *two*\n**a** \\| **b**\n~~c~~ \\| `d`\n```\nx = *y*\n```\n▎said',
  );
});

test('neither code nor a URL can break out into a link of its own on Discord', async () => {
  const forged = '[a](https://evil.example)';
  const code = await discordQuote(`{code}\n\`\`\`\n${forged}\n{code}`);
  expect(code.match(/```/g)).toHaveLength(2);
  expect(code).not.toContain('](');
  const marks = [{ type: 'link', attrs: { href: `${SITE}/)${forged}` } }];
  const link = await discordQuote(doc(paragraph({ type: 'text', text: 'x', marks })));
  expect(link).toBe(`[x](${SITE}/%29[a]%28https://evil.example%29)`);
});
