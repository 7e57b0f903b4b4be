// The CLI and the console both show this, so it imports nothing of the service.
import type { Edit } from './edits.ts';

/** "changed status, by Developer", from one event's lines. It is empty if they do not say. */
export function describeEdit(lines: Edit[]): string {
  const { changedFields, actor } = lines.find((line) => line.changedFields ?? line.actor) ?? {};
  return [changedFields && `changed ${changedFields.join(', ')}`, actor && `by ${actor}`]
    .filter(Boolean)
    .join(', ');
}
