// Learns an erased subject's other names, and an issue's relatives, from the bodies in which it appears.
import { subjectsOf } from '../../events/erasures.ts';
import {
  attachmentName,
  isIssueKey,
  keyName,
  mentionsAny,
  namesOfIssue,
  namesOfUser,
  objectsIn,
} from '../../events/mentions.ts';
import type { EventSummary } from '../../events/receipts.ts';
import type { Body } from '../../jira/events/body.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { canonicalField } from '../../jira/fields.ts';
import { FIELDS_WITH_RELATIVES, mayHaveChildren } from '../../jira/relatives.ts';
import { isWholeIssue } from '../../jira/restriction.ts';
import { idAt, isObject, own } from '../../platform/json.ts';
import type { Pass } from './pass.ts';
import type { ErasureRecord } from './record.ts';

const RELATIVE_CHANGES = ['link', 'parent', 'IssueParentAssociation', 'Epic Link', 'Epic Child'];

/** The given sides of every change, at any depth, to one of these fields. */
function sidesOfChanges(value: unknown, fields: string[], sides: string[]): string[] {
  const wanted = fields.map(canonicalField);
  return objectsIn(value)
    .filter((item) => wanted.includes(canonicalField(idAt(item, 'field') ?? '')))
    .flatMap((item) => sides.flatMap((side) => idAt(item, side) ?? []))
    .toArray();
}

const keysInChanges = (body: Body, fields: string[]): string[] =>
  sidesOfChanges(body, fields, ['from', 'to', 'fromString', 'toString'])
    .filter(isIssueKey)
    .map(keyName);

const attachmentsIn = (body: Body): string[] =>
  [
    ...[own(body.issue, 'fields', 'attachment')].flat().flatMap((each) => idAt(each, 'id') ?? []),
    ...sidesOfChanges(body, ['attachment'], ['from', 'to']),
  ].map(attachmentName);

/** Learns from a state of the erased issue, and from the changes that came with it. */
export function learnFromIssue(
  pass: Pass,
  record: ErasureRecord,
  body: Body,
  listsRelatives: boolean,
): Promise<void> {
  const { issue } = body;
  const embedded = FIELDS_WITH_RELATIVES.map((field) => own(issue, 'fields', field));
  return pass.learn(record, {
    names: [...namesOfIssue(issue), ...keysInChanges(body, ['key']), ...attachmentsIn(body)],
    relatives: [
      ...objectsIn(embedded).flatMap(namesOfIssue),
      ...keysInChanges(body, RELATIVE_CHANGES),
    ],
    hasSeenIssue: listsRelatives || undefined,
    needsScan: mayHaveChildren(issue) || undefined,
  });
}

/** A receipt's event has no body. */
export async function learnFromEvent(
  pass: Pass,
  record: ErasureRecord,
  event: EventSummary,
  body: Body = {},
): Promise<void> {
  const subjects = record.subject === 'issue' ? subjectsOf(event, body) : [];
  if (mentionsAny(subjects, record.names)) {
    if (event.issueIds.length > 1) return pass.learn(record, { names: [], relatives: subjects });
    await pass.learn(record, { names: subjects });
    const fields = own(body, 'issue', 'fields');
    // A search may have asked for only some fields.
    const isWhole =
      isObject(fields) && ('issuelinks' in fields || (isWholeIssue(body) && !event.searched));
    return learnFromIssue(pass, record, body, isWhole);
  }
  // The ids in a custom event's data are its sender's, and may mean anything.
  if (typeNamed(event.eventType).subject === 'data') return;
  const names = objectsIn(body)
    .map(record.subject === 'issue' ? namesOfIssue : namesOfUser)
    .filter((each) => each.some((name) => record.names.includes(name)))
    .flatMap((each) => each)
    .toArray();
  if (names.length > 0) await pass.learn(record, { names });
}
