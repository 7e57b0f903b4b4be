// Runs each test file with Jest's usual framework, jest-circus, but loads modules with Node itself
// and not in Jest's sandbox. A worker then loads and optimises `lib/` and the packages once, where
// the sandbox would do that again for every file.
import { createRequire, enableCompileCache, registerHooks } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import circus from 'jest-circus/runner';
import { ModuleMocker } from 'jest-mock';
import '../offline.ts';

const require = createRequire(import.meta.url);
const TEST_FOLDER = new URL('../../', import.meta.url).href;
const GLOBALS = new URL('globals.ts', import.meta.url).href;

// Through the variable, the commands that tests start use the same cache.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, '../../../node_modules/.cache/node');
enableCompileCache();

let fileCount = 0;

// Each test file gets its own copy of the modules in `test/`, which may keep state or declare hooks.
registerHooks({
  resolve(specifier, context, nextResolve) {
    const resolved = nextResolve(specifier === '@jest/globals' ? GLOBALS : specifier, context);
    const isTestCode = resolved.url.startsWith(TEST_FOLDER) && resolved.url.endsWith('.ts');
    return isTestCode ? { ...resolved, url: `${resolved.url}?${fileCount}` } : resolved;
  },
});

/** jest-circus keeps a file's tests and event handlers until it is loaded again. */
function loadCircusAfresh(path: string) {
  delete require.cache[path];
  delete globalThis[Symbol.for('EVENT_HANDLERS')];
  return require(path);
}

export default async function runTestFile(globalConfig, config, environment, runtime, ...rest) {
  fileCount += 1;
  const env = { ...process.env };
  const jest = new ModuleMocker(globalThis);
  // jest-circus loads everything through these methods.
  Object.assign(runtime, {
    requireInternalModule: loadCircusAfresh,
    setGlobalsForRuntime: (globals: object) => (globalThis.jestGlobals = { ...globals, jest }),
    unstable_shouldLoadAsEsm: () => true,
    unstable_importModule: (path: string) => import(pathToFileURL(path).href),
  });
  try {
    return await circus.default(globalConfig, config, environment, runtime, ...rest);
  } finally {
    jest.restoreAllMocks();
    for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
    Object.assign(process.env, env);
  }
}
