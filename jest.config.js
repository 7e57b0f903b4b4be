export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testRunner: '<rootDir>/test/support/jest/runner.ts',
  // Node runs TypeScript itself.
  transform: {},
  testTimeout: 120_000,
  maxWorkers: 2,
};
