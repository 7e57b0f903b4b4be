import { expect } from '@jest/globals';
import type { JiraEvent } from '../../lib/local/jira/jira.ts';
import { MINUTE } from '../../lib/platform/clock.ts';
import { connectedWorld } from '../schedules/rig.ts';
import { SLACK_TOKEN, slackApi } from '../support/slack-api.ts';
import type { WorldOptions } from '../support/world/world.ts';

/** A world with a webhook that posts to the stand-in Slack as a bot. `given` is added to its `slack`. */
export async function withBot(given = {}, definition = {}, options?: WorldOptions) {
  const world = await connectedWorld(options);
  const api = slackApi();
  const server = world.receiver(api.respond);
  const slack = { token: SLACK_TOKEN, channel: '#alerts', apiUrl: server.url, ...given };
  const events = ['issue', 'comment'];
  const hook = await world.webhook({ url: undefined, slack, events, ...definition });
  async function tell(...all: JiraEvent[]) {
    for (const event of all) await world.post(event);
    await world.advance(MINUTE);
  }
  const shown = (index: number) => JSON.stringify(api.messages[index]);
  const threads = () => api.messages.filter(({ thread_ts }) => !thread_ts);
  const readable = () => api.readable().join('\n');
  const troubles = async () => (await world.ok('GET', '/api/overview')).attention;
  return { world, jira: world.jira, api, server, hook, tell, shown, threads, readable, troubles };
}

export type BotRig = Awaited<ReturnType<typeof withBot>>;

export const SECURE = { security: 'Staff' };

/** Posts ABC-1 with two replies, each of which has the word "Payroll", and an unrelated ABC-2. */
export async function postThread({ jira, tell, readable }: BotRig) {
  await tell(jira.create({ summary: 'Payroll is wrong', description: 'Payroll figures' }));
  await tell(jira.comment('ABC-1', 'Payroll for March'), jira.create({ summary: 'Unrelated' }));
  await tell(jira.edit('ABC-1', { status: 'Done' }));
  expect(readable()).toMatch('Payroll');
}

export function expectTakenBack({ readable }: BotRig) {
  expect(readable()).not.toMatch('Payroll');
  expect(readable()).toMatch('Unrelated');
}

export const codesOf = async ({ hook }: BotRig) => (await hook.log()).map(({ code }) => code);
