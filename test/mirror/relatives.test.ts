// An issue shows the summary, status, priority and type of its parent, its subtasks and its linked
// issues. Jira sends no event for it when one of those changes.
import { describe, expect, test } from '@jest/globals';
import { MINUTE } from '../../lib/platform/clock.ts';
import { erase, placesWith } from '../erasure/rig.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { mirrored } from './rig.ts';

const TEMPLATE = (text) => ({
  template: `{"issue":{"id":"{{issue.id}}","text":"${text}"}}`,
});
const SHOWS_PARENT = TEMPLATE('{{issue.fields.parent.fields.summary}}');

/** The mirror has ABC-1 and ABC-2. ABC-1 is a child of the epic OPS-1, and blocks OPS-2. */
async function withRelatives(definition = {}, options = {}) {
  const rig = await mirrored(
    0,
    {
      mirror: true,
      jql: 'project = ABC',
      fields: undefined,
      reconcileSeconds: 86_400,
      ...definition,
    },
    options,
  );
  const { world, jira, hook } = rig;
  const [child] = jira.populate(2);
  jira.create({ project: 'OPS', issuetype: 'Epic', summary: 'The epic' });
  jira.create({ project: 'OPS', summary: 'Blocked' });
  jira.relate(child, { parent: 'OPS-1' });
  jira.link(child, 'OPS-2');
  await rig.backfill();
  /** Posts Jira's event, and gives the issues that are then sent. */
  async function sentAfter(event) {
    const before = hook.accepted.length;
    await world.post(event);
    await world.advance(6 * MINUTE);
    return hook
      .bodies()
      .slice(before)
      .map(({ issue }) => issue);
  }
  return { ...rig, sentAfter, lastSent: () => hook.bodies().at(-1).issue };
}

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  const options = { jira: { deployment } };

  test.each([{}, { includeRestricted: true }])(
    "with %j, a verification repairs a relative's fields",
    async (definition) => {
      const { jira, verify, lastSent } = await withRelatives(definition, options);
      jira.calls.length = 0;
      expect(await verify()).toMatchObject({ clean: true, checked: 2 });
      expect(jira.calls).toHaveLength(1);

      jira.edit('OPS-1', { summary: 'Renamed' });
      expect(await verify()).toMatchObject({ stale: 1, unrepaired: 0 });
      expect(lastSent().fields.parent.fields.summary).toBe('Renamed');
      jira.edit('OPS-2', { description: 'No relative shows this' });
      expect(await verify()).toMatchObject({ clean: true });
    },
  );

  test('an edit to an epic or a linked issue sends the issues that show it', async () => {
    const { jira, sentAfter, verify } = await withRelatives({}, options);
    expect(await sentAfter(jira.edit('OPS-1', { summary: 'Renamed' }))).toMatchObject([
      { key: 'ABC-1', fields: { parent: { fields: { summary: 'Renamed' } } } },
    ]);
    const outwardIssue = { fields: { status: { name: 'Done' } } };
    expect(await sentAfter(jira.edit('OPS-2', { status: 'Done' }))).toMatchObject([
      { key: 'ABC-1', fields: { issuelinks: [{ outwardIssue }] } },
    ]);
    expect(await sentAfter(jira.delete('OPS-2'))).toMatchObject([{ fields: { issuelinks: [] } }]);
    expect(await verify()).toMatchObject({ clean: true });
  });

  test("a relative's fields are taken back when it is secured, and return when it is opened", async () => {
    const { jira, sentAfter, verify } = await withRelatives({}, options);
    const [secured] = await sentAfter(jira.edit('OPS-1', { security: 'Staff' }));
    expect(Object.keys(secured.fields.parent).sort()).toEqual(['id', 'key', 'self']);
    expect(await sentAfter(jira.edit('OPS-1', { summary: 'Secret' }))).toEqual([]);
    expect(await verify()).toMatchObject({ clean: true });
    const [opened] = await sentAfter(jira.edit('OPS-1', { security: null, summary: 'Public' }));
    expect(opened.fields.parent.fields.summary).toBe('Public');
  });

  test('a relative that was secured with no webhook is not sent as it is now', async () => {
    const { jira, verify, lastSent } = await withRelatives({}, options);
    jira.edit('OPS-1', { security: 'Staff', summary: 'Secret' });
    expect(await verify()).toMatchObject({ stale: 1, unrepaired: 0 });
    expect(lastSent().fields.parent.fields).toBeUndefined();
    expect(await verify()).toMatchObject({ clean: true });
  });
});

test('relatives that went as keys alone while Jira was down are stale', async () => {
  const { jira, behaviour, sentAfter, verify, lastSent } = await withRelatives();
  behaviour.outage = 503;
  const [bare] = await sentAfter(jira.edit('ABC-1', { description: 'Edited' }));
  expect(bare.fields.parent.fields).toBeUndefined();
  behaviour.outage = undefined;
  expect(await verify()).toMatchObject({ stale: 1, unrepaired: 0 });
  expect(lastSent().fields.parent.fields.summary).toBe('The epic');
});

test.each([
  [SHOWS_PARENT, 1],
  [TEMPLATE('{{issue.fields.summary}}'), 0],
  [{ fields: ['summary', 'issuelinks'] }, 0],
])("with %j, an epic's new summary makes %i issues stale", async (definition, stale) => {
  const { jira, verify } = await withRelatives(definition);
  expect(await verify()).toMatchObject({ clean: true });
  jira.edit('OPS-1', { summary: 'Renamed' });
  expect(await verify()).toMatchObject({ stale, unrepaired: 0 });
  expect(await verify()).toMatchObject({ clean: true });
});

test.each([
  [{ fields: ['summary'] }, { summary: 'Renamed' }],
  [{}, { description: 'No relative shows this' }],
])('a mirror with %j does not ask Jira about the edit %j to an epic', async (definition, edit) => {
  const { jira, sentAfter } = await withRelatives(definition);
  jira.calls.length = 0;
  expect([await sentAfter(jira.edit('OPS-1', edit)), jira.calls]).toEqual([[], []]);
});

test('a repair that was requested before an epic was erased does not bring its text back', async () => {
  const { world, jira, hook, lastSent } = await withRelatives();
  await world.post(jira.edit('OPS-1', { summary: 'Planted' }));
  await erase(world, 'OPS-1');
  await world.advance(10 * MINUTE);
  expect(Object.keys(lastSent().fields.parent).sort()).toEqual(['id', 'key', 'self']);
  expect(JSON.stringify(hook.bodies())).not.toContain('Planted');
  expect(await placesWith(world, /Planted/)).toEqual([]);
});

test('a subtask and its parent show each other', async () => {
  const { jira, sentAfter } = await withRelatives();
  const [first, second] = ['ABC-1', 'ABC-2'].map((key) => jira.issue(key));
  const event = jira.edit('OPS-2', { priority: 'Low' });
  Object.assign(event.body.issue.fields, { issuelinks: [], parent: first, subtasks: [second] });
  jira.calls.length = 0;
  await sentAfter(event);
  expect(jira.calls[0].input.jql).toContain(`id in (${first.id}, ${second.id})`);
});
