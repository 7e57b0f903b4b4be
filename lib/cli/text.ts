import { textOf } from '../payloads/templates/text.ts';

/** Control characters, and characters that reorder a line. Tabs and line feeds are allowed. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Escapes unsafe characters as JSON and YAML do, so a quoted string in either keeps its value. */
export const escapeControls = (text: string): string => text.replace(UNSAFE, escaped);

/** Puts untrusted text on one line, so that it cannot imitate the command's own output. */
export const oneLine = (text: string): string => escapeControls(text.replace(/[\t\r\n]+/g, ' '));

export const indented = (text: string, margin = '  '): string =>
  text
    .split(/\r?\n/)
    .map((line) => margin + line)
    .join('\n');

export type Cell = string | number | null | undefined;

/** Pads cells to the widths given, and drops the space at the end. */
export const aligned = (cells: Cell[], widths: number[]): string =>
  cells
    .map((cell, index) => oneLine(String(cell ?? '')).padEnd(widths[index] ?? 0))
    .join('  ')
    .trimEnd();

export type Columns<T> = Record<string, (row: T) => Cell>;

export function table<T>(rows: T[], columns: Columns<T>): string {
  const lines = [
    Object.keys(columns).map((heading) => heading.toUpperCase()),
    ...rows.map((row) => Object.values(columns).map((cell) => oneLine(String(cell(row) ?? '')))),
  ];
  const widths = Object.keys(columns).map((_, index) =>
    lines.reduce((widest, cells) => Math.max(widest, cells[index]?.length ?? 0), 0),
  );
  return lines.map((cells) => aligned(cells, widths)).join('\n');
}

/** One line for each key that has a value. */
export function fieldsOf(record: object): string {
  const entries = Object.entries(record).filter(([, value]) => (value ?? '') !== '');
  const width = Math.max(...entries.map(([key]) => key.length));
  return entries.map(([key, value]) => aligned([key, textOf(value)], [width])).join('\n');
}

export const shortTime = (iso: string): string => iso.replace(/\.\d+Z$/, 'Z');
