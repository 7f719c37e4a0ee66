import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { openDynamoDb } from '../../lib/aws/dynamodb.ts';
import { openSealer } from '../../lib/aws/sealer.ts';
import { openSecrets } from '../../lib/aws/secrets.ts';
import { ENV } from '../../lib/aws/settings.ts';
import { openTable } from '../../lib/aws/table.ts';
import { openNetwork } from '../../lib/connectors/network.ts';
import { openConnectors } from '../../lib/connectors/protocols.ts';
import { abilitySchema } from '../../lib/contract/catalog/ability.ts';
import { systemSchema } from '../../lib/contract/catalog/system.ts';
import { write } from '../catalog/support.ts';
import { startGateway } from '../support/gateway.ts';
import { startServices } from '../support/services.ts';
import { startSystem } from '../support/system.ts';

const { env, stop } = await startServices();
afterAll(stop);
const vault = {
  table: openTable(openDynamoDb(clientConfig(env, 'DYNAMODB')), env[ENV.limitsTable]),
  sealer: openSealer(openSecrets(env), env[ENV.tokenKey]),
};

const CLIENT = { client_id: 'shop app', client_secret: 'client:secret+1', refresh_token: 'refresh-token-0' };
const answer = (res, status, body = {}) => void res.writeHead(status).end(JSON.stringify(body));

/** A token server, a system that echoes the token, and one connector for all calls. */
async function setUp({ auth = {}, issue, accepts = () => true, secret = () => JSON.stringify(CLIENT) } = {}) {
  const server = await startSystem((request, res) => {
    const number = server.requests.length;
    const token = { access_token: `access-token-${number}`, token_type: 'Bearer', expires_in: 600 };
    return issue ? issue({ form: new URLSearchParams(request.text), res, token, number }) : token;
  });
  const shop = await startSystem(({ headers: { authorization } }, res) =>
    accepts(authorization) ? { authorization } : answer(res, 401),
  );
  onTestFinished(async () => void (await Promise.all([server.stop(), shop.stop()])));
  const system = {
    system: 'orders',
    base_url: shop.url,
    private_network: true,
    auth: { type: 'oauth2', grant: 'client_credentials', token_url: `${server.url}/token?v=2`, secret: 's', ...auth },
  };
  const connector = openConnectors({
    network: openNetwork({ [ENV.allowLoopback]: 'true' }),
    readCredential: async (_namespace, _name, _origin, fresh) => ({ value: secret(fresh) }),
    vault,
  });
  const send = (ms = 30_000, more = {}) =>
    connector
      .prepare({
        namespace: 'default',
        actionId: 'act_1',
        scope: { params: { id: '1' } },
        system: systemSchema.parse({ ...system, ...more }),
        ability: abilitySchema.parse(write()),
      })
      .send({ url: shop.url, deadline: Date.now() + ms });
  return { server, shop, system, send, tokens: () => shop.requests.map((r) => r.headers.authorization) };
}

function advanceClock(seconds) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + seconds * 1000 });
  onTestFinished(() => void vi.useRealTimers());
}

test('calls share one token until shortly before it expires, and never see it', async () => {
  const { server, send, tokens } = await setUp({ auth: { scopes: ['a:read', 'b'] } });
  const outcomes = await Promise.all(Array.from({ length: 10 }, () => send()));
  expect(outcomes[9]).toMatchObject({ kind: 'answered', response: { body: { authorization: 'Bearer [redacted]' } } });
  expect(server.requests).toMatchObject([
    {
      url: '/token?v=2',
      text: 'grant_type=client_credentials&scope=a%3Aread+b',
      headers: { authorization: `Basic ${btoa('shop+app:client%3Asecret%2B1')}` },
    },
  ]);
  advanceClock(400);
  await send();
  advanceClock(150);
  await send();
  expect(tokens().slice(-2)).toEqual(['Bearer access-token-1', 'Bearer access-token-2']);
});

test.each([
  [{ client_auth: 'body' }, CLIENT, '&client_id=shop+app&client_secret=client%3Asecret%2B1'],
  [{}, { ...CLIENT, client_secret: undefined }, '&client_id=shop+app'],
])('a refresh token is redeemed with the client in the body: %j', async (auth, client, rest) => {
  const secret = () => `\ufeff${JSON.stringify(client)}\r\n`;
  const { server, send } = await setUp({ auth: { grant: 'refresh_token', ...auth }, secret });
  expect((await send()).kind).toBe('answered');
  expect(server.requests[0].text).toBe(`grant_type=refresh_token&refresh_token=refresh-token-0${rest}`);
  expect(server.requests[0].headers.authorization).toBeUndefined();
});

test('a revoked token is replaced once, however many calls it fails', async () => {
  const { server, send } = await setUp({ accepts: (token) => token !== 'Bearer access-token-1' });
  const outcomes = await Promise.all(Array.from({ length: 5 }, () => send()));
  expect(outcomes.map(({ kind }) => kind)).toEqual(Array(5).fill('answered'));
  expect(server.requests).toHaveLength(2);
});

test('a second 401 ends the call', async () => {
  const { send, tokens } = await setUp({ accepts: () => false });
  expect(await send()).toMatchObject({ kind: 'rejected', code: 'credential_invalid' });
  expect(tokens()).toHaveLength(2);
});

const showPage = (status) => (res) => void res.writeHead(status).end('<!DOCTYPE html><html>Closed</html>');
const refusal = { error: 'invalid_client', error_description: `Bad ${CLIENT.client_secret}` };

test.each([
  ['refuses', (res) => answer(res, 401, refusal), 'credential_invalid', '401 (invalid_client: Bad [redacted])'],
  ['gives none', (res) => answer(res, 200), 'credential_invalid', 'gave no access token'],
  ['gives a bad one', (res) => answer(res, 200, { access_token: 'a\nb' }), 'credential_invalid', 'no access token'],
  ['redirects', (res) => void res.writeHead(307, { location: '/b' }).end(), 'credential_invalid', 'auth.token_url'],
  ['shows a page', showPage(200), 'upstream_unreachable', 'answered 200 with a web page'],
  ['is behind a firewall', showPage(403), 'upstream_unreachable', 'Check auth.token_url'],
  ['refuses with a page', showPage(401), 'credential_invalid', 'answered 401'],
  ['is down', (res) => answer(res, 503), 'upstream_unreachable', 'answered 503'],
  ['hangs up', (res) => void res.destroy(), 'upstream_unreachable', 'No access token'],
])('when the token server %s, a write is unsent, and a later call asks again', async (_, fail, code, message) => {
  const { send, shop } = await setUp({ issue: ({ res, token, number }) => (number === 1 ? fail(res) : token) });
  expect(await send()).toEqual({ kind: 'unsent', code, message: expect.stringContaining(message) });
  expect(shop.requests).toEqual([]);
  if (code === 'credential_invalid') advanceClock(31);
  expect((await send()).kind).toBe('answered');
});

test.each([
  [429, {}, { 'retry-after': '7' }, 7000],
  [400, { error: 'temporarily_unavailable' }, {}, 0],
  [200, { error: 'slow_down' }, {}, 0],
  [403, {}, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '9' }, 9000],
  [400, { error: 'server_error' }, {}, undefined],
])('a token server that answers %i %j is busy, and may be asked again at once', async (status, body, headers, wait) => {
  const { send } = await setUp({
    issue: ({ res, token, number }) =>
      number === 1 ? void res.writeHead(status, headers).end(JSON.stringify(body)) : token,
  });
  const { kind, code, retryAfterMs } = await send();
  expect([kind, code, retryAfterMs]).toEqual(['unsent', 'upstream_unreachable', wait]);
  expect((await send()).kind).toBe('answered');
});

test.each(['client_credentials', 'refresh_token'])('%s asks for its audience and resources', async (grant) => {
  const resource = ['urn:shop:orders', 'https://stock.example.com'];
  const { send, server } = await setUp({ auth: { grant, audience: 'shop', resource } });
  await send();
  const form = new URLSearchParams(server.requests[0].text);
  expect([form.getAll('audience'), form.getAll('resource')]).toEqual([['shop'], resource]);
});

test('a refusal is remembered, longer each time, until the secret changes', async () => {
  let client_secret = 'wrong';
  const { send, server } = await setUp({
    auth: { client_auth: 'body' },
    secret: () => JSON.stringify({ ...CLIENT, client_secret }),
    issue: ({ form, res, token }) => (form.get('client_secret') === 'right' ? token : answer(res, 401)),
  });
  const asked = [];
  for (const seconds of [0, 29, 2, 59, 2, 121, 241, 481, 599, 2]) {
    advanceClock(seconds);
    const outcomes = [...(await Promise.all([send(), send()])), await send()];
    expect(outcomes).toMatchObject(Array(3).fill({ kind: 'unsent', code: 'credential_invalid' }));
    asked.push(server.requests.length);
  }
  expect(asked).toEqual([1, 1, 2, 2, 3, 4, 5, 6, 6, 7]);
  expect((await send()).message).toMatch(/answered 401.* again in 600 s/);
  client_secret = 'right';
  expect((await send()).kind).toBe('answered');
});

test('a token that comes too late sends nothing, and serves the calls that still wait', async () => {
  let release = () => {};
  const { send, server, shop } = await setUp({
    issue: ({ res, token }) => {
      release = () => answer(res, 200, token);
    },
  });
  const [hasty, patient] = [send(50), send()];
  expect(await hasty).toMatchObject({ kind: 'unsent', code: 'upstream_unreachable' });
  await expect.poll(() => server.requests.length, { timeout: 10_000 }).toBe(1);
  release();
  expect((await patient).kind).toBe('answered');
  expect(shop.requests).toHaveLength(1);
});

test('the token URL passes the address rules', async () => {
  const { send, server } = await setUp();
  expect(await send(30_000, { private_network: false })).toMatchObject({ kind: 'unsent', code: 'address_refused' });
  expect(server.requests).toEqual([]);
});

test.each(['id:hunter2', '{"client_id": "hunter2"}', '["hunter2"]'])('the secret %s is explained', async (value) => {
  const { send } = await setUp({ secret: () => value });
  const outcome = await send();
  expect(outcome).toMatchObject({ code: 'credential_invalid', message: expect.stringContaining('must be JSON such') });
  expect(outcome.message).not.toContain('hunter2');
});

test('a client secret that was rotated is read again', async () => {
  let client_secret = 'old';
  const { send } = await setUp({
    auth: { client_auth: 'body' },
    secret: (fresh) => {
      if (fresh) client_secret = 'new';
      return JSON.stringify({ ...CLIENT, client_secret });
    },
    issue: ({ form, res, token }) => (form.get('client_secret') === 'new' ? token : answer(res, 401)),
  });
  expect((await send()).kind).toBe('answered');
});

/** A server whose refresh tokens work once. `fault` may answer the second request in its place. */
async function singleUse(fault = undefined, secret = () => JSON.stringify(CLIENT)) {
  const found = await setUp({
    auth: { grant: 'refresh_token' },
    secret,
    issue: ({ res, token, number }) =>
      number === 2 && fault ? fault(res) : { ...token, refresh_token: `refresh-token-${number}` },
  });
  expect((await found.send()).kind).toBe('answered');
  advanceClock(600);
  const presented = () =>
    found.server.requests.map(({ text }) => new URLSearchParams(text).get('refresh_token').slice(14));
  return { ...found, presented };
}

test('systems that share a secret share its line of refresh tokens, and not their access tokens', async () => {
  const { send, system, presented, tokens } = await singleUse();
  await send(30_000, { auth: { ...system.auth, scopes: ['other'] } });
  await send();
  expect(presented()).toEqual(['0', '1', '2']);
  expect(new Set(tokens()).size).toBe(3);
});

test.each([
  ['is busy', (res) => answer(res, 429)],
  ['is unavailable', (res) => answer(res, 503)],
  ['is behind a firewall', showPage(403)],
  ['refuses the client', (res) => answer(res, 401, { error: 'invalid_client' })],
])('a refresh token is kept when its server %s', async (_, fault) => {
  const { send, presented } = await singleUse(fault);
  expect((await send()).kind).toBe('unsent');
  advanceClock(31);
  expect((await send()).kind).toBe('answered');
  expect(presented()).toEqual(['0', '1', '1']);
});

test.each([
  ['hangs up', (res) => void res.destroy(), 'was lost'],
  ['fails', (res) => answer(res, 500), 'was lost'],
  ['is behind a proxy that gave up', (res) => void res.writeHead(504, { 'retry-after': '1' }).end(), 'was lost'],
  ['gives an empty success', (res) => answer(res, 200), 'was lost'],
  ['refuses it', (res) => answer(res, 400, { error: 'invalid_grant' }), 'no longer takes'],
])('a refresh token is not presented again when its server %s, until a new one is set', async (_, fault, cause) => {
  let { refresh_token } = CLIENT;
  const { send, presented } = await singleUse(fault, () => JSON.stringify({ ...CLIENT, refresh_token }));
  for (const seconds of [0, 3600]) {
    advanceClock(seconds);
    expect(await send()).toMatchObject({
      kind: 'unsent',
      lacks: 'refresh_token',
      message: expect.stringContaining(cause),
    });
  }
  refresh_token = 'refresh-token-new';
  expect((await send()).kind).toBe('answered');
  expect(presented()).toEqual(['0', '1', 'new']);
});

test('a successor is kept although it came with no access token', async () => {
  const { send, presented } = await singleUse((res) => answer(res, 200, { refresh_token: 'refresh-token-only' }));
  await send();
  advanceClock(31);
  expect((await send()).kind).toBe('answered');
  expect(presented()).toEqual(['0', '1', 'only']);
});

test('a refresh token that its server has shown to be reusable outlasts a lost answer', async () => {
  const issue = ({ res, token, number }) => (number === 2 ? void res.destroy() : token);
  const { send } = await setUp({ auth: { grant: 'refresh_token' }, issue });
  await send();
  advanceClock(600);
  expect([(await send()).code, (await send()).kind]).toEqual(['upstream_unreachable', 'answered']);
});

test("a refresh is seen to its end, also after the call's deadline", async () => {
  const late = { access_token: 'late', refresh_token: 'refresh-token-late', expires_in: 600 };
  const { send, tokens, presented } = await singleUse((res) => void setTimeout(() => answer(res, 200, late), 300));
  await send(100);
  await send();
  expect([tokens().at(-1), presented()]).toEqual(['Bearer late', ['0', '1']]);
});

test('the gateway binds the secret to both origins', async () => {
  const { system, server } = await setUp({
    auth: { grant: 'refresh_token' },
    issue: ({ token }) => ({ ...token, refresh_token: 'refresh-token-1' }),
  });
  const other = await setUp();
  const gateway = await startGateway();
  onTestFinished(() => gateway.stop());
  const call = (id) => gateway.client.reach({ ability_id: 'refund.create', params: { id } });
  await gateway.apply([system, write()]);
  await gateway.secret('s', JSON.stringify(CLIENT));
  expect((await call('1')).status).toBe('succeeded');
  expect(gateway.logs.join()).not.toMatch(/(access|refresh)-token-/);

  const moves = [{ auth: { ...system.auth, token_url: other.server.url } }, { base_url: other.shop.url }];
  for (const [at, move] of moves.entries()) {
    expect((await gateway.apply([{ ...system, ...move }])).warnings).toHaveLength(1);
    expect(await call(`moved-${at}`)).toMatchObject({ status: 'failed', error: { code: 'credential_invalid' } });
  }
  expect([server, other.server, other.shop].map(({ requests }) => requests.length)).toEqual([1, 0, 0]);
});
