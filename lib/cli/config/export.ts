import { writeFile } from 'node:fs/promises';
import { Document, isScalar, visit } from 'yaml';
import { idAt, type Json } from '../../platform/json.ts';
import { messageOf } from '../../platform/problem.ts';
import { settingsSchema } from '../../webhooks/settings.ts';
import { Failure } from '../failure.ts';
import type { Session } from '../session.ts';
import { escapeControls } from '../text.ts';
import { entryOf, type Kind, type Saved } from './kind.ts';
import { connectionEntry, KINDS, type Live, loadLive } from './kinds.ts';
import { isHidden, mapTexts } from './values.ts';

const HEADING = ` Hookwell's configuration, for \`hookwell apply\`.
 \${NAME:-***} is the variable NAME if it is set, and otherwise the value that is saved.
 The code after ~ is a fingerprint, by which apply notices that the saved value has changed.`;

/**
 * Makes a function that turns each hidden value into a `${NAME:-mask}` reference with a unique
 * name.
 */
export function referenceMaker(): (text: string, words: string[], fingerprint?: string) => string {
  const taken = new Set<string>();
  return (text, words, fingerprint) => {
    if (!isHidden(text)) return text.replaceAll('${', () => '$${');
    const stem = words
      .map((word, index) => (index > 1 ? word.replace(/([a-z])([A-Z])/g, '$1_$2') : word))
      .join('_')
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .replace(/[\W_]+/g, '_')
      .toUpperCase();
    let name = stem;
    for (let count = 2; taken.has(name); count++) name = `${stem}_${count}`;
    taken.add(name);
    return `\${${name}:-${text}${fingerprint ? `~${fingerprint}` : ''}}`;
  };
}

function fileOf(live: Live): Json {
  const refer = referenceMaker();
  function entryFor({ schema, noun, textKeys = [] }: Kind, saved: Saved): unknown {
    return mapTexts(entryOf(schema, saved), [], (text, path) =>
      textKeys.includes(path.join('.'))
        ? text
        : refer(text, [noun, saved.name, ...path], idAt(saved.fingerprints, path.join('.'))),
    );
  }
  const sectionFor = (kind: Kind): Json =>
    Object.fromEntries([...live.of(kind)].map(([name, saved]) => [name, entryFor(kind, saved)]));
  const jira = live.jira && connectionEntry(live.jira);
  return {
    settings: entryOf(settingsSchema, live.settings),
    jira: mapTexts(jira, ['hookwell', 'jira'], refer),
    ...Object.fromEntries(
      KINDS.filter((kind) => !kind.isOmittedWhenEmpty || live.of(kind).size > 0).map((kind) => [
        kind.section,
        sectionFor(kind),
      ]),
    ),
  };
}

export function yamlOf(file: Json): string {
  const document = new Document(file, { aliasDuplicateObjects: false });
  document.commentBefore = HEADING;
  visit(document, {
    Seq: (_, list) => void (list.flow = list.items.length <= 10 && list.items.every(isScalar)),
    Scalar(_, scalar) {
      // YAML can escape control characters only in double quotes. An unquoted << is a merge key.
      const { value } = scalar;
      if (value === '<<' || (typeof value === 'string' && escapeControls(value) !== value))
        scalar.type = 'QUOTE_DOUBLE';
    },
  });
  const layout = { lineWidth: 0, blockQuote: 'literal', flowCollectionPadding: false } as const;
  return document.toString({ ...layout, doubleQuotedAsJSON: true });
}

export async function exportConfig(
  session: Session,
  { output }: { output?: string },
): Promise<void> {
  const file = fileOf(await loadLive(session.api));
  const text = escapeControls(
    session.wantsJson ? `${JSON.stringify(file, null, 2)}\n` : yamlOf(file),
  );
  if (output === undefined) return session.terminal.out(text);
  await writeFile(output, text).catch((error: unknown) => {
    throw new Failure(`Cannot write ${output}: ${messageOf(error)}`);
  });
  session.note(`Wrote ${output}.`);
}
