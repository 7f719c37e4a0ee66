import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ENV } from '../../lib/aws/settings.ts';
import { type Embedder, openEmbedder } from '../../lib/discovery/meaning/embedder.ts';
import { checkEmbeddings, embeddingsEnv } from '../../lib/local/embeddings.ts';
import { startServices } from '../support/services.ts';
import { startEmbedder } from './embedder.ts';

let server: Awaited<ReturnType<typeof startEmbedder>>;
beforeAll(async () => {
  server = await startEmbedder();
});
afterEach(() => {
  server.state.fault = undefined;
});
afterAll(() => server?.stop());

const embed = (texts: string[], env = {}, ms = 10_000) =>
  (openEmbedder({ [ENV.allowLoopback]: 'true', ...server.envOf(), ...env }) as Embedder).embed(texts, Date.now() + ms);
const axesOf = (vectors) => vectors.map((vector) => vector.indexOf(1));

test("a request is OpenAI's, and its vectors come in the order of the texts, at length 1", async () => {
  const env = server.envOf({ url: `${server.url}/v1/?api-version=1`, dimensions: 8 });
  expect(axesOf(await embed(['parcel', 'llama', 'refund'], env))).toEqual([0, 1, 2]);
  const { method, url, headers, body } = server.requests.at(-1);
  expect([method, url, headers.authorization]).toEqual(['POST', '/v1/embeddings?api-version=1', undefined]);
  expect(body).toEqual({ model: 'small', input: ['parcel', 'llama', 'refund'], dimensions: 8 });
});

test('a slash at the end of the URL costs no vectors', () => {
  const idOf = (url) => openEmbedder(server.envOf({ url }))?.id;
  expect(idOf('https://example.com/v1/')).toBe(idOf('https://example.com/v1'));
  expect(idOf('https://example.com/v2')).not.toBe(idOf('https://example.com/v1'));
});

test.each([400, 413, 500])('batches and texts shrink to the limits of a server that answers %i', async (status) => {
  server.state.fault = ({ body: { input } }, response) =>
    (input.length > 10 || input.some(({ length }) => length > 300)) && response.writeHead(status).end();
  const texts = [...Array(40).fill('parcel'), `llama ${'x'.repeat(900)}`, 'refund'];
  expect(axesOf(await embed(texts))).toEqual([...Array(40).fill(0), 1, 2]);
});

test.each([
  ['is not JSON with lists of numbers', '<html>'],
  ['is not JSON with lists of numbers', '{"data":[{"embedding":[1,null]},{"embedding":[1,2]}]}'],
  ['one embedding for each text', '{"data":[{"embedding":[1]}]}'],
  ['one embedding for each text', '{"data":[{"index":1,"embedding":[1]},{"index":1,"embedding":[1]}]}'],
  ['all of one length', '{"data":[{"embedding":[1]},{"embedding":[1,2]}]}'],
])('a reply is refused that %s', async (cause, reply) => {
  server.state.fault = (_, response) => response.end(reply);
  await expect(embed(['a', 'b'])).rejects.toThrow(cause);
});

test('a server that never answers is given up at the deadline', async () => {
  server.state.fault = () => true;
  await expect(embed(['a'], {}, 50)).rejects.toThrow('in time');
});

test('a deployment does not connect to loopback', async () => {
  await expect(embed(['a'], { [ENV.allowLoopback]: undefined })).rejects.toThrow('loopback address');
});

test('the key comes from its secret, and no error repeats it', async () => {
  const services = await startServices();
  const withKey = async (key) => ({
    ...services.env,
    ...(await embeddingsEnv(services.env, { url: server.url, model: 'small' }, key)),
  });
  const env = await withKey('sk-0123456789\n');
  expect(JSON.stringify(env)).not.toContain('sk-0123');
  server.state.fault = ({ headers }, response) => response.writeHead(403).end(`Bad ${headers.authorization}`);
  const error = await embed(['a'], env).catch((thrown) => thrown);
  expect(server.requests.at(-1).headers.authorization).toBe('Bearer sk-0123456789');
  expect(error.message).toContain('403: check the API key');
  expect(error.details.said).not.toContain('sk-0123');
  await expect(embed(['a'], await withKey('{"key":"k"}'))).rejects.toThrow('the key alone');
  await services.stop();
});

test.each([
  ['both --embeddings-url and --embeddings-model', { model: undefined }],
  ['--embeddings-url must be an http or https URL', { url: 'localhost:8080' }],
  ['without credentials', { url: 'https://me:pass@example.com' }],
  ['without /embeddings', { url: 'https://example.com/v1/embeddings' }],
  ['--embeddings-model must name a model', { model: ' ' }],
  ['--embeddings-dimensions must be', { dimensions: 0 }],
])('dev refuses settings that cannot work: %s', (cause, given) => {
  expect(() => checkEmbeddings({ url: 'https://example.com/v1', model: 'small', ...given })).toThrow(cause);
});
