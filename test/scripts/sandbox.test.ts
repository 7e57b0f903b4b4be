import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { systemClock } from '../../lib/platform/clock.ts';
import { SCRIPT_TIME_LIMIT_SECONDS } from '../../lib/features/scripts/limits.ts';
import { type Calls, openSandbox } from '../../lib/features/scripts/sandbox.ts';

const ENTRY = new URL('../../lambdas/script-worker.ts', import.meta.url);
const sandbox = openSandbox(systemClock, ENTRY);

const echo: Calls = async (method, args) => {
  if (args[0] === 'missing') return { error: 'no such queue' };
  return {
    value: method === 'queue.size' ? 3 : method === 'queue.peek' ? [1, 2] : { method, args },
  };
};

const run = (source: string, event?: unknown) =>
  sandbox({ source, event: JSON.stringify(event) }, echo);

describe('await is optional', () => {
  test.each([
    ["return queue.size('q') + (await queue.size('q')) + queue.size('q')", 9],
    ["await null; return queue.peek('q').map((n) => n * queue.size('q'))", [3, 6]],
    ["return queue.size('q').then((n) => n + queue.size('q'))", 6],
    ["const n = queue.size('q'); return n.then((n) => n + 1)", 4],
    ["const all = queue.peek('q'); await all; return all.then((list) => list.length)", 2],
    ["return Promise.all([queue.size('q'), queue.peek('q')])", [3, [1, 2]]],
    ["return Object.keys(queue.push('q', 1))", ['method', 'args']],
    ["try { queue.size('missing') } catch (e) { return e.message }", 'no such queue'],
    ["try { await queue.size('missing') } catch (e) { return e.message }", 'no such queue'],
    ["return queue.size('missing').catch((e) => e.message)", 'no such queue'],
    ["return requestJira('missing').then(() => 'ok', () => 'failed')", 'failed'],
    [
      "return (await Promise.allSettled(['q', 'missing'].map((q) => queue.size(q)))).map((r) => r.status)",
      ['fulfilled', 'rejected'],
    ],
    ['const queue = { go: async () => 1 }; return queue.go().then((n) => n + 1)', 2],
    ['const { size } = queue; return size("q")', 3],
  ])('%s', async (source, result) => {
    expect(await run(source)).toEqual({ ok: true, result, logs: [] });
  });
});

describe('what is written keeps its meaning', () => {
  test.each([
    ['let n = 0\nconst up = () => n++\nup()\nup()\n;[1].forEach(up)\nreturn n', 3],
    [
      'class A { n = 1 }\nclass B extends A { constructor() { super(); this.n++ } }\nreturn new B().n',
      2,
    ],
    [
      'const seen = []; if (1) seen.push(1); else seen.push(2); (() => seen.push(3))(); return seen',
      [1, 3],
    ],
    ['\uFEFFconst issue = 1;\r\nreturn\u00A0issue // the end', 1],
    ['"use strict"; try { undeclared = 1 } catch (e) { return e.name }', 'ReferenceError'],
    ['return "😀\\0\\ud800é"', '😀\0\ud800é'],
    ['', null],
    [
      'async function f(a) { var a = a || 1; return [a, arguments.length] }\nreturn f(2, 0)',
      [2, 2],
    ],
    ['return later(); async function later /* ( */ (a = (1))\n{ return a }', 1],
    ['const o = { n: 1, async async() { return this.n }, async ["b"]() {} }; return o.async()', 1],
    [
      'class A { async m() { return 1 } }\nclass B extends A { static async s() { return new B().m() }\nasync m() { return await super.m() + 1 } }\nreturn B.s()',
      2,
    ],
    ['const f = async a => async () => ({ a }); return (await f(1))()', { a: 1 }],
    ['const f = async () => {}\n[1].length\nreturn [f.name, f() instanceof Promise]', ['f', true]],
    ['async function* g() { yield 1 }\nfor await (const n of g()) return n', 1],
    ['out: for (const a of [1]) { switch (a) { case 1: continue out } return 0 } return 1', 1],
    ['try { throw 1, 2 } catch (e) { return e }', 2],
  ])('%j', async (source, result) => {
    expect(await run(source)).toEqual({ ok: true, result, logs: [] });
  });
});

describe('an error comes with its line, and with the output before it', () => {
  test.each([
    ['null.x', /^TypeError: .* \(line 2\)$/],
    ['throw new RangeError("too far")', /^RangeError: too far \(line 2\)$/],
    ['throw "text"', /^text \(line 2\)$/],
    ['await null; queue.size("missing")', /^Error: no such queue \(line 2\)$/],
    ['async function main() { await null; throw new Error("lost") }\nmain()', /lost \(line 2\)$/],
    ['[1].forEach(async () => { throw new Error("lost") })', /lost \(line 2\)$/],
    ['async function f() { throw new Error("lost") }; [1].forEach(f)', /lost \(line 2\)$/],
    ['[1].map(async () => { throw "lost" })', /^lost \(line 2\)$/],
    ['const o = { async m() { null.x } }; const kept = o.m()', /^TypeError/],
    ['const kept = Promise.reject(new Error("lost")); return 1', /lost/],
    ['new Promise(() => { throw new Error("lost") })', /lost/],
    ['const p = queue.size("q").then(() => null.x).finally(() => {})', /^TypeError/],
    ['const p = Promise.all([(async () => null.x)()])', /^TypeError/],
    ['const p = (async function* () { null.x })().next()', /^TypeError/],
    ['const { key } = undefined', /^TypeError/],
    ['const [first] = null', /^TypeError/],
    ['for (const { key } of [{}, undefined]);', /^TypeError/],
    ['for (const each of 1);', /^TypeError/],
    ['const all = [...undefined]', /^TypeError/],
    ['const down = () => down() + 1; down()', /stack overflow \(line 2\)$/],
  ])('%s', async (source, error) => {
    expect(await run(`log("before");\n${source}`)).toEqual({
      ok: false,
      logs: ['before'],
      error: expect.stringMatching(error),
      line: 2,
    });
  });

  test.each(['log(“quoted”)', '}); (() => {', 'import fs from "fs"'])(
    '%s is bad syntax',
    async (source) => {
      expect(await run(`\n${source}`)).toMatchObject({
        error: expect.stringMatching(/^SyntaxError/),
        line: 2,
      });
    },
  );

  test('a promise that nothing will settle fails the run', async () => {
    expect((await run('await new Promise(() => {})')).error).toMatch(/nothing will settle/);
  });
});

test.each([
  'const p = fail(); await null; await null; try { await p } catch {}',
  'fail().catch(() => {})',
  'await Promise.allSettled([fail(), fail()])',
  'await Promise.all([fail(), fail()]).catch(() => {})',
  'await Promise.any([fail(), 1])',
  'try { await (async () => fail())() } catch {}',
  'await store.get("missing").catch(() => {})',
])('the rejection in `%s` is handled, and does not fail the run', async (source) => {
  const { error } = await run(`async function fail() { throw new Error("no") }\n${source}`);
  expect(error).toBeUndefined();
});

test.each([
  ["at.toLocaleString('en-GB', { timeZone: 'Europe/Berlin' })", '01/07/2027, 00:30:00'],
  ["at.toLocaleDateString('de-DE', { dateStyle: 'full' })", 'Mittwoch, 30. Juni 2027'],
  ['at.toLocaleDateString()', '6/30/2027'],
  ["at.toLocaleTimeString('en-GB', { timeZone: 'Asia/Kolkata' })", '04:00:00'],
  ["new Date(NaN).toLocaleString('fr')", 'Invalid Date'],
  ["(1234.5).toLocaleString('de-DE', { style: 'currency', currency: 'EUR' })", '1.234,50\u00a0€'],
  ['(10n ** 19n + 1n).toLocaleString()', '10,000,000,000,000,000,001'],
  ["new Intl.DateTimeFormat('sv-SE', { timeZone: 'Asia/Tokyo' }).format(at)", '2027-07-01'],
  ["[1e5].map(Intl.NumberFormat('en-IN').format)", ['1,00,000']],
  ["new Intl.RelativeTimeFormat('en').format(-2, 'day')", '2 days ago'],
  ["['z', 'ä', 'B'].sort((a, b) => a.localeCompare(b, 'de'))", ['ä', 'B', 'z']],
  ["'i'.toLocaleUpperCase('tr')", 'İ'],
])('%s follows its locale and time zone', async (expression, result) => {
  const ran = await run(`const at = new Date('2027-06-30T22:30:00Z'); return ${expression}`);
  expect(ran.error ?? ran.result).toEqual(result);
});

test('an unknown time zone is an error that names it', async () => {
  const { error } = await run("new Date().toLocaleString('en', { timeZone: 'Europe/Berln' })");
  expect(error).toMatch(/^RangeError: .*Europe\/Berln \(line 1\)$/);
});

test.each([
  ['() => 1', 'a Function'],
  ['{ n: 1n }', 'a BigInt at "n"'],
  ['{ n: NaN }', 'NaN at "n"'],
  ['[new Map()]', 'a Map at "0"'],
  ['(() => { const a = {}; a.a = a; return a })()', 'circular'],
])('the payload %s throws an error that the script can catch', async (payload, cause) => {
  const { result } = await run(
    `try { queue.push('q', ${payload}) } catch (e) { return e.message }`,
  );
  expect(result).toContain(`The payload is not JSON: ${cause}`);
});

test('the event gives issue and issueKey, and log shows values as text', async () => {
  const source =
    'log(issueKey, issue, event.n, new Error("e"), new Set([1]), undefined); console.warn(1n)';
  const { logs } = await run(source, { n: 1, issue: { key: 'A-1' } });
  expect(logs).toEqual(['A-1 {"key":"A-1"} 1 Error: e [1] undefined', '1']);
});

test('a script reaches no file, network or environment', async () => {
  const { result } = await run(`
    const outer = queue.push.constructor('return globalThis')();
    const names = ['process', 'require', 'fetch', 'std', 'os', 'setTimeout', 'WebAssembly'];
    return [names.filter((name) => name in outer), await import('node:fs').then(() => 1, () => 0)];
  `);
  expect(result).toEqual([[], 0]);
});

test('a run sees nothing of the one before', async () => {
  await run('globalThis.left = 1; Array.prototype.left = 1; queue.size = () => 0');
  expect((await run('return [typeof left, typeof [].left, queue.size("q")]')).result).toEqual([
    'undefined',
    'undefined',
    3,
  ]);
});

test('the worker runs from one minified bundle', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'hookwell-test-'));
  const outfile = join(folder, 'script-worker.mjs');
  const entryPoints = ['lambdas/script-worker.ts'];
  await build({
    entryPoints,
    outfile,
    bundle: true,
    minify: true,
    format: 'esm',
    platform: 'node',
  });
  const bundled = openSandbox(systemClock, pathToFileURL(outfile));
  const ran = await bundled({ source: "log(queue.peek('q')); return await queue.size('q')" }, echo);
  rmSync(folder, { recursive: true });
  expect(ran).toEqual({ ok: true, result: 3, logs: ['[1,2]'] });
});

test('a sandbox that is no longer used leaves no thread of its own behind', async () => {
  await run('return 1');
  const started: unknown[] = [];
  const record = (worker: unknown) => void started.push(worker);
  process.on('worker', record);
  const { result } = await openSandbox(systemClock, ENTRY)({ source: 'return 2' }, echo);
  process.off('worker', record);
  expect([result, started.length]).toEqual([2, 0]);
});

describe('limits', () => {
  test.each([
    'const all = []; for (;;) all.push(new Array(1e6).fill(1))',
    'const all = []; for (;;) try { all.push(new ArrayBuffer(1e7)) } catch {}',
    'new ArrayBuffer(3e8)',
    'let text = "x"; for (;;) text += text',
  ])('%s meets the memory limit, and the next run is well', async (source) => {
    expect((await run(source)).error).toMatch(/memory limit of 256 MB/);
    expect((await run('return 1')).result).toBe(1);
  });

  test.each([20, 45, 200])('a script may take %d MB after an await', async (size) => {
    const source = `await null; return new ArrayBuffer(${size}e6).byteLength`;
    expect(await run(source)).toMatchObject({ ok: true, result: size * 1e6 });
  });

  test('a full log is cut, says so, and does not fail the run', async () => {
    const { ok, logs } = await run('for (let n = 0; n < 1000; n++) log("é".repeat(1000))');
    expect(ok).toBe(true);
    expect(logs.at(-1)).toMatch(/log size limit of 128 KB/);
    expect(Buffer.byteLength(JSON.stringify(logs.slice(0, -1)))).toBeLessThanOrEqual(128 * 1024);
    expect(logs.length).toBeGreaterThan(60);
  });

  test('a result that is too large names its limit', async () => {
    expect((await run('return "x".repeat(2e6)')).error).toMatch(/result size limit of 1 MB/);
  });

  test.each([
    ['for (;;);', /time limit of 25 seconds/],
    ['for (;;) try { for (;;); } catch {}', /time limit/],
    ['for (;;) await null', /time limit/],
    ['/(a+)+$/.test("a".repeat(99) + "!")', /time limit/],
    ['queue.peek("never answered")', /time limit/],
  ])('%s meets the time limit, while other runs go on', async (source, error) => {
    const started = Promise.withResolvers<void>();
    const timeUp = Promise.withResolvers<void>();
    let runs = 0;
    const sleep = (ms, signal) =>
      ms === SCRIPT_TIME_LIMIT_SECONDS * 1000 && ++runs === 1
        ? timeUp.promise
        : systemClock.sleep(ms, signal);
    const timed = openSandbox({ ...systemClock, sleep }, ENTRY);
    const endless = timed(
      { source: `log('begun'); queue.size('q');\n${source}` },
      async (method) => {
        started.resolve();
        return method === 'queue.size' ? { value: 0 } : new Promise(() => {});
      },
    );
    await started.promise;
    expect((await timed({ source: 'return 1' }, echo)).result).toBe(1);
    timeUp.resolve();
    expect(await endless).toMatchObject({ logs: ['begun'], error: expect.stringMatching(error) });
  });
});
