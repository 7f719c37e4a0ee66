import { beforeEach, expect, test } from 'vitest';
import { OUTAGE, passTime, refusal, stopTime, system, useAdmin } from '../api/admin/harness.ts';

const [A, B] = ['https://a.example.com', 'https://b.example.com'];
// Ends as a secret's ARN does: a hyphen and six characters.
const NAME = 'orders-secret';

const admin = useAdmin();
let namespace: string;
let credentials: ReturnType<typeof admin.instance>['credentials'];

beforeEach(() => {
  namespace = admin.unique('team');
  credentials = admin.instance().credentials;
});

const point = (base_url: string, fields = {}) =>
  admin.apply([system('orders', { base_url, auth: { type: 'bearer', secret: NAME }, ...fields })], { namespace });
const set = (value: string, origins?: string[]) => admin.client.setSecret(NAME, { namespace, value, origins });
const rotate = (value: string) => admin.secrets.write(`${admin.setting('secretPrefix')}${namespace}/${NAME}`, value);
const read = (origin: string, fresh = false) => credentials.read(namespace, NAME, origin, fresh);
const readCold = (origin: string) => admin.instance().credentials.read(namespace, NAME, origin);
const problem = (text: string) => ({ problem: expect.stringContaining(text) });
const fix = () => `agent-reach secrets set ${NAME} --namespace ${namespace}`;

test('a secret that is not set is a warning at apply, and a problem for a call', async () => {
  expect(await point(A)).toMatchObject({ published: true, warnings: [expect.stringContaining(fix())] });
  expect(await read(A)).toEqual(problem(fix()));
});

test('setting a secret binds it to the origins that use it', async () => {
  await point(`${A}/v1`, { fallback_urls: ['https://B.example.com:443/v1'] });
  expect(await set('one')).toMatchObject({ name: NAME, origins: [A, B], set_by: 'admin' });
  expect([await read(A), await read(B)]).toEqual([{ value: 'one' }, { value: 'one' }]);
  for (const other of ['http://a.example.com', `${A}:8443`]) expect(await read(other)).toEqual(problem('not bound'));
  expect(await credentials.read('default', NAME, A)).toEqual(problem('not set'));
});

test('a secret that nothing uses yet is bound by the first publish that does', async () => {
  expect((await set('one')).origins).toEqual([]);
  expect(await readCold(A)).toEqual(problem('not bound'));
  expect((await point(A)).warnings).toEqual([]);
  expect(await readCold(A)).toEqual({ value: 'one' });
});

test('a first publish cut short before it bound the secret still counts as the first', async () => {
  await set('one');
  admin.aws.meddle = async ({ operation }, forward) => (operation === 'UpdateItem' ? OUTAGE : forward());
  expect(await refusal(point(A))).toMatchObject({ status: 503 });
  admin.aws.meddle = undefined;
  await point(B);
  expect(await readCold(B)).toEqual(problem('not bound'));
});

test('a secret set during the first publish that uses it is bound', async () => {
  admin.aws.meddle = async ({ operation }, forward) => {
    if (operation === 'CreateSecret') await point(A);
    return forward();
  };
  expect((await set('one')).origins).toEqual([A]);
});

test('pointing a secret elsewhere, by publish or rollback, takes setting it again', async () => {
  await point(A);
  await set('one');
  for (const moved of [await point(A, { fallback_urls: [B] }), await point(B)]) {
    expect(moved).toMatchObject({ published: true, warnings: [expect.stringContaining(fix())] });
  }
  expect(await read(B)).toEqual(problem(`not bound to ${B}`));
  await set('two');
  passTime(5000);
  expect(await read(B)).toEqual({ value: 'two' });
  expect((await admin.client.rollback({ namespace, revision: 1 })).warnings).toEqual([expect.stringContaining(A)]);
  expect(await read(A)).toEqual(problem('not bound'));
});

test('naming the next origin beforehand allows a move without downtime', async () => {
  await point(A);
  expect((await set('one', [`${B}/v2`])).origins).toEqual([A, B]);
  expect((await point(B)).warnings).toEqual([]);
});

test('a secret that is only in Secrets Manager is not used, even after a publish', async () => {
  await rotate('planted');
  expect((await point(A)).warnings).toHaveLength(1);
  expect(await read(A)).toEqual(problem('not set'));
});

test('a warm read makes no request, and an outside rotation holds in about a minute', async () => {
  stopTime();
  await point(A);
  await set('one');
  await read(A);
  await rotate('two');
  expect(await admin.callsDuring(() => read(A))).toEqual([]);
  passTime(5000);
  expect(await admin.callsDuring(() => read(A))).toMatchObject([{ operation: 'GetItem' }]);
  passTime(60_000);
  expect(await read(A)).toEqual({ value: 'two' });
});

test('a fresh read sees a rotation at once, and a flood of them is one read', async () => {
  stopTime();
  await point(A);
  await set('one');
  passTime(600_000);
  await read(A);
  await rotate('two');
  const calls = await admin.callsDuring(async () => {
    const values = await Promise.all(Array.from({ length: 20 }, () => read(A, true)));
    expect([...values, await read(A, true)]).toEqual(Array(21).fill({ value: 'two' }));
  });
  expect(calls.map(({ operation }) => operation)).toEqual(['GetItem', 'GetSecretValue']);
});

test('an old value never meets a new binding, even while Secrets Manager still calls it current', async () => {
  await point(A);
  await set('old');
  const stale = await admin.secrets.readVersion(`${admin.setting('secretPrefix')}${namespace}/${NAME}`);
  await read(A);
  await point(B);
  await set('new');
  admin.aws.meddle = async ({ operation, input }, forward) => {
    if (operation !== 'GetSecretValue') return forward();
    const { status, body } = await forward({ VersionId: stale.version, ...input });
    return { status, body: { ...body, CreatedDate: body.VersionId === stale.version ? 1 : 2 } };
  };
  passTime(5000);
  expect([await read(B), await read(B, true), await readCold(B)]).toEqual(Array(3).fill({ value: 'new' }));
});

test('a value that could not be stored changes no binding', async () => {
  await point(A);
  await set('old');
  admin.aws.meddle = async ({ operation }, forward) => (operation === 'PutSecretValue' ? OUTAGE : forward());
  expect(await refusal(set('new', [B]))).toMatchObject({ status: 503 });
  expect(await readCold(B)).toEqual(problem('not bound'));
});

test("of two people setting a secret at once, one's value and origins stand together", async () => {
  await set('first');
  admin.aws.meddle = async ({ operation }, forward) => {
    if (operation !== 'PutItem') return forward();
    admin.aws.meddle = undefined;
    await set('for b', [B]);
    return forward();
  };
  await set('for a', [A]);
  passTime(600_000);
  expect([await read(A), await read(B)]).toEqual([{ value: 'for a' }, problem('not bound')]);
});

test('two people may create one secret at once', async () => {
  admin.aws.meddle = async ({ operation }, forward) => {
    if (operation !== 'CreateSecret') return forward();
    admin.aws.meddle = undefined;
    await set('theirs', [A]);
    return forward();
  };
  await set('ours', [A]);
  expect(await read(A)).toEqual({ value: 'ours' });
});

test('an outage is an error, not a secret that is not set', async () => {
  await set('one', [A]);
  admin.aws.meddle = async ({ operation }, forward) => (operation === 'GetSecretValue' ? OUTAGE : forward());
  await expect(read(A)).rejects.toThrow();
});
