import { conflict } from '../../platform/problem.ts';

const MAX_USERS_NAMED = 20;

/** Refuses to delete an object that others name. `users` lists those by what one of them is called. */
export function refuseIfUsed(noun: string, users: Record<string, { name: string }[]>): void {
  const all = Object.entries(users).flatMap(([kind, some]) =>
    some.map(({ name }) => `the ${kind} "${name}"`),
  );
  if (all.length === 0) return;
  const more = all.length - MAX_USERS_NAMED;
  const named = more > 0 ? [...all.slice(0, MAX_USERS_NAMED), `${more} more`] : all;
  throw conflict('in-use', `The ${noun} is used by ${new Intl.ListFormat('en').format(named)}`);
}
