// The delivery log, and the Overview that counts it.
import type { Course } from './course.ts';
import { type Sizes, stockLog } from './stock.ts';

export async function log({ ok, once, get, command, page, host }: Course, { logRows }: Sizes) {
  await stockLog(host, logRows);
  for (const query of ['', '?status=failed', '?issueKey=ABC-7'])
    await get(`/api/logs${query}`, 'logRows');
  await command('logs', 'logRows');
  await page('logs', 'logRows');
  await once('GET /api/overview, until first complete', 'logRows', async () => {
    while (!(await ok('GET', '/api/overview')).complete);
  });
  await get('/api/overview', 'logRows');
  await page('', 'logRows', '.chart');
}
