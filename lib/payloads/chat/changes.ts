// A changelog in words.

import { isBookkeeping } from '../../jira/bookkeeping.ts';
import { type Body, type ChangeItem, changeItemsOf } from '../../jira/events/body.ts';
import { changesField } from '../../jira/fields.ts';
import { idAt, isObject, own } from '../../platform/json.ts';
import { capitalised } from '../../platform/words.ts';
import { MAX_ROWS, type Passage, type Row, textRow } from './message.ts';
import { line } from './words.ts';

const LABELS = new Map([
  ['duedate', 'Due date'],
  ['issuetype', 'Type'],
  ['timeestimate', 'Remaining estimate'],
  ['timeoriginalestimate', 'Original estimate'],
  ['timespent', 'Time spent'],
  ['IssueParentAssociation', 'Parent'],
  ['RemoteIssueLink', 'Web link'],
]);

const SECONDS_FIELDS = new Set(['timeestimate', 'timeoriginalestimate', 'timespent']);

/** Parsing a passage is slow, and all of a message's passages share the space that one comment gets. */
const MAX_PASSAGES = 2;

/** A changelog does not give a custom field's type: a line break, link or mention shows rich text. */
const RICH_TEXT = /\n|\[~|\|https?:\/\/|\{(code|noformat|quote|color)[:}]/;

const fieldOf = (item: ChangeItem): string => line(item.field ?? item.fieldId, 60) || 'field';

const labelOf = (item: ChangeItem): string =>
  LABELS.get(fieldOf(item)) ?? capitalised(fieldOf(item));

function holdsRichText(item: ChangeItem): boolean {
  if (changesField(item, 'description') || changesField(item, 'environment')) return true;
  const sides = [idAt(item, 'fromString'), idAt(item, 'toString')];
  const isCustom = idAt(item, 'fieldtype') === 'custom';
  return isCustom && sides.some((text) => RICH_TEXT.test(text?.slice(0, 3000) ?? ''));
}

function shownValue(item: ChangeItem, value: unknown): string {
  const text = line(value, 150);
  if (!SECONDS_FIELDS.has(fieldOf(item)) || !/^\d+$/.test(text)) {
    return text.replace(/ 00:00:00\.0$/, '');
  }
  const minutes = Math.round(Number(text) / 60);
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

function changeInWords(item: ChangeItem): string {
  // This item quotes a deleted comment, which its author did not mean to be posted again.
  if (changesField(item, 'comment')) return 'deleted';
  const from = shownValue(item, item.fromString ?? item.from);
  const to = shownValue(item, own(item, 'toString') ?? item.to);
  if (holdsRichText(item)) return to ? 'changed' : 'cleared';
  if (!to) return from ? `removed ${from}` : 'cleared';
  return from ? `${from} → ${to}` : to;
}

export interface Changes {
  items: ChangeItem[];
  rows: Row[];
  /** How many rows were left out for lack of room. */
  omitted: number;
  /** The new text of a description or another rich text field, in place of a row. */
  passages: Passage[];
}

export function changesIn(body: Body): Changes {
  const items = changeItemsOf(body).filter((item) => !isBookkeeping(item));
  const hasNewText = (item: ChangeItem): boolean =>
    holdsRichText(item) && (isObject(own(item, 'toString')) || line(own(item, 'toString')) !== '');
  const quoted = items.values().filter(hasNewText).take(MAX_PASSAGES).toArray();
  const listed = items.filter((item) => !quoted.includes(item));
  return {
    items,
    rows: listed.slice(0, MAX_ROWS).map((item) => textRow(labelOf(item), changeInWords(item))),
    omitted: Math.max(listed.length - MAX_ROWS, 0),
    passages: quoted.map((item) => ({ label: labelOf(item), source: own(item, 'toString') })),
  };
}
