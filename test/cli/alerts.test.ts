import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { createJira } from '../../lib/local/jira/jira.ts';
import { systemClock } from '../../lib/platform/clock.ts';
import { SLACK_TOKEN } from '../support/slack-api.ts';
import { apply, command } from './applying.ts';
import { folderWith } from './files.ts';
import { hookwell } from './rig.ts';

const BOT = /```yaml\n([^]*?)```/.exec(readFileSync('docs/guides/slack.md', 'utf8'))![1];
const env = { SLACK_BOT_TOKEN: SLACK_TOKEN };

test("the Slack page's file applies once, exports without its token, and can lose a key", async () => {
  const file = `${BOT}    on: enter\n    afterSeconds: 60\n    debounceSeconds: 0\n`;
  const made = await apply(file, '', env);
  expect([made.code, made.stdout.includes(SLACK_TOKEN)]).toEqual([0, false]);
  expect((await apply(file, '', env)).stdout).toBe('No changes.\n');
  const { stdout: exported } = await command('export');
  expect(exported).toMatch(/enter[^]*afterSeconds: 60/);
  expect(exported).not.toMatch(SLACK_TOKEN);
  expect((await apply(exported)).stdout).toBe('No changes.\n');
  expect((await apply(BOT.replace(/ +mention.*\n/, ''), '', env)).code).toBe(0);
  expect((await command('export')).stdout).not.toMatch(/mention|enter/);
});

test('try says what alerts would do with an edit', async () => {
  const jira = createJira({ clock: systemClock });
  const [id] = jira.populate(1);
  const slack = { token: SLACK_TOKEN, channel: 'C0' };
  const alert = { slack, events: ['issue'], on: 'enter', jql: 'priority = Highest' };
  const webhooks = {
    entered: alert,
    escalated: { ...alert, afterSeconds: 1800 },
    already: { ...alert, jql: 'project = ABC' },
    searched: { ...alert, jql: 'summary ~ outage' },
  };
  const folder = folderWith({
    'hookwell.json': JSON.stringify({ webhooks }),
    'event.json': JSON.stringify(jira.edit(id, { priority: 'Highest' }).body),
  });
  const { stdout, code } = await hookwell(['try', folder, '--event', join(folder, 'event.json')]);
  expect([code, stdout.includes('would fail')]).toEqual([0, false]);
  expect(stdout).toMatch(/"entered" would be sent[^]*Now matches the filter/);
  expect(stdout).toMatch('"escalated" would be sent: if the issue still matches after 1800 s');
  expect(stdout).toMatch('"already" would get nothing: The issue already matched');
  expect(stdout).toMatch('"searched" would wait');
});
