import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { type BuildOptions, build, type OutputFile } from 'esbuild';
import { FUNCTIONS } from '../lib/aws/shapes.ts';
import { buildConsole } from './build-console.ts';
import { COMMON, functionBundle, root } from './bundling.ts';
import { noticesOf } from './notices.ts';
import { packagesIn } from './packages.ts';
import { sbomOf } from './sbom.ts';

// Builds dist/. With --no-types it leaves out the declarations, which nothing needs in order to run.

const dist = join(root, 'dist');
// A running `dev` may still want a chunk of the build before this one.
const KEEP_CHUNKS_MS = 60 * 60_000;

const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const bundles: BuildOptions[] = [
  { entryPoints: { 'agent-reach': 'bin/agent-reach.ts' } },
  { entryPoints: { dynamodb: 'lib/local/dynamodb-child.ts' }, banner: undefined },
  {
    entryPoints: {
      index: 'lib/index.ts',
      client: 'lib/client/client.ts',
      agent: 'lib/agent/agent.ts',
      connector: 'lib/contract/custom.ts',
    },
    // Only these are installed with the package.
    external: Object.keys({ ...dependencies, ...peerDependencies }),
    banner: undefined,
  },
  ...Object.keys(FUNCTIONS).map((name) =>
    functionBundle(
      [`functions/${name}/index.ts`, ...(name === 'admin' ? ['functions/admin/resources.ts'] : [])],
      join(dist, 'functions', name),
    ),
  ),
];

/** Renames into place, so that neither another build nor a running test ever sees half a file. */
function emit({ path, text }: Pick<OutputFile, 'path' | 'text'>): void {
  const draft = join(dist, `.draft-${process.pid}`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(draft, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  renameSync(draft, path);
}

function prune(folder: string, current: Set<string>, keepMs: number): void {
  if (!existsSync(folder)) return;
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    const path = join(folder, name);
    const stat = statSync(path, { throwIfNoEntry: false });
    if (stat?.isFile() && !current.has(path) && Date.now() - stat.mtimeMs >= keepMs) rmSync(path, { force: true });
  }
}

// First, since the gateway's bundles take it in.
const page = await buildConsole(root);
emit({ path: join(dist, 'console.js'), text: page.text });

const results = await Promise.allSettled(
  bundles.map((bundle) => build({ ...COMMON, outdir: dist, ...bundle, write: false, metafile: true })),
);
const files = results.flatMap((result) => (result.status === 'fulfilled' ? (result.value.outputFiles ?? []) : []));
// Chunks go first, so that an entry never names one that is not there yet.
const isChunk = ({ path }: OutputFile): number => Number(relative(dist, path).includes('chunks'));
for (const file of files.sort((a, b) => isChunk(b) - isChunk(a))) emit(file);
for (const result of results) {
  if (result.status === 'fulfilled') continue;
  // esbuild has printed its own errors.
  if (result.reason.errors) process.exit(1);
  throw result.reason;
}

const metafiles = results.flatMap((result) => (result.status === 'fulfilled' ? result.value.metafile : []));
const packages = packagesIn([
  { path: 'dist/console.js', metafile: page.metafile },
  // A function is a folder. The package's other bundles share the chunks in dist/.
  ...metafiles.map((metafile, at) => ({
    path: relative(root, bundles[at]?.outdir ?? dist).replaceAll('\\', '/'),
    metafile,
  })),
]);
emit({ path: join(dist, 'THIRD-PARTY-NOTICES.txt'), text: noticesOf(packages) });
emit({ path: join(dist, 'sbom.cdx.json'), text: sbomOf(packages) });

const current = new Set(files.map(({ path }) => path));
prune(join(dist, 'functions'), current, 0);
prune(join(dist, 'chunks'), current, KEEP_CHUNKS_MS);

if (!process.argv.includes('--no-types')) {
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { cwd: root, stdio: 'inherit' });
}
