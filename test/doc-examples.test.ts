// Checks every example in the manual that has a checker. Many are also run, by the tests of their pages.
import { execFileSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { transformSync } from 'esbuild';
import { parse, stringify } from 'yaml';
import { SECTIONS } from '../lib/cli/config/kinds.ts';
import { checkTemplate } from '../lib/payloads/templates/check.ts';
import { folderWith } from './cli/files.ts';
import { hookwell } from './cli/rig.ts';

const fenced = globSync(['*.md', 'docs/**/*.md']).flatMap((page) => {
  const text = readFileSync(page, 'utf8');
  return [...text.matchAll(/^( *)```(\w*)\n([^]*?)^ *```/gm)].map(
    ({ 1: margin, 2: language, 3: body, index }) => ({
      place: `${page}:${text.slice(0, index).split('\n').length}`,
      language,
      source: body.replaceAll(new RegExp(`^${margin}`, 'gm'), ''),
    }),
  );
});

/** Those that are too long for a page, and are copied whole. */
const files = globSync(['docs/examples/*.sh', 'docs/examples/crm/*.yaml']).map((place) => ({
  place,
  language: place.endsWith('.sh') ? 'bash' : 'yaml',
  source: readFileSync(place, 'utf8'),
}));

const examples = [...fenced, ...files];

/** An example that has no section shows some keys of a webhook. */
async function checkConfiguration(source: string) {
  const given = parse(source);
  const isWhole = Object.keys(given).some((key) => SECTIONS.includes(key));
  const webhook = {
    url: given.slack ? undefined : 'https://example.com/',
    events: ['issue'],
    ...given,
  };
  const included = (source.match(/(?<=\{ file: )\S+/g) ?? []).map((file) => [file, '1']);
  const folder = folderWith({
    'hookwell.yaml': isWhole ? source : stringify({ webhooks: { example: webhook } }),
    ...Object.fromEntries(included),
  });
  const result = await hookwell(['validate', folder, '--json']);
  expect(result).toMatchObject({ code: 0, stderr: '' });
  // An example may use variables, and objects from an earlier example.
  const warnings = result.json().notes.filter((note) => !/are not set|in these files/.test(note));
  expect(warnings).toEqual([]);
}

/** The help of the command that the words name must list each of its options. */
async function checkCommand(line: string) {
  const words = line.replace(/ #.*/, '').split(/\s+/);
  const [command, verb] = words;
  const { stdout: parent } = await hookwell([command, '--help']);
  expect(parent).toContain(`Usage: hookwell ${command}`);
  const hasVerbs = parent.includes('\nCommands:') && /^[a-z]/.test(verb ?? '');
  const path = hasVerbs ? [command, verb] : [command];
  const { stdout: help } = await hookwell([...path, '--help']);
  expect(help).toContain(`Usage: hookwell ${path.join(' ')}`);
  for (const option of words.filter((word) => /^--?[a-z]/.test(word)))
    expect(help).toMatch(new RegExp(` ${option}[ ,]`));
}

/** These start servers, so `bin/hookwell.ts` adds them, and `test/local` runs them. */
const LOCAL_COMMAND = /^(serve|demo|fake-jira)\b/;

async function checkShell(source: string) {
  execFileSync('bash', ['-n'], { input: source });
  const lines = source
    .replaceAll('\\\n', ' ')
    .match(/(?<=(?:^|[ (])hookwell (?:-- )?)[a-z][^|)\n]*/gm);
  for (const line of lines ?? []) if (!LOCAL_COMMAND.test(line)) await checkCommand(line);
}

/** A script may return at its top level, and a module may import. */
const checkCode = (source: string) =>
  transformSync(/^import /m.test(source) ? source : `async () => {\n${source}}`, { loader: 'ts' });

const CHECKERS = {
  yaml: checkConfiguration,
  json: JSON.parse,
  js: checkCode,
  ts: checkCode,
  mustache: (source) => checkTemplate(source, 'application/json'),
  sh: checkShell,
  bash: checkShell,
  console: (source) => checkShell((source.match(/(?<=^\$ ).*/gm) ?? []).join('\n')),
};

/** Output and diagrams, and the queries that the warehouse guide's own test runs. */
const UNCHECKED = ['', 'text', 'mermaid', 'sql'];

const checked = examples.filter(({ language }) => !UNCHECKED.includes(language));

test('the manual has examples for every checker, and none in another language', () => {
  const languages = new Set(checked.map(({ language }) => language));
  expect(languages).toEqual(new Set(Object.keys(CHECKERS)));
});

test.each(checked.map(({ place, language, source }) => [place, language, source]))(
  'the example at %s is valid %s',
  async (_, language, source) => {
    const check = async () => {
      await CHECKERS[language](source);
    };
    await expect(check()).resolves.toBeUndefined();
  },
);
