import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { checkTemplate, pathWarnings } from '../../lib/payloads/templates/check.ts';
import { sampleBodies } from '../../lib/payloads/templates/samples.ts';

const check = (template) => () => checkTemplate(template, 'application/json');

test.each([
  ['{\n "a": "{{issue.key"\n}', 'line 2, column 8: this tag is not closed'],
  ['{"a": "{{issue.key}", "b": "{{x}}"}', 'column 8: this tag is not closed'],
  ['"{{{a}} {{b}}"', 'column 2: this tag is not closed'],
  ['[\r\n{{#issues | limit 2}}1]', 'line 2, column 1: this section has no {{/issues}}'],
  ['{{#a}}{{/b}}', 'column 7: expected {{/a}} here'],
  ['1{{/a}}', 'column 2: {{/a}} closes a section that is not open'],
  ['{{{#issue}}"a": 1{{/issue}}}', 'column 1: put a space between {'],
  ['{{> other}}', 'no partials'],
  ['{{=a=}}', 'Invalid tags'],
  ['{{json issue}}', '"json issue" is not a path'],
  ['{{labels[0]}}', 'is not a path'],
  ['{{@url}}', '@url is not one of @issueUrl'],
  ['{{a | constructor}}', 'there is no filter "constructor"'],
  ['{{a | truncate}}', 'like this: | truncate 80'],
  ['{{a | default none}}', 'none is neither a number nor text'],
  ['"{{a | default \\"none\\"}}"', 'take no backslash'],
  ['{{a | default “none”}}', 'curly quote'],
  ['{{a | date "QQ"}}', '"QQ" is none of the parts of a date'],
  ['{{a | date "d" "Berlin"}}', '"Berlin" is not an IANA time zone'],
  ['\uFEFF{“a”: 1}', 'line 1, column 2: the output is not valid JSON: there is a curly quote'],
  [
    '{"a": "{{issue.key}}”,\n"b": 1}',
    'line 1, column 21: the output is not valid JSON: there is a curly quote',
  ],
  ['{"a":\u00A01}', 'U+00A0'],
  ["{'a': 1}", 'double quotes'],
  ['{"a": "x\ny"}', 'line 1, column 9: the output is not valid JSON: a string holds a line break'],
  ['{"a": 1', 'column 8: the output is not valid JSON: a quote or bracket is left open'],
  ['{"a": nope}', 'column 8: the output is not valid JSON: o is not expected'],
  ['', 'it is empty'],
  ['"C:\\{{issue.key}}"', 'column 5: there is a backslash before this tag'],
  [
    '[{{#issues}}"{{key}}",{{/issues}}]',
    'column 22: the output is not valid JSON: a comma comes before ]',
  ],
  ['[{{#issues}}"{{key}}"{{/issues}}]', 'Is a comma or a quote missing?'],
  ['[{{#data.rows}}{{.}},{{/data.rows}}]', 'a comma comes before ]'],
  ['{"a": {{#issue.fields.assignee}}1{{/issue.fields.assignee}} }', 'a value is missing'],
  ['{{#a}}'.repeat(17) + '{{/a}}'.repeat(17), 'column 97: sections nest more than 16 deep'],
  ['1'.repeat(65_537), 'longer than 65536 characters'],
  [`{{a${' '.repeat(60_000)}b}}`, 'more than 1000 blanks'],
  [`{{a | default "${'\\"'.repeat(30_000)}}}`, 'this tag is longer than 1000'],
])('template %# is refused with its cause', (template, cause) => {
  expect(check(template)).toThrow(cause);
  expect(check(template)).toThrow(expect.objectContaining({ status: 400, field: 'template' }));
});

test.each([
  '\uFEFF{\r\n  "a": "{{issue.key}}"\r\n}\r\n',
  '{"text": "“{{issue.fields.summary}}”, it’s said"}',
  '{"a":{"b":{{issue.id}}}}',
  '{"a": {{#issue.fields.assignee}}1{{/issue.fields.assignee}}{{^issue.fields.assignee}}0{{/issue.fields.assignee}} }',
  '{{#issue}}{"a": "{{key}}"}{{/issue}}{{#sprint}}{"b": "{{name}}"}{{/sprint}}',
  '{{#component}}{"a": "{{name}}"}{{/component}}',
  '[{{#data.rows}}{{.}}{{^@last}},{{/@last}}{{/data.rows}}]',
  '{ {{#data.urgent}}"urgent": true,{{/data.urgent}} "a": 1}',
])('%j is accepted', (template) => {
  expect(check(template)).not.toThrow();
});

test('only JSON templates have to give JSON', () => {
  expect(() => checkTemplate('“{{issue.key}}”', 'text/plain')).not.toThrow();
});

test('any jumble of tags is accepted, or refused with a place', () => {
  const piece = fc.constantFrom(
    ...'{{ }} { } # ^ / = ! & | " \\ [ ] , . issues issue.key join json date 1 @last'.split(' '),
    ' ',
    '\n',
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 14, size: 'max' }), (pieces) => {
      try {
        checkTemplate(pieces.join(''), 'application/json');
        return true;
      } catch (error) {
        return /^template: line \d+, column \d+: /.test(error.message);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  ['{{issue.feilds.summary}}', 'issue.fields.summary'],
  ['{{isue.key}}', 'issue.key'],
  ['{{issue.summary}}', 'issue.fields.summary'],
  ['{{issue.fields.assignee.displayname | default "x"}}', 'issue.fields.assignee.displayName'],
  ['{{issue.fields.customField_10016}}', 'issue.fields.customfield_10016'],
  ['{{#issues | limit 3}}{{fields.sumary}}{{/issues}}', 'fields.summary'],
  ['{{#changelog.items}}{{tostring}}{{/changelog.items}}', 'toString'],
  ['{{^issue.fields.asignee}}x{{/issue.fields.asignee}}', 'issue.fields.assignee'],
])('%s gets a warning that suggests %s', (template, meant) => {
  expect(pathWarnings(template)).toEqual([expect.stringContaining(`did you mean {{${meant}}}?`)]);
});

test.each([
  '{{issue.fields.creator.displayName}} {{issue.fields.customfield_10016.vale}} {{issues.7.key}}',
  '{{data.biuld}} {{#data}}{{isue}}{{/data}} {{issue.fields.labels.length}}',
  '{{#issue.fields.subtasks}}{{kye}}{{/issue.fields.subtasks}} {{issue.fields.resolution.name}}',
  '{{#issues}}{{#@first}}{{key}}{{/@first}}{{hookwell.issueCount}}{{/issues}}',
])('%s gets no warning', (template) => {
  expect(pathWarnings(template)).toEqual([]);
});

test('no sample has an id that Jira could give to an issue or anything else', () => {
  for (const { issues = [], hookwell, ...parts } of sampleBodies() as any[]) {
    const ids = [...issues, ...Object.values(parts)].map((part) => part.id);
    expect([...ids, hookwell.elementId].filter((id) => Number(id) > 0)).toEqual([]);
  }
});
