import { distance } from 'fastest-levenshtein';

/** No name is this long, and comparing two texts takes time for each pair of characters. */
const MAX_LENGTH = 255;

/** The text with each pair of neighbouring letters swapped in turn. */
const swapsOf = (text: string): string[] =>
  Array.from(
    { length: text.length - 1 },
    (_, at) => text.slice(0, at) + text.charAt(at + 1) + text.charAt(at) + text.slice(at + 2),
  );

/**
 * The known name that `typed` is most likely a misspelling of, or undefined if none is close.
 * Letter case is ignored. Of names that are equally close, the first wins.
 */
export function nearestName(typed: string, known: Iterable<string>): string | undefined {
  if (typed.length > MAX_LENGTH) return undefined;
  const lowerCased = typed.toLowerCase();
  const swaps = new Set(swapsOf(lowerCased).filter((swap) => swap !== lowerCased));
  const allowedEdits = typed.length < 4 ? 1 : Math.max(2, Math.floor(typed.length / 4));
  let nearest: { name?: string; edits: number } = { edits: allowedEdits + 1 };
  for (const name of known) {
    // `distance` counts a swap as two edits, though it is one slip.
    const edits = swaps.has(name.toLowerCase()) ? 1 : distance(lowerCased, name.toLowerCase());
    if (edits < nearest.edits) nearest = { name, edits };
  }
  return nearest.name;
}
