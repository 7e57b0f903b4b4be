// The reference data has no webhook and search reply about the same issue. So each real issue is
// compared with itself as another kind of reply would show it, and real bodies with one another.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import {
  fingerprintOfIssue,
  isSameContent,
  withFingerprint,
} from '../../lib/features/mirror/fingerprint.ts';
import { ISSUE_UPDATED } from '../../lib/jira/events/catalogue.ts';
import { redact } from '../../lib/payloads/redaction.ts';

const root = process.env.HOOKWELL_REFERENCE_DATA ?? '';
const read = (...path) => JSON.parse(readFileSync(join(root, ...path), 'utf8'));
const bodyOf = (name) => read('jira-payloads', `mattermost--${name}.json`);
const [searched] = read('jira-search', 'osidb--dc-search-one-issue-all-fields.json').issues;
const bodies = readdirSync(join(root, 'jira-payloads'))
  .filter((name) => /issue-(created|updated|moved)/.test(name))
  .map((name) => [name, read('jira-payloads', name)]);

function fingerprintSent(body, format) {
  const payload = redact({ ...body, hookwell: { eventType: ISSUE_UPDATED } }, format);
  return withFingerprint({ body: '', format, payload }).fingerprint;
}

/** Another host, time zone, viewer and Java object, no empty fields, and lists of comments and worklogs. */
function askedAgain(issue) {
  const text = JSON.stringify(issue, (key, value) => {
    if (value === null) return undefined;
    if (typeof value === 'boolean') return /^(isWatching|hasVoted)$/.test(key) ? !value : value;
    if (typeof value !== 'string') return value;
    if (/^(self|iconUrl|\d+x\d+)$/.test(key)) return value.replace('//', '//api.');
    if (/^[\d-]+T[\d:.]+[+-]\d{4}$/.test(value)) return new Date(value).toISOString();
    return value.replaceAll(/(Sprint|Bean)@[\da-f]+/g, '$1@1234');
  });
  const { fields, ...rest } = JSON.parse(text);
  const comment = { total: 1, comments: [{ id: '1', body: 'Only a search shows this' }] };
  const project = { ...searched.fields.project, ...fields.project };
  const lastViewed = '2027-03-01T09:00:00.000+0000';
  return { ...rest, fields: { ...fields, project, comment, worklog: undefined, lastViewed } };
}

test.each([...bodies, ['a search reply', { issue: searched }]])(
  '%s is clean until its issue changes',
  (_, body) => {
    // The search reply's issue is secured.
    const formats = [true, ...(body.issue.fields.security ? [] : [false])].flatMap(
      (includeRestricted) => [{ includeRestricted }, { includeRestricted, fields: ['status'] }],
    );
    for (const format of formats) {
      const isClean = (issue) =>
        isSameContent(fingerprintSent(body, format), fingerprintOfIssue(issue, format));
      const again = askedAgain(body.issue);
      expect(isClean(again)).toBe(true);
      again.fields.status.name = 'Renamed';
      expect(isClean(again)).toBe(false);
    }
  },
);

test.each([
  ['server-issue-updated-commented', 'server-issue-updated-comment-edited', []],
  ['server-issue-updated-comment-edited', 'server-issue-updated-comment-deleted', []],
  // The issue was also ranked between these two.
  ['cloud-issue-created', 'cloud-issue-updated-renamed', ['summary', 'customfield_10022']],
  ['cloud-issue-updated-renamed', 'cloud-issue-updated-description', ['description']],
  ['cloud-issue-updated-reopened', 'cloud-issue-updated-assigned', ['assignee']],
])('the real bodies %s and %s differ only in `updated` and %j', (first, second, edited) => {
  const [before, after] = [bodyOf(first).issue, bodyOf(second).issue];
  const of = (issue, id) => fingerprintOfIssue(issue, { includeRestricted: true, fields: [id] });
  const differing = Object.keys(after.fields).filter((id) => of(before, id) !== of(after, id));
  expect(differing.toSorted()).toEqual([...edited, 'updated'].toSorted());
});
