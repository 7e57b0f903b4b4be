import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { parseJsonOr } from '../../platform/json.ts';
import { CopyButton } from './button.tsx';

const MOST_COLOURED_CHARS = 100_000;

const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;

function kindOf(token: string): string {
  if (token.endsWith(':')) return 'key';
  return token.startsWith('"') ? 'string' : 'literal';
}

/** Indents JSON, unless that would change its spelling, as it would for `1.0` or a repeated key. */
function shown(text: string): string | (string | VNode)[] {
  const value = parseJsonOr(text, undefined);
  if (value === undefined) return text;
  const laidOut = JSON.stringify(value) === text ? JSON.stringify(value, null, 2) : text;
  if (laidOut.length > MOST_COLOURED_CHARS) return laidOut;
  return laidOut
    .split(JSON_TOKEN)
    .map((part, n) => (n % 2 === 0 ? part : <span class={kindOf(part)}>{part}</span>));
}

export function Code({ text, what }: { text: string; what: string }): VNode {
  return (
    <div class="code">
      <pre tabIndex={0} role="group" aria-label={what}>
        {useMemo(() => shown(text), [text])}
      </pre>
      <CopyButton text={text} what={what.toLowerCase()} />
    </div>
  );
}

export const Copyable = ({ text, what }: { text: string; what: string }): VNode => (
  <div class="copyable">
    <code>{text}</code>
    <CopyButton text={text} what={what} />
  </div>
);

const PREVIEW_CHARS = 120;

/** The start of a JSON value, for a table's cell. A click shows the whole. */
export const JsonPreview = ({ value, onClick }: { value: unknown; onClick: () => void }): VNode => (
  <button type="button" class="link mono" onClick={onClick}>
    {JSON.stringify(value).slice(0, PREVIEW_CHARS)}
  </button>
);
