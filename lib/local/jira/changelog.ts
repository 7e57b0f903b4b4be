import type { ChangeItem } from '../../jira/events/body.ts';
import { accountIdOf, usernameOf } from './entities.ts';
import { type IssueFields, type IssueState, projectName, type Site } from './model.ts';
import { FIELD_FORMATS } from './render.ts';

type Value = string | number | null;

function itemsFor(
  site: Site,
  name: keyof IssueFields,
  before: IssueState,
  after: IssueState,
): ChangeItem[] {
  const { id, kind, label = id } = FIELD_FORMATS[name];
  const isCloud = site.deployment === 'cloud';
  const idOf = (value: Value): string | null => {
    if (!kind || typeof value !== 'string') return null;
    if (kind !== 'user') return site.idOf(kind, value);
    return isCloud ? accountIdOf(value) : usernameOf(value);
  };
  const spell = kind === 'project' ? projectName : String;
  const textOf = (value: Value): string | null => (value === null ? null : spell(String(value)));
  const item = (from: Value, to: Value): ChangeItem & { fieldtype: string } => ({
    field: label,
    fieldtype: id.startsWith('customfield_') ? 'custom' : 'jira',
    ...(isCloud && { fieldId: id }),
    from: idOf(from),
    fromString: textOf(from),
    to: idOf(to),
    toString: textOf(to),
  });

  const [was, is] = [before[name], after[name]];
  if (JSON.stringify(was) === JSON.stringify(is)) return [];
  if (!Array.isArray(was) || !Array.isArray(is)) return [item(was as Value, is as Value)];
  if (name === 'labels') return [item(was.join(' '), is.join(' '))];
  return [
    ...was.filter((value) => !is.includes(value)).map((value) => item(value, null)),
    ...is.filter((value) => !was.includes(value)).map((value) => item(null, value)),
  ];
}

/** The changelog items of one edit. Data Center's have no `fieldId`. */
export function changesBetween(site: Site, before: IssueState, after: IssueState): ChangeItem[] {
  const names = Object.keys(FIELD_FORMATS) as (keyof IssueFields)[];
  // It is not known whether Jira has an item for a restriction to roles, so none can be relied on.
  const items = names
    .filter((name) => name !== 'restrictedTo')
    .flatMap((name) => itemsFor(site, name, before, after));
  const rekeyed = {
    field: 'Key',
    fieldtype: 'jira',
    from: null,
    fromString: before.key,
    to: null,
    toString: after.key,
  };
  return before.key === after.key ? items : [...items, rekeyed];
}
