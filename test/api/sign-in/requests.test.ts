import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { clientConfig } from '../../../lib/aws/clients.ts';
import { openDynamoDb } from '../../../lib/aws/dynamodb.ts';
import { ENV } from '../../../lib/aws/settings.ts';
import { openTable } from '../../../lib/aws/table.ts';
import { checkJwtSettings } from '../../../lib/contract/api/jwt.ts';
import { pageOf } from '../../docs/pages.ts';
import { insideOneMinute, tally, times, useGateway } from '../../e2e/support.ts';
import { newBrowser, startOidc } from '../../support/oidc.ts';
import { startSystem } from '../../support/system.ts';
import { strayingFrom } from '../openapi/support.ts';
import { answerIn, callTool, decide, newClient, REDIRECT, refusal, register, ticketIn } from './support.ts';

// What the authorization server takes and refuses, against `oidc-provider` as it comes: opaque access tokens, a public client.

const oidc = await startOidc();
oidc.people.mei = { email: 'mei@example.com' };
const documents = {};
const serve = ({ path }, response) =>
  path === '/moved'
    ? response.writeHead(302, { location: '/good' }).end()
    : (documents[path] ?? response.writeHead(404).end());
const [site, unlisted] = [await startSystem(serve), await startSystem(serve)];
afterAll(() => Promise.all([oidc.stop(), site.stop(), unlisted.stop()]));
const world = useGateway({
  env: oidc.env({ mcp: true, private_client_origins: [site.url] }),
  worker: false,
  sweeper: false,
  step: false,
});
beforeAll(() => oidc.trust(world.gateway.url));
afterEach(() => {
  vi.useRealTimers();
  for (const path of Object.keys(oidc.faults)) delete oidc.faults[path];
});

const page = (why: string, status = 400) => ({ status, text: expect.stringContaining(why), location: undefined });
const open = (url: string) => newBrowser('mei').send(url);
const get = (path: string, gateway = world.gateway) => gateway.request('GET', path, { key: null });

async function gatewayWith(signIn: object, settings = {}) {
  const gateway = await world.gateway.instance({
    env: oidc.env(signIn, settings),
    worker: false,
    sweeper: false,
    step: false,
  });
  onTestFinished(gateway.stop);
  oidc.trust(gateway.url);
  return gateway;
}

test('the metadata of /mcp names the gateway, whose own says what strict clients look for', async () => {
  const { url } = world.gateway;
  expect((await get('/.well-known/oauth-protected-resource/mcp')).body.authorization_servers).toEqual([url]);
  expect((await get('/.well-known/oauth-protected-resource')).body.authorization_servers).toEqual([oidc.url]);
  const answer = await get('/.well-known/oauth-authorization-server');
  expect(answer.body).toMatchObject({
    issuer: url,
    code_challenge_methods_supported: ['S256'],
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
  });
  expect(strayingFrom('GET /.well-known/oauth-authorization-server', undefined, answer)).toEqual([]);
});

test('without sign_in.mcp it is off, and the metadata names the issuer', async () => {
  const tokens = await (await newClient(world.gateway)).signIn('mei');
  const off = await gatewayWith({});
  expect((await get('/.well-known/oauth-protected-resource/mcp', off)).body.authorization_servers).toEqual([oidc.url]);
  const answers = [get('/.well-known/oauth-authorization-server', off), register(off, {}), callTool(off, tokens)];
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([404, 404, 401]);
});

test.each([
  [{ client_id: 'a', token_seconds: 60 }, 'need mcp: true'],
  [{ client_id: 'a', params: { redirect_uri: 'https://a.example' } }, 'must not set'],
  [{ client_id: 'a', mcp: true, private_client_origins: ['intranet'] }, 'must be an origin'],
  [{ mcp: true }, 'sign_in.client_id: is required'],
])('the settings %j are refused', (sign_in, why) => {
  expect(() => checkJwtSettings({ issuer: oidc.url, audience: 'a', sign_in })).toThrow(why);
});

test("the manual's settings are valid", () => {
  const [, settings] = /```json(.*?)```/s.exec(pageOf('sign-in'));
  expect(checkJwtSettings(JSON.parse(settings)).sign_in.mcp).toBe(true);
});

test("a publisher cannot touch the secret of the gateway's client", async () => {
  const key = await world.gateway.key({ role: 'publisher' });
  for (const method of ['PUT', 'DELETE']) {
    const body = method === 'PUT' ? { value: 'x' } : undefined;
    expect((await world.gateway.request(method, '/v1/admin/secrets/+sign-in', { key, body })).status).toBe(403);
  }
});

test.each([
  'https://claude.ai/api/mcp/auth_callback',
  'https://app.example/back?team=1',
  'cursor://anysphere.cursor-mcp/oauth/callback',
  'vscode://vscode.github-authentication/did-authenticate',
  'com.example.app:/back',
  'http://localhost/callback',
  'http://[::1]:8080',
])('a code arrives at %s, with the state and the issuer', async (redirect_uri) => {
  const client = await newClient(world.gateway, { redirect_uris: [redirect_uri] });
  const browser = newBrowser('mei');
  const shown = await browser.send(client.authorizeUrl({ redirect_uri }));
  expect(shown.text).toContain(`<small>${redirect_uri}</small>`);
  const back = await decide(browser, shown, 'allow', new URL(redirect_uri).href);
  expect(answerIn(back)).toMatchObject({ state: 'a b&c', iss: world.gateway.url });
  expect((await client.redeem(answerIn(back).code, { redirect_uri })).status).toBe(200);
});

test.each([
  'javascript:alert(1)',
  'data:text/html,x',
  'file:///etc/passwd',
  'http://app.example/back',
  'http://localhost.app.example/back',
  'http://127.0.0.1:80@app.example/',
  'https://claude.ai@app.example/',
  'https://app.example\\@claude.ai/',
  'https://app.example/back#x',
  'https://*.app.example/',
  'https://app.example/a b',
  '/back',
])('the redirect URI %s cannot be registered', async (uri) => {
  expect(await register(world.gateway, { redirect_uris: [uri] })).toMatchObject(
    refusal('invalid_redirect_uri', 'must be https'),
  );
});

test.each([
  ['{', refusal('invalid_client_metadata', 'not JSON')],
  ['[]', refusal('invalid_client_metadata', 'JSON object')],
  [{}, refusal('invalid_redirect_uri', 'must be a list')],
  [
    { redirect_uris: [REDIRECT], grant_types: ['client_credentials'] },
    refusal('invalid_client_metadata', 'authorization_code'),
  ],
  [{ redirect_uris: [REDIRECT], token_endpoint_auth_method: 'tls' }, refusal('invalid_client_metadata', 'one of none')],
  [{ redirect_uris: Array(100).fill(REDIRECT) }, refusal('invalid_client_metadata', '1500 bytes')],
  [{ client_name: 'x'.repeat(20_000) }, refusal('invalid_request', 'the limit is 16384', 413)],
])('registration %# is refused', async (body, expected) => {
  expect(await register(world.gateway, body)).toMatchObject(expected);
});

test.each([
  ['http://127.0.0.1:5555/back', true],
  ['http://127.0.0.1/back', true],
  ['http://localhost:9/back', false],
  ['http://127.0.0.1:9/back/', false],
  ['http://127.0.0.1:9/back?x=1', false],
  ['https://app.example:8443/back', false],
  ['https://APP.example/back', false],
  ['https://app.example/back/../back', false],
  [undefined, false],
])('only the port of a loopback redirect URI may differ: %s', async (redirect_uri, taken) => {
  const client = await newClient(world.gateway, { redirect_uris: [REDIRECT, 'https://app.example/back'] });
  expect(await open(client.authorizeUrl({ redirect_uri }))).toMatchObject(
    taken ? page('Allow', 200) : page('redirect_uri is not'),
  );
});

test.each([
  [{ code_challenge: undefined }, 'invalid_request'],
  [{ code_challenge_method: 'plain' }, 'invalid_request'],
  [{ code_challenge_method: undefined }, 'invalid_request'],
  [{ response_type: 'token' }, 'unsupported_response_type'],
  [{ resource: 'https://other.example/mcp' }, 'invalid_target'],
])('a request with %j is sent back, and to a web site only by a click', async (fields, error) => {
  const redirect_uri = 'https://app.example/back';
  const client = await newClient(world.gateway, { redirect_uris: [REDIRECT, redirect_uri] });
  expect(answerIn(await open(client.authorizeUrl(fields)))).toMatchObject({
    error,
    state: 'a b&c',
    iss: world.gateway.url,
  });
  expect(await open(client.authorizeUrl({ ...fields, redirect_uri }))).toMatchObject(
    page(`${redirect_uri}?error=${error}`),
  );
});

test('an altered client id, and a parameter that comes twice, are refused', async () => {
  const client = await newClient(world.gateway);
  const client_id = client.client_id.replace('reach_client_e', 'reach_client_f');
  expect(await open(client.authorizeUrl({ client_id }))).toMatchObject(page('not known here'));
  expect(await client.redeem('x', { client_id })).toMatchObject(refusal('invalid_client', 'not known here', 401));
  expect(await open(`${client.authorizeUrl()}&state=other`)).toMatchObject(page('given twice'));
});

test('a client with a metadata document signs in, and the document is fetched once', async () => {
  const client_id = `${site.url}/good`;
  documents['/good'] = { client_id, client_name: 'Notes', redirect_uris: ['http://127.0.0.1/back'] };
  const client = await newClient(world.gateway, { client_id });
  expect((await open(client.authorizeUrl())).text).toContain(`As ${new URL(site.url).host} describes it`);
  expect((await callTool(world.gateway, await client.signIn('mei'))).status).toBe(200);
  expect(site.requests.filter(({ path }) => path === '/good')).toHaveLength(1);
});

test.each([
  ['/other', { client_id: 'https://claude.ai/client' }, 'not its own URL'],
  ['/secret', { token_endpoint_auth_method: 'client_secret_post' }, 'only the token_endpoint_auth_method none'],
  ['/bare', { redirect_uris: undefined }, 'not JSON with'],
  ['/long', { padding: 'x'.repeat(17_000) }, 'more than 16384 bytes'],
  ['/moved', {}, 'answered 302'],
  ['/a/../good', {}, 'dot segment'],
  ['/script', { redirect_uris: ['javascript:alert(1)'] }, 'is not allowed'],
])('the metadata document %s is refused', async (path, fields, why) => {
  const client_id = site.url + path;
  documents[path] = { client_id, redirect_uris: [REDIRECT], ...fields };
  const client = await newClient(world.gateway, { client_id });
  expect(await open(client.authorizeUrl({ redirect_uri: undefined }))).toMatchObject(page(why));
});

test('no metadata document is fetched from a private address that the settings do not list', async () => {
  const at = async (origin) => open((await newClient(world.gateway, { client_id: `${origin}/good` })).authorizeUrl());
  expect(await at(unlisted.url)).toMatchObject(page('must be an https URL'));
  expect(await at(unlisted.url.replace('http', 'https'))).toMatchObject(page('from a public address'));
  expect(unlisted.requests).toEqual([]);
});

test('the consent page cannot be framed or posted from elsewhere, keeps a name as text, and works once', async () => {
  const client = await newClient(world.gateway, { client_name: '<img src=x>\u202e"' });
  const browser = newBrowser('mei');
  const shown = await browser.send(client.authorizeUrl());
  expect(shown.text).toContain('<bdi>&#60;img src=x&#62;&#34;</bdi>');
  expect(shown.headers).toMatchObject({
    'content-security-policy': expect.stringContaining("frame-ancestors 'none'"),
    'set-cookie': expect.stringContaining('HttpOnly; SameSite=Lax'),
  });
  const post = (ticket, headers = {}) =>
    browser.send(`${world.gateway.url}/oauth/consent`, { ticket, decision: 'allow' }, headers);
  expect(await post(ticketIn(shown), { origin: site.url })).toMatchObject(page('another site'));
  expect(await post('x'.repeat(43))).toMatchObject(page('not known here'));
  expect(answerIn(await decide(browser, shown, 'deny'))).toMatchObject({ error: 'access_denied', state: 'a b&c' });
  expect(await decide(browser, shown)).toMatchObject(page('used already'));
});

test("the issuer's answer counts once, and only with its own state, code and name", async () => {
  const client = await newClient(world.gateway);
  const browser = newBrowser('mei');
  const callback = `${world.gateway.url}/oauth/callback`;
  const answer = async () =>
    new URL((await decide(browser, await browser.send(client.authorizeUrl()), 'allow', callback)).location);
  const changed = (url, name, value) =>
    `${callback}?${new URLSearchParams({ ...Object.fromEntries(url.searchParams), [name]: value })}`;
  const good = await answer();
  expect(await browser.send(changed(good, 'state', 'wrong'))).toMatchObject(page('not known here'));
  for (const [name, value] of [
    ['iss', site.url],
    ['code', 'wrong'],
    ['code', ''],
  ]) {
    expect(answerIn(await browser.send(changed(await answer(), name, value)))).toMatchObject({
      error: 'access_denied',
    });
  }
  expect(answerIn(await browser.send(good.href))).toHaveProperty('code');
  expect(await browser.send(good.href)).toMatchObject(page('used already'));
  expect(await client.authorize('nobody')).toMatchObject({
    error_description: expect.stringContaining('Nobody signed in'),
  });
});

test('a bad request for tokens says why, and spoils neither the code nor what it gave', async () => {
  const client = await newClient(world.gateway);
  const { code } = await client.authorize('mei');
  for (const [fields, error, why] of [
    [{ code: `${code.slice(0, -2)}xx` }, 'invalid_grant', 'not issued here'],
    [{ code_verifier: undefined }, 'invalid_request', 'code_verifier is required'],
    [{ redirect_uri: 'http://127.0.0.1:10/back' }, 'invalid_grant', 'redirect_uri'],
    [{ resource: 'https://other.example/mcp' }, 'invalid_target', 'only for the resource'],
    [{ grant_type: 'client_credentials' }, 'unsupported_grant_type', 'must be'],
    [{ grant_type: 'refresh_token', refresh_token: code }, 'invalid_grant', 'not issued here'],
  ]) {
    expect(await client.redeem(code, fields)).toMatchObject(refusal(error, why));
  }
  const answer = await client.redeem(code);
  expect(strayingFrom('POST /oauth/token', undefined, answer)).toEqual([]);
  const guessed = await client.redeem(code, { code_verifier: 'x'.repeat(43) });
  expect(guessed).toMatchObject(refusal('invalid_grant', 'does not match'));
  const forged = answer.body.refresh_token.replace('-1-', '-0-');
  expect(await client.refresh({ refresh_token: forged })).toMatchObject(refusal('invalid_grant', 'not issued here'));
  expect((await client.post('revoke', { token: forged })).status).toBe(200);
  expect((await client.refresh(answer.body)).status).toBe(200);
});

test('a code that is redeemed twice ends the session that it began', async () => {
  const client = await newClient(world.gateway);
  const { code } = await client.authorize('mei');
  const { body: tokens } = await client.redeem(code);
  expect(await client.redeem(code)).toMatchObject(refusal('invalid_grant', 'used twice'));
  expect(await client.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'its code was used twice'));
  expect((await world.gateway.request('POST', '/mcp', { key: tokens.access_token, body: {} })).status).toBe(401);
});

test('a client that has registered for a secret needs it, in the form or by Basic', async () => {
  const client = await newClient(world.gateway, { token_endpoint_auth_method: 'client_secret_basic' });
  const { code } = await client.authorize('mei');
  for (const client_secret of [undefined, 'wrong']) {
    expect(await client.redeem(code, { client_secret })).toMatchObject(refusal('invalid_client', 'secret', 401));
  }
  const authorization = `Basic ${btoa(`${client.client_id}:${client.client_secret}`)}`;
  expect((await client.redeem(code, { client_id: undefined }, { authorization })).status).toBe(200);
});

test('a page may ask for tokens by script, and may not read the consent page', async () => {
  const origin = 'http://localhost:6274';
  const allowed = async (method, path) =>
    (await world.gateway.request(method, path, { key: null, headers: { origin } })).headers[
      'access-control-allow-origin'
    ];
  for (const path of ['/oauth/register', '/oauth/token', '/oauth/revoke', '/.well-known/oauth-authorization-server']) {
    expect([await allowed('OPTIONS', path), await allowed('POST', path)]).toEqual([origin, origin]);
  }
  expect([await allowed('GET', '/oauth/authorize'), await allowed('GET', '/oauth/sign-out')]).toEqual([
    undefined,
    undefined,
  ]);
});

test.each(['/token', '/me'])('a session outlasts an issuer whose %s is down', async (path) => {
  const client = await newClient(world.gateway);
  const tokens = await client.signIn('mei');
  oidc.faults[path] = 503;
  expect(await client.refresh(tokens)).toMatchObject(refusal('temporarily_unavailable', 'issuer', 503));
  delete oidc.faults[path];
  expect((await client.refresh(tokens)).status).toBe(200);
});

test("when the issuer's answer to a refresh is lost, its token is not sent again", async () => {
  const client = await newClient(world.gateway);
  const tokens = await client.signIn('mei');
  const asked = oidc.tokenRequests.length;
  oidc.faults['/token'] = 'cut';
  expect(await client.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'was lost'));
  expect(await client.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'has ended'));
  expect(oidc.tokenRequests.length - asked).toBe(1);
});

test('nor is it after an instance has died during a refresh', async () => {
  const { env } = world.gateway;
  const client = await newClient(world.gateway);
  const tokens = await client.signIn('mei');
  const asked = oidc.tokenRequests.length;
  const limits = openTable(openDynamoDb(clientConfig(env, 'DYNAMODB')), env[ENV.limitsTable]);
  const key = { pk: `session#${/[\da-f]{32}/.exec(tokens.refresh_token)}` };
  await limits.update(key, { set: '#leased_until = :until', values: { until: Date.now() - 1 } });
  expect(await client.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'was interrupted'));
  expect(oidc.tokenRequests).toHaveLength(asked);
});

test('no session comes back with a restored table', async () => {
  const tokens = await (await newClient(world.gateway)).signIn('mei');
  const restored = await world.gateway.instance({
    env: { [ENV.restoredLimits]: 'backup' },
    worker: false,
    sweeper: false,
    step: false,
  });
  onTestFinished(restored.stop);
  expect((await callTool(restored, tokens)).status).toBe(401);
});

test('a session ends when the issuer moves its person to another tenant', async () => {
  const client = await newClient(world.gateway);
  oidc.people.li = {};
  const tokens = await client.signIn('li');
  oidc.people.li = { reach_tenant: 'globex' };
  expect(await client.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'another name or tenant'));
});

test('a claim that only the userinfo endpoint has can name the user, and without it nobody is signed in', async () => {
  const gateway = await gatewayWith({ mcp: true }, { claims: { user: 'email' } });
  const client = await newClient(gateway);
  await client.signIn('mei');
  expect(gateway.logs.join()).toContain('"user":"mei@example.com"');
  oidc.people.wang = {};
  expect((await client.authorize('wang')).error_description).toContain('no claim email');
});

test("someone to whom the issuer does not grant the settings' scopes is not let in", async () => {
  const client = await newClient(await gatewayWith({ mcp: true }, { scopes: ['reach'] }));
  expect((await client.authorize('mei')).error_description).toContain('did not grant the scope reach');
});

test('an issuer that gives no refresh token makes for a session without one', async () => {
  const gateway = await gatewayWith({ mcp: true, params: { prompt: 'login' }, token_seconds: 60 });
  const tokens = await (await newClient(gateway)).signIn('mei');
  expect(tokens).toEqual({ access_token: expect.any(String), token_type: 'Bearer', expires_in: 60 });
  expect((await callTool(gateway, tokens)).status).toBe(200);
});

// The bundles have a clock of their own.
test.skipIf(process.env.REACH_TEST_BUNDLES)('a page, a code and each token expire', async () => {
  const client = await newClient(world.gateway);
  const browser = newBrowser('mei');
  const [shown, { code }, tokens] = [
    await browser.send(client.authorizeUrl()),
    await client.authorize('mei'),
    await client.signIn('mei'),
  ];
  // An instance of its own, so that no other test meets a cache from the future.
  const later = await gatewayWith({ mcp: true });
  expect((await callTool(later, tokens)).status).toBe(200);
  const there = await newClient(later, { client_id: client.client_id });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 602_000 });
  expect(await decide(browser, { ...shown, url: `${later.url}/oauth/authorize` })).toMatchObject(
    page('step has expired'),
  );
  expect(await there.redeem(code)).toMatchObject(refusal('invalid_grant', 'has expired'));
  const refused = await callTool(later, tokens);
  expect([refused.body.summary, refused.headers['www-authenticate']]).toEqual([
    expect.stringContaining('has expired'),
    expect.stringContaining('error="invalid_token"'),
  ]);
  vi.setSystemTime(Date.now() + 30 * 86_400_000);
  expect(await there.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'has expired'));
});

test('one address can register only so many clients in a minute', async () => {
  await insideOneMinute(3);
  const answers = await times(121, () => register(world.gateway, { redirect_uris: [REDIRECT] }));
  expect(Object.keys(tally(answers.map(({ status }) => status)))).toEqual(['201', '429']);
  expect(answers.find(({ status }) => status === 429).headers).toHaveProperty('retry-after');
});
