import { afterAll, beforeAll, expect, test } from 'vitest';
import { strayingFrom } from '../api/openapi/support.ts';
import { useGateway } from '../e2e/support.ts';
import { newBrowser } from '../support/oidc.ts';
import { startIssuer } from '../support/tokens.ts';
import { APP, CLIENT, catalogOf, startCrm, userAt } from './support.ts';

// An application connects its users' accounts. Nothing here looks inside the gateway, so it also runs on a deployed stack.

const [crm, issuer] = await Promise.all([startCrm(), startIssuer()]);
afterAll(() => issuer.stop());
const world = useGateway({ env: issuer.env({ callback_origins: [APP] }) });
const keys = {};

beforeAll(async () => {
  const { gateway } = world;
  await gateway.apply([...catalogOf(crm), ...catalogOf(crm, 'wiki')]);
  await gateway.secret('crm-client', JSON.stringify(CLIENT));
  const fields = { grants: ['*'], writes: true, asserts_users: true, callback_origins: [APP] };
  const tenants = { app: 'default', other: 'default', foreign: 'globex' };
  await Promise.all(
    Object.entries(tenants).map(
      async ([name, tenant]) => (keys[name] = await gateway.key({ name, tenant, ...fields })),
    ),
  );
});

const asserted = (user, key = 'app', system = 'crm') =>
  userAt(world.gateway, crm, { key: keys[key], headers: { 'reach-user': user } }, system);
const verified = async (sub, key = 'app') =>
  userAt(world.gateway, crm, { key: keys[key], headers: { 'reach-user-token': await issuer.sign({ sub }) } });
const inPerson = async (sub, claims = {}) =>
  userAt(world.gateway, crm, { key: await issuer.sign({ sub, reach_grants: '*', ...claims }) });
const effectsOf = (person) =>
  crm.effects.filter((effect) => effect.endsWith(` as ${person}`)).map((effect) => effect.split(' ')[0]);

test('a call is refused until its user has connected, and its key is not used up', async () => {
  const ann = asserted('ann');
  const call = () => ann.call('note', { params: {}, idempotency_key: 'first' });
  const refused = await call();
  expect([refused.status, refused.body.status]).toEqual([403, 'refused']);
  expect(refused.body.error).toEqual({
    code: 'connection_required',
    retryable: false,
    next: expect.any(String),
    system: 'crm',
    namespace: 'default',
  });
  await ann.connect('ann');
  expect((await call()).body.output).toEqual({ account: 'ann', authorization: 'Bearer [redacted]' });
  expect(await asserted('ann', 'app', 'wiki').actsAs()).toBe('connection_required');
});

test.each(['later', 'held', 'checked', 'flow'])(
  '%s is refused at once for a user who has not connected',
  async (name) => {
    expect((await asserted('nobody').call(name)).body).toMatchObject({
      status: 'refused',
      error: { code: 'connection_required', system: 'crm' },
    });
  },
);

test('a request that names no user is told so', async () => {
  const nobody = userAt(world.gateway, crm, { key: keys.app });
  for (const { status, text } of [await nobody.call('me'), await nobody.send('GET', '/v1/connections')]) {
    expect([status, text]).toEqual([403, expect.stringMatching(/names (none|no user)/)]);
  }
});

test('the link only redirects, with PKCE, and the browser returns with a code that the system never saw', async () => {
  const { connect_url, redirect_uri } = await asserted('bo').link();
  const browser = crm.browserOf('bo');
  const first = await browser.send(connect_url);
  expect(Object.fromEntries(new URL(first.location).searchParams)).toMatchObject({
    client_id: 'gateway',
    code_challenge_method: 'S256',
    redirect_uri,
  });
  const { location } = await browser.follow(first, redirect_uri);
  const back = (await browser.send(asserted('bo').here(location))).location;
  expect(back).toMatch(/^http:\/\/127.0.0.1:9\/back\?from=chat&code=[\w-]+$/);
  expect(location).not.toContain(new URL(back).searchParams.get('code'));
});

test('the account serves queued work, approvals, lookups, workflows and an undo that an admin asks for', async () => {
  const cy = await asserted('cy').connect('cy');
  const decide = ({ body }, verb) =>
    world.gateway.request('POST', `/v1/actions/${body.action_id}/${verb}`, { body: {} });
  const [later, held, checked, flow, note] = await Promise.all(
    ['later', 'held', 'checked', 'flow', 'note'].map((name) => cy.call(name)),
  );
  await decide(held, 'approve');
  expect((await decide(note, 'undo')).body.status).toBe('succeeded');
  for (const { body } of [later, held, checked, flow]) await cy.reaches(body.action_id, { status: 'succeeded' });
  expect(effectsOf('cy')).toEqual(expect.arrayContaining(['/later', '/held', '/me', '/checked', '/note', '/erase']));
});

test('a listing says which account is missing', async () => {
  const dee = await asserted('dee').connect('dee');
  const { abilities } = (await dee.send('GET', '/v1/abilities')).body;
  const needs = Object.fromEntries(
    abilities.map(({ ability_id, availability }) => [ability_id, availability.needs_connection]),
  );
  expect([needs['crm.me'], needs['crm.flow'], needs['wiki.me'], needs['wiki.flow']]).toEqual([
    undefined,
    undefined,
    'wiki',
    'wiki',
  ]);
});

test('disconnecting revokes the tokens at the address in the metadata', async () => {
  const eve = await asserted('eve').connect('eve');
  expect(await eve.list()).toMatchObject([{ system: 'crm', status: 'connected', only_through: 'app' }]);
  expect(await crm.liveTokensOf('eve')).toHaveLength(2);
  expect((await eve.disconnect()).body).toEqual({ system: 'crm', namespace: 'default', revoked: true });
  expect([await crm.liveTokensOf('eve'), await eve.list(), await eve.actsAs()]).toEqual([
    [],
    [],
    'connection_required',
  ]);
  expect((await eve.disconnect()).status).toBe(404);
});

test('connecting again leaves the earlier tokens, which may share a grant with the new ones, until disconnecting', async () => {
  const pia = await asserted('pia').connect('pia');
  await pia.connect('pia');
  await pia.connect('pia2');
  expect([await crm.liveTokensOf('pia'), await pia.actsAs()]).toMatchObject([{ length: 4 }, 'pia2']);
  expect((await pia.disconnect()).body.revoked).toBe(true);
  expect([await crm.liveTokensOf('pia'), await crm.liveTokensOf('pia2')]).toEqual([[], []]);
});

test('a key connects accounts only at a system that it can reach, if only through a workflow', async () => {
  const fields = { grants: ['ability:crm.flow'], asserts_users: true, callback_origins: [APP] };
  keys.narrow = await world.gateway.key({ name: 'narrow', ...fields });
  await asserted('quin', 'narrow').connect('quin');
  const begun = await asserted('quin', 'narrow', 'wiki').send('POST', '/v1/connections/wiki', { return_url: APP });
  expect([begun.status, begun.body.summary]).toEqual([403, 'narrow may run no ability that uses wiki.']);
  const code = await (await inPerson('quin')).code('quin');
  expect((await (await inPerson('quin', { reach_grants: '' })).confirm(code)).status).toBe(403);
});

test('tokens that cannot be revoked are deleted all the same, with a warning', async () => {
  const fay = await asserted('fay').connect('fay');
  crm.oidc.faults['/token/revocation'] = 503;
  expect((await fay.disconnect()).body).toMatchObject({
    revoked: false,
    warning: expect.stringContaining('answered 503'),
  });
  delete crm.oidc.faults['/token/revocation'];
  expect(await fay.list()).toEqual([]);
});

test.each([
  ['another user', async (user) => asserted(`${user}2`)],
  ['another user with a token', (user) => verified(`${user}2`)],
  ['another tenant', (user) => verified(user, 'foreign')],
  ["another tenant's token", (user) => inPerson(user, { reach_tenant: 'globex' })],
  ['another client that asserts the user', async (user) => asserted(user, 'other')],
  [
    'an admin who asserts the user',
    async (user) => userAt(world.gateway, crm, { key: world.gateway.adminKey, headers: { 'reach-user': user } }),
  ],
])('%s cannot confirm, use, list or disconnect', async (name, strangerTo) => {
  const user = name.replace(/\W/g, '');
  const [owner, stranger] = await Promise.all([verified(user), strangerTo(user)]);
  const code = await owner.code(user);
  const early = await stranger.confirm(code);
  expect([early.status, (await owner.confirm(code)).status]).toEqual([403, 200]);
  expect([await stranger.actsAs(), await stranger.list(), (await stranger.disconnect()).status]).toEqual([
    'connection_required',
    [],
    404,
  ]);
  expect(await owner.actsAs()).toBe(user);
});

test('a link that is passed on connects nobody', async () => {
  const [sender, victim] = [asserted('sender'), asserted('victim')];
  const asked = crm.oidc.tokenRequests.length;
  // The victim's browser arrives at the application, which confirms as the person who is signed in there.
  expect((await victim.confirm(await sender.code('victim'))).status).toBe(403);
  expect([await sender.list(), await victim.list(), crm.oidc.tokenRequests.length]).toEqual([[], [], asked]);
});

test('a connection made with a token serves every client that has one, and its own when that only asserts', async () => {
  await (await verified('gus')).connect('gus');
  const callers = [await verified('gus', 'other'), await inPerson('gus'), asserted('gus')];
  expect(await Promise.all(callers.map((one) => one.actsAs()))).toEqual(['gus', 'gus', 'gus']);
});

test("a key that asserts a user cannot put an account behind that user's own calls, and the user can remove it", async () => {
  const hal = await (await inPerson('hal')).connect('hal');
  const planter = await asserted('hal', 'other').connect('mallory');
  expect([await hal.actsAs(), await planter.actsAs(), (await hal.list()).length]).toEqual(['hal', 'mallory', 2]);
  await hal.disconnect();
  expect(await planter.list()).toEqual([]);
});

test('a link, a state and a code each work once, and a wrong one changes nothing', async () => {
  const ivy = asserted('ivy');
  const { send } = newBrowser();
  const fate = ({ status, text }) =>
    `${status} ${/not known|used already|for another system|is for crm/.exec(text) ?? ''}`.trim();
  const { connect_url } = await ivy.link();
  expect([await send(`${connect_url}x`), await send(connect_url), await send(connect_url)].map(fate)).toEqual([
    '404 not known',
    '303',
    '409 used already',
  ]);

  const back = await ivy.consent('ivy');
  const visits = [
    await send(back.replace('state=app.', 'state=app.x')),
    await send(back.replace('/crm/', '/wiki/')),
    await send(back),
    await send(back),
  ];
  expect(visits.map(fate)).toEqual(['404 not known', '400 for another system', '303', '409 used already']);

  const code = new URL(visits[2].location).searchParams.get('code');
  const wrong = [await ivy.confirm('guess'), await asserted('ivy', 'app', 'wiki').confirm(code)];
  const twins = await Promise.all([ivy.confirm(code), ivy.confirm(code)]);
  expect([...wrong.map(fate), ...twins.map(fate).sort()]).toEqual([
    '404 not known',
    '400 is for crm',
    '200',
    '409 used already',
  ]);
  expect(await ivy.actsAs()).toBe('ivy');
});

test('a code outlasts a token server that is busy', async () => {
  const jo = asserted('jo');
  const code = await jo.code('jo');
  crm.oidc.faults['/token'] = 503;
  expect((await jo.confirm(code)).body.error).toMatchObject({ code: 'system_unavailable', retryable: true });
  delete crm.oidc.faults['/token'];
  expect((await jo.confirm(code)).status).toBe(200);
});

test('a person who declines arrives with an error, and no code', async () => {
  const { connect_url, redirect_uri } = await asserted('kay').link();
  const { location } = await newBrowser('unknown').follow(connect_url, redirect_uri);
  expect((await newBrowser().send(asserted('kay').here(location))).location).toBe(
    `${APP}?from=chat&error=access_denied`,
  );
});

test.each([
  ['crm', { return_url: 'https://elsewhere.example/back' }, 403],
  ['crm', { return_url: 'http://127.0.0.1:9@elsewhere.example/' }, 400],
  ['crm', { return_url: 'javascript:alert(1)' }, 400],
  ['crm', {}, 400],
  ['crm', { return_url: APP, namespace: 'none' }, 404],
  ['none', { return_url: APP }, 404],
])('no link is made for %s with %j', async (system, body, status) => {
  expect((await asserted('lee').send('POST', `/v1/connections/${system}`, body)).status).toBe(status);
});

test('the answers fit the OpenAPI document', async () => {
  const max = asserted('max');
  const [begun, confirmed] = [{ return_url: APP }, { code: await max.code('max') }];
  for (const [route, body] of [
    ['POST /v1/connections/{system}', begun],
    ['POST /v1/connections/{system}/confirm', confirmed],
    ['GET /v1/connections'],
    ['DELETE /v1/connections/{system}'],
  ]) {
    const answer = await max.send(...route.replace('{system}', 'crm').split(' '), body);
    expect([answer.status, strayingFrom(route, body, answer)]).toEqual([200, []]);
  }
});

test('when the answer to a refresh is lost, queued work waits until the user has connected again', async () => {
  const ned = await asserted('ned').connect('ned');
  await crm.dropAccessTokens();
  crm.oidc.faults['/token'] = 'cut';
  const { action_id } = (await ned.call('later')).body;
  await ned.reaches(action_id, { status: 'queued', error: { code: 'connection_required', system: 'crm' } });
  delete crm.oidc.faults['/token'];
  expect(await ned.list()).toMatchObject([{ status: 'ended', reason: expect.stringContaining('was lost') }]);
  await ned.connect('ned');
  await ned.reaches(action_id, { status: 'succeeded' });
  expect(effectsOf('ned')).toEqual(['/later']);
  expect(new Set(crm.presented()).size).toBe(crm.presented().length);
});

test('a grant that was revoked at the system must be connected again', async () => {
  const oz = await asserted('oz').connect('oz');
  for (const token of await crm.liveTokensOf('oz')) await token.destroy();
  expect([await oz.actsAs(), (await oz.list())[0].status]).toEqual(['connection_required', 'ended']);
});
