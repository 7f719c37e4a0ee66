import { basename, dirname, relative } from 'node:path';
import type { BuildOptions, Plugin } from 'esbuild';
import { builtInsOnFirstUse, noSdkHttp2, undiciCore } from './trimming.ts';

export const root = dirname(import.meta.dirname);

export const COMMON = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.20',
  // The SDK's ES modules shake down to the commands that are used.
  mainFields: ['module', 'main'],
  // Bundled CommonJS packages, such as undici, require Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module';const require = __createRequire(import.meta.url);",
  },
  chunkNames: 'chunks/[name]-[hash]',
  logLevel: 'warning',
} satisfies BuildOptions;

/**
 * esbuild makes a chunk for each set of modules that share code, so the start would load dozens of files. When every
 * late module also imports the entry, all that the entry needs is shared by all, and is one file. That saves
 * a ninth of the processor time of a cold start.
 */
function oneFileAtStart(entry: string): Plugin {
  return {
    name: 'one-file-at-start',
    setup(build) {
      build.onResolve(
        { filter: /\.ts$|^@aws-sdk\/|^@smithy\/.*(?:imds|event)/ },
        async ({ path, kind, resolveDir }) => {
          if (kind !== 'dynamic-import') return undefined;
          const found = await build.resolve(path, { kind: 'import-statement', resolveDir });
          // These are ES modules without a default export, so `export *` passes on all that they have.
          return /\.ts$|dist-es/.test(found.path) ? { path: relative(root, found.path), namespace: 'late' } : undefined;
        },
      );
      build.onLoad({ filter: /./, namespace: 'late' }, ({ path }) => ({
        contents: `import ${JSON.stringify(`./${entry}`)}; export * from ${JSON.stringify(`./${path}`)};`,
        resolveDir: root,
      }));
    },
  };
}

/** How a Lambda function is bundled. `others` are further handlers in the same folder. */
export function functionBundle([entry, ...others]: [string, ...string[]], outdir: string): BuildOptions {
  return {
    ...COMMON,
    entryPoints: [{ in: entry, out: 'index' }, ...others.map((file) => ({ in: file, out: basename(file, '.ts') }))],
    outdir,
    outExtension: { '.js': '.mjs' },
    target: 'node24',
    // Names stay, for stack traces and for libraries that read them.
    minifySyntax: true,
    plugins: [undiciCore, noSdkHttp2, builtInsOnFirstUse, ...(others.length > 0 ? [] : [oneFileAtStart(entry)])],
  };
}
