import type { RefObject } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

interface Sized {
  title: string;
  width: number;
  kind?: string;
}

/** A cell that holds one of these is never cut: its column grows instead. */
const NEVER_CUT = '.button, .badge, time, .whole';

/** The columns on each line of a row whose cells wrap. */
function linesOf<C extends Sized>(columns: C[], roomPx: number): C[][] {
  const lines: C[][] = [];
  let usedPx = 0;
  for (const column of columns) {
    const line = lines.at(-1);
    usedPx += column.width;
    if (line && usedPx <= roomPx) {
      line.push(column);
    } else {
      lines.push([column]);
      usedPx = column.width;
    }
  }
  return lines;
}

/** Leaves out minor columns, starting at the right, until the rest fit on one line. */
function withoutMinor<C extends Sized>(columns: C[], roomPx: number): C[] {
  const minor = columns.findLastIndex(({ kind }) => kind?.includes('minor'));
  return minor < 0 || linesOf(columns, roomPx).length === 1
    ? columns
    : withoutMinor(columns.toSpliced(minor, 1), roomPx);
}

/** The width that each column needs, for the columns in which something is wrongly cut. */
function measureCutCells(table: HTMLElement): Record<string, number> {
  const needed: Record<string, number> = {};
  for (const cell of table.querySelectorAll<HTMLElement>('[data-column]')) {
    if (cell.scrollWidth <= cell.clientWidth || !cell.querySelector(NEVER_CUT)) continue;
    const title = cell.dataset.column as string;
    needed[title] = Math.max(needed[title] ?? 0, cell.scrollWidth + 8);
  }
  return needed;
}

/** Fits columns to the table's width, so that it never scrolls sideways. Gives those on each line. */
export function useColumns<C extends Sized>(table: RefObject<HTMLElement | null>, all: C[]): C[][] {
  const [roomPx, setRoomPx] = useState(Infinity);
  const [grown, setGrown] = useState<Record<string, number>>({});
  useLayoutEffect(() => {
    const measure = (): void => setRoomPx(table.current?.clientWidth ?? Infinity);
    const observer = new ResizeObserver(measure);
    if (table.current) observer.observe(table.current);
    measure();
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const wider = Object.entries(table.current ? measureCutCells(table.current) : {}).filter(
      ([title, width]) => width > (grown[title] ?? 0),
    );
    if (wider.length > 0) setGrown({ ...grown, ...Object.fromEntries(wider) });
  });
  const sized = all.map((column) => ({
    ...column,
    width: Math.min(Math.max(column.width, grown[column.title] ?? 0), roomPx),
  }));
  return linesOf(withoutMinor(sized, roomPx), roomPx);
}
