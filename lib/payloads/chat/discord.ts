import { percentEncode, truncate } from '../templates/text.ts';
import type { Block, Span, Writer } from './message.ts';

const MAX_TITLE_LENGTH = 256;
const MAX_DESCRIPTION_LENGTH = 4096;

/** A search's URL can be so long that a second link to it would leave no room for its issues. */
const MAX_EXTRA_LINK_LENGTH = 500;

/** Marks that format anywhere, those that do at the start of a line, and the colon of a URL. */
const MARKDOWN = /[\\*_~`|<>[\]]|(?<=^[ \t]{0,8})[#-]|:(?=\/\/)/gm;

const escape = (text: string): string => text.replace(MARKDOWN, '\\$&');

/** Code has no escapes. A word joiner keeps its text from ending the code or spelling a link. */
const inCode = (text: string): string => text.replace(/`|\](?=\()/g, '$&\u2060');

/** Encodes the characters that could end a link early. */
const linkTarget = (url: string): string => url.replace(/[()\\`]/g, percentEncode);

/**
 * Truncates before escaping, so that a backslash is never separated from the character that it
 * escapes.
 */
function titleOf(title: string): string {
  let length = MAX_TITLE_LENGTH;
  while (escape(truncate(title, length)).length > MAX_TITLE_LENGTH) length--;
  return escape(truncate(title, length));
}

// Code is never put inside a link or a style, whose end Discord would look for in the code's text.
function markdownOf({ text, url, bold, italic, strike, code }: Span): string {
  const words = text.trim();
  if (!words) return text;
  if (url === text) return `<${linkTarget(url)}>`;
  const oneLine = words.replace(/\s+/g, ' ');
  const marks = [strike && '~~', bold && '**', italic && '*'].filter(Boolean);
  let marked = marks.join('') + escape(words) + marks.toReversed().join('');
  if (url) marked = `[${escape(oneLine)}](${linkTarget(url)})`;
  else if (code)
    marked = words.includes('`') ? `\`\` ${inCode(oneLine)} \`\`` : `\`${inCode(oneLine)}\``;
  // A mark next to a blank is not read as a mark, so the blanks stay outside.
  return text.replace(words, () => marked);
}

/** Where one span's closing mark would touch the next one's opening mark, a word joiner separates them. */
const inlineMarkdown = (spans: Span[]): string =>
  spans
    .map(markdownOf)
    .reduce(
      (all, next) => all + (/[*~`]$/.test(all) && /^[*~`]/.test(next) ? '\u2060' : '') + next,
      '',
    );

function blockMarkdown(block: Block): string {
  if (block.kind === 'code') {
    return ['```', inCode(block.spans.map(({ text }) => text).join('')), '```'].join('\n');
  }
  const text = inlineMarkdown(block.spans);
  if (block.kind !== 'item') return text;
  return `${'  '.repeat(block.depth)}${block.number ? `${block.number}.` : '-'} ${text}`;
}

/** Discord refuses the whole message if an embed's URL has a host such as `jira` or `localhost`. */
const isEmbeddable = (url: string): boolean =>
  /^([a-z\d-]+\.)+[a-z\d-]+$/.test(URL.parse(url)?.hostname ?? '');

export const writeDiscord: Writer = ({ title, url, lead, details, quote }) => {
  const embedUrl = url && isEmbeddable(url) ? url : undefined;
  const needsLink = url && !embedUrl && url.length <= MAX_EXTRA_LINK_LENGTH;
  const description = [
    lead && escape(lead),
    ...details.map(blockMarkdown),
    needsLink && markdownOf({ text: 'Open in Jira', url }),
    quote.length > 0 && `>>> ${quote.map(blockMarkdown).join('\n')}`,
  ]
    .filter(Boolean)
    .join('\n');
  if (description.length > MAX_DESCRIPTION_LENGTH) return undefined;
  return {
    embeds: [{ title: titleOf(title), url: embedUrl, description: description || undefined }],
    allowed_mentions: { parse: [] },
  };
};
