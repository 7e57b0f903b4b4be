// What every kind of edit needs: ids, saving an issue, and the webhook that reports the edit.

import type { Body } from '../../jira/events/body.ts';
import type { Clock } from '../../platform/clock.ts';
import { type Json, parseJson } from '../../platform/json.ts';
import { userJson } from './entities.ts';
import type { IssueFields, IssueState, Site } from './model.ts';
import { uuidOf } from './prose.ts';
import { issueJson, FIELD_FORMATS } from './render.ts';
import type { Store } from './store.ts';

/** A webhook, as Jira would send it. */
export interface JiraEvent {
  body: Body;
  /** `X-Atlassian-Webhook-Identifier`, which Data Center does not send. */
  identifier?: string;
  issueId: string;
  issueKey: string;
  /** Data Center sends a second webhook for a comment or a worklog: the issue's update. */
  twin?: JiraEvent;
}

/** An edit that cannot be made. The message says why. */
export class BadEdit extends Error {}

/** Who makes an edit, unless the caller names someone. */
export const DEFAULT_ACTOR = 'Developer';

export interface Editor {
  site: Site;
  nextId(this: void, kind: string): string;
  nextKey(this: void, project: string): string;
  /** Throws if there is no such issue. */
  existing(this: void, idOrKey: string): IssueState;
  /**
   * Advances `updatedAt`. Two edits of an issue never share a millisecond, even on a stopped clock.
   */
  touched(this: void, state: IssueState): IssueState;
  save(this: void, state: IssueState): IssueState;
  event(this: void, state: IssueState, webhookEvent: string, rest: Json): JiraEvent;
  /** A webhook that holds the whole issue, such as `jira:issue_updated`. */
  issueEvent(this: void, state: IssueState, verb: string, by: string, rest?: Json): JiraEvent;
}

export function createEditor(site: Site, store: Store, clock: Clock, idsAfter = 10_000): Editor {
  const counters = new Map<string, number>();
  const next = (name: string): number =>
    counters.set(name, (counters.get(name) ?? 0) + 1).get(name) ?? 0;

  function event(state: IssueState, webhookEvent: string, rest: Json): JiraEvent {
    // Copy the body, since rendered issues share objects and a test may modify its own.
    const body = parseJson(
      JSON.stringify({ timestamp: state.updatedAt, webhookEvent, ...rest }),
    ) as Body;
    const identifier =
      site.deployment === 'cloud'
        ? uuidOf(`${site.siteUrl} ${state.createdAt} ${next('event')}`)
        : undefined;
    return { body, identifier, issueId: state.id, issueKey: state.key };
  }

  return {
    site,
    nextId: (kind) => String(idsAfter + next(kind)),
    nextKey: (project) => `${project}-${next(`key ${project}`)}`,
    existing(idOrKey) {
      const state = store.find(idOrKey);
      if (!state) throw new BadEdit(`The stand-in Jira has no issue ${idOrKey}`);
      return state;
    },
    touched: (state) => ({ ...state, updatedAt: Math.max(clock.now(), state.updatedAt + 1) }),
    save(state) {
      for (const [name, { kind }] of Object.entries(FIELD_FORMATS)) {
        const values = [state[name as keyof IssueFields] ?? []].flat();
        if (kind) values.forEach((value) => site.idOf(kind, String(value)));
      }
      store.write(state.id, state);
      return state;
    },
    event,
    issueEvent: (state, verb, by, rest) =>
      event(state, `jira:issue_${verb}`, {
        issue_event_type_name: `issue_${verb}`,
        user: userJson(site, by),
        issue: issueJson(site, state),
        ...rest,
      }),
  };
}
