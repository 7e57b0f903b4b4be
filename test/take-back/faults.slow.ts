import { describe, expect, test } from '@jest/globals';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { SLACK_TOKEN } from '../support/slack-api.ts';
import { type BotRig, codesOf, expectTakenBack, postThread, SECURE, withBot } from './rig.ts';

describe('whichever call is under way', () => {
  /** Runs `check` once for each call that the deliver function makes after `start`. */
  async function forEachCall(
    start: (rig: BotRig) => Promise<unknown>,
    fate: object,
    check: (rig: BotRig) => Promise<void>,
  ) {
    let target = 1;
    for (; ; target++) {
      const rig = await withBot({}, {}, { settings: { debounceSeconds: 0 } });
      await start(rig);
      let count = 0;
      rig.world.faults.call = (call) =>
        call.function === 'deliver' && ++count === target ? fate : undefined;
      for (let step = 0; step < 20 && count < target; step++) await rig.world.advance(100);
      if (count < target) break;
      await check(rig);
    }
    expect(target).toBeGreaterThan(10);
  }

  test(
    'a restriction that arrives during a reply and an update leaves nothing',
    () =>
      forEachCall(
        async ({ world, jira, tell }) => {
          await tell(jira.create({ summary: 'Payroll' }));
          await world.post(jira.edit('ABC-1', { status: 'Done' }));
        },
        { delayMs: 3 * SECOND },
        async ({ jira, tell, readable }) => {
          await tell(jira.edit('ABC-1', SECURE));
          expect(readable()).not.toMatch('Payroll');
        },
      ),
    120_000,
  );

  test(
    'a crash does not stop a take-back',
    () =>
      forEachCall(
        async ({ world, jira, hook, tell }) => {
          await tell(jira.create({ summary: 'Payroll' }));
          await hook.patch({ events: ['jira:issue_created'] });
          await world.post(jira.edit('ABC-1', SECURE));
        },
        { crash: 'after' },
        async (rig) => {
          await rig.world.advance(4 * MINUTE);
          expect(rig.readable()).not.toMatch('Payroll');
          expect(await codesOf(rig)).toContain('taken-back');
        },
      ),
    120_000,
  );
});

describe('when Slack refuses', () => {
  test('a message that can no longer be edited is deleted, and the log says so', async () => {
    const rig = await withBot();
    await postThread(rig);
    rig.api.workspace.editWindowMs = 0;
    await rig.tell(rig.jira.edit('ABC-1', SECURE));
    expect(rig.api.messages).toHaveLength(1);
    expectTakenBack(rig);
    const { id } = (await rig.hook.log()).find(({ code }) => code === 'taken-back');
    expect(JSON.stringify(await rig.world.ok('GET', `/api/logs/${id}`))).toMatch(
      'deleted, since it could not be edited',
    );
    expect(await rig.world.api('GET', '/api/explain?issueKey=ABC-1')).toMatchObject({
      status: 200,
    });
  });

  test('a trouble links to a message that cannot be deleted either, until someone deletes it', async () => {
    const rig = await withBot();
    const { world, jira, api, hook, tell, troubles } = rig;
    const onCall = await world.webhook({ events: ['hookwell'] });
    await tell(jira.create({ summary: 'Payroll' }));
    Object.assign(api.workspace, { editWindowMs: 0, allowsDeleting: false });
    await tell(jira.edit('ABC-1', SECURE));
    await world.advance(10 * MINUTE);
    const link = `https://slack.com/archives/C0ALERTS/p${api.messages[0].ts.replace('.', '')}`;
    const cause = expect.stringMatching(`${link}.*edit_window_closed.*cant_delete_message`);
    expect(await troubles()).toMatchObject([{ code: 'not-taken-back', id: hook.id, cause }]);
    expect(onCall.bodies()).toMatchObject([{ data: { error: cause } }]);
    expect(await hook.log('failed')).toMatchObject([{ code: 'not-taken-back' }]);
    expect(await codesOf(rig)).not.toContain('taken-back');

    await world.ok('DELETE', hook.path);
    expect(await troubles()).toMatchObject([{ about: 'deployment', cause }]);
    api.messages.length = 0;
    await world.advance(10 * MINUTE);
    expect(await troubles()).toEqual([]);
  });

  test('the tries end with the retention period, and the log says so', async () => {
    const rig = await withBot({}, {}, { settings: { retentionDays: 1 } });
    await rig.tell(rig.jira.create());
    rig.api.apps[SLACK_TOKEN].isRevoked = true;
    await rig.tell(rig.jira.edit('ABC-1', SECURE));
    await rig.world.advance(DAY + 2 * HOUR);
    expect(await rig.troubles()).toEqual([]);
    expect((await rig.hook.log('failed')).at(-1)).toMatchObject({ final: true });
  }, 60_000);

  test('an outage only delays it', async () => {
    const rig = await withBot();
    await postThread(rig);
    rig.server.script = () => ({ status: 503 });
    await rig.tell(rig.jira.edit('ABC-1', SECURE));
    expect(await rig.troubles()).toMatchObject([{ code: 'not-taken-back' }]);
    rig.server.script = rig.api.respond;
    await rig.tell();
    expectTakenBack(rig);
    expect(await rig.troubles()).toEqual([]);
  });

  test('a rate limit is waited out, and is no failure', async () => {
    const { world, jira, api, server, hook, tell, readable } = await withBot(
      {},
      { summaryAbove: 100 },
    );
    await tell(jira.create());
    await tell(...Array.from({ length: 60 }, () => jira.comment('ABC-1', 'Payroll')));
    await world.advance(MINUTE);
    await tell(jira.edit('ABC-1', SECURE));
    await tell();
    expect(api.messages).toHaveLength(61);
    expect(readable()).not.toMatch('Payroll');
    expect(server.requests.filter(({ answer }) => answer.status === 429)).toHaveLength(1);
    expect(await hook.log('failed')).toEqual([]);
  });
});
