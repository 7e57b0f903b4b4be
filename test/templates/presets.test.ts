import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { EVENT_TYPES } from '../../lib/jira/events/catalogue.ts';
import { sampleBody } from '../../lib/payloads/templates/samples.ts';
import { PRESETS } from '../../lib/webhooks/definition.ts';
import { commentSaying, read, send, SITE, stringsAt } from './reading.ts';

const issuesOf = (length) =>
  Array.from({ length }, (_, i) => ({
    id: `${i}`,
    key: `DEMO-${i + 1}`,
    fields: { summary: `Summary ${i}` },
  }));

const summary = (issues, eventCount) => ({
  issues,
  hookwell: { eventType: 'hookwell:summary', eventCount, issueCount: issues.length },
});

function saying(text, eventType = 'avi:jira:commented:issue') {
  const body: any = sampleBody('event', eventType);
  body.issue.fields.summary = body.issue.fields.description = text;
  body.comment = { body: text };
  body.changelog = {
    items: Array.from({ length: 120 }, () => ({ field: text, fromString: text, toString: text })),
  };
  body.hookwell.history = [1, 2, 3].map((n) => ({ user: { displayName: n + text } }));
  return body;
}

describe.each(PRESETS)('%s', (preset) => {
  test('an update shows the linked issue, who edited it and the net changes', async () => {
    const body = sampleBody('event');
    body.hookwell.history[0].user = { displayName: 'Release bot' };
    body.changelog.items.push({
      field: 'duedate',
      fromString: '2027-03-05 00:00:00.0',
      toString: null,
    });
    const { text, urls } = await read(preset, body);
    expect(text).toMatch(
      /DEMO-1: Checkout fails.*Issue updated by Release bot and Developer \(2 edits\).*Status: To Do → In Progress.*Assignee: Developer.*Due date: removed 2027-03-05/s,
    );
    expect(urls).toEqual([`${SITE}/browse/DEMO-1`]);
  });

  test.each([
    [
      'avi:jira:created:issue',
      /Issue created by Developer.*Type: Bug.*Priority: High.*Paying with/s,
    ],
    ['avi:jira:deleted:issue', /DEMO-1.*Issue deleted by Developer/s],
    ['avi:jira:commented:issue', /DEMO-1.*Comment added by Developer.*The token had expired/s],
    ['avi:jira:deleted:comment', /Comment deleted(?!.*token)/s],
    ['avi:jira:created:worklog', /DEMO-1: Checkout.*Work logged by Developer.*Time spent: 2h/s],
    [
      'avi:jira:created:issuelink',
      /DEMO-1: Checkout.*Link added.*: DEMO-1 blocks DEMO-2.*DEMO-2: Receipts/s,
    ],
    ['avi:jira:released:version', /2\.4.*Version released.*Payment fixes/s],
    ['avi:jira-software:started:sprint', /Sprint 7.*Sprint started.*A checkout that works/s],
    ['avi:jira:created:user', /Developer.*User created(?! by)/s],
    ['custom:deploy', /deploy: build-42.*build: 42.*result: passed/s],
    ['widget_polished', /widget_polished/],
  ])('%s reads sensibly', async (eventType, expected) => {
    expect((await read(preset, sampleBody('event', eventType))).text).toMatch(expected);
  });

  test('every event type gives a message, with or without its entity', async () => {
    for (const { eventType } of EVENT_TYPES) {
      for (const body of [sampleBody('event', eventType), { hookwell: { eventType } }]) {
        expect((await read(preset, body)).text).not.toMatch(/undefined|null|NaN|avi:|\{/);
      }
    }
  });

  test('a comment from Forge is read out of its document', async () => {
    const body = sampleBody('event', 'avi:jira:commented:issue');
    const content = [
      { type: 'mention', attrs: { text: '@Reporter' } },
      { type: 'text', text: ' done' },
    ];
    body.comment.body = { type: 'doc', content: [{ type: 'paragraph', content }] };
    expect((await read(preset, body)).text).toContain('@Reporter done');
  });

  test('an assignment with an empty changelog names the assignee', async () => {
    const body: any = { ...sampleBody('event'), issue_event_type_name: 'issue_assigned' };
    expect((await read(preset, body)).text.match(/Assignee/g)).toHaveLength(1);
    body.changelog.items = [];
    expect((await read(preset, body)).text).toContain('Assignee: Developer');
    body.issue.fields.assignee = null;
    expect((await read(preset, body)).text).toContain('Assignee: Unassigned');
  });

  test('Jira’s bookkeeping and the text of a deleted comment are left out', async () => {
    const body: any = sampleBody('event');
    body.changelog.items.push(
      { field: 'Rank', fieldtype: 'custom', toString: 'Ranked higher' },
      { field: 'Board order', fieldtype: 'custom', toString: 'Ranked lower' },
      { field: 'WorklogId', toString: '10400' },
      { field: 'Comment', fromString: 'a password' },
    );
    const { text } = await read(preset, body);
    expect(text).toMatch(/Status.*Comment: deleted/s);
    expect(text).not.toMatch(/Rank|Worklog|password|more/);
  });

  test('an issue that enters the filter is shown with its changes and its state', async () => {
    const body: any = sampleBody('event');
    body.hookwell.entered = true;
    expect((await read(preset, body)).text).toMatch(
      /DEMO-1.*Now matches the filter.*Status: To Do → In Progress.*Type: Bug.*Priority: High(?!.*Status)/s,
    );
  });

  test.each([
    ['webhook.failing', 'Webhook “Sample” is failing'],
    ['webhook.recovered', 'Webhook “Sample” has recovered'],
    ['webhook.disabled', 'Webhook “Sample” was disabled'],
    ['delivery.abandoned', 'Webhook “Sample” gave up on a delivery'],
    ['queue.stuck', 'Queue “Sample” is stuck'],
    ['message.failed', 'A message in queue “Sample” has failed'],
    ['job.failing', 'A background job for “Sample” is failing'],
    ['request.refused', 'Hookwell is refusing requests for site “Sample”'],
    ['jira.refused', 'Jira is refusing the connection of site “Sample”'],
  ])('hookwell:%s reads "%s"', async (name, title) => {
    const { text } = await read(preset, sampleBody('event', `hookwell:${name}`));
    expect(text).toMatch(new RegExp(`^${title}.*Error: This is a sample.*Count: 3`, 's'));
  });

  test('a custom event lists nested data by path, and links a URL', async () => {
    const data = {
      run: { ok: false, url: 'https://ci.example.com/1' },
      tags: ['a', 'b'],
      no: null,
    };
    const { text, urls } = await read(preset, { ...sampleBody('event', 'custom:deploy'), data });
    expect(text).toMatch(/run\.ok: false.*run\.url: https.*tags: a, b$/s);
    expect(urls).toEqual(['https://ci.example.com/1']);
  });

  test('a Jira whose host has no dot is still linked', async () => {
    const { urls } = await read(preset, sampleBody('event'), { siteUrl: 'http://jira:8080' });
    expect(urls).toEqual(['http://jira:8080/browse/DEMO-1']);
  });

  test('a leave notice links to the issue', async () => {
    const body = {
      issue: { id: '1', key: 'DEMO-1' },
      hookwell: { left: true, eventType: 'avi:jira:updated:issue' },
    };
    expect(await read(preset, body, { siteUrl: SITE })).toEqual({
      text: expect.stringMatching(/DEMO-1.*no longer matches/s),
      urls: [`${SITE}/browse/DEMO-1`],
    });
  });

  test('a long list shows what fits, then links to the rest', async () => {
    const body = { issues: issuesOf(50_000), hookwell: { issueCount: 50_000 } };
    const context = { siteUrl: SITE, jql: 'project in (DEMO)' };
    const { text, urls } = await read(preset, body, context);
    const shown = text.match(/Summary \d+/g).length;
    expect(shown).toBeGreaterThan(30);
    expect(text).toContain(`${(50_000 - shown).toLocaleString('en-US')} more`);
    expect(urls.at(-1)).toBe(`${SITE}/issues/?jql=project in (DEMO)`);
  });

  test('a short list has no "more", and an empty one says so', async () => {
    expect((await read(preset, sampleBody('list'))).text).toMatch(
      /^3 issues match(?!.*more).*DEMO-3/s,
    );
    expect((await read(preset, { issues: [], hookwell: { issueCount: 0 } })).text).toBe(
      'No issues match',
    );
  });

  test.each([
    [2, 'labels = a', '7 changes to 2 issues', 'key in (DEMO-1,DEMO-2)'],
    [900, 'labels = a', '7 changes to 900 issues', 'labels = a'],
    [900, undefined, '7 changes to 900 issues', 'project in ("DEMO") ORDER BY updated DESC'],
    [0, undefined, '7 changes in Jira', undefined],
  ])('a summary of %d issues, filtered by %s, reads "%s"', async (count, jql, title, search) => {
    const { text, urls } = await read(preset, summary(issuesOf(count), 7), { siteUrl: SITE, jql });
    expect(text).toContain(title);
    expect(urls.find((url) => url.includes('jql='))?.split('jql=')[1]).toBe(search);
  });

  test('a summary, a name or a field’s value adds no link, and no text takes a message past the limits', async () => {
    const hostile = [
      '<!channel> <https://evil.example.com|a> [a](https://evil.example.com) ',
      '*',
      '\\',
      '"',
      '&',
      '語',
      '👩‍👩‍👧',
      '\u0301',
      ' ',
    ];
    for (const text of hostile.map((piece) => piece.repeat(3000))) {
      for (const body of [saying(text), saying(text, 'avi:jira:created:issue')]) {
        await send(preset, body);
        body.comment.body = body.issue.fields.description = '';
        expect((await read(preset, body)).urls.filter((url) => !url.startsWith(SITE))).toEqual([]);
      }
    }
  });

  test('a body of any shape gives a message', async () => {
    const keys = [
      'issue',
      'issues',
      'comment',
      'changelog',
      'user',
      'data',
      'worklog',
      'issueLink',
    ];
    const types = fc.constantFrom(
      'custom:a',
      'x',
      ...EVENT_TYPES.map(({ eventType }) => eventType),
    );
    await fc.assert(
      fc.asyncProperty(
        fc.dictionary(fc.constantFrom(...keys), fc.jsonValue()),
        types,
        async (body, eventType) =>
          Boolean(await send(preset, { ...body, hookwell: { eventType } })),
      ),
      { seed: 1 },
    );
  });
});

test('Slack gets nothing that could ping', async () => {
  const sent = await send('slack', saying('<!channel> <@U1> a < b'));
  expect(sent).not.toMatch(/<[!@]/);
  expect(JSON.parse(sent).text).toContain('&lt;!channel&gt; &lt;@\u2060U1&gt; a &lt; b');
});

test('Teams gets Jira’s text only where Markdown and date macros are off', async () => {
  const sent = await send('teams', saying('**a** {{DATE(2027-01-01T00:00:00Z)}}'));
  const types = new Set(stringsAt(JSON.parse(sent).attachments[0].content.body, ['type']));
  expect(types).toEqual(new Set(['RichTextBlock', 'TextRun', 'Container', 'Action.OpenUrl']));
  expect(sent).not.toContain('{{');
});

test('Discord gets Markdown escaped and mentions turned off', async () => {
  const { embeds, allowed_mentions } = JSON.parse(
    await send('discord', commentSaying({ type: 'text', text: '# *a* <@1>\n- ||b||' })),
  );
  expect(embeds[0].description).toContain('>>> \\# \\*a\\* \\<@1\\>\n\\- \\|\\|b\\|\\|');
  expect(allowed_mentions).toEqual({ parse: [] });
});
