export const EXIT = { failed: 1, usage: 2, noService: 3, differs: 4, interrupted: 130 } as const;

/** An expected error that ends a command. Its message is printed without a stack trace. */
export class Failure extends Error {
  override name = 'Failure';
  readonly exitCode: number;

  constructor(message: string, exitCode: number = EXIT.failed) {
    super(message);
    this.exitCode = exitCode;
  }
}

export const usageError = (message: string): Failure => new Failure(message, EXIT.usage);
