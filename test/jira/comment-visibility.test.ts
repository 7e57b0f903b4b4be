import { expect, test } from '@jest/globals';
import { askCommentVisibility } from '../../lib/jira/comment-visibility.ts';
import { ORIGINAL_SITE } from '../../lib/jira/site.ts';
import { replying, useJira } from './setup.ts';

const setUp = useJira();

test.each([200, 403, 404])(
  "a proxy's page with %i says nothing about a comment",
  async (status) => {
    const { host, network, clock } = await setUp({ deployment: 'datacenter' });
    network.send = replying(status, '<html>Log in</html>');
    await expect(
      askCommentVisibility(host, ORIGINAL_SITE, '1', '2', clock.now()),
    ).rejects.toMatchObject({ name: 'JiraUnavailable' });
  },
);

test('a comment that Jira does not show is hidden', async () => {
  const { host, jira, clock } = await setUp({ deployment: 'datacenter' });
  const { issueId } = jira.create();
  expect(await askCommentVisibility(host, ORIGINAL_SITE, issueId, '2', clock.now())).toBe('hidden');
});
