import type { Command } from 'commander';
import { DEFAULT_LIMIT, limitOption } from '../arguments.ts';
import type { Session } from '../session.ts';
import { shortTime } from '../text.ts';
import { deleteCommand } from './delete.ts';

export function storeCommands(program: Command, session: Session): void {
  const { api } = session;
  const store = program.command('store').description('read the values that scripts keep');

  store
    .command('list', { isDefault: true })
    .description('list them, in order of key')
    .option('--prefix <text>', 'only the keys that start with this')
    .addOption(limitOption().default(DEFAULT_LIMIT))
    .action(async ({ prefix, limit }: { prefix?: string; limit: number }) =>
      session.showList(await api.list('GET /store', { query: { prefix }, most: limit }), 'keys', {
        key: ({ key }) => key,
        expires: ({ expiresAt }) => expiresAt && shortTime(expiresAt),
        value: ({ value }) => JSON.stringify(value),
      }),
    );

  deleteCommand(store, session, {
    noun: 'key',
    remove: (key) => api.call('DELETE /store/{key}', { key }),
    description: 'remove a key',
  });
}
