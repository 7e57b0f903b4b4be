// Escapes a template's values for its content type, so that text from Jira stays text.
//
// Slack and Discord also read mentions and links out of ordinary text. When a template is sent to one
// of them, its values are changed so that only the template's own text can ping or make a link.
import { isContainer } from '../../platform/json.ts';
import type { Budget } from './budget.ts';
import { TemplateError } from './errors.ts';
import { JsonText, toText } from './filters.ts';
import { jsonOf, percentEncode } from './text.ts';

type Escape = (text: string) => string;

/** Shows as nothing, and keeps the characters on its two sides from being read together. */
const WORD_JOINER = '\u2060';

/** An @ that could start a mention, also after a line break in JSON. Most e-mail addresses have none. */
const MENTION = /@(?=channel|here|everyone|$)|(?<=^|\W|\\[nrt])@(?=\w)/gi;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

export const escapeForSlack: Escape = (text) =>
  text.replace(/[&<>]/g, (mark) => ENTITIES[mark]!).replace(MENTION, `@${WORD_JOINER}`);

// Discord shows a backslash as it is in a footer or a name, so its own escapes cannot be used.
const escapeForDiscord: Escape = (text) =>
  text
    .replace(/<(?=[!@#]|[a-z]+:|$)|\](?=\()/gi, `$&${WORD_JOINER}`)
    .replace(MENTION, `@${WORD_JOINER}`);

const HOSTS: [host: RegExp, escape: Escape][] = [
  [/(^|\.)slack(-gov)?\.com$/, escapeForSlack],
  [/(^|\.)discord(app)?\.com$/, escapeForDiscord],
];

/** A value that is only a URL must stay a working one, and has nothing that either service reads. */
const PLAIN_URL = /^https?:\/\/(?!.*@(?:channel|here|everyone|$))[^\s<>|[\]]+$/i;

/** How text is escaped for a destination's host, or undefined if it is no chat service's. */
function chatEscapeFor(targetHost = ''): Escape | undefined {
  const name = targetHost.toLowerCase().replace(/\.?(:\d+)?$/, '');
  const escape = HOSTS.find(([host]) => host.test(name))?.[1];
  return escape && ((text) => (PLAIN_URL.test(text) ? text : escape(text)));
}

export type Syntax = 'json' | 'json-lines' | 'form' | 'markup' | 'plain';

export function syntaxOf(contentType: string): Syntax {
  const type = contentType.split(';')[0]!.trim().toLowerCase();
  if (/[/-](ndjson|jsonl|jsonlines)$/.test(type)) return 'json-lines';
  if (/[/+-]json(-[\d.]+)?$/.test(type)) return 'json';
  if (/[/+](xml|html)$/.test(type)) return 'markup';
  return type === 'application/x-www-form-urlencoded' ? 'form' : 'plain';
}

/** Receives each piece of one output in order, and returns the text to write for it. */
interface Escaper {
  literal(text: string): string;
  value(value: unknown): string;
}

/** A value inside quotes adds to the string. Outside them it is a whole JSON value. */
function jsonEscaper(budget: Budget): Escaper {
  let state: 'outside' | 'string' | 'backslash' = 'outside';
  return {
    literal(text) {
      for (const mark of text) {
        if (state === 'backslash') state = 'string';
        else if (mark === '"') state = state === 'string' ? 'outside' : 'string';
        else if (mark === '\\' && state === 'string') state = 'backslash';
      }
      return text;
    },
    value(value) {
      if (state === 'backslash') {
        throw new TemplateError('there is a backslash before this tag. Write \\\\ to send one');
      }
      if (state === 'string') return JSON.stringify(toText(value, budget)).slice(1, -1);
      return toText(value instanceof JsonText ? value : jsonOf(value), budget);
    },
  };
}

/** XML cannot hold these at all, even as references. */
const NOT_XML = /(?![\t\n\r\x7F-\x9F])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;

const escapeMarkup = (text: string): string =>
  text
    .replace(NOT_XML, '\uFFFD')
    .replace(/[&<>"'\r]/g, (mark) => ENTITIES[mark] ?? `&#${mark.charCodeAt(0)};`);

function syntaxEscaper(syntax: Syntax, budget: Budget): Escaper {
  const literal = (text: string): string => text;
  switch (syntax) {
    case 'json':
    case 'json-lines':
      return jsonEscaper(budget);
    case 'form':
      return {
        // Drop the template's own line breaks, which would otherwise become part of the value
        // before them.
        literal: (text) => text.replace(/[\r\n]\s*/g, ''),
        value: (value) => percentEncode(toText(value, budget)),
      };
    case 'markup':
      return { literal, value: (value) => escapeMarkup(toText(value, budget)) };
    case 'plain':
      return { literal, value: (value) => toText(value, budget) };
  }
}

/** Escapes values for the content type, and before that for the chat service at `targetHost`. */
export function escaperFor(syntax: Syntax, budget: Budget, targetHost?: string): Escaper {
  const escaper = syntaxEscaper(syntax, budget);
  const escapeForChat = chatEscapeFor(targetHost);
  if (!escapeForChat) return escaper;
  return {
    literal: (text) => escaper.literal(text),
    value(value) {
      if (typeof value === 'string') return escaper.value(escapeForChat(value));
      if (!isContainer(value)) return escaper.value(value);
      // JSON stays valid, since the characters that are escaped occur only inside its strings.
      return escaper.value(new JsonText(escapeForChat(toText(value, budget))));
    },
  };
}
