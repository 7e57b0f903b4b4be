import * as z from 'zod';
import { invalid, Problem } from '../../platform/problem.ts';
import { wording } from '../../platform/validate.ts';

type Schemas = Record<string, z.ZodType>;
type Parsed<S extends Schemas> = { [Name in keyof S]: z.output<S[Name]> };

export const httpMethod = z
  .string()
  .toUpperCase()
  .pipe(z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']))
  .default('GET');

function parseArgument(name: string, schema: z.ZodType, value: unknown): unknown {
  // Null stands for an argument that was left out, unless it is a value that the argument takes.
  const given = value === null && !schema.safeParse(null).success ? undefined : value;
  const parsed = schema.safeParse(given, { error: wording });
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues as [z.core.$ZodIssue];
  const cause = issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined;
  throw invalid([name, ...issue.path].join('.'), cause ?? issue.message);
}

/** Checks the arguments of a script's call against `schemas`, in order, and names them. */
export function parseArguments<S extends Schemas>(schemas: S, args: unknown[]): Parsed<S> {
  const names = Object.keys(schemas);
  if (args.slice(names.length).some((extra) => extra !== undefined))
    throw new Problem(
      400,
      `was given ${args.length} arguments, and takes only (${names.join(', ')})`,
    );
  return Object.fromEntries(
    Object.entries(schemas).map(([name, schema], index) => [
      name,
      parseArgument(name, schema, args[index]),
    ]),
  ) as Parsed<S>;
}
