import { idAt, own } from '../platform/json.ts';
import { memoized } from '../platform/memoized.ts';
import type { ChangeItem } from '../jira/events/body.ts';
import { holdsWholeValue, isCustomChange } from '../jira/fields.ts';

const NO_VALUE = JSON.stringify(['', '']);

/**
 * How many earlier items an added value searches for its own removal. This keeps the work linear.
 */
const LOOK_BACK = 200;

// Jira writes an empty side as null, as "", or not at all.
const sideOf = (item: ChangeItem, side: 'from' | 'to'): string =>
  JSON.stringify([own(item, side) ?? '', own(item, `${side}String`) ?? '']);

/** Data Center gives no id, and a custom field may have the name of a built-in one. */
const fieldOf = (item: ChangeItem): string =>
  idAt(item, 'fieldId') ??
  `${isCustomChange(item) ? 'custom ' : ''}${idAt(item, 'field')?.toLowerCase() ?? ''}`;

interface Chain {
  item: ChangeItem;
  joined: boolean;
}

/** Takes the chain that `next` continues, from among those that end where it starts. */
function takeChain(candidates: Chain[], next: ChangeItem): Chain | undefined {
  if (sideOf(next, 'from') !== NO_VALUE || holdsWholeValue(next)) return candidates.pop();
  // Links, components and the like have an item for each value. Adding one value does not replace
  // another that was removed, so it continues only its own removal.
  const recent = candidates.slice(-LOOK_BACK);
  const end = sideOf(next, 'to');
  const undone = recent.findLastIndex(({ item }) => sideOf(item, 'from') === end);
  return undone < 0 ? undefined : candidates.splice(undone - recent.length, 1)[0];
}

/**
 * Joins the changelog items of successive edits, oldest first, and drops changes that were undone.
 */
export function netChanges(edits: ChangeItem[][]): ChangeItem[] {
  const chains: Chain[] = [];
  const chainsWithEnd = memoized((_end: string): Chain[] => []);
  const endingAt = (item: ChangeItem, side: 'from' | 'to'): Chain[] =>
    chainsWithEnd(fieldOf(item) + sideOf(item, side));

  for (const items of edits) {
    const touched = items.map((item) => {
      const chain = takeChain(endingAt(item, 'from'), item);
      if (!chain) return chains[chains.push({ item, joined: false }) - 1] as Chain;
      const start = Object.entries(chain.item).filter(([key]) => /^(tmpF|f)rom/.test(key));
      const joined = { ...item, from: null, fromString: null, ...Object.fromEntries(start) };
      return Object.assign(chain, { item: joined, joined: true });
    });
    // Register the chains only after the whole edit, so that one edit's items never join each
    // other.
    for (const chain of touched) endingAt(chain.item, 'to').push(chain);
  }
  return chains
    .filter(({ item, joined }) => !joined || sideOf(item, 'from') !== sideOf(item, 'to'))
    .map(({ item }) => item);
}
