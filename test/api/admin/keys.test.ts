import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { describe, expect, test } from 'vitest';
import { isWrite, OUTAGE, passTime, refusal, stopTime, useAdmin } from './harness.ts';

const admin = useAdmin();
const create = (fields = {}) => admin.client.createKey({ name: admin.unique('agent'), ...fields });
const wrongKey = () => `reach_${randomBytes(24).toString('hex')}`;

test('a key is shown once, may do nothing by default, and is neither stored nor logged', async () => {
  const { key, name } = await create();
  expect(key).toMatch(/^reach_[0-9a-f]{48}$/);
  const principal = { name, role: 'agent', tenant: 'default', grants: [], writes: false, calls_per_minute: 6000 };
  expect(await admin.instance().principals.byKey(key)).toMatchObject(principal);
  const listed = await admin.client.listKeys();
  expect(listed.keys).toMatchObject([{ ...principal, created_by: 'admin' }]);
  expect(JSON.stringify([listed, admin.aws.calls, admin.logs])).not.toContain(key.slice(6));
});

test('of several who ask for one name at once, one gets it; nobody gets admin', async () => {
  const results = await Promise.allSettled([1, 2, 3, 4].map(() => create({ name: 'wanted' })));
  expect(results.map((result) => result.reason?.status).sort()).toEqual([409, 409, 409, undefined]);
  expect(await refusal(create({ name: 'admin' }))).toMatchObject({ code: 'conflict' });
  expect(await refusal(admin.client.revokeKey('admin'))).toMatchObject({ code: 'forbidden' });
});

test('a revocation holds within 5 s, and the name can be issued again', async () => {
  const { principals } = admin.instance();
  const { key, name } = await create();
  expect(await principals.byKey(key)).toBeDefined();
  await admin.client.revokeKey(name);
  expect(await principals.byName(name)).toBeUndefined();
  passTime(5000);
  expect(await principals.byKey(key)).toBeUndefined();
  expect(await refusal(admin.client.revokeKey(name))).toMatchObject({ code: 'not_found' });
  const again = await create({ name, tenant: 'new' });
  expect(await principals.byKey(again.key)).toMatchObject({ tenant: 'new' });
  expect(await principals.byKey(key)).toBeUndefined();
});

test('a key whose write lost its reply is still issued', async () => {
  admin.aws.meddle = async ({ input }, forward) => {
    const answer = await forward();
    if (!input.Item?.hash) return answer;
    admin.aws.meddle = undefined;
    return undefined;
  };
  expect(await admin.instance().principals.byKey((await create()).key)).toBeDefined();
});

test('the first admin is known by key and by name', async () => {
  const { principals } = admin.instance();
  const first = { name: 'admin', root: true, grants: ['*'], writes: true };
  expect([await principals.byKey(admin.adminKey), await principals.byName('admin')]).toMatchObject([first, first]);
  for (const key of ['', admin.adminKey.slice(1), `${admin.adminKey}0`]) {
    expect(await principals.byKey(key)).toBeUndefined();
  }
});

test("replacing the first admin's secret replaces its key within 5 s, whatever its form", async () => {
  const { principals } = admin.instance();
  await principals.byKey(admin.adminKey);
  const next = wrongKey();
  await admin.secrets.write(admin.setting('adminKeySecret'), `${next}\n`);
  passTime(5000);
  const found = [await principals.byKey(admin.adminKey), await principals.byKey(next)];
  await admin.secrets.write(admin.setting('adminKeySecret'), admin.adminKey);
  expect(found).toMatchObject([undefined, { root: true }]);
});

test("an outage of Secrets Manager affects only the first admin's key", async () => {
  const { key } = await create();
  const { principals } = admin.instance();
  admin.aws.meddle = async ({ operation }, forward) => (operation === 'GetSecretValue' ? OUTAGE : forward());
  expect(await principals.byKey(key)).toBeDefined();
  expect(await principals.byKey(wrongKey())).toBeUndefined();
  await expect(principals.byKey(admin.adminKey)).rejects.toThrow();
});

test('a flood of wrong keys costs no writes and evicts no good key', async () => {
  stopTime();
  const { key } = await create();
  const { principals } = admin.instance();
  await principals.byKey(key);
  const flood = Array.from({ length: 1100 }, wrongKey);
  const calls = await admin.callsDuring(() => pMap(flood, principals.byKey, { concurrency: 10 }));
  expect(calls.filter(isWrite)).toEqual([]);
  const again = [key, flood.at(-1), 'nonsense'];
  expect(await admin.callsDuring(() => pMap(again, principals.byKey))).toEqual([]);
});

test('settings too large to store are refused', async () => {
  expect(await refusal(create({ grants: Array(1000).fill('x'.repeat(300)) }))).toMatchObject({ code: 'too_large' });
});

describe('an admin other than the first', () => {
  const own = { role: 'admin', tenant: 'acme', namespace: 'shop', grants: ['order:*', 'refund:create'] };

  test.each([
    [{ grants: ['order:*', 'order:read:*', 'refund:create'] }, {}],
    [{ role: 'admin' }, {}],
    [{ callback_origins: ['https://hooks.example.com'] }, { callback_origins: ['https://hooks.example.com/'] }],
    [
      { grants: ['order:cancel'], writes: true, asserts_users: true },
      { writes: true, asserts_users: true },
    ],
  ])('hands out %j', async (wanted, more) => {
    const client = await admin.clientWith({ ...own, ...more });
    const made = await client.createKey({ name: admin.unique('agent'), ...wanted });
    expect(made).toMatchObject({ ...wanted, tenant: 'acme', namespace: 'shop' });
  });

  test.each([
    { tenant: 'other' },
    { namespace: 'other' },
    { grants: ['*'] },
    { grants: ['order*'] },
    { grants: ['refund:*'] },
    // By name this would cover a write, which its own wildcard does not.
    { grants: ['order:cancel'] },
    { writes: true },
    { asserts_users: true },
    { calls_per_minute: 6001 },
    { callback_origins: ['https://hooks.example.com'] },
  ])('does not hand out %j', async (wanted) => {
    const client = await admin.clientWith(own);
    expect(await refusal(client.createKey({ name: 'beyond', ...wanted }))).toMatchObject({ code: 'forbidden' });
  });

  test('cannot make a first admin', async () => {
    const client = await admin.clientWith(own);
    expect(await refusal(client.createKey({ name: 'usurper', root: true }))).toMatchObject({ status: 400 });
  });

  test('sees and revokes only the keys of its tenant and namespace, on every page', async () => {
    const client = await admin.clientWith({ name: 'boss', role: 'admin', tenant: 'small' });
    await pMap(Array.from({ length: 110 }), (_, at) => create({ name: `many${at}` }), { concurrency: 5 });
    await create({ name: 'other-namespace', tenant: 'small', namespace: 'other' });
    await create({ name: 'zed', tenant: 'small' });
    const start = admin.requests.length;
    expect((await client.listKeys()).keys.map(({ name }) => name)).toEqual(['boss', 'zed']);
    expect(admin.requests.slice(start).filter(({ rawQueryString }) => rawQueryString.includes('many'))).toEqual([]);
    for (const name of ['many1', 'other-namespace']) {
      expect(await refusal(client.revokeKey(name))).toMatchObject({ code: 'not_found' });
    }
    expect(await client.revokeKey('zed')).toEqual({ name: 'zed', revoked: true });
    expect((await admin.client.listKeys()).keys.filter(({ name }) => name.startsWith('many'))).toHaveLength(110);
  });
});
