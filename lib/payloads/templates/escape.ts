// Escapes a template's values for its content type, so that text from Jira stays text.
import { isContainer } from '../../platform/json.ts';
import type { Budget } from './budget.ts';
import { chatEscapeFor } from './chat-hosts.ts';
import { TemplateError } from './errors.ts';
import { JsonText, toText } from './filters.ts';
import { jsonOf, percentEncode } from './text.ts';

export type Syntax = 'json' | 'json-lines' | 'form' | 'markup' | 'plain';

export function syntaxOf(contentType: string): Syntax {
  const type = contentType.split(';')[0]!.trim().toLowerCase();
  if (/[/-](ndjson|jsonl|jsonlines)$/.test(type)) return 'json-lines';
  if (/[/+-]json(-[\d.]+)?$/.test(type)) return 'json';
  if (/[/+](xml|html)$/.test(type)) return 'markup';
  return type === 'application/x-www-form-urlencoded' ? 'form' : 'plain';
}

/** Receives each piece of one output in order, and returns the text to write for it. */
export interface Escaper {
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

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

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
