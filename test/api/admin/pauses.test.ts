import pMap from 'p-map';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { ability, passTime, refusal, stopTime, system, useAdmin } from './harness.ts';

const admin = useAdmin();
const write = (id: string) =>
  ability(id, { effect: 'write', action_template: { system: 'orders', method: 'POST', path: '/things' } });
let publisher: typeof admin.client;

beforeAll(async () => {
  await admin.apply([system(), ability('order.get'), write('refund.create')]);
  await admin.apply([system(), ability('stock.get'), write('stock.hold')], { namespace: 'depot' });
  publisher = await admin.clientWith({ role: 'publisher', namespace: 'depot' });
});

afterEach(async () => {
  for (const { by: _, at: __, ...pause } of (await admin.client.listPauses()).pauses) await admin.client.resume(pause);
});

async function held() {
  const { catalog, pauses } = admin.instance();
  const ids = ['order.get', 'refund.create', 'stock.get', 'stock.hold'];
  const holds = await pMap(ids, async (id) => pauses.holding(await catalog.findEntry(id)));
  return ids.filter((_, at) => holds[at]);
}

test.each([
  [{ ability: 'stock.get' }, ['stock.get']],
  [{ system: 'orders' }, ['order.get', 'refund.create']],
  [{ system: 'orders', namespace: 'depot' }, ['stock.get', 'stock.hold']],
  [{ writes: true }, ['refund.create', 'stock.hold']],
  [{ writes: true, namespace: 'default' }, ['refund.create']],
])("the first admin's pause of %j holds %j until it is resumed", async (target, ids) => {
  await admin.client.pause(target);
  expect(await held()).toEqual(ids);
  expect((await admin.client.resume(target)).pauses).toEqual([]);
  expect(await held()).toEqual([]);
});

test('no instance sees a pause lifted before it sees what was published during it', async () => {
  const { catalog, pauses } = admin.instance();
  await admin.client.pause({ ability: 'stock.hold' });
  const before = await catalog.findEntry('stock.hold');
  const deny = [{ when: 'true', reason: 'Not now.' }];
  await admin.apply([system(), { ...write('stock.hold'), deny }], { namespace: 'depot' });
  await admin.client.resume({ ability: 'stock.hold' });
  expect(await pauses.holding(before)).toBeUndefined();
  expect((await catalog.find('stock.hold')).ability.deny).toEqual(deny);
});

test('a pause holds within 5 s with its reason, and costs a warm call nothing', async () => {
  stopTime();
  const { catalog, pauses } = admin.instance();
  const entry = await catalog.findEntry('refund.create');
  expect(await pauses.holding(entry)).toBeUndefined();
  await admin.client.pause({ ability: 'refund.create', reason: '对账中' });
  passTime(5000);
  expect(await pauses.holding(entry)).toEqual({ what: 'ability refund.create', reason: '对账中' });
  expect(await admin.callsDuring(() => pauses.holding(entry))).toEqual([]);
});

test("a publisher's pauses stay in its namespace", async () => {
  await publisher.pause({ writes: true });
  expect(await held()).toEqual(['stock.hold']);
  expect(await refusal(publisher.pause({ ability: 'order.get' }))).toMatchObject({
    status: 404,
    near_matches: [],
  });
  await admin.client.pause({ ability: 'order.get' });
  expect(await refusal(publisher.resume({ ability: 'order.get' }))).toMatchObject({ status: 404 });
  expect((await publisher.listPauses()).pauses).toMatchObject([{ writes: true, namespace: 'depot' }]);
});

test("a publisher sees the first admin's pause of all writes and cannot lift it", async () => {
  await admin.client.pause({ writes: true });
  expect((await publisher.listPauses()).pauses).toMatchObject([{ writes: true, by: 'admin' }]);
  expect(await refusal(publisher.resume({ writes: true }))).toMatchObject({ code: 'forbidden' });
  expect(await held()).toContain('stock.hold');
});

test.each([
  [{ ability: 'refund.craete' }, 'refund.create'],
  [{ system: 'order' }, 'orders'],
  [{ writes: true, namespace: 'dpot' }, 'depot'],
])('pausing %j is refused, suggesting %s', async (target, near) => {
  expect(await refusal(admin.client.pause(target))).toMatchObject({ status: 404, near_matches: [near] });
});

test.each([{}, { writes: false }, { ability: 'order.get', system: 'orders' }])('%j is no pause', async (body) => {
  expect(await refusal(admin.client.pause(body))).toMatchObject({ code: 'malformed_request' });
});

test('resuming what is not paused says what is', async () => {
  await admin.client.pause({ system: 'orders' });
  expect((await refusal(admin.client.resume({ ability: 'order.get' }))).next).toContain('system orders');
});

test('a pause can be lifted after its ability is removed', async () => {
  await admin.apply([system(), ability('gone')], { namespace: 'brief' });
  await admin.client.pause({ ability: 'gone' });
  await admin.client.rollback({ namespace: 'brief', revision: 0 });
  expect((await admin.client.resume({ ability: 'gone' })).pauses).toEqual([]);
});

test('pauses made at once are all kept, up to a limit that never blocks pausing writes', async () => {
  const ids = Array.from({ length: 101 }, (_, at) => `busy.${at}`);
  await admin.apply([system(), ...ids.map((id) => ability(id))], { namespace: 'busy' });
  await pMap(ids.slice(1), (id) => admin.client.pause({ ability: id }), { concurrency: 10 });
  expect(await refusal(admin.client.pause({ ability: 'busy.0' }))).toMatchObject({ code: 'too_large' });
  expect((await admin.client.pause({ writes: true, namespace: 'busy' })).pauses).toHaveLength(101);
});
