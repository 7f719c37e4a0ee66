import { afterAll, beforeAll, expect, test } from 'vitest';
import { ability, folderWith, system, write } from '../catalog/support.ts';
import { startGateway, type TestGateway } from '../support/gateway.ts';
import { startSystem } from '../support/system.ts';
import { cliAt } from './support.ts';

let gateway: TestGateway;
let orders: Awaited<ReturnType<typeof startSystem>>;
const reach = cliAt(() => gateway);

beforeAll(async () => {
  [gateway, orders] = await Promise.all([startGateway(), startSystem(() => ({}))]);
});
afterAll(() => Promise.all([gateway.stop(), orders.stop()]));

const local = (more = {}) => system({ base_url: orders.url, private_network: true, ...more });

test('a catalog is compared, published, pruned and rolled back', async () => {
  const cwd = folderWith({
    'vars.yaml': 'url: https://orders.example.com',
    'one.json': [system({ base_url: '${vars.url}' }), ability({ ability_id: 'a' }), write({ ability_id: 'b' })],
    'two.json': [system(), ability({ ability_id: 'a', timeout_ms: 900 })],
  });
  const run = (line) => reach(`${line} --namespace team`, { cwd });

  expect((await run('diff one.json --vars vars.yaml')).out).toContain('+ ability a\n');
  expect((await run('revisions --json')).json.revisions).toEqual([]);
  expect((await run('apply one.json --vars vars.yaml')).out).toContain(
    'Published revision 1 of namespace team: 3 added',
  );
  expect((await run('apply one.json --vars vars.yaml')).out).toBe('No changes from revision 1 of namespace team.\n');

  const kept = await run('diff two.json');
  expect(kept.out).toContain('~ ability a\n    timeout_ms: (absent) -> 900\n');
  expect(kept.err).toContain('--prune');
  expect((await run('apply two.json --prune --json')).json).toMatchObject({ revision: 2, removed: ['ability:b'] });

  expect((await run('rollback')).out).toContain('Restored revision 1 as revision 3');
  expect((await run('rollback --to 2 --json')).json).toMatchObject({ revision: 4, restores: 2 });
  expect((await run('revisions')).out).toMatch(/^4 .*\(restores 2\)$/m);
});

test('a bad, empty or missing catalog publishes and prunes nothing', async () => {
  await gateway.apply([system(), ability({ ability_id: 'kept' })], { namespace: 'safe' });
  const cwd = folderWith({
    'empty/notes.txt': '',
    'bad.json': [ability({ ability_id: 'fine' }), ability({ ability_id: 'bad', effect: 'x' }, { system: 'ordres' })],
  });
  for (const path of ['empty', 'absent']) {
    expect((await reach(`apply ${path} --prune --namespace safe`, { cwd })).code).toBe(1);
  }
  // Its first ability uses a system that is only published.
  const { code, json } = await reach('apply bad.json --namespace safe --json', { cwd });
  expect([code, ...json.problems.map(({ path }) => path.join('.'))]).toEqual([1, 'effect', 'action_template.system']);
  expect((await gateway.client.listRevisions({ namespace: 'safe' })).revisions).toHaveLength(1);
});

test('the starter applies as it is', async () => {
  const cwd = folderWith();
  await reach('init', { cwd });
  expect(await reach('apply catalog --namespace starter', { cwd })).toMatchObject({ code: 0, err: '' });
});

test('a key is printed once as JSON, works, is listed without its value, and is revoked', async () => {
  const options = '--role approver --tenant acme --grant a:* --grant b --writes --asserts-users --calls-per-minute 70';
  const { key } = (await reach(`keys create bot ${options} --callback-origin https://hooks.example.com`)).json;
  expect((await gateway.request('GET', '/v1/me', { key })).body).toMatchObject({
    name: 'bot',
    role: 'approver',
    tenant: 'acme',
    grants: ['a:*', 'b'],
    writes: true,
    asserts_users: true,
    calls_per_minute: 70,
    callback_origins: ['https://hooks.example.com'],
  });
  const listed = await reach('keys list');
  expect(listed.out).toMatch(/^bot +approver +acme .* a:\* b$/m);
  expect(listed.out).not.toContain(key);
  expect(await reach('keys list --json', { key })).toMatchObject({ code: 1, json: { error: { code: 'forbidden' } } });

  expect((await reach('keys revoke bot')).code).toBe(0);
  expect((await gateway.request('GET', '/v1/me', { key })).status).toBe(401);
  expect((await reach('keys revoke bot')).code).toBe(1);
});

test('a secret from standard input reaches the system without its BOM and line end', async () => {
  const auth = { type: 'basic', secret: 'pass', username: 'u' };
  await gateway.apply([local({ system: 'locked', auth }), ability({ ability_id: 'locked.get' }, { system: 'locked' })]);
  const set = await reach('secrets set pass --origin https://next.example.com', { input: '\uFEFF pä ss \r\n' });
  expect(set.out).toContain(orders.url);
  await gateway.client.reach({ ability_id: 'locked.get', params: { id: '1' } });
  expect(orders.requests.at(-1).headers.authorization).toBe(`Basic ${Buffer.from('u: pä ss ').toString('base64')}`);

  expect((await reach('secrets list')).out).toMatch(/^pass .*https:\/\/next.example.com/m);
  expect(await reach('secrets set pass', { input: '\n' })).toMatchObject({
    code: 1,
    err: expect.stringContaining('empty'),
  });
  expect((await reach('secrets set pass', { input: 'x'.repeat(70_000) })).err).toContain('limit');
});

test('pause stops calls, lists what is paused, and resume lifts it', async () => {
  await gateway.apply([local(), ability({ ability_id: 'pausable' })]);
  const call = async () => (await gateway.client.reach({ ability_id: 'pausable', params: { id: '1' } })).status;
  expect((await reach('pause --system orders --reason upgrade')).code).toBe(0);
  expect(await call()).toBe('refused');
  expect((await reach('pause')).out).toMatch(/^system orders +default .* upgrade$/m);
  expect((await reach('resume --system orders')).code).toBe(0);
  expect(await call()).toBe('succeeded');
  expect((await reach('pause')).out).toBe('Nothing is paused.\n');
});
