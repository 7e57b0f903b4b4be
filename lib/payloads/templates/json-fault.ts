// Says where a template's output stops being valid JSON, and names the likely mistake.
import { messageOf } from '../../platform/problem.ts';

export interface JsonFault {
  offset: number;
  cause: string;
}

function parseError(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Where the text stops being JSON, if the error says. */
function statedOffset(error: string, text: string): number | undefined {
  if (error.startsWith('Unexpected end')) return text.length;
  const [, position] = / at position (\d+)(?: \(line.*\))?$/.exec(error) ?? [];
  return position === undefined ? undefined : Number(position);
}

function isValidPrefix(start: string): boolean {
  const error = parseError(start);
  return error === undefined || statedOffset(error, start) === start.length;
}

/** The length of the longest valid prefix, for errors of `JSON.parse` that give no position. */
function validPrefixLength(text: string): number {
  let [valid, invalid] = [0, text.length + 1];
  for (let length = 1; valid + 1 < invalid;) {
    if (isValidPrefix(text.slice(0, length))) valid = length;
    else invalid = length;
    length = Math.min(valid * 2 + 1, Math.floor((valid + invalid) / 2));
  }
  return valid;
}

function faultAt(text: string, offset: number): JsonFault {
  const mark = text[offset];
  const before = text.slice(0, offset).trimEnd();
  const at = (cause: string): JsonFault => ({ offset, cause });
  const curly = /[“”„‘’]/.test(mark ?? '')
    ? offset
    : before.search(/[“”]\s*(?:[}\]]|[:,]\s*"|,?$)/);
  if (curly >= 0)
    return { offset: curly, cause: 'there is a curly quote where a straight " is needed' };
  if (mark === undefined) return at(before ? 'a quote or bracket is left open' : 'it is empty');
  if (/[\]}]/.test(mark) && before.endsWith(',')) {
    const cause = `a comma comes before ${mark}. To put commas between items, write {{#list | join ","}}`;
    return { offset: before.length - 1, cause };
  }
  if (/[\]},]/.test(mark) && before.endsWith(':')) {
    return at('a value is missing. A section that can be empty needs a {{^section}} beside it');
  }
  if (mark === "'") return at('strings take double quotes');
  if (/[\n\r\t]/.test(mark)) return at('a string holds a line break or a tab. Write \\n or \\t');
  if (/[\p{Z}\p{C}]/u.test(mark) && mark !== ' ') {
    const code = mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
    return at(`the invisible character U+${code} is here`);
  }
  if (!before) return at('to send plain text, set contentType to text/plain');
  return at(`${mark} is not expected here. Is a comma or a quote missing?`);
}

export function jsonFault(text: string): JsonFault | undefined {
  const error = parseError(text);
  if (error === undefined) return undefined;
  return faultAt(text, statedOffset(error, text) ?? validPrefixLength(text));
}

export function jsonLinesFault(text: string): JsonFault | undefined {
  for (const { 0: line, index } of text.matchAll(/\S[^\r\n]*/g)) {
    const fault = jsonFault(line);
    if (fault) return { ...fault, offset: index + fault.offset };
  }
  return undefined;
}
