// What a test gets when it imports `@jest/globals`. The real package works only in Jest's sandbox.
export const { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, jest, test } =
  globalThis.jestGlobals;
