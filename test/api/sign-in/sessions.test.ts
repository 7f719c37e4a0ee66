import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { signInRoutes } from '../../../lib/api/sign-in/routes.ts';
import { clientConfig } from '../../../lib/aws/clients.ts';
import { openDynamoDb } from '../../../lib/aws/dynamodb.ts';
import { ENV } from '../../../lib/aws/settings.ts';
import { tally, times, useGateway } from '../../e2e/support.ts';
import { newBrowser, startOidc } from '../../support/oidc.ts';
import { answerIn, callTool, decide, newClient, REDIRECT, refusal, ticketIn } from './support.ts';

// From an MCP client's first request to the end of its session, against an issuer that has Cognito's omissions.

const SECRET = 'PLANTED-client-secret';
const oidc = await startOidc({ cognito: true, secret: SECRET });
afterAll(oidc.stop);
const world = useGateway({ env: oidc.env({ mcp: true }) });

let scene: Awaited<ReturnType<typeof world.scene>>;
beforeAll(async () => {
  const { gateway } = world;
  oidc.trust(gateway.url);
  scene = await world.scene({ look: { effect: 'read', action_template: { query: { user: '${caller.user}' } } } });
  await gateway.apply([
    { group: 'support', grants: [`ability:${scene.name}.*`], members: { claims: { groups: 'support' } } },
  ]);
  await gateway.secret('+sign-in', SECRET);
});

let people = 0;
function newPerson(claims: object = { groups: ['support'] }): string {
  const name = `person-${++people}`;
  oidc.people[name] = claims;
  return name;
}

const look = (tokens) => callTool(world.gateway, tokens, `${scene.name}_look`, {});
const works = async (tokens) => (await look(tokens)).body.result?.structuredContent?.status === 'succeeded';
const ends = (tokens, why: string) =>
  expect.poll(() => look(tokens)).toMatchObject({ status: 401, body: { summary: expect.stringContaining(why) } });

async function signOut(browser) {
  const url = `${world.gateway.url}/oauth/sign-out`;
  return browser.follow(await browser.send(url, { ticket: ticketIn(await browser.send(url)) }));
}

test('the official MCP client goes from the bare URL to a call, and refreshes by itself', async () => {
  const person = newPerson();
  const kept: Record<string, object> = {};
  const keeping = (name: string) => (value) => void Object.assign(kept, { [name]: value });
  const authProvider = {
    redirectUrl: REDIRECT,
    clientMetadata: { client_name: 'Test', redirect_uris: [REDIRECT] },
    clientInformation: () => kept.client,
    saveClientInformation: keeping('client'),
    tokens: () => kept.tokens,
    saveTokens: keeping('tokens'),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keeping('verifier'),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keeping('discovery'),
    async redirectToAuthorization(url) {
      const browser = newBrowser(person);
      kept.answer = new URL((await decide(browser, await browser.send(url.href))).location).searchParams;
    },
  };
  const open = () => new StreamableHTTPClientTransport(new URL(`${world.gateway.url}/mcp`), { authProvider });
  const first = open();
  await expect(new Client({ name: 'test', version: '1' }).connect(first)).rejects.toThrow(UnauthorizedError);
  await first.finishAuth(kept.answer);

  const client = new Client({ name: 'test', version: '1' });
  onTestFinished(() => client.close());
  await client.connect(open());
  const { refresh_token } = kept.tokens;
  kept.tokens.access_token += 'spoiled';
  const { structuredContent } = await client.callTool({ name: `${scene.name}_look`, arguments: {} });
  expect(structuredContent).toMatchObject({ status: 'succeeded' });
  expect(scene.sent('look').at(-1).query).toEqual({ user: person });
  expect(kept.tokens.refresh_token).not.toBe(refresh_token);
});

test("an admin's token is an agent's, and works only at /mcp", async () => {
  const { gateway } = world;
  const client = await newClient(gateway);
  const tokens = await client.signIn(newPerson({ reach_role: 'admin', reach_grants: ['*'] }));
  const { action_id } = (await scene.call('look')).body;
  expect((await callTool(gateway, tokens, 'reach_status', { action_id })).text).toContain('not_found');
  for (const path of ['/v1/me', '/v1/actions', '/v1/admin/keys']) {
    const answer = await gateway.request('GET', path, { key: tokens.access_token });
    expect(answer).toMatchObject({ status: 401, body: { summary: expect.stringContaining('only at /mcp') } });
  }
  const asUser = await scene.get('/v1/me', scene.key, { 'reach-user-token': tokens.access_token });
  expect([asUser.status, (await look({ access_token: tokens.refresh_token })).status]).toEqual([401, 401]);
});

test("the issuer's own access tokens still work, by their client's id", async () => {
  await (await newClient(world.gateway)).signIn(newPerson());
  expect(await works({ access_token: oidc.issued.at(-3) })).toBe(true);
});

test('a person has the name that their access token gives them, which at Okta differs from the ID token', async () => {
  const person = newPerson({ groups: ['support'], inAccessToken: { sub: 'login@example.com' } });
  await look(await (await newClient(world.gateway)).signIn(person));
  expect(scene.sent('look').at(-1).query).toEqual({ user: 'login@example.com' });
});

test('each refresh takes the claims afresh, and ends the session of someone who has left', async () => {
  const [client, person] = [await newClient(world.gateway), newPerson({})];
  const first = await client.signIn(person);
  expect(await works(first)).toBe(false);
  oidc.people[person] = { groups: ['support'] };
  const second = (await client.refresh(first)).body;
  expect(await works(second)).toBe(true);
  delete oidc.people[person];
  expect(await client.refresh(second)).toMatchObject(refusal('invalid_grant', 'issuer has ended'));
  await ends(second, 'could not be renewed');
});

test('a refresh token that comes a second time ends its session', async () => {
  const client = await newClient(world.gateway);
  const first = await client.signIn(newPerson());
  const second = (await client.refresh(first)).body;
  expect(await works(second)).toBe(true);
  expect(await client.refresh(first)).toMatchObject(refusal('invalid_grant', 'used twice'));
  expect(await client.refresh(second)).toMatchObject(refusal('invalid_grant', 'used twice'));
  await ends(second, 'used twice');
});

test('of several requests at once, one gets tokens for a code or a refresh token, and the issuer is asked once', async () => {
  const client = await newClient(world.gateway);
  const { code } = await client.authorize(newPerson());
  const answers = await times(4, () => client.redeem(code));
  expect(tally(answers.map(({ status }) => status))).toEqual({ 200: 1, 400: 3 });
  const tokens = await client.signIn(newPerson());
  const asked = oidc.tokenRequests.length;
  const refreshes = await times(4, () => client.refresh(tokens));
  expect(tally(refreshes.map(({ status }) => status))).toEqual({ 200: 1, 400: 3 });
  expect(oidc.tokenRequests.length - asked).toBe(1);
});

test.each(['access_token', 'refresh_token'])('revoking the %s ends that session, and no other', async (kind) => {
  const [client, person] = [await newClient(world.gateway), newPerson()];
  const [tokens, others] = [await client.signIn(person), await client.signIn(person)];
  expect((await client.post('revoke', { token: tokens[kind] })).status).toBe(200);
  await ends(tokens, 'signed out');
  expect(await client.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'signed out'));
  expect(await works(others)).toBe(true);
});

test('a block ends every session, also for after it is lifted, and stops new ones while it lasts', async () => {
  const { gateway } = world;
  const [client, subject] = [await newClient(gateway), newPerson()];
  const tokens = await client.signIn(subject);
  expect(await works(tokens)).toBe(true);
  await gateway.request('POST', '/v1/admin/block', { body: { subject, reason: 'Laptop lost' } });
  expect((await look(tokens)).status).toBe(403);
  expect(await client.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'blocked'));
  expect(await client.authorize(subject)).toMatchObject({
    error: 'access_denied',
    error_description: `An admin has blocked ${subject}.`,
  });
  await gateway.request('POST', '/v1/admin/unblock', { body: { subject } });
  await ends(tokens, 'was blocked');
  expect(await client.refresh(tokens)).toMatchObject(refusal('invalid_grant', 'was blocked'));
  expect(await works(await client.signIn(subject))).toBe(true);
});

test('a person signs out of every client at once, and can sign in again', async () => {
  const [one, other, person] = [await newClient(world.gateway), await newClient(world.gateway), newPerson()];
  const all = [await one.signIn(person), await other.signIn(person)];
  const { code } = await one.authorize(person);
  expect((await signOut(newBrowser(person))).text).toContain('You are signed out');
  for (const tokens of all) await ends(tokens, 'signed out');
  expect(await one.redeem(code)).toMatchObject(refusal('invalid_grant', 'signed out'));
  expect(await works(await one.signIn(person))).toBe(true);
});

// Each route with something of the owner's in a stranger's hands. `stranger` has a client and a browser of its own, and
// tokens. A row checks that it is refused, and then that the owner can still do the step.
const page = (why: string) => ({ status: 400, text: expect.stringContaining(why) });
const ROWS = {
  async 'GET /.well-known/oauth-authorization-server'(owner, stranger) {
    const url = `${world.gateway.url}/.well-known/oauth-authorization-server`;
    expect((await stranger.browser.send(url)).text).toBe((await owner.browser.send(url)).text);
  },
  async 'POST /oauth/register'(owner) {
    const body = { client_id: owner.client.client_id, redirect_uris: ['https://stranger.example/back'] };
    const answer = await world.gateway.request('POST', '/oauth/register', { key: null, body });
    expect(answer.body.client_id).not.toBe(body.client_id);
  },
  async 'GET /oauth/authorize'(owner, stranger) {
    const url = owner.client.authorizeUrl({ redirect_uri: 'https://stranger.example/back' });
    expect(await stranger.browser.send(url)).toMatchObject({ ...page('redirect_uri is not one'), location: undefined });
  },
  async 'POST /oauth/consent'(owner, stranger) {
    const shown = await owner.browser.send(owner.client.authorizeUrl());
    for (const decision of ['allow', 'deny'])
      expect(await decide(stranger.browser, shown, decision)).toMatchObject(page('another browser'));
    expect(answerIn(await decide(owner.browser, shown))).toHaveProperty('code');
  },
  async 'GET /oauth/callback'(owner, stranger) {
    const shown = await owner.browser.send(owner.client.authorizeUrl());
    const { location } = await decide(owner.browser, shown, 'allow', `${world.gateway.url}/oauth/callback`);
    expect(await stranger.browser.send(location)).toMatchObject(page('another browser'));
    expect(answerIn(await owner.browser.send(location))).toHaveProperty('code');
  },
  async 'POST /oauth/token'({ client, name, tokens }, stranger) {
    const { code } = await client.authorize(name);
    const another = refusal('invalid_grant', 'another client');
    expect(await stranger.client.redeem(code, { code_verifier: client.verifier })).toMatchObject(another);
    expect(await stranger.client.refresh(tokens)).toMatchObject(another);
    const withOwnVerifier = await client.redeem(code, { code_verifier: stranger.client.verifier });
    expect(withOwnVerifier).toMatchObject(refusal('invalid_grant', 'code_verifier'));
    expect((await client.redeem(code)).status).toBe(200);
  },
  async 'POST /oauth/revoke'({ tokens }, { client }) {
    for (const token of [tokens.access_token, tokens.refresh_token]) {
      expect(await client.post('revoke', { token })).toMatchObject(refusal('invalid_grant', 'another client'));
    }
  },
  async 'GET /oauth/sign-out'(owner, stranger) {
    const shown = await owner.browser.send(`${world.gateway.url}/oauth/sign-out`);
    expect(await stranger.browser.send(shown.url, { ticket: ticketIn(shown) })).toMatchObject(page('another browser'));
  },
  async 'POST /oauth/sign-out'(_owner, stranger) {
    // It would rightly end the owner's sessions too.
    if (!stranger.isOwner) expect((await signOut(stranger.browser)).status).toBe(200);
  },
};

test('every route has a row', () => expect(Object.keys(ROWS).sort()).toEqual(Object.keys(signInRoutes).sort()));

test.each(['user', 'tenant', 'client'])(
  "another %s gets nothing of a person's, and changes nothing",
  async (differing) => {
    const arrive = async (name: string) => {
      const client = await newClient(world.gateway);
      return { name, client, browser: newBrowser(name), tokens: await client.signIn(name) };
    };
    const owner = await arrive(newPerson());
    const { action_id } = (await look(owner.tokens)).body.result.structuredContent;
    // In another tenant the stranger even has the owner's name.
    const name = differing === 'user' ? newPerson() : owner.name;
    const claims = oidc.people[name];
    const asStranger = async (act) => {
      if (differing === 'tenant') oidc.people[name] = { ...claims, reach_tenant: 'globex' };
      return act().finally(() => Object.assign(oidc.people, { [name]: claims }));
    };
    const stranger = { ...(await asStranger(() => arrive(name))), isOwner: differing === 'client' };
    const seen = await callTool(world.gateway, stranger.tokens, 'reach_status', { action_id });
    expect(seen.text.includes('not_found')).toBe(!stranger.isOwner);

    for (const [route, row] of Object.entries(ROWS)) {
      await (route === 'POST /oauth/sign-out' ? asStranger(() => row(owner, stranger)) : row(owner, stranger));
    }
    expect(await works((await owner.client.refresh(owner.tokens)).body)).toBe(true);
  },
);

test('no token or secret is in a reply, a trail or a table', async () => {
  const { gateway } = world;
  const client = await newClient(gateway, { token_endpoint_auth_method: 'client_secret_post' });
  const { client_secret } = client;
  const browser = newBrowser(newPerson());
  const shown = await browser.send(client.authorizeUrl());
  const back = await decide(browser, shown);
  const { code } = answerIn(back);
  const first = (await client.redeem(code, { client_secret })).body;
  const second = (
    await client.post('token', { grant_type: 'refresh_token', refresh_token: first.refresh_token, client_secret })
  ).body;
  const call = await look(second);
  const trail = await scene.get(`/v1/actions/${call.body.result.structuredContent.action_id}/trail`, gateway.adminKey);
  const dynamodb = openDynamoDb(clientConfig(gateway.env, 'DYNAMODB'));
  const tables = await Promise.all(
    [ENV.registryTable, ENV.ledgerTable, ENV.limitsTable].map((name) =>
      dynamodb.send(new ScanCommand({ TableName: gateway.env[name] })),
    ),
  );
  expect(JSON.stringify(tables)).toContain('session#');
  const issuers = [SECRET, ...oidc.issued, ...oidc.tokenRequests.flatMap(({ code_verifier }) => code_verifier ?? [])];
  const ours = [
    code,
    client_secret,
    browser.cookies.get('reach-browser'),
    ...[first, second].flatMap((each) => [each.access_token, each.refresh_token]),
  ];
  const foundIn = (places, planted) => planted.filter((text) => JSON.stringify(places).includes(text));
  expect(foundIn([shown, back, first, second], issuers)).toEqual([]);
  expect(foundIn([call, trail, tables, scene.system.requests], [...issuers, ...ours])).toEqual([]);
});

test('nor is any in the log', () => {
  const log = world.gateway.logs.join();
  expect(log).toContain('signed_in');
  expect(log).not.toMatch(/reach_(ac|at|rt)_/);
  expect([SECRET, ...oidc.issued].filter((text) => log.includes(text))).toEqual([]);
});
