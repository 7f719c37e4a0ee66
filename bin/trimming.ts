import { join } from 'node:path';
import type { Plugin } from 'esbuild';

// Plugins that keep out of a function's start what its libraries load and do not use.

/** All of undici would add a seventh to the processor time of a cold start. */
export const undiciCore: Plugin = {
  name: 'undici-core',
  setup(build) {
    build.onResolve({ filter: /^undici$/ }, () => ({ path: join(import.meta.dirname, 'undici-core.js') }));
    // A client turns to these only for HTTP/2, which none is allowed, and for a body that is a FormData, which none is.
    build.onLoad({ filter: /undici.lib.(dispatcher.client-h2|web.fetch.body)\.js$/ }, () => ({
      contents: `module.exports = () => { throw new Error('This part of undici is not in the bundle.'); };
        module.exports.extractBody = module.exports;`,
    }));
  },
};

/** The SDK's clients import its HTTP/2 handler whether or not they use it, and that loads all of `node:http2`. */
export const noSdkHttp2: Plugin = {
  name: 'no-sdk-http2',
  setup(build) {
    build.onLoad({ filter: /node-http-handler.dist-es.node-http2-handler\.js$/ }, () => ({
      // Every client of ours is given its handler.
      contents: `export const NodeHttp2Handler = { create(given) {
        if (!given?.handle) throw new Error('The HTTP/2 handler of the SDK is not in the bundle.');
        return given;
      } };`,
    }));
  },
};

/** Each is a plain object, of which the bundles only read members. */
const BUILT_INS = /^node:(crypto|fs|fs\/promises|http|http2|https|stream\/web|tls|zlib)$/;

/**
 * Node loads an imported module of its own at once, and with it all that the module would load only when asked:
 * `node:crypto` brings Web Crypto, and `node:http` brings fetch. Most are imported for a path that a call never takes.
 * So each is loaded when one of its members is first read.
 */
export const builtInsOnFirstUse: Plugin = {
  name: 'built-ins-on-first-use',
  setup(build) {
    build.onResolve({ filter: BUILT_INS }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'built-in' } : undefined,
    );
    // Importing it would open standard input, among much else.
    build.onResolve({ filter: /^node:process$/ }, ({ path }) => ({ path, namespace: 'process' }));
    build.onLoad({ filter: /./, namespace: 'process' }, () => ({ contents: 'module.exports = process;' }));
    // esbuild's view of a CommonJS module inherits from that module's prototype. A member is then kept on the view.
    build.onLoad({ filter: /./, namespace: 'built-in' }, ({ path }) => ({
      contents: `module.exports = Object.create(new Proxy({}, {
        get(_, name, view) {
          if (name === '__esModule') return undefined;
          const value = require(${JSON.stringify(path)})[name];
          Object.defineProperty(view, name, { value, writable: true });
          return value;
        },
      }));`,
    }));
  },
};
