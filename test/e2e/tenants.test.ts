import { afterAll, expect, test } from 'vitest';
import { ADMIN_ROUTES } from '../../lib/api/admin/api.ts';
import { createClient } from '../../lib/client/client.ts';
import { link } from '../mesh/support.ts';
import { startSystem } from '../support/system.ts';
import { startIssuer } from '../support/tokens.ts';
import { useGateway } from './support.ts';

const [issuer, system] = await Promise.all([startIssuer(), startSystem(() => ({}))]);
afterAll(() => Promise.all([issuer.stop(), system.stop()]));
const world = useGateway({ env: issuer.env() });
const far = useGateway();

const ALL = { grants: ['*'], writes: true };
const keyOf = (tenant, namespace = 'default', role = 'admin') => world.gateway.key({ ...ALL, role, tenant, namespace });
const tokenOf = (reach_tenant, reach_namespace = 'default') =>
  issuer.sign({
    sub: 'ops',
    reach_role: 'admin',
    reach_grants: '*',
    reach_writes: true,
    reach_tenant,
    reach_namespace,
  });
const send = (key, method, path, body?) => world.gateway.request(method, path, { key, body });

const catalogOf = (ability_id) => [
  { system: 'tools', base_url: system.url, private_network: true },
  {
    ability_id,
    description: 'Sharpens a chisel.',
    effect: 'read',
    action_template: { system: 'tools', method: 'GET', path: '/' },
  },
];

/** The answer to the commit. */
async function publish(key, ability_id) {
  const base = (await send(key, 'GET', '/v1/admin/catalog')).body.revision ?? 0;
  const { batch } = (await send(key, 'POST', '/v1/admin/catalog/batches', { documents: catalogOf(ability_id) })).body;
  return send(key, 'POST', '/v1/admin/catalog/commit', { base, batches: batch ? [batch] : [] });
}

/** Whether a key can call the ability, which must agree with whether it is listed, found and described. */
async function canUse(key, ability_id) {
  const runs = (await send(key, 'POST', '/v1/reach', { ability_id })).status === 200;
  for (const path of ['/v1/abilities', '/v1/abilities?q=chisel', `/v1/abilities/${ability_id}/card`]) {
    const { status, text } = await send(key, 'GET', path);
    expect(status === 200 && text.includes(`"${ability_id}"`), path).toBe(runs);
  }
  return runs;
}

const CHANGES = {
  'POST /v1/admin/catalog/commit': { base: 1, removals: ['system:tools'] },
  'POST /v1/admin/catalog/rollback': { revision: 0 },
  'PUT /v1/admin/secrets/{name}': { value: 'v' },
  'DELETE /v1/admin/secrets/{name}': {},
  'POST /v1/admin/pause': { writes: true },
  'POST /v1/admin/resume': { writes: true },
  'POST /v1/admin/proposals/{system}/parts': { index: 0, text: '{' },
  'POST /v1/admin/proposals/{system}': { document: '{}' },
  'POST /v1/admin/proposals/{system}/accept': { review: `${'0'.repeat(32)}-1` },
  'POST /v1/admin/proposals/{system}/reject': {},
  'POST /v1/admin/keys': { name: 'hook', grants: ['event:shared.look'] },
  'PATCH /v1/admin/keys/{name}': { grants: ['event:*'] },
};

test('every route that can change a namespace is tried below', () => {
  const others = /^GET |\/(documents|clashes|batches|embeddings|rotate|block|unblock|assign)$|^DELETE .*keys/;
  expect(Object.keys(CHANGES).sort()).toEqual(
    Object.keys(ADMIN_ROUTES)
      .filter((route) => !others.test(route))
      .sort(),
  );
});

test.each([
  ['a key in the default namespace', 'default', keyOf],
  ['a key made before the catalog', 'early', keyOf],
  ['a token', 'common', tokenOf],
])("a tenant's admin with %s changes nothing of a shared catalog", async (_, namespace, credentialOf) => {
  const key = await credentialOf('acme', namespace);
  await world.gateway.apply(catalogOf(`${namespace}.look`), { namespace });
  for (const [route, body] of Object.entries(CHANGES)) {
    const [method, path] = route.replace(/\{\w+\}/, 'tools').split(' ');
    expect((await send(key, method, path, body)).body.summary, route).toMatch(/is shared with other tenants/);
  }
  for (const user of [key, await keyOf('globex')]) expect(await canUse(user, `${namespace}.look`)).toBe(true);
});

test("a tenant's admin gets no further with keys that it makes, even under the name of the catalog's publisher", async () => {
  const publisher = await world.gateway.key({ name: 'ci', role: 'publisher', namespace: 'team' });
  expect((await publish(publisher, 'team.look')).status).toBe(200);
  await world.gateway.client.revokeKey('ci');
  const admin = createClient({ url: world.gateway.url, key: await keyOf('acme', 'team') });
  const { key } = await admin.createKey({ name: 'ci', role: 'publisher' });
  expect((await publish(key, 'team.other')).status).toBe(403);
});

test("the names of a shared namespace's secrets are not shown to a tenant", async () => {
  await world.gateway.secret('crm-globex', 'value');
  for (const path of ['/v1/admin/secrets', '/v1/admin/changes']) {
    expect((await send(await keyOf('default'), 'GET', path)).text).toContain('globex');
    expect((await send(await keyOf('acme'), 'GET', path)).text).not.toContain('globex');
  }
});

test.each([
  ['key', keyOf],
  ['token', tokenOf],
])(
  "a new namespace is the own of the tenant whose %s changes it first, and no other's to use",
  async (namespace, of) => {
    const [id, own] = [`${namespace}.look`, await of('acme', namespace)];
    expect((await publish(own, id)).status).toBe(200);
    for (const key of [own, await keyOf('acme'), world.gateway.adminKey]) expect(await canUse(key, id)).toBe(true);
    for (const late of [await of('globex', namespace), await of('default', namespace)]) {
      expect(await canUse(late, id)).toBe(false);
      expect((await send(late, 'GET', '/v1/admin/catalog')).status).toBe(403);
      expect((await publish(late, id)).status).toBe(403);
    }
  },
);

test('a namespace in which two tenants have keys is the own of neither', async () => {
  const [acme] = [await keyOf('acme', 'both'), await keyOf('globex', 'both', 'agent')];
  expect((await publish(acme, 'both.look')).status).toBe(403);
});

test('of two tenants that change a new namespace at once, one gets it', async () => {
  const tokens = await Promise.all(['acme', 'globex'].map((tenant) => tokenOf(tenant, 'race')));
  const answers = await Promise.all(tokens.map((key) => send(key, 'POST', '/v1/admin/pause', { writes: true })));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 403]);
});

test('the first admin gives a shared namespace to a tenant, and takes it back', async () => {
  const namespace = 'seeded';
  const [acme, globex] = [await keyOf('acme', namespace), await keyOf('globex')];
  await world.gateway.apply(catalogOf('seeded.look'), { namespace });
  await world.gateway.client.assignNamespace({ namespace, tenant: 'acme' });
  expect(await canUse(globex, 'seeded.look')).toBe(false);
  expect((await publish(acme, 'seeded.more')).status).toBe(200);

  await world.gateway.client.assignNamespace({ namespace, tenant: 'default' });
  expect(await canUse(globex, 'seeded.more')).toBe(true);
  expect((await publish(acme, 'seeded.last')).status).toBe(403);
});

test("a tenant's own catalog cannot take the id of a shared mirror's ability", async () => {
  const there = await far.scene({ look: { effect: 'read' } });
  const here = await link(world.gateway, far.gateway.url, there.key, [], `${there.name}.`);
  const { body } = await publish(await keyOf('acme', 'rival'), here.id('look'));
  expect(body.summary).toMatch(/already has the ability/);
  await here.call('look');
  expect(there.sent('look')).toHaveLength(1);
});

test("a tenant's own mirror is its own too", async () => {
  const there = await far.scene({ look: { effect: 'read' } });
  const [namespace, auth] = ['linked', { type: 'bearer', secret: 'peer' }];
  await world.gateway.client.assignNamespace({ namespace, tenant: 'acme' });
  await world.gateway.secret('peer', there.key, namespace);
  await world.gateway.apply(
    [{ system: 'own', protocol: 'reach', base_url: far.gateway.url, private_network: true, auth }],
    { namespace },
  );
  const call = async (tenant) =>
    (await send(await keyOf(tenant), 'POST', '/v1/reach', { ability_id: `own.${there.id('look')}` })).status;
  expect([await call('acme'), await call('globex')]).toEqual([200, 403]);
});
