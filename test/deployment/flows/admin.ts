import { expect, test } from '@jest/globals';
import { routesByTag } from '../../../lib/admin/routes/index.ts';
import { HOUR, MINUTE } from '../../../lib/platform/clock.ts';
import { clientOf } from '../../support/client.ts';
import { eventually } from '../../support/eventually.ts';
import { createVisitor, startProvider } from '../../support/identity-provider.ts';
import { addWebhook, api, expectItems, itemsOf, jira, post, receiver, stack } from '../rig.ts';

export function admin() {
  test('sign a person in and out', async () => {
    const provider = await startProvider(stack.url);
    await api('PUT', 'sso', provider.settings);
    const visitor = createVisitor(stack.url);
    await visitor.signIn('reader').finally(provider.stop);
    expect((await visitor.api('GET', '/api/status')).body.caller.role).toBe('read');
    expect((await visitor.api('POST', '/auth/logout')).status).toBe(204);
  });

  test('take events for a second site, from Jira and from Automation', async () => {
    const { secret: jiraSecret } = await api('POST', 'sites', { name: 'other' });
    await api('PUT', 'sites/other/jira', jira.connection);
    const { token } = await api('POST', 'tokens', {
      name: 'rule',
      role: 'automation',
      site: 'other',
    });
    const client = clientOf({ ...stack, jiraSecret, token });
    const { body } = jira.create({ security: 'Staff' });
    expect((await client.postEvent(body, { site: 'other' })).status).toBe(200);
    expect((await client.api('POST', '/jira/automation/other', body.issue)).status).toBe(200);
    await api('DELETE', 'tokens/rule');
    await api('DELETE', 'sites/other');
  });

  test("compare Jira's webhooks with its history, for `hookwell selftest --jira`", async () => {
    await addWebhook();
    await post(jira.edit(jira.create().issueId, { priority: 'High' }));
    await receiver.waitFor(1);
    expect(await itemsOf('sites/default/jira/assumptions')).toContainEqual(
      expect.objectContaining({ id: 'history-ids', result: 'confirmed' }),
    );
  });

  test('answer every read that takes no id', async () => {
    await addWebhook();
    await post(jira.create());
    await receiver.waitFor(1);
    const reads = Object.values(routesByTag)
      .flat()
      .filter(({ method, path }) => method === 'get' && !path.includes('{'));
    for (const { path } of reads) {
      const query = path === '/api/explain' ? '?issueKey=WEB-1' : '';
      expect([path, (await stack.api('GET', path + query)).status]).toEqual([path, 200]);
    }
  });

  test('list and count the log of many webhooks', async () => {
    await Promise.all(
      Array.from({ length: 16 }, (_, n) =>
        addWebhook({ name: `idle-${n}`, events: ['custom:idle'] }),
      ),
    );
    const { id } = await addWebhook();
    await stack.skip(2 * MINUTE);
    await post(jira.create());
    await eventually(async () =>
      expect((await itemsOf('logs'))[0]).toMatchObject({ webhookId: id }),
    );
    // The sweep adds up the log at least every six hours.
    await stack.skip(6 * HOUR - (stack.clock.now() % (6 * HOUR)));
    await stack.sweep();
  });

  test('count each trouble', async () => {
    expect((await clientOf({ ...stack, jiraSecret: 'wrong' }).postEvent({})).status).toBe(401);
    receiver.respond({ status: 410 });
    const gone = await addWebhook();
    const held = await addWebhook({ jql: 'summary ~ "outage"' });
    jira.behaviour.tokenRevoked = true;
    await post(jira.create());
    for (const { id } of [gone, held]) await expectItems(`logs?webhookId=${id}`, [{}]);
    await expectItems('webhooks', [{ backlog: 1 }, { backlog: 1 }]);
    // The sweep at the start of an hour also adds up the log for the Overview.
    await stack.skip(3 * HOUR - (stack.clock.now() % HOUR));
    await stack.sweep();
    await eventually(() => expect(stack.lines().join()).toContain('"NewTrouble"'));
    await stack.sweep();
    await eventually(() => expect(stack.lines().join()).toContain('"NeedsAttention"'));
    jira.behaviour.tokenRevoked = false;
  });

  test('report that the sweep has stopped', async () => {
    await addWebhook({ events: ['hookwell:job.failing'] });
    await stack.withoutSweeps(async () => {
      await stack.skip(HOUR);
      await post(jira.create());
      await eventually(() =>
        expect(receiver.requests.map(({ body }) => body).join()).toContain('has not succeeded'),
      );
    });
  });

  test('honour named tokens, and both values of a rotated secret', async () => {
    const { token } = await api('POST', 'tokens', { name: 'viewer', role: 'read' });
    const statusWith = async (token: string) =>
      (await clientOf({ ...stack, token }).api('GET', '/api/settings')).status;
    expect(await statusWith(token)).toBe(200);
    await api('DELETE', 'tokens/viewer');
    expect(await statusWith(token)).toBe(401);
    expect((await itemsOf('audit'))[0]).toMatchObject({ path: '/api/tokens/viewer' });

    const [admin, signing] = await Promise.all(
      ['admin', 'jira'].map((name) => api('POST', `secrets/${name}/rotate`)),
    );
    expect([await statusWith(admin.secret), await statusWith(stack.token)]).toEqual([200, 200]);
    expect(await api('GET', 'secrets/jira')).toEqual({ secret: signing.secret });
    for (const jiraSecret of [signing.secret, stack.jiraSecret])
      expect((await clientOf({ ...stack, jiraSecret }).postEvent({})).status).toBe(200);
  });
}
