import type { Command } from 'commander';
import { path } from '../api.ts';
import { yesOption } from '../arguments.ts';
import type { Session } from '../session.ts';

interface Deletable {
  /** What one is called, in the usage and in the question. */
  noun: string;
  description: string;
  /** What is deleted with it, such as "its messages". */
  along?: string;
}

/** Adds `delete` to a group of commands that has the same name as its routes. */
export function deleteCommand(
  group: Command,
  session: Session,
  { noun, description, along }: Deletable,
): void {
  group
    .command(`delete <${noun}>`)
    .description(description)
    .addOption(yesOption())
    .action(async (name: string, options: { yes?: boolean }) => {
      await session.confirm(
        `Delete the ${noun} "${name}"${along ? ` and ${along}` : ''}?`,
        options,
      );
      await session.api.call('DELETE', path`/${group.name()}/${name}`);
      session.show({ deleted: name }, `Deleted "${name}".`);
    });
}
