import { afterAll, beforeAll, expect, test } from 'vitest';
import { ENV } from '../../lib/aws/settings.ts';
import { respond } from '../e2e/support.ts';
import { startGateway } from '../support/gateway.ts';
import { startSystem } from '../support/system.ts';
import { ability, logged, SHOP, SYSTEM, search } from './support.ts';

// Bedrock's InvokeModel for Titan, with a dimension for each of a few meanings.
const MEANINGS = [/parcel|shipment/, /llama|alpaca/, /^/];
let fault: ((response) => void) | undefined;
let bedrock: Awaited<ReturnType<typeof startSystem>>;
let gateway: Awaited<ReturnType<typeof startGateway>>;
const quiet = { worker: false, sweeper: false };

beforeAll(async () => {
  bedrock = await startSystem(({ body }, response) => {
    if (fault) return void fault(response);
    const meaning = MEANINGS.findIndex((words) => words.test(body.inputText));
    return { embedding: Array.from({ length: body.dimensions }, (_, at) => Number(at === meaning)) };
  });
  const env = { [ENV.embeddings]: 'true', AWS_ENDPOINT_URL_BEDROCK_RUNTIME: bedrock.url };
  gateway = await startGateway({ ...quiet, env });
  await gateway.apply([SYSTEM, ...SHOP]);
});
afterAll(() => Promise.all([gateway?.stop(), bedrock?.stop()]));

/** Through a new instance each time, since one that was kept waiting does without embeddings for a while. */
const finds = (q) => expect.poll(async () => (await search(await gateway.instance(quiet), { q })).ids);

test('a query finds an ability with which it shares a meaning and no word', async () => {
  // A loaded machine may not get through all of them in the time that one publish allows.
  await expect.poll(async () => (await gateway.apply([SYSTEM, ...SHOP])).warnings).toEqual([]);
  await finds('my shipment').toEqual(['parcel.track']);
  await finds('shipment totals').toEqual(['parcel.track', 'report.sales']);
  expect(bedrock.requests.at(-1)).toMatchObject({
    method: 'POST',
    url: '/model/amazon.titan-embed-text-v2%3A0/invoke',
    headers: { authorization: expect.stringContaining('/bedrock/aws4_request') },
    body: { inputText: 'shipment totals', dimensions: 256, normalize: true },
  });
});

test.each([
  ['refuses', (response) => respond(response, 403, { message: 'No access to the model.' })],
  ['answers nonsense', (response) => respond(response, 200, { embedding: [1] })],
  ['never answers', () => {}],
])('when Bedrock %s, searches go by words and stop asking it', async (_, how) => {
  fault = how;
  const instance = await gateway.instance(quiet);
  expect((await search(instance, { q: 'parcel' })).ids).toEqual(['parcel.track']);
  expect((await search(instance, { q: 'totals' })).ids).toEqual(['report.sales']);
  expect(logged(instance, 'embedding_failed')).toHaveLength(1);
  expect(logged(instance, 'search')).toMatchObject([{ embedded: false }, { embedded: false }]);
  fault = undefined;
});

test('a publish succeeds while Bedrock is down, and the next one embeds only what is missing', async () => {
  const catalog = [ability('herd.count', 'Counts the llamas.')];
  fault = (response) => respond(response, 503);
  expect(await gateway.apply(catalog)).toMatchObject({
    published: true,
    warnings: [expect.stringContaining('missing for 1 of')],
  });
  expect((await gateway.apply(catalog)).published).toBe(false);
  fault = undefined;
  const earlier = bedrock.requests.length;
  expect(await gateway.apply(catalog)).toMatchObject({ published: true, warnings: [] });
  expect(bedrock.requests.slice(earlier).map(({ body }) => body.inputText)).toEqual(['herd.count\nCounts the llamas.']);
  await finds('alpaca').toEqual(['herd.count']);
});
