import { expect, onTestFinished, test } from 'vitest';
import { createClient, GatewayError } from '../../lib/client/client.ts';
import { Refusal } from '../../lib/contract/api/refusal.ts';
import { startSystem } from '../support/system.ts';

const DONE = { status: 'succeeded', summary: 'Done.' };
const REFUSED = new Refusal('forbidden', 'No.', 'Ask an admin.').toReply();
const CALL = { ability_id: 'order.get' };

async function serve(handle: Parameters<typeof startSystem>[0], options = {}) {
  const server = await startSystem(handle);
  onTestFinished(server.stop);
  return { ...server, client: createClient({ url: server.url, key: 'k', retries: 0, ...options }) };
}

const answering = (status: number, body: unknown) =>
  serve((_, response) => response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body)));

test('large integers keep every digit, both ways', async () => {
  const { client, requests } = await serve(({ body }) => ({ ...DONE, output: body.params }));
  expect((await client.reach({ ...CALL, params: { id: 9007199254740993n } })).output).toEqual({
    id: 9007199254740993n,
  });
  expect(requests[0].text).toContain(':9007199254740993}');
});

test("requests keep the URL's path, and encode ids, queries and the user", async () => {
  const { url, requests } = await serve(() => DONE);
  const client = createClient({ url: `${url}/prod/`, key: 'k\n', user: '李 100%' });
  await client.getOutput('a/b', { path: '/x&y', offset: 0, limit: undefined });
  expect(requests[0]).toMatchObject({
    url: '/prod/v1/actions/-/output?id=a%2Fb&path=%2Fx%26y&offset=0',
    headers: { authorization: 'Bearer k', 'reach-user': '%E6%9D%8E%20100%25' },
  });
});

test.each([
  [403, REFUSED],
  [504, { status: 'unknown', summary: 'It may have happened.' }],
])('a reply with HTTP %i is a value for a call and for a decision', async (status, reply) => {
  const { client } = await answering(status, reply);
  expect([await client.reach(CALL), await client.approve('act_1')]).toEqual([reply, reply]);
});

test('a query that is too long for a URL is named as the cause', async () => {
  const { client } = await serve(() => DONE);
  await expect(client.listAbilities({ q: '发'.repeat(2000) })).rejects.toThrow(/HTTP 431.*too long/);
});

test('elsewhere a refusal is thrown, with its next step', async () => {
  const { client } = await answering(403, REFUSED);
  await expect(client.listKeys()).rejects.toMatchObject({ message: 'No. Ask an admin.', status: 403, reply: REFUSED });
});

test.each([
  [200, '<html>Sign in</html>'],
  [200, '{"ok":true}'],
  [504, '{"message":"Endpoint request timed out"}'],
  [302, ''],
])('HTTP %i with %s is no reply', async (status, body) => {
  const { client } = await answering(status, body);
  const error = await client.reach(CALL).catch((error) => error);
  expect(error).toBeInstanceOf(GatewayError);
  expect(error.message).toContain(`HTTP ${status}`);
  expect(error.message).toContain(body);
  expect(error.message.includes('may have been carried out')).toBe(status === 504);
});

test('a gateway that is not running is named', async () => {
  const { client, url, stop } = await serve(() => DONE);
  await stop();
  await expect(client.health()).rejects.toThrow(`Cannot reach the gateway at ${url} (ECONNREFUSED)`);
});

test('a call that gets no answer is in doubt', async () => {
  const reset = await serve((_, response) => response.destroy());
  await expect(reset.client.reach(CALL)).rejects.toThrow('may have been carried out');
  expect(reset.requests).toHaveLength(1);
  const silent = await serve(() => undefined, { timeoutMs: 50 });
  await expect(silent.client.reach(CALL)).rejects.toThrow(/timeout.*may have been carried out/);
});

test('a bad URL or key is refused without being quoted', () => {
  for (const url of ['localhost:4000', 'http://me:hunter2@localhost']) {
    expect(() => createClient({ url, key: 'k' })).toThrow(/^The gateway's URL must/);
  }
  for (const key of ['', 'hunter2\nmore']) {
    expect(() => createClient({ url: 'http://localhost', key })).toThrow(/^The key is empty, or/);
  }
});
