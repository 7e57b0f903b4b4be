import { expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { rename } from '../../support/bodies.ts';
import { eventually } from '../../support/eventually.ts';
import {
  addWebhook,
  api,
  button,
  dialog,
  expectFault,
  expectText,
  expectUsable,
  field,
  fill,
  group,
  jira,
  link,
  open,
  page,
  receiver,
  rows,
  service,
  unfold,
  write,
} from '../browser.ts';

const saved = async () => (await api('GET', 'webhooks')).items[0];

async function save() {
  const replied = page.waitForResponse((reply) => reply.request().method() === 'PATCH');
  await button('Save changes').click();
  const reply = await replied;
  expect(reply.status()).toBe(200);
  await page.getByText('Not saved yet').waitFor({ state: 'detached' });
  return reply.request().postDataJSON();
}

export function webhooks() {
  test('a webhook moves from a URL with batches to S3 and to SQS, and keeps its template', async () => {
    const template = '{"key": {{issue.key}}}';
    const { id } = await addWebhook({ template, batch: { size: 50 } });
    await open(`webhooks/${id}/edit`);
    await expectText('"deliveries"', group('Preview'));
    await field('S3').check();
    await fill({ Bucket: 'warehouse', Prefix: 'jira', 'Longest wait for a full batch': '1m' });
    await button('Save changes').click();
    await expectText('Saving discards the URL.', dialog());
    await button('Save and discard').click();
    await page.getByText('Not saved yet').waitFor({ state: 'detached' });
    const s3 = { bucket: 'warehouse', prefix: 'jira' };
    expect(await saved()).toMatchObject({ s3, template, batch: { size: 50, waitSeconds: 60 } });

    const arn = 'arn:aws:sqs:eu-west-1:123456789012:jira';
    await field('SQS').check();
    await fill({ 'Queue ARN': arn });
    const request = page.waitForRequest((each) => each.method() === 'PATCH');
    await button('Save changes').click();
    await expectText('“Bucket”, “Prefix”, “Batch size” and “Longest wait for a full', dialog());
    await button('Save and discard').click();
    expect((await request).postDataJSON()).toEqual({ s3: null, batch: null, sqs: { arn } });
    await page.getByText('Not saved yet').waitFor({ state: 'detached' });
  });

  test('the form checks as it is filled, keeps a refused draft, and makes a webhook that works', async () => {
    await open('webhooks');
    await link('New webhook').click();
    await link('Send changes').click();
    await fill({ Name: 'Alerts', URL: 'example.com/hook', JQL: 'project = ' });
    await expectFault('JQL', /ends too soon/);
    await fill({ JQL: 'project = WEB' });
    await expectText('Valid.');
    await field('Comment').check();
    await page.getByText('Single event types').click();
    await field('deleted comment').uncheck();
    await field('Other event names').pressSequentially('custom:deployed');
    await field('Template').check();
    await write('Mustache template', '{"key": "{{#issue}}');
    await expectText('this section has no {{/issue}}', group('Mustache template'));
    await write('Mustache template', '{"key": "{{issue.key}}"}');
    await expectText('"DEMO-1"', group('Preview'));
    await unfold('Request');
    await button('Add header').click();
    await fill({ 'Header 1 name': 'X-Key', 'Header 1 value': 'opensesame' });

    await button('Create webhook').click();
    await expectFault('URL', /must be an http/i);
    expect(await field('URL').evaluate((input) => input === document.activeElement)).toBe(true);
    await expectUsable();
    await fill({ URL: `${receiver.url}/alerts` });
    await button('Create webhook').click();
    const secret = await dialog()
      .getByText(/^whsec_/)
      .textContent();
    await button('Done').click();
    expect((await saved()).events).toEqual([
      'issue',
      'avi:jira:mentioned:comment',
      'avi:jira:commented:issue',
      'custom:deployed',
    ]);

    await button('Send test').click();
    await expectText('Success 200', dialog());
    const [{ path, headers, body }] = receiver.requests;
    expect([path, headers['x-key']]).toEqual(['/alerts', 'opensesame']);
    expect(new Webhook(secret!).verify(body, headers)).toEqual({ key: 'DEMO-1' });
    await page.keyboard.press('Escape');
    await expectUsable();
  });

  test('a save sends only what was changed, so hidden values stay and defaults are not pinned', async () => {
    const { id } = await addWebhook({ headers: { 'X-Key': 'opensesame' }, jql: 'project = WEB' });
    await api('PUT', 'jira', jira.connection);
    await open(`webhooks/${id}/edit`);
    await field('Slack').check();
    await unfold('Less noise', 'Leaving and missed events');
    await field('Notify when an issue leaves').check();
    await fill({
      'Watch only these fields': 'status, assignee,',
      'Ignore edits by': 'release.bot@example.com',
      'Summarise a backlog above': '5',
      'Reconcile every': '10 months',
    });
    await button('Save changes').click();
    await expectFault('Reconcile every', /is not a duration/);
    await fill({ 'Reconcile every': '10 min' });
    expect(await save()).toEqual({
      preset: 'slack',
      notifyOnLeave: true,
      watchFields: ['status', 'assignee'],
      ignoreActors: ['release.bot@example.com'],
      summaryAbove: 5,
      reconcileSeconds: 600,
    });
    expect(await saved()).toMatchObject({ includeRestricted: false });

    await field('OAuth 2 client credentials').check();
    await fill({
      'Token URL': `${receiver.url}/token`,
      'Client id': 'crm',
      'Client secret': 'letmein',
    });
    expect((await save()).oauth.clientAuth).toBeNull();
    await fill({ Scope: 'write' });
    await save();
    receiver.respond({ body: '{"access_token": "granted", "token_type": "Bearer"}' });
    await api('POST', `webhooks/${id}/test`);
    expect(receiver.requests).toMatchObject([
      {
        path: '/token',
        body: expect.stringMatching(/(?=.*client_secret=letmein)(?=.*scope=write)/),
      },
      { path: '/hook', headers: { 'x-key': 'opensesame', authorization: 'Bearer granted' } },
    ]);

    await fill({ Name: 'Not saved' });
    const asked = page.waitForEvent('dialog').then((question) => question.dismiss());
    await link('Logs').click();
    await asked;
    await page.waitForURL(/edit$/);
    expect(await field('Name').inputValue()).toBe('Not saved');
  });

  test('a chat format is dropped only after a question, and restricted content stays out', async () => {
    const { id } = await addWebhook({ preset: 'slack' });
    await open(`webhooks/${id}/edit`);
    await field('S3').check();
    await fill({ Bucket: 'warehouse' });
    await button('Save changes').click();
    await expectText('Saving discards the URL and “Format”.', dialog());
    await button('Save and discard').click();
    await page.getByText('Not saved yet').waitFor({ state: 'detached' });
    expect(await saved()).toMatchObject({ s3: { bucket: 'warehouse' }, includeRestricted: false });
    await field('Send restricted content').check();
    expect(await save()).toEqual({ includeRestricted: true });
  });

  test('a webhook sends no body and signs as Jira did, and keeps that secret through an edit', async () => {
    const { id } = await addWebhook({});
    await open(`webhooks/${id}/edit`);
    await field('No body').check();
    await unfold('Request');
    await field('Sign as Jira did').check();
    await fill({ 'That webhook’s secret': 'from Jira' });
    expect(await save()).toEqual({ excludeBody: true, jiraSecret: 'from Jira' });
    await open(`webhooks/${id}/edit`);
    await field('Jira JSON').check();
    expect(await save()).toEqual({ excludeBody: null });
    expect(await saved()).toMatchObject({ excludeBody: false, jiraSecret: '***' });
  });

  test('a webhook becomes an escalation that a Slack bot posts', async () => {
    const { id } = await addWebhook({ jql: 'priority = Highest' });
    await open(`webhooks/${id}/edit`);
    await field('Slack bot').check();
    await field('Escalate').check();
    await unfold('Timing');
    await fill({
      'Bot token': 'xoxb-typed-token',
      Channel: 'C0ALERTS',
      'Slack members': 'developer = U0DEV\n',
      'Escalate after': '30m',
      'Debounce window': '5s',
    });
    await expectText('after waiting 30 minutes', group('Preview'));
    await write('Message template', 'See {{issue.key}}');
    await expectText('See DEMO-1', group('Preview'));
    await button('Save changes').click();
    await button('Save and discard').click();
    await eventually(async () =>
      expect(await saved()).toMatchObject({
        slack: { token: '***', channel: 'C0ALERTS', users: { developer: 'U0DEV' } },
        template: 'See {{issue.key}}',
        on: 'enter',
        afterSeconds: 1800,
        debounceSeconds: 5,
      }),
    );
  });

  test('a webhook becomes a mirror, and is no longer offered what a mirror refuses', async () => {
    const { id } = await addWebhook({ watchFields: ['status'] });
    await api('PUT', 'jira', jira.connection);
    await open(`webhooks/${id}/edit`);
    await field('Keep a mirror').check();
    for (const label of ['Slack bot', 'Teams', 'Watch only these fields'])
      expect(await field(label).count()).toBe(0);
    await button('Save changes').click();
    await expectText('Saving discards “Watch only these fields”.', dialog());
    await button('Save and discard').click();
    await page.getByText('Not saved yet').waitFor({ state: 'detached' });
    expect(await saved()).toMatchObject({ mirror: true });
    await link('Activity').click();
    await expectText('Mirrors issues to');
  });

  test('a schedule is built or typed, previewed, saved and run', async () => {
    await api('PUT', 'jira', jira.connection);
    await open('webhooks?new=schedule');
    await fill({ Name: 'Digest', URL: receiver.url, JQL: 'key = INVALID-0' });
    const expectPreview = (text: string) => expectText(text, group('Schedule preview'));
    await expectPreview('At 09:00, Monday through Friday');

    await page.getByRole('tab', { name: 'Hours' }).press('ArrowRight');
    await field('15').check();
    await expectPreview('0 0 9 15 * ? *');
    await field('Sat').check();
    await expectPreview('0 0 9 ? * SAT *');
    expect(await field('15').isChecked()).toBe(false);
    await page.getByRole('tab', { name: 'Minutes' }).click();
    await field('Every N').check();
    await field('Every how many minutes').selectOption('20');
    await expectPreview('0 0/20 9 ? * SAT *');
    await expectUsable();

    await field('Custom cron').check();
    await fill({ 'Quartz expression': '0 9 * * 1-5' });
    await expectFault('Quartz expression', /Quartz/);
    await fill({ 'Quartz expression': '0 30 8 1 1 ? 2099', 'Time zone': 'Europe/Berlin' });
    await expectPreview('Thu, 1 Jan 2099, 08:30');
    await field('Builder').click();
    await button('Cancel').click();
    expect(await field('Custom cron').isChecked()).toBe(true);
    await field('Send request even if JQL returns no issues').check();
    await button('Create webhook').click();
    await button('Done').click();
    expect((await saved()).nextFireAt).toBe('2099-01-01T07:30:00.000Z');
    await button('Run now').click();
    expect((await receiver.waitFor(1))[0].json.issues).toEqual([]);
    await expectText('At 08:30');

    await api('PATCH', `webhooks/${(await saved()).id}`, { schedule: { sendIfEmpty: false } });
    await page.reload();
    await button('Run now').click();
    await expectText('No issues match the JQL');
  });

  test('a webhook is backfilled, given a new secret, disabled, enabled and deleted', async () => {
    await api('PUT', 'jira', jira.connection);
    for (const summary of ['One', 'Two', 'Three']) jira.create({ project: 'WEB', summary });
    const { secret } = await addWebhook({ jql: 'project = WEB' });
    await open('webhooks');
    await rows().getByText('Healthy').click();
    await button('Start backfill').click();
    await dialog().getByLabel('Only what changed in').selectOption('The last 7 days');
    await dialog().getByText('With history').click();
    await button('Start backfill', dialog()).click();
    await expectText(/Done\s*3 delivered, 0 waiting, 0 failed/);
    await expectText(/Read 3 issues changed since .+, with their history/);
    await button('Verify now').click();
    await button('Verify', dialog()).click();
    await expectText(/Done\s*3 issues checked: 0 missing, 0 stale, 0 extra/);
    expect(await receiver.waitFor(3)).toHaveLength(3);
    jira.behaviour.hiddenProjects.add('WEB');
    await button('Verify now').click();
    await button('Verify', dialog()).click();
    await button('Remove hidden').click();
    await button('Remove', dialog()).click();
    await expectText(/0 missing, 0 stale, 3 extra/);
    jira.behaviour.hiddenProjects.clear();

    await button('Rotate secret').click();
    await button('Rotate secret', dialog()).click();
    expect(
      await dialog()
        .getByText(/^whsec_/)
        .textContent(),
    ).not.toBe(secret);
    await button('Done').click();
    await button('Disable').click();
    await button('Enable').waitFor();
    await link('Webhooks').first().click();
    await expectText('Disabled', rows());
    await expectUsable();
    await link('Sync').click();
    await button('Enable').click();
    await expectText('Healthy');
    await button('Delete').click();
    await button('Delete webhook').click();
    await expectText('No webhooks yet');
  });

  test("a webhook's failures are replayed, and its backlog dropped", async () => {
    await api('PATCH', 'settings', { retrySeconds: [] });
    const { id } = await addWebhook({ immediate: true });
    receiver.respond({ status: 500 });
    await service.postEvent(rename(1));
    await eventually(async () => expect((await api('GET', 'logs')).items[0]?.final).toBe(true));
    await open(`webhooks/${id}`);
    await expectText('1 failure since the last success');
    await button('Disable').click();
    await button('Enable').waitFor();
    await button('Replay failures').click();
    await button('Replay failures', dialog()).click();
    await expectText('Queued 1 delivery again. Nothing is sent until you enable the webhook');
    await button('Drop backlog').click();
    await button('Drop backlog', dialog()).click();
    await expectText('Dropped 1 from the backlog');
  });
}
