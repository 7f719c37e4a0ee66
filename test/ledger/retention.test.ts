import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { ENV } from '../../lib/aws/settings.ts';
import { respond, useGateway } from '../e2e/support.ts';
import { DAY, freshLedger, ledgerOn, queued, skip, succeeded } from './support.ts';

const world = useGateway({ env: { [ENV.retentionDays]: '7' } });

test('a finished action is gone when its time is up, though DynamoDB still has it, and its id is free', async () => {
  const { ledger, table } = await freshLedger();
  const { action } = await ledger.create(succeeded({ created_at: Date.now() - 50 * DAY }));
  skip(89 * DAY);
  expect(await ledger.create(queued({ id: action.id }))).toMatchObject({ won: false });
  skip(2 * DAY);
  expect(await table.get({ pk: action.id })).toBeDefined();
  expect(await ledger.get(action.id)).toBeUndefined();
  expect(await ledger.getMany([action.id])).toEqual([]);
  expect(await ledger.create(queued({ id: action.id }))).toMatchObject({ won: true });
});

test('an unfinished action, or one that owes a chore, has no TTL and outlasts any retention', async () => {
  const { ledger, table } = await freshLedger();
  const actions = [queued(), succeeded({ chores: [{ kind: 'callback', id: 'c', at: Date.now() }] })];
  for (const action of actions) await ledger.create(action);
  skip(1000 * DAY);
  for (const { id } of actions) {
    expect(await table.get({ pk: id })).not.toHaveProperty('expires');
    expect(await ledger.get(id)).toMatchObject({ id });
  }
});

test("a large input's parts last as long as the action waits, and then for the retention", async () => {
  const { ledger, table } = ledgerOn(world.gateway.env);
  const { call, decide } = await world.scene({ send: { approval: { expires_in: '30d' } } });
  const text = randomBytes(450_000).toString('base64');
  const { action_id } = (await call('send', { text })).body;
  const action = await ledger.get(action_id);
  const { parts, count } = action.input;
  const expiries = async () =>
    (await table.getMany(Array.from({ length: count }, (_, n) => ({ pk: `${parts}#${n}` })))).map(
      (item) => item.expires,
    );
  expect(await expiries()).toEqual([undefined, undefined]);

  skip(20 * DAY);
  expect((await ledger.parts.inputOf(action)).request).toContain(text);
  await decide(action_id, 'reject');
  await expect.poll(expiries).toEqual([expect.any(Number), expect.any(Number)]);
  skip(6 * DAY);
  expect((await ledger.parts.inputOf(action)).request).toContain(text);
  skip(2 * DAY);
  await expect(ledger.parts.inputOf(action)).rejects.toThrow('no longer stored');
});

test('the large input of a write that ends at once outlasts its record, with no further write', async () => {
  const { ledger, table } = ledgerOn(world.gateway.env);
  const { call } = await world.scene({ send: {} });
  const { action_id } = (await call('send', { text: 'x'.repeat(40_000) })).body;
  const { input, writes, chores } = await ledger.get(action_id);
  expect([writes.length, chores]).toEqual([2, undefined]);
  const [record, part] = await Promise.all([action_id, `${input.parts}#0`].map((pk) => table.get({ pk })));
  expect(part.expires - record.expires).toBeGreaterThanOrEqual(0);
  expect(part.expires - record.expires).toBeLessThanOrEqual(3601);
});

test('the large input of a write that is left in doubt does not expire', async () => {
  const { ledger, table } = ledgerOn(world.gateway.env);
  const { call } = await world.scene({ send: {} }, (_, response) => respond(response, 500, {}));
  const { action_id, status } = (await call('send', { text: 'x'.repeat(40_000) })).body;
  expect(status).toBe('unknown');
  const { input } = await ledger.get(action_id);
  expect(await table.get({ pk: `${input.parts}#0` })).not.toHaveProperty('expires');
});

test("a key that is used again after its retention does not inherit the first action's undo", async () => {
  const { call, decide, sent } = await world.scene({ book: { undo: { ability_id: '@release' } }, release: {} });
  const book = async () => (await call('book', {}, { idempotency_key: 'room-12' })).body;
  const { action_id } = await book();
  skip(5 * DAY);
  await decide(action_id, 'undo');
  skip(3 * DAY);
  expect(await book()).toMatchObject({ action_id, replayed: false });
  expect((await decide(action_id, 'undo')).body).toMatchObject({ status: 'succeeded', replayed: false });
  expect(sent('release')).toHaveLength(2);
});
