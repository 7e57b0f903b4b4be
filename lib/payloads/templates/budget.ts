// Limits the work of one render, so that no template can take time out of proportion to its body.
import { isContainer } from '../../platform/json.ts';
import { TemplateError } from './errors.ts';

// Work is counted in characters. Every render gets a fixed allowance, plus more for a larger body.
const BASE_WORK = 4_000_000;
const WORK_PER_CHARACTER = 8;
const WORK_PER_ROW = 4096;
const BASE_REPEATS = 10_000;
const REPEATS_PER_ITEM = 4;

/** The cost of one tag, or of one item of a list. */
export const STEP_COST = 16;

export interface Budget {
  spend(work: number): void;
  /**
   * Counts a section's repeats. Nested sections over unrelated lists multiply, and so reach the
   * limit.
   */
  repeat(section: object, times: number): void;
}

function measure(body: unknown): { characters: number; items: number; longestList: number } {
  const size = { characters: 0, items: 0, longestList: 0 };
  for (const stack = [body]; stack.length > 0;) {
    const value = stack.pop();
    size.characters += STEP_COST + (typeof value === 'string' ? value.length : 0);
    if (!isContainer(value)) continue;
    for (const child of Object.values(value)) stack.push(child);
    if (!Array.isArray(value)) continue;
    size.items += value.length;
    size.longestList = Math.max(size.longestList, value.length);
  }
  return size;
}

/** The body is measured only once the base allowance has run out, which most renders never reach. */
export function budgetFor(body: unknown): Budget {
  let measured: ReturnType<typeof measure> | undefined;
  const size = (): ReturnType<typeof measure> => (measured ??= measure(body));
  const repeats = new Map<object, number>();
  let spent = 0;
  return {
    spend(work) {
      spent += work;
      if (spent <= BASE_WORK) return;
      const { characters, longestList } = size();
      if (spent > BASE_WORK + characters * WORK_PER_CHARACTER + longestList * WORK_PER_ROW) {
        throw new TemplateError('the template does too much work for the size of the body');
      }
    },
    repeat(section, times) {
      const total = (repeats.get(section) ?? 0) + times;
      repeats.set(section, total);
      if (total > BASE_REPEATS && total > BASE_REPEATS + size().items * REPEATS_PER_ITEM) {
        throw new TemplateError('this section repeats too often, as nested sections multiply');
      }
    },
  };
}
