// Some options name fields or users. A stored webhook holds the ids and names that Jira gave for
// them, since bodies are matched against those. The names as they were typed are stored beside
// them, and are what the API shows, so that `apply` sees no difference.

import { own } from '../platform/json.ts';
import type { Definition } from './definition.ts';

/** The options that name fields or users. `groupBy` is treated as a list of one name. */
export const NAME_LISTS = [
  'fields',
  'watchFields',
  'ignoreActors',
  'groupBy',
  'slack.mention',
] as const;

export type NameList = (typeof NAME_LISTS)[number];

export type NameLists = Partial<Record<NameList, string[]>>;

export interface TypedNames extends NameLists {
  /** For each list, the values that each typed name stands for. A name that is absent stands for itself. */
  resolved?: Partial<Record<NameList, Record<string, string[]>>>;
}

/** The parts of a definition, or of a stored webhook, that hold names. */
export type NamingOptions = Pick<
  Definition,
  'fields' | 'watchFields' | 'ignoreActors' | 'groupBy' | 'slack'
>;

const mapLists = (
  lists: NameLists,
  change: (names: string[], list: NameList) => string[],
): NameLists =>
  Object.fromEntries(
    NAME_LISTS.flatMap((list) => (lists[list] ? [[list, change(lists[list], list)]] : [])),
  );

/** Only the lists that are set, with no other keys. */
export const listsIn = (lists: NameLists): NameLists => mapLists(lists, (names) => names);

export const namesIn = ({ groupBy, slack, ...lists }: NamingOptions): NameLists =>
  listsIn({ ...lists, groupBy: groupBy ? [groupBy] : undefined, 'slack.mention': slack?.mention });

/** The options, with these names in place of their own. */
export function withNames<T extends NamingOptions>(options: T, names: NameLists): T {
  const { groupBy, 'slack.mention': mention, ...lists } = listsIn(names);
  return {
    ...options,
    ...lists,
    ...(groupBy && { groupBy: groupBy[0] }),
    ...(mention && { slack: { ...options.slack, mention } }),
  };
}

export const resolutionOf = (
  names: TypedNames | undefined,
  list: NameList,
  typed: string,
): string[] | undefined => own(names?.resolved, list, typed) as string[] | undefined;

/** Whether Jira has said what every name in the list means. */
export const isResolved = (names: TypedNames, list: NameList): boolean =>
  (names[list] ?? []).every((typed) => resolutionOf(names, list, typed));

export const resolvedLists = (names: TypedNames): NameLists =>
  mapLists(names, (all, list) => all.flatMap((typed) => resolutionOf(names, list, typed) ?? typed));
