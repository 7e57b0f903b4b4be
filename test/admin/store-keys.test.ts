import { expect, test } from '@jest/globals';
import { useService } from '../cli/rig.ts';

const { service } = useService();
const get = async (route) => (await service.api('GET', `/api/${route}`)).body;

// API Gateway decodes a path, `%2F` included, before the function sees it.
test.each(['case/7/notes', 'a?b#c', '100%25 é'])('the store key %s can be deleted', async (key) => {
  const source = `store.set(${JSON.stringify(key)}, 1); store.set('a', 1)`;
  await service.api('POST', '/api/scripts/run', { source });
  expect((await get('store')).items).toHaveLength(2);
  await service.api('DELETE', `/api/store/${encodeURIComponent(key)}`);
  expect((await get('store')).items).toEqual([{ key: 'a', value: 1 }]);
  expect((await get('audit')).items[0].description).toBe(`deleted the store key "${key}"`);
});
