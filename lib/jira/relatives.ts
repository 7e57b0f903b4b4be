// An issue's relatives are its parent, its subtasks and the issues that it is linked to.
// Jira shows a few of each relative's fields inside the issue, as they are at that moment.
import { idAt, own } from '../platform/json.ts';

/** The fields of an issue that hold its relatives. */
export const FIELDS_WITH_RELATIVES = ['issuelinks', 'parent', 'subtasks'];

/** The fields of a relative that those show, besides its id and key. */
export const SHOWN_OF_RELATIVE = ['summary', 'status', 'priority', 'issuetype'];

export function relativeIdsOf(issue: unknown): string[] {
  const held = FIELDS_WITH_RELATIVES.flatMap((field) => own(issue, 'fields', field));
  return held.flatMap((each) => {
    const linked = own(each, 'inwardIssue') ?? own(each, 'outwardIssue');
    return idAt(linked ?? each, 'id') ?? [];
  });
}

/** An epic's children show it as their parent, and it does not list them. */
export function mayHaveChildren(issue: unknown): boolean {
  const type = own(issue, 'fields', 'issuetype');
  return Number(idAt(type, 'hierarchyLevel')) > 0 || idAt(type, 'name') === 'Epic';
}
