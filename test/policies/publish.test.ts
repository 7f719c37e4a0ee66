import { expect, test } from 'vitest';
import { replay } from '../../lib/cli/commands/replay.ts';
import { folderWith } from '../catalog/support.ts';
import { useGateway } from '../e2e/support.ts';
import { link } from '../mesh/support.ts';
import { DELETE, DELETES, governed } from './support.ts';

const world = useGateway();
const far = useGateway({ worker: false, sweeper: false, step: false });

const catalogOf = (name, method = 'DELETE') => [
  { system: name, base_url: 'https://api.example.com' },
  {
    ability_id: `${name}.drop`,
    description: 'Drops.',
    effect: 'write',
    action_template: { system: name, method, path: '/' },
  },
];
const policiesOn = async (id) => (await world.gateway.client.getCard(id)).policies?.map(({ policy }) => policy) ?? [];

test('a policy holds in its own namespace, and goes with pruning and comes back with a rollback', async () => {
  const { apply, client } = world.gateway;
  await apply([...catalogOf('a'), { policy: 'deletes', ...DELETES }], { namespace: 'a' });
  await apply(catalogOf('b'), { namespace: 'b' });
  expect([await policiesOn('a.drop'), await policiesOn('b.drop')]).toEqual([['deletes'], []]);
  const pruned = await apply(catalogOf('a'), { namespace: 'a', prune: true });
  expect([pruned.removed, pruned.policies[0].lost, await policiesOn('a.drop')]).toEqual([
    ['policy:deletes'],
    ['a.drop'],
    [],
  ]);
  await client.rollback({ namespace: 'a' });
  expect(await policiesOn('a.drop')).toEqual(['deletes']);
});

test('a policy of the deployment covers every namespace, and only the first admin adds, changes or removes it', async () => {
  const { apply, request, key } = world.gateway;
  const wide = { policy: 'wide', scope: 'deployment', applies_to: "ability.system.startsWith('w')", approval: true };
  const admin = await key({ role: 'admin', namespace: 'home' });
  const post = async (path, body) => request('POST', `/v1/admin/catalog/${path}`, { key: admin, body });
  const commit = async (base, documents, removals = []) => {
    const batches = documents.length > 0 ? [(await post('batches', { documents })).body.batch] : [];
    return (await post('commit', { base, batches, removals })).status;
  };
  await apply(catalogOf('w1'), { namespace: 'w1' });
  expect([await commit(0, [wide]), await commit(0, catalogOf('home'))]).toEqual([403, 200]);
  expect((await apply([wide], { namespace: 'home' })).warnings).toEqual([]);
  await apply([...catalogOf('w2'), { policy: 'wide', applies_to: 'false', approval: true }], { namespace: 'w2' });
  expect([await policiesOn('w1.drop'), await policiesOn('w2.drop')]).toEqual([['wide'], ['wide']]);

  const tries = [
    await commit(2, [{ ...wide, scope: 'namespace' }]),
    await commit(2, [{ ...wide, mode: 'observe' }]),
    await commit(2, [], ['policy:wide']),
    (await post('rollback', {})).status,
    await commit(2, [wide, ...catalogOf('home', 'POST')]),
  ];
  expect(tries).toEqual([403, 403, 403, 403, 200]);
  await apply(catalogOf('home'), { namespace: 'home', prune: true });
  expect([await policiesOn('w1.drop'), (await post('rollback', {})).status]).toEqual([[], 403]);
});

test('a dry run says what each policy gains and loses, and either kind of run warns of one that covers nothing', async () => {
  const { apply } = world.gateway;
  await apply([...catalogOf('d1'), ...catalogOf('d2', 'POST'), { policy: 'deletes', ...DELETES }], { namespace: 'd' });
  const swapped = [
    ...catalogOf('d1', 'POST'),
    ...catalogOf('d2'),
    { policy: 'idle', applies_to: 'false', approval: true },
  ];
  for (const dryRun of [true, false]) {
    const { policies, warnings } = await apply(swapped, { namespace: 'd', dryRun });
    expect(policies).toMatchObject([
      { policy: 'deletes', gained: ['d2.drop'], lost: ['d1.drop'] },
      { policy: 'idle', covers: [] },
    ]);
    expect(warnings).toEqual([expect.stringMatching(/policy idle: .*covers no ability/)]);
  }
});

test("a dry run names other namespaces' abilities that a policy of the deployment gains and loses", async () => {
  const { apply } = world.gateway;
  await apply([...catalogOf('x1'), ...catalogOf('x2', 'POST')], { namespace: 'x' });
  const far = (method, scope = 'deployment') => ({
    policy: 'far',
    scope,
    applies_to: `ability.system.startsWith('x') && ability.method == '${method}' && ability.id.endsWith('.drop')`,
    approval: true,
  });
  const diff = async (policy) => (await apply([policy], { namespace: 'y', dryRun: true })).policies;
  expect(await diff(far('DELETE'))).toMatchObject([{ covers: ['x1.drop'], gained: ['x1.drop'], lost: [] }]);
  await apply([far('DELETE')], { namespace: 'y' });
  expect(await diff(far('POST'))).toMatchObject([{ gained: ['x2.drop'], lost: ['x1.drop'] }]);
  expect(await diff(far('DELETE', 'namespace'))).toMatchObject([{ covers: [], lost: ['x1.drop'] }]);
  const key = await world.gateway.key({ role: 'admin', namespace: 'y' });
  expect((await world.gateway.request('GET', '/v1/admin/catalog', { key })).body).not.toHaveProperty('namespaces');
});

test("a policy covers a peer's abilities and its undos, and the peer's tags can only add to that", async () => {
  const there = await far.scene({
    send: { tags: ['outbound'] },
    pay: { tags: ['safe'] },
    plain: { undo: { ability_id: '@pay' } },
  });
  const ofPeer = (rest) => `ability.id.contains('.${there.name}.') && ${rest}`;
  const here = await link(
    world.gateway,
    far.gateway.url,
    there.key,
    [
      { policy: 'sends', applies_to: ofPeer("'outbound' in ability.tags"), approval: true },
      {
        policy: 'unsafe',
        applies_to: ofPeer("!ability.id.endsWith('plain') && !('safe' in ability.tags)"),
        approval: true,
      },
    ],
    `${there.name}.`,
  );
  expect((await here.call('send')).approval.policies).toEqual(['sends', 'unsafe']);
  expect((await here.call('pay')).approval.policies).toEqual(['unsafe']);
  const { action_id } = await here.call('plain');
  expect((await here.post(action_id, 'undo')).approval.policies).toEqual(['unsafe']);
  expect(there.system.requests.map(({ path }) => path)).toEqual(['/plain']);
});

test('replay shows what a proposed policy would change, with one quota over its abilities', async () => {
  const since = new Date().toISOString();
  const scene = await governed(world, { drop: DELETE, pay: {}, gift: {} });
  for (const short of ['pay', 'drop', 'gift']) await scene.call(short, { amount: 60 });
  const within = `ability.system == '${scene.name}'`;
  const proposed = [
    { policy: 'held', applies_to: `${within} && ${DELETES.applies_to}`, approval: true },
    {
      policy: 'budget',
      applies_to: `${within} && ability.method == 'POST'`,
      quota: { sum: 'params.amount', max: 100, per: 'day' },
    },
    {
      policy: 'trial',
      applies_to: within,
      mode: 'observe',
      deny: [{ when: "ability.id.endsWith('pay')" }],
      quota: { max: 1, per: 'day' },
    },
  ];
  Object.assign(process.env, { REACH_URL: world.gateway.url, REACH_KEY: world.gateway.adminKey });
  const run = async (options = {}) =>
    (await replay(folderWith({ 'c.json': proposed }), { since, limit: 50, ...options })).data;
  const { changes, policies } = await run();
  const overBudget = { ability_id: scene.id('gift'), after: { code: 'quota_exceeded', policy: 'budget' } };
  expect(changes).toMatchObject([
    { ability_id: scene.id('drop'), after: { decision: 'needs_approval', policy: 'held' } },
    overBudget,
  ]);
  expect(policies).toEqual([
    { policy: 'budget', mode: 'enforce', requests: 2, rules: { quota: 1 } },
    { policy: 'held', mode: 'enforce', requests: 1, rules: { approval: 1 } },
    { policy: 'trial', mode: 'observe', requests: 3, rules: { deny: 1, quota: 1 } },
  ]);
  expect((await run({ ability: scene.id('gift') })).changes).toMatchObject([overBudget]);
});
