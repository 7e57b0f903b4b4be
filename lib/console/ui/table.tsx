import type { ComponentChildren, VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { counted } from '../../platform/words.ts';
import type { Pages } from '../api/use-list.ts';
import { Button } from './button.tsx';
import { Loaded } from './states.tsx';
import { useColumns } from './use-columns.ts';
import { usePauseMovedRows } from './use-moved-rows.ts';
import { useWindow } from './use-window.ts';

export interface Column<T> {
  title: string;
  /** The minimum, in pixels. Spare room is shared in proportion. */
  width: number;
  /** Long text is cut, with a tooltip. Buttons, badges, times and the class `whole` never are. */
  cell(row: T): ComponentChildren;
  /** Minor columns are left out when there is no room. Figures and actions align right. */
  kind?: 'minor' | 'figure' | 'minor figure' | 'actions';
}

interface TableProps<T> {
  label: string;
  data: Pages<T>;
  columns: Column<T>[];
  keyOf: (row: T) => string;
  classOf?: (row: T) => string | undefined;
  empty: VNode;
}

const LINE_PX = 28;
const PADDING_PX = 20;

const Spacer = ({ px }: { px: number }): VNode | null =>
  px > 0 ? <tr aria-hidden="true" style={{ height: `${px}px` }} /> : null;

/** A click anywhere in a row follows its first link, unless it selects text or hits a control. */
function followRow({ target }: MouseEvent): void {
  const clicked = target as Element;
  if (!clicked.closest('a, button') && getSelection()?.isCollapsed)
    clicked.closest('tr')?.querySelector<HTMLElement>('a, .link')?.click();
}

function addTooltipIfCut({ target }: MouseEvent): void {
  const cell = (target as Element).closest('td');
  if (cell) cell.title = cell.scrollWidth > cell.clientWidth ? cell.textContent : '';
}

function Rows<T>(props: TableProps<T> & { rows: T[] }): VNode {
  const { label, rows, keyOf, classOf } = props;
  const table = useRef<HTMLDivElement>(null);
  const body = useRef<HTMLTableSectionElement>(null);
  const lines = useColumns(table, props.columns);
  const columns = lines.flat();
  const lineEnds = lines.flatMap((line) => line.slice(1).slice(-1));
  const rowPx = lines.length * LINE_PX + PADDING_PX;
  const { first, count } = useWindow(body, rows.length, rowPx);
  usePauseMovedRows(body, rows.map(keyOf));
  const shown = rows.slice(first, first + count);
  return (
    <div ref={table} class={lines.length > 1 ? 'table folded' : 'table'}>
      <table aria-label={label} aria-rowcount={rows.length + 1}>
        <thead>
          <tr>
            {columns.map(({ title, width, kind }) => (
              <th key={title} class={kind} style={{ width: `${width}px` }}>
                <span>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody ref={body} onClick={followRow} onMouseOver={addTooltipIfCut}>
          <Spacer px={first * rowPx} />
          {shown.map((row, n) => (
            <tr
              key={keyOf(row)}
              class={classOf?.(row)}
              style={{ height: `${rowPx}px` }}
              data-index={first + n}
              aria-rowindex={first + n + 2}
            >
              {columns.map((column) => (
                <td
                  key={column.title}
                  class={column.kind}
                  data-column={column.title}
                  data-ends-line={lineEnds.includes(column) || undefined}
                  style={{ flexBasis: `${column.width}px` }}
                >
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
          <Spacer px={(rows.length - first - shown.length) * rowPx} />
        </tbody>
      </table>
    </div>
  );
}

export function Table<T>(props: TableProps<T>): VNode {
  const { data, empty } = props;
  return (
    <Loaded data={data}>
      {(rows) => (
        <>
          {rows.length === 0 ? empty : <Rows {...props} rows={rows} />}
          {data.more && (
            <div class="row centre">
              <span class="muted">The first {counted(rows.length, 'row')}</span>
              <Button busy={data.loading} onClick={data.more}>
                Load more
              </Button>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}
