import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_ROUTES } from '../../lib/api/admin/api.ts';
import { connectPages } from '../../lib/api/connections/routes.ts';
import { GATEWAY_ROUTES } from '../../lib/api/gateway/api.ts';
import { signInRoutes } from '../../lib/api/sign-in/routes.ts';
import { createClient } from '../../lib/client/client.ts';
import { strayingFrom } from '../api/openapi/support.ts';
import { startSystem } from '../support/system.ts';
import { startIssuer } from '../support/tokens.ts';
import { useGateway } from './support.ts';

// Every route against every kind of caller. What they reach for belongs to the agent `owner`, acting for the user mei,
// in the tenant acme and the namespace shop.

const issuer = await startIssuer();
const system = await startSystem(({ path }, response) => {
  if (path === '/ok') return { secret: 'OUTPUT' };
  return response.writeHead(path === '/declined' ? 422 : 500).end();
});
afterAll(() => Promise.all([issuer.stop(), system.stop()]));
const world = useGateway({ env: { ...issuer.env(), REACH_RESTORED_LEDGER: 'empty' } });

const namespace = 'shop';
const HOME = { tenant: 'acme', namespace, grants: ['*'], writes: true };
const KEYS = {
  owner: { asserts_users: true },
  agent: { asserts_users: true },
  ungrantedAgent: { grants: [] },
  proposer: { grants: ['propose:*'] },
  approver: { role: 'approver' },
  ungrantedApprover: { role: 'approver', grants: ['elsewhere'] },
  publisher: { role: 'publisher' },
  admin: { role: 'admin' },
  foreignApprover: { role: 'approver', tenant: 'globex' },
  // Its key names the namespace, which is acme's own all the same.
  foreignAdmin: { role: 'admin', tenant: 'globex' },
  outsidePublisher: { role: 'publisher', namespace: 'other' },
  outsideAdmin: { role: 'admin', namespace: 'other' },
};
const TOKENS = {
  tokenNamedOwner: { sub: 'owner' },
  tokenOfMei: { sub: 'mei' },
  tokenApprover: { sub: 'wang', reach_role: 'approver' },
  tokenAdmin: { sub: 'ops', reach_role: 'admin' },
  tokenForeignAdmin: { sub: 'ops', reach_role: 'admin', reach_tenant: 'globex' },
  tokenOutsidePublisher: { sub: 'ci', reach_role: 'publisher', reach_namespace: 'other' },
};
/** The owner's key with mei's token and with li's name, mei with an approver's key, the first admin, and no key. */
const OTHERS = ['ownerWithToken', 'otherUser', 'askingApprover', 'root', 'nobody'];

const ALL = [...Object.keys(KEYS), ...Object.keys(TOKENS), ...OTHERS];
const but = (list, ...names) => list.filter((name) => !names.includes(name));
const KNOWN = but(ALL, 'nobody');
const OWNER = ['owner', 'ownerWithToken'];
const FOREIGN = ['foreignApprover', 'foreignAdmin', 'tokenForeignAdmin'];
const RUNNERS = but(
  KNOWN,
  'ungrantedAgent',
  'proposer',
  'ungrantedApprover',
  'outsidePublisher',
  'tokenOutsidePublisher',
  ...FOREIGN,
);
const KEEPERS = ['admin', 'tokenAdmin', 'root'];
const ADMINS = [...KEEPERS, 'outsideAdmin'];
const DECIDERS = [...ADMINS, 'approver', 'tokenApprover'];
const SEERS = [...OWNER, ...DECIDERS, 'askingApprover'];
const TEAM = [...KEEPERS, 'publisher'];
const WATCHERS = [...but(SEERS, ...OWNER), 'ungrantedApprover', ...FOREIGN];

const callers = {};
const as = (name) => createClient({ url: world.gateway.url, key: callers[name].key });
const send = (name, method, path, body?) => world.gateway.request(method, path, { ...callers[name], body });
const done = async (answering) => {
  const { status, body, text } = await answering;
  expect(status, text).toBeLessThan(300);
  return body;
};

const ability = (name, path, more = {}) => ({
  ability_id: `shop.${name}`,
  description: `Does ${name}.`,
  effect: 'write',
  input_schema: { type: 'object' },
  action_template: { system: 'orders', method: 'POST', path },
  ...more,
});
const SYSTEM = { system: 'orders', base_url: system.url, private_network: true, circuit_breaker: false };

beforeAll(async () => {
  const { gateway } = world;
  await gateway.client.finishRestore();
  const claims = { reach_tenant: 'acme', reach_namespace: namespace, reach_grants: '*', reach_writes: true };
  for (const [name, fields] of Object.entries(KEYS))
    callers[name] = { key: await gateway.key({ name: name === 'admin' ? 'boss' : name, ...HOME, ...fields }) };
  for (const [name, own] of Object.entries(TOKENS)) callers[name] = { key: await issuer.sign({ ...claims, ...own }) };
  const mei = { 'reach-user-token': await issuer.sign({ sub: 'mei' }) };
  callers.owner.headers = callers.agent.headers = { 'reach-user': 'mei' };
  Object.assign(callers, {
    ownerWithToken: { key: callers.owner.key, headers: mei },
    otherUser: { key: callers.owner.key, headers: { 'reach-user': 'li' } },
    askingApprover: { key: callers.approver.key, headers: mei },
    root: { key: gateway.adminKey },
    nobody: { key: null },
  });
  const abilities = [
    ability('look', '/ok', { effect: 'read' }),
    ability('pay', '/ok', { undo: { ability_id: 'shop.pay' } }),
    ability('held', '/ok', { approval: true }),
    ability('declined', '/declined', { on_failure: ['escalate'] }),
    ability('lost', '/lost'),
  ];
  await gateway.apply([SYSTEM, ...abilities], { namespace });
  await gateway.client.assignNamespace({ namespace, tenant: 'acme' });
});

let serial = 0;

/**
 * `may` get a 2xx, with `shows` in it; everyone else gets `denied` (default 403; 401 with no key), and never `shows`.
 * `given` makes what the request acts on, and runs again after each caller who may have used it up.
 */
type Row = {
  may: string[];
  denied?: number | ((caller: string) => number);
  shows?: string;
  given?: () => Promise<{ id?: string; query?: string; body?: object }>;
};

const action = (name, body?) => async () => {
  const call = { ability_id: `shop.${name}`, params: { serial: ++serial }, task_id: 'task' };
  return { id: (await send('owner', 'POST', '/v1/reach', call)).body.action_id, body };
};
const decision = (name, may, body = {}): Row => ({
  may,
  denied: (caller) => (SEERS.includes(caller) ? 403 : 404),
  given: action(name, body),
});
const fixed = (request) => async () => request;
const after =
  (work, request = {}) =>
  async () => {
    await work();
    return request;
  };
const inShop = { query: `namespace=${namespace}` };
const forTeam = (given, shows?): Row => ({ may: TEAM, given, shows });
const newKey = (body?) => async () => ({ id: (await as('admin').createKey({ name: `key-${++serial}` })).name, body });
const ofKey = (body?): Row => ({
  may: KEEPERS,
  denied: (caller) => (/admin/i.test(caller) ? 404 : 403),
  given: newKey(body),
});
const publish = () => world.gateway.apply([{ ...SYSTEM, description: `Version ${++serial}.` }], { namespace });
const pause = { namespace, ability: 'shop.lost' };
const block = { tenant: 'acme', subject: 'leaver' };

function description() {
  const paths = { '/items': { get: { operationId: 'list', summary: `Version ${++serial}.` } } };
  return {
    namespace,
    private_network: true,
    document: JSON.stringify({ openapi: '3.1.0', servers: [{ url: system.url }], paths }),
  };
}
const propose = () => as('proposer').submitProposal('stock', description());

/** A context is the key's own, so another caller's request is about another context. Only the owner's must be safe. */
function contextRows(path, id, denied): Record<string, Row> {
  const address = path.replace(/\{\w+\}/, id);
  const stored = (body?) => after(() => done(send('owner', 'PUT', address, { kept: 'STORED' })), { id, body });
  const may = KNOWN.filter((caller) => denied(caller) === 200);
  return {
    [`GET ${path}`]: { may: OWNER, denied, shows: 'STORED', given: stored() },
    [`PATCH ${path}`]: { may: OWNER, denied, shows: 'STORED', given: stored({ more: 1 }) },
    [`PUT ${path}`]: { may, given: fixed({ id, body: {} }) },
  };
}
const FOR_MEI = [...OWNER, 'agent', 'tokenOfMei', 'askingApprover', 'root'];

const ROWS: Record<string, Row> = {
  'GET /health': { may: ALL },
  'GET /console': { may: ALL },
  'GET /console/{file}': {
    may: ALL,
    given: async () => ({ id: /href="console\/([^"]+)/.exec((await send('nobody', 'GET', '/console')).text)[1] }),
  },
  'GET /.well-known/oauth-protected-resource': { may: ALL },
  'GET /.well-known/oauth-protected-resource/mcp': { may: ALL },
  'POST /v1/chat/slack/{workspace}': {
    may: [],
    denied: 401,
    async given() {
      await world.gateway.secret('slack-signing-T100', 'value');
      return { id: 'T100' };
    },
  },
  'POST /v1/events/{name}': {
    may: [],
    denied: 401,
    async given() {
      const event = {
        as: 'owner',
        id: '${event.id}',
        signature: { type: 'hmac', secret: 'hook', header: 'Signature' },
      };
      await world.gateway.secret('hook', 'value', namespace);
      await world.gateway.apply([ability('hooked', '/ok', { event })], { namespace });
      return { id: 'shop.hooked' };
    },
  },
  'GET /v1/me': { may: KNOWN },
  'GET /openapi.json': { may: KNOWN, shows: 'operationId' },

  'POST /v1/plans': {
    may: RUNNERS,
    given: fixed({ body: { steps: [{ id: 'look', ability_id: 'shop.look' }], dry_run: true } }),
  },
  'POST /v1/reach': { may: RUNNERS, shows: 'OUTPUT', given: fixed({ body: { ability_id: 'shop.look' } }) },
  'POST /mcp': {
    may: RUNNERS,
    denied: 200,
    shows: 'OUTPUT',
    given: fixed({
      body: { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'shop_look', arguments: {} } },
    }),
  },
  'GET /v1/abilities': { may: RUNNERS, denied: 200, shows: 'shop.look' },
  'GET /v1/abilities/{id}/card': { may: RUNNERS, denied: 404, shows: 'Does pay', given: fixed({ id: 'shop.pay' }) },
  'GET /v1/overview': { may: WATCHERS },
  'POST /v1/replay': {
    may: KEEPERS,
    shows: 'shop.pay',
    async given() {
      await action('pay')();
      const base = (await as('admin').getOutlines()).revision;
      const proposed = { namespace, base, removals: ['ability:shop.pay'] };
      return { body: { since: '2020-01-01T00:00:00Z', ability: 'shop.pay', proposed } };
    },
  },

  'POST /v1/restore/lost': { may: ['root'], given: fixed({ body: { actions: [] } }) },
  'POST /v1/restore/finish': { may: ['root'], given: fixed({ body: {} }) },

  'GET /v1/actions': { may: SEERS, denied: 200, shows: 'shop.held', given: action('held') },
  'GET /v1/actions/{id}': { ...decision('pay', SEERS), shows: 'OUTPUT' },
  'GET /v1/actions/{id}/output': { ...decision('pay', SEERS), shows: 'OUTPUT' },
  'GET /v1/actions/{id}/trail': { ...decision('pay', SEERS), shows: 'mei' },
  'POST /v1/actions/{id}/approve': decision('held', DECIDERS),
  'POST /v1/actions/{id}/reject': decision('held', DECIDERS),
  'POST /v1/actions/{id}/cancel': decision('held', SEERS),
  'POST /v1/actions/{id}/resolve': decision('lost', DECIDERS, { outcome: 'failed' }),
  'POST /v1/actions/{id}/retry': decision('declined', DECIDERS),
  'POST /v1/actions/{id}/undo': decision('pay', SEERS),

  'GET /v1/tasks/{task_id}': { may: SEERS, denied: 404, shows: 'OUTPUT', given: after(action('pay'), { id: 'task' }) },
  'POST /v1/tasks/{task_id}/rounds': { may: KNOWN, given: fixed({ id: 'own', body: { round: 1 } }) },
  ...contextRows('/v1/tasks/{task_id}/context', 'kept', () => 200),
  ...contextRows('/v1/users/{user}/context', 'mei', (caller) => (FOR_MEI.includes(caller) ? 200 : 403)),

  'GET /v1/admin/catalog': forTeam(fixed(inShop), 'shop.pay'),
  'GET /v1/admin/catalog/revisions': forTeam(fixed(inShop)),
  'POST /v1/admin/catalog/documents': forTeam(fixed({ body: { namespace, keys: ['system:orders'] } }), system.url),
  'POST /v1/admin/catalog/clashes': forTeam(fixed({ body: { namespace, ability_ids: [] } })),
  'POST /v1/admin/catalog/embeddings': forTeam(fixed({ body: { namespace } })),
  'POST /v1/admin/catalog/batches': forTeam(fixed({ body: { namespace, documents: [SYSTEM] } })),
  'POST /v1/admin/catalog/commit': forTeam(async () => ({
    body: { namespace, base: (await as('admin').getOutlines()).revision },
  })),
  'POST /v1/admin/catalog/rollback': forTeam(after(publish, { body: { namespace } })),
  'POST /v1/admin/assign': { may: ['root'], given: fixed({ body: { namespace, tenant: 'acme' } }) },
  'PUT /v1/admin/secrets/{name}': forTeam(fixed({ id: 'token', body: { namespace, value: 'v' } })),
  'DELETE /v1/admin/secrets/{name}': forTeam(
    after(() => world.gateway.secret('spent', 'v', namespace), { id: 'spent', ...inShop }),
  ),
  'GET /v1/admin/doctor': forTeam(fixed(inShop)),
  'GET /v1/admin/secrets': forTeam(fixed(inShop)),
  'POST /v1/admin/pause': forTeam(fixed({ body: pause })),
  'GET /v1/admin/pauses': forTeam(fixed(inShop)),
  'POST /v1/admin/resume': forTeam(after(() => as('admin').pause(pause), { body: pause })),

  'POST /v1/admin/proposals/{system}/parts': {
    may: [...TEAM, 'proposer'],
    given: fixed({ id: 'stock', body: { namespace, index: 0, text: '{' } }),
  },
  'POST /v1/admin/proposals/{system}': {
    may: [...TEAM, 'proposer'],
    given: fixed({ id: 'stock', body: description() }),
  },
  'GET /v1/admin/proposals': forTeam(after(propose, inShop), 'stock'),
  'GET /v1/admin/proposals/{system}': forTeam(after(propose, { id: 'stock', ...inShop })),
  'POST /v1/admin/proposals/{system}/reject': forTeam(after(propose, { id: 'stock', body: { namespace } })),
  'POST /v1/admin/proposals/{system}/accept': forTeam(async () => {
    await propose();
    return { id: 'stock', body: { namespace, review: (await as('admin').reviewProposal('stock')).review } };
  }),

  'POST /v1/admin/keys': { may: KEEPERS, given: async () => ({ body: { name: `key-${++serial}`, ...HOME } }) },
  'GET /v1/admin/keys': { may: KEEPERS, denied: (caller) => (/admin/i.test(caller) ? 200 : 403), shows: '"owner"' },
  'GET /v1/admin/access': {
    may: KEEPERS,
    denied: (caller) => (/admin/i.test(caller) ? 404 : 403),
    given: fixed({ query: 'key=owner' }),
  },
  'PATCH /v1/admin/keys/{name}': ofKey({ calls_per_minute: 1 }),
  'POST /v1/admin/keys/{name}/rotate': ofKey({}),
  'DELETE /v1/admin/keys/{name}': ofKey(),
  'POST /v1/admin/block': { may: ADMINS, given: fixed({ body: block }) },
  'GET /v1/admin/blocks': { may: ADMINS, given: fixed({ query: 'tenant=acme' }) },
  'POST /v1/admin/unblock': { may: ADMINS, given: after(() => as('admin').block(block), { body: block }) },
  'GET /v1/admin/changes': {
    may: KEEPERS,
    denied: (caller) => (TEAM.includes(caller) ? 200 : 403),
    shows: 'gone',
    async given() {
      const admin = as('admin');
      await admin.createKey({ name: 'gone' });
      await admin.updateKey('gone', { writes: true });
      await admin.rotateKey('gone');
      await admin.revokeKey('gone');
      await admin.block({ subject: 'gone' });
      return inShop;
    },
  },
};

test('every route has a row', () => {
  // Signing in takes no key, and accounts and files go by their owner and not by the role. Each has a table of its own,
  // in test/api/sign-in, test/accounts and test/e2e/files.test.ts.
  const owned = Object.entries(GATEWAY_ROUTES).filter(([route]) => / \/v1\/(connections|files)/.test(route));
  expect(Object.keys({ ...ROWS, ...connectPages, ...Object.fromEntries(owned), ...signInRoutes }).sort()).toEqual(
    Object.keys({ ...GATEWAY_ROUTES, ...ADMIN_ROUTES }).sort(),
  );
});

test.each(Object.entries(ROWS))('%s', async (route, { may, denied = 403, shows, given = fixed({}) }) => {
  const [method, pattern] = route.split(' ');
  const expected = {};
  const got = {};
  let request = await given();
  // Those who may not go first, so that whatever they spoiled would fail the others.
  for (const caller of [...but(ALL, ...may), ...may]) {
    const allowed = may.includes(caller);
    const path = `${pattern.replace(/\{\w+\}/, request.id)}${request.query ? `?${request.query}` : ''}`;
    const body = method === 'GET' ? undefined : request.body;
    const answer = await send(caller, method, path, body);
    const { status, text } = answer;
    // No other test has every route's real answers, so they are held against the OpenAPI document here.
    expect(strayingFrom(route, body, answer)).toEqual([]);
    const refusal = caller === 'nobody' ? 401 : typeof denied === 'number' ? denied : denied(caller);
    expected[caller] = [allowed ? 200 : refusal, allowed && shows !== undefined];
    got[caller] = [status === 202 ? 200 : status, shows !== undefined && text.includes(shows)];
    if (allowed && method !== 'GET' && caller !== may.at(-1)) request = await given();
  }
  expect(got).toEqual(expected);
});

test("nobody else's write reaches the owner's context", async () => {
  for (const path of ['/v1/tasks/kept/context', '/v1/users/mei/context']) {
    await done(send('owner', 'PUT', path, { kept: 'STORED' }));
    for (const caller of but(ALL, ...OWNER)) await send(caller, 'PUT', path, { kept: caller });
    expect(await done(send('owner', 'GET', path))).toEqual({ kept: 'STORED' });
  }
});

test('one token name in two tenants is two principals', async () => {
  await world.gateway.apply([SYSTEM, ability('shared', '/ok')]);
  const call = { ability_id: 'shop.shared', idempotency_key: 'same' };
  const [ours, theirs] = [
    await done(send('tokenAdmin', 'POST', '/v1/reach', call)),
    await done(send('tokenForeignAdmin', 'POST', '/v1/reach', call)),
  ];
  expect(theirs).toMatchObject({ replayed: false });
  expect((await send('tokenForeignAdmin', 'GET', `/v1/actions/${ours.action_id}`)).status).toBe(404);
});
