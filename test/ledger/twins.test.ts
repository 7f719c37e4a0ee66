import { expect, test } from 'vitest';
import { DUPLICATE_WINDOW_MS } from '../../lib/ledger/twins.ts';
import { freshLedger, ledgerOn, queued, skip, startMeddler, succeeded } from './support.ts';

const fingerprint = 'refund-of-order-7';
const twin = (fields = {}) => queued({ fingerprint, ...fields });

test('a claim with no record is taken over, and a tombstone keeps its holder from ever running', async () => {
  const { ledger } = await freshLedger();
  const [stalled, rival] = [twin(), twin()];
  expect(await ledger.twins.claim(stalled)).toBeUndefined();
  expect(await ledger.twins.claim(rival)).toBeUndefined();
  expect(await ledger.create(stalled)).toMatchObject({ won: false, action: { status: 'cancelled', attempts: 0 } });
  expect(await ledger.create(rival)).toMatchObject({ won: true });
  expect(await ledger.twins.claim(twin())).toMatchObject({ id: rival.id });
});

test('a holder whose record arrives just before the tombstone keeps its claim', async () => {
  const { env, ledger } = await freshLedger();
  const holder = twin();
  await ledger.twins.claim(holder);
  const meddler = await startMeddler(env);
  meddler.meddle = (_operation, { Item }) => Item?.pk.S === holder.id && ledger.create(holder);
  expect(await ledgerOn(meddler.env).ledger.twins.claim(twin())).toMatchObject({ id: holder.id, status: 'queued' });
});

test('of several who take over from a failed twin at once, one does', async () => {
  const { ledger } = await freshLedger();
  const failed = twin({ status: 'failed', next: undefined });
  await ledger.twins.claim(failed);
  await ledger.create(failed);
  const admit = async (action) => !(await ledger.twins.claim(action)) && (await ledger.create(action)).won;
  const admitted = await Promise.all(Array.from({ length: 6 }, () => admit(twin())));
  expect(admitted.filter(Boolean)).toHaveLength(1);
});

test('a claim whose reply is lost is still its own', async () => {
  const { env, ledger } = await freshLedger();
  const meddler = await startMeddler(env);
  meddler.meddle = () => meddler.operations.length === 1 && 'lose';
  const action = twin();
  expect(await ledgerOn(meddler.env).ledger.twins.claim(action)).toBeUndefined();
  expect(await ledger.create(action)).toMatchObject({ won: true });
});

test('a success blocks its twins for ten minutes from its end, and an unknown action for as long as it lasts', async () => {
  const { ledger } = await freshLedger();
  await ledger.create(succeeded({ fingerprint, created_at: Date.now() - 5 * DUPLICATE_WINDOW_MS }));
  await ledger.create(queued({ fingerprint: 'other', status: 'unknown', doubts: [1] }));
  skip(9 * 60_000);
  await expect.poll(() => ledger.twins.find(fingerprint)).toMatchObject({ status: 'succeeded' });
  skip(2 * 60_000);
  expect(await ledger.twins.find(fingerprint)).toBeUndefined();
  skip(1000 * DUPLICATE_WINDOW_MS);
  await expect.poll(() => ledger.twins.find('other')).toMatchObject({ status: 'unknown' });
});

test('an early claim that a call with the same id relies on can no longer be released', async () => {
  const { ledger } = await freshLedger();
  const action = twin();
  const early = ledger.twins.claimEarly(action.id, fingerprint);
  expect(await early.outcome).toMatchObject({ isHeld: true });
  expect(await ledger.twins.claim(action, fingerprint)).toBeUndefined();
  await early.release();
  await ledger.create(action);
  expect(await ledger.twins.claim(twin(), fingerprint)).toMatchObject({ id: action.id });
});

test('a twin that waits for an early claim goes on when that is released, and cancels nothing', async () => {
  const { env, ledger } = await freshLedger();
  const refused = twin();
  const early = ledger.twins.claimEarly(refused.id, fingerprint);
  await early.outcome;
  const meddler = await startMeddler(env);
  meddler.meddle = (_operation, { Key }) => Key?.pk.S === refused.id && early.release();
  expect(await ledgerOn(meddler.env).ledger.twins.claim(twin(), fingerprint)).toBeUndefined();
  expect(await ledger.get(refused.id)).toBeUndefined();
});

test('of several early claims that meet a failed twin, one takes over', async () => {
  const { ledger } = await freshLedger();
  const failed = twin({ status: 'failed', next: undefined });
  await ledger.twins.claim(failed, fingerprint);
  await ledger.create(failed);
  const rivals = [twin(), twin(), twin()];
  const met = await Promise.all(rivals.map(({ id }) => ledger.twins.claimEarly(id, fingerprint).outcome));
  expect(met).toMatchObject(rivals.map(() => ({ isHeld: false, holder: { id: failed.id } })));
  const admit = async (action, at) =>
    !(await ledger.twins.claim(action, fingerprint, met[at].holder)) && (await ledger.create(action)).won;
  expect((await Promise.all(rivals.map(admit))).filter(Boolean)).toHaveLength(1);
});

test("an early claim neither holds nor releases another's, also one of release 0.1.0 under its own id", async () => {
  const { ledger, table } = await freshLedger();
  const { action } = await ledger.create(twin());
  for (const token of [undefined, 'theirs']) {
    await table.put({ pk: `claim#${fingerprint}`, holder: action.id, token });
    const early = ledger.twins.claimEarly(action.id, fingerprint);
    expect(await early.outcome).toMatchObject({ isHeld: false });
    await early.release();
    expect(await ledger.twins.claim(twin(), fingerprint)).toMatchObject({ id: action.id });
  }
});
