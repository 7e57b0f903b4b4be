/** A template that cannot be read or rendered. The message names the cause, and the place if any. */
export class TemplateError extends Error {
  override name = 'TemplateError';
}

export function errorAt(source: string, offset: number, cause: string): TemplateError {
  const lines = source.slice(0, offset).split('\n');
  return new TemplateError(`line ${lines.length}, column ${lines.at(-1)!.length + 1}: ${cause}`);
}

/** Runs `work`, and adds the position in the template to any template error that it throws. */
export function withPosition<T>(source: string, offset: () => number, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof TemplateError ? errorAt(source, offset(), error.message) : error;
  }
}
