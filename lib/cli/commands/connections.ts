import type { Command } from 'commander';
import type { Session } from '../session.ts';
import { deleteCommand } from './delete.ts';

/** Connections are saved with `apply`, which keeps their secrets off the command line. */
export function connectionCommands(program: Command, session: Session): void {
  const { api } = session;
  const connections = program
    .command('connections')
    .description('list the services that scripts may call; apply saves them');

  connections
    .command('list', { isDefault: true })
    .description('list them')
    .action(async () =>
      session.showList(await api.list('GET /connections'), 'connections', {
        name: ({ name }) => name,
        url: ({ baseUrl }) => baseUrl,
        headers: ({ headers = {} }) =>
          Object.entries(headers)
            .map(([name, header]) =>
              typeof header === 'string' ? name : `${name}: ${header.value}`,
            )
            .join(', '),
        oauth: ({ oauth }) => oauth?.clientId,
      }),
    );

  deleteCommand(connections, session, {
    noun: 'connection',
    remove: (name) => api.call('DELETE /connections/{name}', { name }),
    description: 'delete a connection that no script uses',
  });
}
