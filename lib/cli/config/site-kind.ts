import { newConnection } from '../../admin/routes/jira.ts';
import { newSite } from '../../admin/routes/sites.ts';
import { cleanCredentials } from '../../jira/check.ts';
import type { Credentials } from '../../jira/connection.ts';
import { DEFAULT_SITE } from '../../jira/site.ts';
import type { Json } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { HIDDEN } from '../../webhooks/redaction.ts';
import { ApiFailure } from '../api.ts';
import { commandFor } from '../sites.ts';
import { type Change, differences } from './change.ts';
import { differingKeys, entryOf } from './entry.ts';
import type { Entry, EntryPlan, Kind, Saved } from './kind.ts';

const shown = (jira: unknown): Json =>
  jira ? entryOf(newConnection, { ...(jira as Json), token: HIDDEN }) : {};

function check({ name, jira }: Json): void {
  if (String(name).toLowerCase() === DEFAULT_SITE)
    throw new Problem(
      400,
      'the default site always exists, and its connection is the jira section',
    );
  try {
    if (jira) cleanCredentials(jira as Credentials);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw invalid(`jira.${error.field}`, error.message.replace(`${error.field}: `, ''));
  }
}

/** The keys of a site's connection that its entry changes. An entry without `jira` leaves it alone. */
export function changedConnectionKeys({ values }: Entry, saved: Saved | undefined): string[] {
  const jira = values.jira && cleanCredentials(values.jira as Credentials);
  return jira ? differingKeys(shown(saved?.jira), shown(jira)) : [];
}

function plan(entry: Entry, saved: Saved | undefined): EntryPlan {
  const { name, values } = entry;
  const jira = values.jira ? cleanCredentials(values.jira as Credentials) : undefined;
  const keys = changedConnectionKeys(entry, saved);
  if (jira?.token === HIDDEN && keys.length > 0) {
    const cause = `jira.token: must be given again, since ${keys[0]} changes`;
    throw new ApiFailure(400, cause, undefined, 'jira.token');
  }
  const connect: Change['request'] | undefined =
    jira && jira.token !== HIDDEN ? ['PUT /sites/{name}/jira', { name, body: jira }] : undefined;
  const change = {
    section: 'sites',
    noun: 'site',
    name,
    differences: differences(keys, shown(saved?.jira), shown(jira)).map((each) => ({
      ...each,
      key: `jira.${each.key}`,
    })),
  };
  if (!saved) {
    return {
      change: {
        action: 'create',
        ...change,
        request: ['POST /sites', { body: { name } }],
        followUp: connect,
      },
      warnings: [
        `once it is made, run ${commandFor('register', name)} to have Jira send its events.`,
      ],
    };
  }
  // A token cannot be read back to compare, so one that is given is saved on every run.
  return connect && keys.length > 0
    ? { change: { action: 'update', ...change, request: connect } }
    : { refresh: connect };
}

export const sites: Kind = {
  section: 'sites',
  noun: 'site',
  schema: newSite.extend({ jira: newConnection.optional() }),
  namedBy: ['site'],
  isOmittedWhenEmpty: true,
  check,
  load: async (api) =>
    (await api.list('GET /sites'))
      .filter(({ name }) => name !== DEFAULT_SITE)
      .map(({ name, jira }) => ({ name, jira: jira && shown(jira) })),
  plan: async (_api, entry, saved) => plan(entry, saved),
  loadLoss: async () => 'secret and connection',
};
