import type { Credentials } from './connection.ts';
import { CRUD, OPTIONS } from './events/catalogue.ts';

const EVERYWHERE = {
  'jira:issue': CRUD,
  comment: CRUD,
  worklog: CRUD,
  issuelink: ['created', 'deleted'],
  project: CRUD,
  'jira:version': [...CRUD, 'released', 'unreleased', 'moved', 'merged'],
  user: CRUD,
  sprint: [...CRUD, 'started', 'closed'],
  board: [...CRUD, 'configuration_changed'],
  option: OPTIONS.map((option) => `${option}_changed`),
};

const CLOUD_ONLY = {
  attachment: ['created', 'deleted'],
  issue_property: ['set', 'deleted'],
  issuetype: CRUD,
  filter: CRUD,
  project: ['soft_deleted', 'restored_deleted', 'archived', 'restored_archived'],
  option: ['timetracking_provider_changed'],
  jira_expression: ['evaluation_failed'],
};

const DATA_CENTER_ONLY = {
  project: ['archived', 'restored'],
  // In place of `jira:issue_updated`, when work is logged.
  'jira:worklog': ['updated'],
};

const namesIn = (table: Record<string, string[]>): string[] =>
  Object.entries(table).flatMap(([noun, verbs]) => verbs.map((verb) => `${noun}_${verb}`));

/** Every event that an admin webhook can be registered for. */
export const webhookEventsOf = (deployment: Credentials['deployment']): string[] => [
  ...namesIn(EVERYWHERE),
  ...namesIn(deployment === 'cloud' ? CLOUD_ONLY : DATA_CENTER_ONLY),
];
