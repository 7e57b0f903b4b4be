// Builds the npm package. Node strips no types inside node_modules, so the package ships JavaScript.
import { execFile } from 'node:child_process';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build, type Metafile, type Plugin } from 'esbuild';
import manifest from '../../package.json' with { type: 'json' };
import { buildFunctions, bundle, ROOT } from './functions.ts';

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

async function readNotice(folder: string): Promise<string> {
  const read = (file: string): Promise<string> => readFile(join(ROOT, folder, file), 'utf8');
  const { name, version, license } = JSON.parse(await read('package.json')) as Record<
    string,
    string
  >;
  const entries = await readdir(join(ROOT, folder), { withFileTypes: true });
  const files = entries.filter((each) => each.isFile() && /^(licen[cs]e|notice)/i.test(each.name));
  const texts = await Promise.all(files.map((file) => read(file.name)));
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** The licences of the packages in a bundle, which must travel with their code. */
async function readNotices({ inputs }: Metafile): Promise<string> {
  const folders = new Set(
    Object.keys(inputs).flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []),
  );
  const notices = await Promise.all([...folders].sort().map(readNotice));
  return notices.join(`\n\n${'-'.repeat(80)}\n\n`);
}

const CONSTRUCT = 'lib/stack/index.ts';

const prebuiltConsole: Plugin = {
  name: 'prebuilt-console',
  setup: (builder) =>
    builder.onResolve({ filter: /\/console\/build\.ts$/ }, () => ({
      path: join(import.meta.dirname, 'prebuilt-console.ts'),
    })),
};

/**
 * The command holds the parts that it uses of every package, so an install fetches none of their
 * trees. Only the packages in `dependencies` stay outside: dynalite, which has a native module.
 */
async function buildCommand(outdir: string): Promise<void> {
  const metafile = await bundle(['bin/hookwell.ts', 'lambdas/script-worker.ts'], outdir, {
    entryNames: '[name]',
    external: Object.keys(manifest.dependencies),
    // Users report stack traces, which should name functions.
    minify: false,
    plugins: [prebuiltConsole],
  });
  await writeFile(join(outdir, 'THIRD-PARTY-NOTICES.txt'), await readNotices(metafile));
}

/** CommonJS for Node 20, which any CDK app can load, whether it imports or requires. */
async function buildConstruct(outdir: string): Promise<void> {
  await build({
    absWorkingDir: ROOT,
    entryPoints: [CONSTRUCT],
    outdir,
    bundle: true,
    external: ['aws-cdk-lib', 'constructs'],
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    define: { 'import.meta.dirname': '__dirname' },
  });
  await writeFile(join(outdir, 'package.json'), '{ "type": "commonjs" }\n');
  const tsc = ['node_modules/typescript/bin/tsc', '--project', 'lib/build/tsconfig.types.json'];
  await promisify(execFile)(process.execPath, [...tsc, '--outDir', outdir], { cwd: ROOT });
}

async function buildPackage(dist: string): Promise<void> {
  await rm(dist, { recursive: true, force: true });
  await Promise.all([
    buildFunctions(join(dist, 'functions')),
    buildCommand(join(dist, 'command')),
    buildConstruct(join(dist, 'construct')),
  ]);
}

if (import.meta.main) await buildPackage(join(ROOT, 'dist'));
