export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testRunner: '<rootDir>/test/support/jest/runner.ts',
  // Node runs TypeScript itself.
  transform: {},
  testTimeout: 120_000,
  maxWorkers: 2,
  // A worker with nothing left open takes about half a second to free its memory, which is all that
  // Jest allows by default. One that has leaked a handle is still reported.
  workerGracefulExitTimeout: 5000,
};
