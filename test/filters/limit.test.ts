import { describe, expect, test } from '@jest/globals';
import { redact } from '../../lib/payloads/redaction.ts';
import { eventsIn } from '../../lib/jira/events/naming.ts';
import { observe, visibilityOf } from '../../lib/payloads/visibility.ts';
import { changesField } from '../../lib/jira/fields.ts';
import { createJira } from '../../lib/local/jira/jira.ts';
import { instantClock } from '../jira/setup.ts';

const ROLE = { visibility: { type: 'role', value: 'Administrators' } };
const INTERNAL = { properties: [{ key: 'sd.public.comment', value: { internal: true } }] };
const LEVEL = { security: { id: '1', name: 'Staff' } };
const rolesOf = (projectrole: object[]) => ({
  security: null,
  issuerestriction: { issuerestrictions: { projectrole }, shouldDisplay: true },
});
const updated = { webhookEvent: 'jira:issue_updated', issue: { id: '1', fields: {} } };

test.each([
  ['open', 'a whole issue with no level', updated],
  [
    'open',
    'an edit that came with a restricted comment',
    { ...updated, comment: ROLE, changelog: { items: [{ field: 'status' }] } },
  ],
  ['open', 'a Forge issue that shows no level and no role', { issue: { fields: rolesOf([]) } }],
  ['unknown', 'a Forge issue that shows only no level', { issue: { fields: { security: null } } }],
  ['restricted', 'a role', { ...updated, issue: { fields: rolesOf([{ restrictionValue: '1' }]) } }],
  ['restricted', 'a security level', { ...updated, issue: { fields: LEVEL } }],
  ['restricted', 'an update that is only a restricted comment', { ...updated, comment: ROLE }],
  ['restricted', 'an internal comment on Cloud', { comment: { jsdPublic: false } }],
  ['restricted', 'an internal comment on Data Center', { comment: INTERNAL }],
  ['restricted', 'a restricted worklog', { worklog: ROLE }],
  [
    'unknown',
    'a public comment',
    { webhookEvent: 'comment_created', comment: { jsdPublic: true }, issue: { fields: {} } },
  ],
  ['unknown', 'a link', { webhookEvent: 'issuelink_created', issueLink: {} }],
  ['unknown', 'a comment given as text', { comment: 'Moved on', issue: {} }],
])('%s: %s', async (visibility, _, given: any) => {
  const body = { webhookEvent: 'comment_created', ...given, issue: { id: '1', ...given.issue } };
  for (const noun of ['comment', 'worklog'])
    if (body[noun]?.constructor === Object) body[noun] = { id: '5', ...body[noun] };
  const seen = await observe({ ...eventsIn(body)[0], at: 1, loadBody: async () => body } as any);
  expect(visibilityOf({ observations: [seen], records: new Map(), answersSince: 0 }, seen)).toBe(
    visibility,
  );
});

test.each([
  [{ field: 'Component' }, 'components', true],
  [{ field: 'Fix Version' }, 'Fix Version/s', true],
  [{ field: 'Version' }, 'versions', true],
  [{ field: 'Zusammenfassung', fieldId: 'summary' }, 'Summary', true],
  [{ field: 'Story Points', fieldId: 'customfield_10016' }, 'story points', true],
  [{ field: 'Story Points', fieldId: 'customfield_10016' }, 'cf[10016]', true],
  [{ field: 'IssueParentAssociation' }, 'parent', true],
  [{ field: 'Version', fieldtype: 'custom' }, 'versions', false],
  [{ field: 'Fix Version' }, 'versions', false],
  [{}, 'status', false],
])('whether %j changes %s is %s', (item: any, field, changes) => {
  expect(changesField(item, field)).toBe(changes);
});

describe('redact', () => {
  function limited(body: any, limits: Parameters<typeof redact>[1]): any {
    const before = structuredClone(body);
    const result = redact(body, limits);
    expect(JSON.stringify(body)).toBe(JSON.stringify(before));
    return result;
  }

  test('a field that was not chosen leaves from nowhere', () => {
    const nested = { key: 'ABC-2', fields: { summary: 'SECRET', status: 'Done' } };
    const items = [{ field: 'summary', toString: 'SECRET' }, { field: 'Component' }];
    const issue = {
      key: 'ABC-1',
      fields: {
        ...nested.fields,
        parent: nested,
        subtasks: [nested],
        issuelinks: [{ inwardIssue: nested }],
      },
      renderedFields: { summary: 'SECRET' },
      changelog: { histories: [{ items }] },
    };
    const body = {
      issue,
      issues: [issue],
      changelog: { items },
      hookwell: { history: [{ timestamp: 1, items }] },
    };
    const result = limited(body, {
      fields: ['Status', 'parent', 'subtasks', 'issuelinks', 'components'],
      includeRestricted: true,
    });
    expect(JSON.stringify(result)).not.toContain('SECRET');
    expect(result.issues[0].fields.issuelinks).toEqual([
      { inwardIssue: { key: 'ABC-2', fields: { status: 'Done' } } },
    ]);
    expect(result.hookwell.history).toEqual([{ timestamp: 1, items: [{ field: 'Component' }] }]);
  });

  test('restricted comments leave from nowhere, and are not counted', () => {
    const jira = createJira({ clock: instantClock(), deployment: 'datacenter' });
    jira.create();
    jira.comment('ABC-1', 'SECRET', { internal: true });
    jira.comment('ABC-1', 'For all');
    const { body }: any = jira.comment('ABC-1', 'SECRET', { role: 'Administrators' }).twin;
    body.changelog = { items: [{ field: 'Comment', from: 'SECRET' }, { field: 'status' }] };
    body.issue.fields.worklog = { total: 1, worklogs: [{ ...ROLE, comment: 'SECRET' }] };

    const result = limited(body, { includeRestricted: false });
    expect(JSON.stringify(result)).not.toContain('SECRET');
    expect(result.issue.fields.comment).toMatchObject({
      total: 1,
      maxResults: 1,
      comments: [{ body: 'For all' }],
    });
    expect(result.changelog.items).toEqual([{ field: 'status' }]);
    expect(limited(body, { includeRestricted: true })).toEqual(body);
  });

  test('a restricted issue is dropped from a list, even when its level is not a chosen field', () => {
    const body = {
      issues: [
        { id: '1', fields: LEVEL },
        { id: '2', fields: { security: null } },
      ],
      hookwell: { issueCount: 2 },
    };
    expect(limited(body, { fields: ['summary'], includeRestricted: false })).toEqual({
      issues: [{ id: '2', fields: {} }],
      hookwell: { issueCount: 1 },
    });
  });

  test("a restricted issue's own event keeps nothing of it", () => {
    const body = {
      issue: { fields: LEVEL },
      comment: { body: 'SECRET' },
      changelog: { items: [{ field: 'summary', to: 'SECRET' }] },
    };
    expect(limited(body, { includeRestricted: false })).toEqual({ changelog: { items: [] } });
  });

  test('what is not an issue is left alone', () => {
    const body = {
      data: { fields: { a: 1 }, visibility: 'team' },
      field: { schema: { type: 'text' } },
      board: { visibility: 'private' },
    };
    expect(limited(body, { fields: ['summary'], includeRestricted: false })).toEqual(body);
  });
});

test('the comment beside an issue update leaves only with the comment field', () => {
  const body = { webhookEvent: 'jira:issue_updated', issue: { fields: {} }, comment: { id: '1' } };
  const commentOf = (changes, ...fields) =>
    redact({ ...body, ...changes }, { fields, includeRestricted: true }).comment;
  expect(commentOf({}, 'status')).toBeUndefined();
  expect(commentOf({}, 'status', 'comment')).toEqual(body.comment);
  expect(commentOf({ webhookEvent: 'comment_created' }, 'status')).toEqual(body.comment);
});
