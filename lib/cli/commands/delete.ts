import type { Command } from 'commander';
import { yesOption } from '../arguments.ts';
import type { Session } from '../session.ts';

interface Deletable {
  /** What one is called, in the usage and in the question. */
  noun: string;
  description: string;
  remove: (name: string) => Promise<void>;
  /** What is deleted with it, such as "its messages". */
  along?: string;
}

/** Adds `delete` to a group of commands. */
export function deleteCommand(
  group: Command,
  session: Session,
  { noun, description, along, remove }: Deletable,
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
      await remove(name);
      session.show({ deleted: name }, `Deleted "${name}".`);
    });
}
