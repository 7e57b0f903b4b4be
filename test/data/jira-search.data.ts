import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { savedJira } from '../../lib/jira/client.ts';
import { searchPages } from '../../lib/jira/search.ts';
import { ORIGINAL_SITE } from '../../lib/jira/site.ts';
import { replying, useJira } from '../jira/setup.ts';

const folder = join(process.env.HOOKWELL_REFERENCE_DATA ?? '', 'jira-search');
const setUp = useJira();

test.each(readdirSync(folder))('%s is read as one whole page', async (name) => {
  const text = readFileSync(join(folder, name), 'utf8');
  const { host, network } = await setUp({ deployment: 'datacenter' });
  network.send = replying(200, text, { 'retry-after': '0', 'x-seraph-loginreason': 'OK' });
  const pages = await Array.fromAsync(
    searchPages(await savedJira(host, ORIGINAL_SITE), { jql: 'project = ABC', fields: ['*all'] }),
  );
  expect(pages).toEqual([{ issues: JSON.parse(text).issues }]);
});
