import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { createAdmin } from '../../functions/admin/create.ts';
import { ENV } from '../../lib/aws/settings.ts';
import { UNRELATED } from '../../lib/discovery/meaning/texts.ts';
import { invoker } from '../../lib/local/lambda.ts';
import { post } from '../api/mcp/support.ts';
import { respond } from '../e2e/support.ts';
import { startGateway } from '../support/gateway.ts';
import { startSystem } from '../support/system.ts';
import { startEmbedder, vectorOf } from './embedder.ts';
import { ability, logged, SHOP, SYSTEM, search } from './support.ts';

let embedder: Awaited<ReturnType<typeof startEmbedder>>;
let gateway: Awaited<ReturnType<typeof startGateway>>;
const quiet = { worker: false, sweeper: false, step: false };
const CATALOG = [SYSTEM, ...SHOP];

beforeAll(async () => {
  embedder = await startEmbedder();
  gateway = await startGateway({ ...quiet, env: embedder.envOf() });
  await gateway.apply(CATALOG);
});
afterEach(() => {
  embedder.state.fault = undefined;
});
afterAll(() => Promise.all([gateway?.stop(), embedder?.stop()]));

const sentSince = (count: number) =>
  embedder.requests
    .slice(count)
    .flatMap(({ body }) => body.input)
    .filter((text) => !UNRELATED.includes(text));
const finding = async (instance = gateway) =>
  (await instance.request('GET', '/v1/admin/doctor')).body.findings.find(({ check }) => check === 'embeddings');

test('a query finds an ability with which it shares a meaning and no word', async () => {
  const found = await search(gateway, { q: 'revenue', explain: 'true' });
  expect(found).toMatchObject({ ids: ['report.sales'], abilities: [{ explanation: { similarity: 1 } }] });
  expect(found.warning).toBeUndefined();
  expect(await finding()).toMatchObject({ status: 'ok' });
});

test('a query that is like nothing finds nothing', async () => {
  for (const q of ['xyzzy', 'alpaca']) expect((await search(gateway, { q })).ids).toEqual([]);
});

test('meaning finds nothing that the key may not run', async () => {
  expect((await search(gateway, { q: 'revenue' }, await gateway.key({ grants: ['order.*'] }))).ids).toEqual([]);
});

test.each([400, 500, 503])('while all is answered %i, searches go by words, say so and stop asking', async (status) => {
  embedder.state.fault = (_, response) => respond(response, status) ?? true;
  const instance = await gateway.instance(quiet);
  const warning = expect.stringContaining('words alone');
  expect(await search(instance, { q: 'parcel' })).toMatchObject({ ids: ['parcel.track'], warning });
  expect(await search(instance, { q: 'totals' })).toMatchObject({ ids: ['report.sales'], warning });
  expect(logged(instance, 'embedding_failed')).toHaveLength(1);
  expect(logged(instance, 'search')).toMatchObject([{ embedded: false }, { embedded: false }]);
});

test('reach_search warns while the server is down, and no more once a publish has reached it', async () => {
  const params = { name: 'reach_search', arguments: { query: 'parcel' } };
  const found = async () => (await post(gateway, gateway.adminKey, 'tools/call', params)).body.result;
  embedder.state.fault = (_, response) => response.destroy();
  expect(await found()).toMatchObject({
    isError: false,
    structuredContent: { abilities: [{ ability_id: 'parcel.track' }], warning: expect.stringContaining('words alone') },
  });
  embedder.state.fault = undefined;
  await gateway.apply(CATALOG);
  expect((await found()).structuredContent).not.toHaveProperty('warning');
});

test('a query that the server refuses and quotes reaches no log, and costs the next search nothing', async () => {
  embedder.state.fault = ({ text }, response) => text.includes('4111') && response.writeHead(400).end(text);
  expect((await search(gateway, { q: 'parcel 4111222233334444' })).warning).toContain('words alone');
  expect(logged(gateway, 'embedding_failed').at(-1).error).toContain('answered 400');
  expect(gateway.logs.join()).not.toContain('4111222233334444');
  expect((await search(gateway, { q: 'monthly revenue' })).warning).toBeUndefined();
});

test('a publish succeeds while the server refuses, and the next embeds only what is missing, in no new revision', async () => {
  const catalog = [ability('herd.countAll', 'Counts the llamas.')];
  embedder.state.fault = (_, response) => respond(response, 404, { error: { message: 'no such model' } }) ?? true;
  expect(await gateway.apply(catalog)).toMatchObject({
    published: true,
    warnings: [expect.stringMatching(/missing for 1 ability.*answered 404.*no such model/)],
  });
  expect(await finding()).toMatchObject({ status: 'problem', summary: expect.stringContaining('404') });
  embedder.state.fault = undefined;
  expect(await search(gateway, { q: 'llamas revenue' })).toMatchObject({
    ids: expect.arrayContaining(['herd.countAll', 'report.sales']),
    warning: expect.stringContaining('Some abilities'),
  });

  const earlier = embedder.requests.length;
  expect(await gateway.apply(catalog)).toMatchObject({ published: false, warnings: [] });
  expect(sentSince(earlier)).toEqual(['herd count All: Counts the llamas.']);
  expect((await search(gateway, { q: 'alpaca' })).ids).toEqual(['herd.countAll']);
});

test('a change that leaves the text as it was embeds nothing', async () => {
  const earlier = embedder.requests.length;
  await gateway.apply([ability('parcel.track', 'Says where a parcel is.', { scenes: ['post'] })]);
  expect(sentSince(earlier)).toEqual([]);
  expect((await search(gateway, { q: 'shipment' })).warning).toBeUndefined();
});

test('a publish waits out a rate limit, and one text that is refused holds back no other', async () => {
  let limited = 2;
  embedder.state.fault = ({ text }, response) => {
    if (limited-- > 0) return response.writeHead(429, { 'retry-after': '0' }).end();
    return text.includes('Unspeakable') && response.writeHead(400).end(text);
  };
  const { warnings } = await gateway.apply([ability('a.bad', 'Unspeakable.'), ability('a.good', 'Shears a llama.')]);
  expect(warnings).toEqual([expect.stringMatching(/missing for 1 ability.*answered 400\.$/)]);
  expect((await search(gateway, { q: 'alpaca' })).ids).toContain('a.good');
  await gateway.apply(CATALOG, { prune: true });
});

test("with another model, the published catalog is never compared by the old one's vectors, and gets new ones unasked", async () => {
  const other = await startEmbedder();
  other.state.shift = 1;
  const env = other.envOf({ model: 'large' });
  const before = await search(await gateway.instance({ ...quiet, env }), { q: 'reimburse' });
  expect(before.warning).toContain('not embedded yet');
  expect(before.ids).not.toContain('report.sales');

  const schedule = invoker('admin', createAdmin({ ...gateway.env, ...env }, () => undefined).handler);
  await schedule({ duty: 'mirror' });
  expect((await search(await gateway.instance({ ...quiet, env }), { q: 'revenue' })).ids).toEqual(['report.sales']);
  const earlier = other.requests.length;
  await schedule({ duty: 'mirror' });
  expect(other.requests).toHaveLength(earlier);
  await other.stop();
});

test.each([{ shift: 1 }, { dimensions: 12 }])('a model that changes under its name is noticed: %o', async (change) => {
  Object.assign(embedder.state, change);
  const q = `revenue ${Object.keys(change)}`;
  expect(await search(gateway, { q })).toMatchObject({ warning: expect.stringContaining('another model') });
  expect(await finding()).toMatchObject({ status: 'problem' });
  expect((await gateway.apply(CATALOG)).warnings).toEqual([]);
  expect((await search(gateway, { q })).ids).toEqual(['report.sales']);
});

test('Bedrock is asked for one text at a time, in a signed request', async () => {
  const bedrock = await startSystem(({ body }) => ({ embedding: vectorOf(body.inputText, body.dimensions) }));
  const env = { [ENV.embeddings]: 'true', AWS_ENDPOINT_URL_BEDROCK_RUNTIME: bedrock.url };
  const instance = await gateway.instance({ ...quiet, env });
  expect((await instance.apply(CATALOG)).warnings).toEqual([]);
  expect((await search(instance, { q: 'revenue' })).ids).toEqual(['report.sales']);
  expect(bedrock.requests.at(-1)).toMatchObject({
    method: 'POST',
    url: '/model/amazon.titan-embed-text-v2%3A0/invoke',
    headers: { authorization: expect.stringContaining('/bedrock/aws4_request') },
    body: { inputText: 'revenue', dimensions: 256, normalize: true },
  });
  await bedrock.stop();
});
