// A mirror whose events include comments or worklogs keeps those equal to Jira too.
import { describe, expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { mirrored } from './rig.ts';

const events = ['issue', 'comment', 'worklog'];

/** Two issues with a comment and a worklog each. The webhook has become a mirror since they were made. */
async function withLists(definition = {}, options = {}, project = 'ABC') {
  const rig = await mirrored(0, { events, reconcileSeconds: 86_400, ...definition }, options);
  const { world, jira, hook } = rig;
  const ids = jira.populate(2, () => ({ project }));
  const comments = ids.map((id, n) => jira.comment(id, `Comment ${n}`).commentId);
  const worklogs = ids.map((id, n) => jira.logWork(id, 60 * (n + 1)).body.worklog.id);
  await hook.patch({ mirror: true });
  await world.advance(MINUTE);
  const texts = () => Object.values(rig.rowsOf('comment')).map(({ body }) => body);
  const seconds = () => Object.values(rig.rowsOf('worklog')).map((each) => each.timeSpentSeconds);
  async function post(event, waitMs = 7 * MINUTE) {
    await world.post(event);
    if (event.twin) await world.post(event.twin);
    await world.advance(waitMs);
  }
  return { ...rig, ids, comments, worklogs, texts, seconds, post };
}

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  const options = { jira: { deployment } };

  test('they are loaded with the issues, and are then clean at the cost of one search', async () => {
    const { jira, hook, texts, seconds, verify } = await withLists({}, options);
    expect([texts(), seconds()]).toEqual([
      ['Comment 0', 'Comment 1'],
      [60, 120],
    ]);
    expect(hook.bodies().every(({ hookwell }) => hookwell.backfill)).toBe(true);
    jira.calls.length = 0;
    expect(await verify()).toMatchObject({ clean: true, checked: 2 });
    expect(jira.calls).toHaveLength(1);
  });

  test("those that were sent from webhooks' bodies are not sent again", async () => {
    const { jira, hook, ids, comments, post, verify } = await withLists({}, options);
    await post(jira.comment(ids[0], 'New'), MINUTE);
    await post(jira.editComment(ids[1], comments[1], { text: 'Edited' }), MINUTE);
    await post(jira.logWork(ids[0], 600), MINUTE);
    const before = hook.accepted.length;
    await verify();
    const repairs = hook.bodies().slice(before);
    expect(repairs.filter(({ webhookEvent }) => webhookEvent !== 'jira:issue_updated')).toEqual([]);
    expect(await verify()).toMatchObject({ clean: true });
  });

  test("lost creates, edits and deletes are repaired, each delete by Jira's own event", async () => {
    const { jira, hook, ids, comments, worklogs, texts, seconds, verify } = await withLists(
      {},
      options,
    );
    jira.comment(ids[0], 'Lost');
    jira.editComment(ids[0], comments[0], { text: 'Edited' });
    jira.deleteComment(ids[1], comments[1]);
    jira.editWorklog(ids[0], worklogs[0], 900);
    jira.deleteWorklog(ids[1], worklogs[1]);
    // Both issues have a new `updated` too.
    expect(await verify()).toMatchObject({ missing: 1, stale: 4, extra: 2, unrepaired: 0 });
    expect([texts(), seconds()]).toEqual([['Edited', 'Lost'], [900]]);
    const removal = hook.accepted.find(({ body }) => body.webhookEvent === 'comment_deleted');
    expect(removal.body).toEqual({
      timestamp: expect.any(Number),
      webhookEvent: 'comment_deleted',
      comment: { id: comments[1] },
      issue: { id: ids[1], key: 'ABC-2' },
      hookwell: expect.objectContaining({ eventType: 'avi:jira:deleted:comment', left: true }),
    });
    expect(await verify()).toMatchObject({ clean: true });
  });

  test('a comment whose author was renamed is stale, however lately it was sent', async () => {
    const { jira, ids, post, verify, rowsOf } = await withLists({}, options);
    await post(jira.comment(ids[0], 'Fresh', { author: 'Designer' }), MINUTE);
    jira.renameUser('Designer', 'Artist');
    await verify();
    expect(Object.values(rowsOf('comment')).at(-1).author.displayName).toBe('Artist');
    expect(await verify()).toMatchObject({ clean: true });
  });

  test('they go when their issue leaves or is deleted, and come with an issue that enters', async () => {
    const { jira, ids, texts, seconds, post, verify } = await withLists(
      { jql: 'project = ABC' },
      options,
    );
    await post(jira.move(ids[0], 'OPS'));
    expect([texts(), seconds()]).toEqual([['Comment 1'], [120]]);
    await post(jira.delete(ids[1]));
    expect([texts(), seconds()]).toEqual([[], []]);
    await post(jira.move(ids[0], 'ABC'));
    expect([texts(), seconds()]).toEqual([['Comment 0'], [60]]);
    expect(await verify()).toMatchObject({ clean: true });
  });

  test('they go with an issue that is secured, and return when it is opened', async () => {
    const { jira, ids, texts, post } = await withLists({}, options);
    await post(jira.edit(ids[0], { security: 'Staff' }));
    expect(texts()).toEqual(['Comment 1']);
    await post(jira.edit(ids[0], { security: null }));
    expect(texts()).toEqual(['Comment 0', 'Comment 1']);
  });

  test('a comment that is restricted is removed at once, and returns when it is opened', async () => {
    const { jira, hook, ids, comments, texts, post } = await withLists({}, options);
    await post(jira.editComment(ids[0], comments[0], { text: 'Secret', role: 'Managers' }), MINUTE);
    expect(texts()).toEqual(['Comment 1']);
    expect(JSON.stringify(hook.bodies())).not.toContain('Secret');
    await post(jira.editComment(ids[0], comments[0], { text: 'Open', role: undefined }), MINUTE);
    expect(texts()).toEqual(['Open', 'Comment 1']);
  });

  test("a service desk's internal comment is never sent, and is removed if it was public", async () => {
    const { jira, ids, comments, texts, verify } = await withLists({}, options, 'HELP');
    const internal = { internal: true, markedIn: 'neither' } as const;
    jira.comment(ids[0], 'Internal', internal);
    jira.editComment(ids[1], comments[1], internal);
    expect(await verify()).toMatchObject({ missing: 0, extra: 1, unrepaired: 0 });
    expect(texts()).toEqual(['Comment 0']);
    expect(await verify()).toMatchObject({ clean: true });
  });

  test('turning includeRestricted off removes internal comments, even unmarked ones', async () => {
    const rig = await withLists({ includeRestricted: true }, options, 'HELP');
    const { world, jira, hook, ids, texts, post, verify } = rig;
    await post(jira.comment(ids[0], 'Internal', { internal: true, markedIn: 'neither' }), MINUTE);
    expect(texts()).toContain('Internal');
    await hook.patch({ includeRestricted: false });
    await world.advance(2 * MINUTE);
    expect(texts()).toEqual(['Comment 0', 'Comment 1']);
    expect(await verify()).toMatchObject({ clean: true });
  });

  test('a list that is longer than a search shows is compared whole', async () => {
    const { jira, ids, texts, verify } = await withLists({}, options);
    const added = Array.from({ length: 130 }, (_, n) => jira.comment(ids[0], `More ${n}`));
    expect(await verify()).toMatchObject({ missing: 130, unrepaired: 0 });
    jira.deleteComment(ids[0], added[60].commentId);
    expect(await verify()).toMatchObject({ missing: 0, extra: 1, unrepaired: 0 });
    expect(texts()).toHaveLength(131);
    expect(await verify()).toMatchObject({ clean: true });
  });

  test('those of a project that the token loses are kept', async () => {
    const { behaviour, texts, verify } = await withLists({}, options);
    behaviour.hiddenProjects.add('ABC');
    expect(await verify()).toMatchObject({ extra: 0, hidden: 6 });
    expect(texts()).toHaveLength(2);
  });
});

test('restricted comments are withdrawn without Jira when includeRestricted is turned off', async () => {
  const { world, jira, hook, ids, texts, post } = await withLists({ includeRestricted: true });
  await post(jira.comment(ids[0], 'For managers', { role: 'Managers' }), MINUTE);
  await post(jira.edit(ids[1], { security: 'Staff' }), MINUTE);
  jira.behaviour.outage = 503;
  await hook.patch({ includeRestricted: false });
  await world.advance(MINUTE);
  expect(texts()).toEqual(['Comment 0']);
});

test('a restricted comment that Jira does not list may only be hidden, and stays until an admin says', async () => {
  const { jira, ids, texts, post, verify } = await withLists({ includeRestricted: true });
  const comment = jira.comment(ids[0], 'For managers', { role: 'Managers' });
  await post(comment, MINUTE);
  jira.deleteComment(ids[0], comment.commentId);
  expect(await verify()).toMatchObject({ extra: 0, hidden: 1 });
  expect(await verify({ removeHidden: true })).toMatchObject({ extra: 1, hidden: 0 });
  expect(texts()).toEqual(['Comment 0', 'Comment 1']);
});

test('a comment that is newer than the index is not taken for deleted', async () => {
  const { jira, ids, texts, post, verify } = await withLists(
    {},
    { jira: { deployment: 'datacenter' } },
  );
  jira.behaviour.indexLagMs = 20 * MINUTE;
  await post(jira.comment(ids[0], 'New'), MINUTE);
  expect(await verify()).toMatchObject({ extra: 0 });
  expect(texts()).toContain('New');
});

test('adding comments to the events of a mirror sends the existing ones, and no issue', async () => {
  const { world, hook, texts } = await withLists({ events: ['issue'] });
  const before = hook.accepted.length;
  await hook.patch({ events: ['issue', 'comment'] });
  await world.advance(MINUTE);
  expect([texts().length, hook.accepted.length - before]).toEqual([2, 2]);
});

test("a team's mirror loses the comments of a project that the team loses", async () => {
  const rig = await mirrored(0);
  const { world, jira } = rig;
  const ids = ['ABC', 'OPS'].map((project) => jira.create({ project }).issueId);
  const comments = ids.map((id) => jira.comment(id, 'Text').commentId);
  await world.ok('POST', '/api/teams', { name: 'web', projects: ['ABC', 'OPS'] });
  const hook = await world.webhook({ team: 'web', mirror: true, events });
  await world.advance(MINUTE);
  await world.ok('PATCH', '/api/teams/web', { projects: ['ABC'] });
  await world.advance(3 * MINUTE);
  const sent = hook.bodies().filter(({ comment }) => comment);
  expect(sent.map(({ webhookEvent, comment }) => `${webhookEvent} ${comment.id}`).sort()).toEqual([
    `comment_created ${comments[0]}`,
    `comment_created ${comments[1]}`,
    `comment_deleted ${comments[1]}`,
  ]);
});

test('a comment that catch-up recovered can be repaired and removed', async () => {
  const { world, jira, ids, texts, verify, rowsOf } = await withLists({ reconcileSeconds: 60 });
  const { commentId } = jira.comment(ids[0], 'Recovered');
  await world.advance(4 * MINUTE);
  expect(texts()).toContain('Recovered');
  jira.renameUser('Developer', 'Engineer');
  await verify();
  expect(rowsOf('comment')[commentId].author.displayName).toBe('Engineer');

  const other = jira.comment(ids[1], 'Recovered too');
  await world.advance(4 * MINUTE);
  jira.deleteComment(ids[1], other.commentId);
  expect(await verify()).toMatchObject({ extra: 1, unrepaired: 0 });
  expect(texts()).not.toContain('Recovered too');
});

test('a comment that is deleted while its edit waits leaves as not found', async () => {
  const { jira, hook, ids, comments, post, texts } = await withLists();
  await post(jira.editComment(ids[0], comments[0], { text: 'Edited' }), 20 * SECOND);
  await post(jira.deleteComment(ids[0], comments[0]));
  expect(texts()).toEqual(['Comment 1']);
  expect(hook.bodies().flatMap(({ hookwell }) => hookwell.leftReason ?? [])).toEqual(['not-found']);
});
