import request from 'undici/lib/api/api-request.js';
import Dispatcher from 'undici/lib/dispatcher/dispatcher.js';

// What the functions' bundles get for `undici`, whose own entry also loads fetch, WebSocket, caches and mocks.
// An import of anything else fails the build, and so does a release of undici that moves one of these files.

Object.assign(Dispatcher.prototype, { request });

/**
 * undici parses HTTP in WebAssembly, which V8 starts to optimize after a few replies. That takes a sixth of the
 * processor time of a cold start, and a small function has only a share of one core. Made under a larger budget, the
 * parser is optimized after some hundred replies. undici's own module of the same bytes shares this one's code.
 */
function parserOptimizedLater() {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--wasm-tiering-budget=2000000000');
  try {
    return new WebAssembly.Module(require('undici/lib/llhttp/llhttp_simd-wasm.js'));
  } catch {
    // The processor has no SIMD, and undici will use its other parser.
  } finally {
    // The default of Node 24. Under another, Node could not use the compiled code that it carries for its own modules.
    setFlagsFromString('--wasm-tiering-budget=13000000');
  }
}

// V8 shares the code only while something holds the module.
Dispatcher.parser = parserOptimizedLater();

export { default as buildConnector } from 'undici/lib/core/connect.js';
export { default as Client } from 'undici/lib/dispatcher/client.js';
export { Dispatcher };

// The SDK's handler wants these only when it is given no dispatcher. Loading them would also make this partial undici
// the dispatcher of Node's fetch, and of any undici in a custom connector.
function leftOut() {
  throw new Error('This part of undici is not in the bundle.');
}

export { leftOut as Agent, leftOut as getGlobalDispatcher };
