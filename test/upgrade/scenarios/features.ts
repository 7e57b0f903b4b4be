// The features that release 0.2.0 added, as far as the test world can run them.
import type { FeaturesFixture } from '../fixture.ts';
import { assertAll, type Release, startRecording } from './recording.ts';

/** A list is stored in parts of 4 MB. */
const LONG_LIST = { issues: 110, description: 'A long description. '.repeat(2100) };

export async function recordFeatures(release: Release): Promise<FeaturesFixture> {
  const { world, wait, inJira, edit, editAll, webhook, answer, stop } =
    await startRecording(release);
  const { slackApi, SLACK_TOKEN } = await release.load('test/support/slack-api.ts');
  const { addSite } = await release.load('test/support/world/sites.ts');
  const { ok } = world;
  const call = (method: string, hook, action = '', body?: object) =>
    ok(method, `/api/webhooks/${hook.id}${action}`, body);
  await world.connectJira();

  // What each kind of webhook lets leave.
  const template = '{"key": "{{issue.key}}"}';
  await webhook('plain', 1);
  await webhook('plainclosed', 1, { includeRestricted: false });
  const templated = await webhook('templated', 1, { template });
  await webhook('templatedopen', 1, { template, includeRestricted: true });

  const rotated = await webhook('rotated', 1);
  const previousSecret = rotated.secret;
  const rotation = { overlapSeconds: 86_400 };
  rotated.secret = (await call('POST', rotated, '/rotate-secret', rotation)).secret;

  // An alert whose first issue matched before it was saved, and whose second has entered since.
  const matchedAtSave = inJira('create', { project: 'ALERT', summary: 'An outage' }).issueId;
  const alert = await webhook('alert', 2, {
    on: 'enter',
    jql: 'project = ALERT AND summary ~ outage',
  });
  alert.issues.unshift(matchedAtSave);
  await edit(alert.issues[1], { summary: 'Another outage' });

  // A thread with a reply, and a second thread.
  const slack = slackApi();
  const bot = await webhook('bot', 2, { events: ['issue', 'comment'] });
  bot.script = slack.respond;
  await call('PATCH', bot, '', {
    url: null,
    slack: { token: SLACK_TOKEN, channel: '#alerts', apiUrl: bot.url },
  });
  await editAll(bot, { summary: 'Shown in Slack' });
  await wait(60);
  await world.post(inJira('comment', bot.issues[0], 'The first reply'));

  // A mirror that is loaded, and a chat channel that is reconciled and so is no mirror.
  const mirroring = { notifyOnLeave: true, reconcileSeconds: 3600 };
  const mirror = await webhook('mirror', 12, mirroring);
  await call('POST', mirror, '/backfill');
  const channel = await webhook('channel', 2, { preset: 'teams', reconcileSeconds: 120 });
  const loading = await webhook('loading', 12, { ...mirroring, events: ['issue', 'comment'] });
  for (const issue of loading.issues) inJira('comment', issue, 'An old comment');

  const long = await webhook('digest', 1, { schedule: { cron: '0 5 9 * * ?' } });
  const { description } = LONG_LIST;
  for (let n = 0; n < LONG_LIST.issues; n++)
    long.issues.push(inJira('create', { project: 'DIGEST', description }).issueId);
  answer(long, 503);
  while (long.requests.length === 0) await wait(1);

  // Work that waits for a time, or for a receiver.
  const escalation = await webhook('escalation', 2, {
    on: 'enter',
    afterSeconds: 600,
    jql: 'project = ESCALATION AND priority = Highest',
  });
  await editAll(escalation, { priority: 'Highest' });
  const filling = await webhook('filling', 3, { batch: { size: 10, waitSeconds: 300 } });
  const batch = await webhook('batch', 2, { batch: { size: 2, waitSeconds: 60 } });
  answer(batch, 504);
  answer(templated, 503);
  answer(bot, 503);
  for (const hook of [filling, batch, templated]) await editAll(hook, { status: 'Done' });
  await world.post(inJira('comment', bot.issues[0], 'The held reply'));
  await wait(30);
  await edit(templated.issues[0], { security: 'Staff' });

  // Jira loses three webhooks, and goes down in the middle of a verification and a backfill.
  inJira('edit', mirror.issues.at(-1), { summary: 'Its webhook was lost' });
  inJira('delete', mirror.issues[0]);
  inJira('edit', channel.issues[0], { summary: 'Its webhook was lost' });
  const loadingBegan = () => loading.accepted.length > 0;
  Object.assign(world.jira.behaviour, { pageSizes: [3], latencyMs: 4000 });
  await call('POST', mirror, '/verify');
  await call('POST', loading, '/backfill', { include: ['comments'] });
  while (!loadingBegan() || (await call('GET', mirror, '/verify')).checked === 0) await wait(1);
  Object.assign(world.jira.behaviour, { latencyMs: 0, outage: 503 });
  await wait(20);

  // An open burst on a second site.
  const site = await addSite(world, 'second');
  const elsewhere = await webhook('elsewhere', 0, { site: 'second', jql: undefined });
  const created = site.jira.create({ summary: 'On the second site' });
  await site.post(created);
  await wait(0.5);

  const [config, events] = await Promise.all([world.items('config'), world.items('events')]);
  const verification = await call('GET', mirror, '/verify');
  const backfill = await call('GET', loading, '/backfill');
  assertAll({
    'recorded matches': config.some(({ pk }) => pk === 'matches'),
    'an alert that was sent': alert.accepted.length === 1,
    'an escalation that waits': escalation.requests.length === 0,
    'two threads and a reply': slack.messages.length === 3,
    'a held reply': (await call('GET', bot)).backlog === 1,
    'a batch that is filling': filling.requests.length === 0,
    'a batch that may have landed': batch.requests[0]?.body.deliveries.length === 2,
    'a held edit of a secured issue': events.some(({ learnt }) => learnt?.isRestricted),
    'a loaded mirror': mirror.accepted.length === 12,
    'a running verification': verification.status === 'running' && verification.checked < 11,
    'a running backfill': backfill.status === 'running' && backfill.issues < 12,
    'an edit that is not yet reconciled': channel.requests.length === 0,
    'an unsent list of several parts': long.requests[0].text.length > 4.5e6,
    'an open burst on a second site': elsewhere.requests.length === 0,
  });
  // The tests need none of these bodies, which are large.
  long.requests.length = 0;
  return {
    ...(await stop()),
    site: { secret: site.secret, issueId: created.issueId },
    previousSecret,
    slackMessages: slack.messages,
  };
}
