// Checks a webhook's field names and users with Jira when it is saved.

import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { findJira, type Jira } from '../../jira/client.ts';
import { JiraUnavailable, unlessUnavailable } from '../../jira/errors.ts';
import {
  entriesFor,
  fieldsNamed,
  isBuiltInField,
  isCustomFieldId,
  type JiraField,
  loadFields,
  namesakesOf,
  nearestField,
} from '../../jira/field-names.ts';
import type { Site } from '../../jira/site.ts';
import { findUsers, isAccountId } from '../../jira/users.ts';
import { checkGroupByIsSent, whyNotGroupable } from '../../payloads/chat/groups.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid } from '../../platform/problem.ts';
import {
  isResolved,
  NAME_LISTS,
  type NameList,
  namesIn,
  type NamingOptions,
  resolutionOf,
  type TypedNames,
} from '../../webhooks/resolved-names.ts';

/** These look-ups and the filter's must fit in one admin request. */
const LIMITS = { timeoutMs: 4 * SECOND, users: 50, usersAtOnce: 25 };

const NOT_CONNECTED = 'No Jira connection is saved';

/** The result of looking up one name. An `error` refuses a new name, but is only a warning for a saved one. */
interface Outcome {
  typed: string;
  values?: string[];
  warning?: string;
  error?: string;
}

const suggestion = (name: string | undefined): string => (name ? ` Did you mean "${name}"?` : '');

/** With the wrong field every issue would be under "None", so a doubtful `groupBy` is refused. */
function checkGroupBy(typed: string, ids: string[]): Outcome {
  if (ids.length > 1)
    return { typed, error: `Several fields are named "${typed}". Give one of ${ids.join(', ')}.` };
  const error = whyNotGroupable(ids[0] as string, typed);
  return error ? { typed, error } : { typed, values: ids };
}

function uncheckedField(list: NameList, typed: string, cause: string): Outcome {
  if (list === 'groupBy') {
    if (isBuiltInField(typed) || isCustomFieldId(typed))
      return { typed, error: whyNotGroupable(typed) };
    return {
      typed,
      error: `"${typed}" could not be looked up. ${cause}. Try again, or give its id.`,
    };
  }
  if (isBuiltInField(typed) || (isCustomFieldId(typed) && cause === NOT_CONNECTED))
    return { typed };
  const warning = `"${typed}" is not a built-in field.${suggestion(nearestField(typed))}`;
  return { typed, warning: `${warning} ${cause}, so it was not looked up.` };
}

function checkFields(jira: Jira, list: NameList, names: string[], known: JiraField[]): Outcome[] {
  const meant = new Map(names.map((typed) => [typed, fieldsNamed(typed, known)]));
  const listed = new Set([...meant.values()].flat());
  return [...meant].map(([typed, fields]) => {
    if (fields.length === 0)
      return {
        typed,
        error: `Jira knows no field "${typed}".${suggestion(nearestField(typed, known))}`,
      };
    const ids = fields.map(({ id }) => id);
    if (list === 'groupBy') return checkGroupBy(typed, ids);
    if (list === 'slack.mention') return { typed, values: ids };
    // Data Center's changelog names a field only by its name. If an unlisted field has the same name,
    // matching by name would send that field's changes too.
    const other = fields
      .flatMap((field) => namesakesOf(field, known))
      .find((field) => !listed.has(field));
    if (list !== 'fields' || !other) return { typed, values: fields.flatMap(entriesFor) };
    const warning =
      `the changes of "${typed}" are left out, because Data Center's changelog does not tell it from ` +
      `${other.id}, which is also named "${other.name}". List both to keep them.`;
    return { typed, values: ids, ...(jira.deployment === 'datacenter' && { warning }) };
  });
}

/** Cloud's events give only account ids, so an address that is not resolved can never match. */
function unresolvedUser(jira: Jira | undefined, typed: string, cause: string): Outcome {
  if (!typed.includes('@') || jira?.deployment === 'datacenter')
    return { typed, warning: jira && `"${typed}" is matched as it is typed. ${cause}` };
  const text = `"${typed}" cannot match on Jira Cloud until it is turned into an account id. ${cause}`;
  return jira
    ? { typed, error: `${text} You can give the account id instead.` }
    : { typed, warning: text };
}

async function checkUser(jira: Jira, typed: string): Promise<Outcome> {
  const { ids, similar } = await findUsers(jira, typed);
  if (ids.length === 1) return { typed, values: [typed, ...ids] };
  const cause =
    ids.length > 1
      ? 'Jira has several such users.'
      : `Jira shows its token no such user.${suggestion(similar[0])}`;
  return unresolvedUser(jira, typed, cause);
}

/** A user's id never changes, so only names that have none yet are looked up. */
function checkUsers(
  jira: Jira | undefined,
  names: string[],
  before?: TypedNames,
): Promise<Outcome[]> {
  let lookUps = 0;
  async function check(typed: string): Promise<Outcome> {
    const values = isAccountId(typed) ? [typed] : resolutionOf(before, 'ignoreActors', typed);
    if (values) return { typed, values };
    if (!jira) return unresolvedUser(jira, typed, `${NOT_CONNECTED}.`);
    if (++lookUps > LIMITS.users)
      return unresolvedUser(jira, typed, `One save looks up at most ${LIMITS.users} users.`);
    return unlessUnavailable(checkUser(jira, typed), ({ message }) =>
      unresolvedUser(jira, typed, `${message}.`),
    );
  }
  return pMap(names, check, { concurrency: LIMITS.usersAtOnce });
}

/** Throws a `Problem` for a new name that can never match. A list that is unchanged and resolved costs no call. */
export async function resolveNames(
  host: Host,
  site: Site,
  definition: NamingOptions,
  before?: TypedNames,
): Promise<{ typedNames?: TypedNames; warnings: string[] }> {
  const given = namesIn(definition);
  const lists = NAME_LISTS.filter((list) => given[list]);
  if (lists.length === 0) return { warnings: [] };
  const jira = await findJira(host, site, { timeoutMs: LIMITS.timeoutMs });
  let loading: Promise<JiraField[] | JiraUnavailable> | undefined;

  async function check(list: NameList, names: string[]): Promise<Outcome[]> {
    if (list === 'ignoreActors') return checkUsers(jira, names, before);
    const asBefore = (cause: string): Outcome[] =>
      names.map((typed) => {
        const values = resolutionOf(before, list, typed);
        return values ? { typed, values } : uncheckedField(list, typed, cause);
      });
    const isSettled = before && isDeepStrictEqual(before[list], names) && isResolved(before, list);
    if (!jira || isSettled) return asBefore(NOT_CONNECTED);
    const known = await (loading ??= unlessUnavailable(loadFields(jira), (error) => error));
    return known instanceof JiraUnavailable
      ? asBefore(known.message)
      : checkFields(jira, list, names, known);
  }

  const resolved: TypedNames['resolved'] = {};
  const warnings: string[] = [];
  for (const list of lists) {
    const outcomes = await check(list, given[list] ?? []);
    for (const { typed, error, warning = error } of outcomes) {
      if (error && !before?.[list]?.includes(typed)) throw invalid(list, error);
      if (warning) warnings.push(`${list}: ${warning}`);
    }
    resolved[list] = Object.fromEntries(
      outcomes.flatMap(({ typed, values }) => (values ? [[typed, values]] : [])),
    );
  }
  const typedNames = { ...given, resolved };
  checkGroupByIsSent(typedNames);
  return { typedNames, warnings };
}
