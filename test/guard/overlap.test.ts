import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { tally, times, useGateway } from '../e2e/support.ts';
import { skip, startMeddler } from '../ledger/support.ts';

/** The guard sends its stages' requests together. These are the faults that this could bring. */

const ALONE = { worker: false, sweeper: false, step: false };
const world = useGateway(ALONE);
beforeEach(() => skip(61_000 - (Date.now() % 60_000)));

const codeOf = ({ body }) => body.error?.code ?? body.status;
const inTask = { task_id: 't' };
const limited = (calls_per_minute, global_calls_per_minute?) => ({
  rate_limit: { calls_per_minute, global_calls_per_minute },
});

/** How many new calls pass, one after another, before one is refused. */
async function roomFor(call: (n: number) => Promise<{ status: number }>): Promise<number> {
  let passed = 0;
  while (passed < 20 && (await call(1000 + passed)).status === 200) passed++;
  return passed;
}

async function troubledInstance() {
  const meddler = await startMeddler(world.gateway.env);
  const env = { AWS_ENDPOINT_URL_DYNAMODB: meddler.env.AWS_ENDPOINT_URL_DYNAMODB };
  const via = await world.gateway.instance({ ...ALONE, env });
  onTestFinished(via.stop);
  return { meddler, via };
}

const about = ({ Key, Item }, kind: string) => (Key ?? Item)?.pk.S.startsWith(`${kind}#`);

test('of several stages that would refuse, the first in the guard does, and no check is made', async () => {
  const { call, newKey, sent, id } = await world.scene({
    look: { effect: 'read' },
    pay: { ...limited(1), quota: { max: 1, per: 'month' }, checks: [{ ability_id: '@look' }] },
  });
  const key = await newKey({ calls_per_minute: 5, calls_per_task: 4 });
  const pay = async (n) => (await call('pay', { n }, { key, ...inTask })).body;
  const seen = [await pay(1), await pay(2)];
  await world.gateway.client.pause({ ability: id('pay') });
  seen.push(await pay(2), await pay(1), await pay(1), await pay(1));
  expect(seen.map((body) => codeOf({ body }))).toEqual([
    'succeeded',
    'rate_limited',
    'paused',
    'duplicate',
    'loop_detected',
    'rate_limited',
  ]);
  expect(seen.at(-1).summary).toContain('5 calls');
  expect([sent('look').length, sent('pay').length]).toEqual([1, 1]);
});

describe('a refused call takes nothing from', () => {
  test("its task, when the key's limit refuses it", async () => {
    const { call, newKey } = await world.scene({ pay: {} });
    const fields = { key: await newKey({ calls_per_minute: 2, calls_per_task: 3 }), ...inTask };
    expect(await roomFor((n) => call('pay', { n }, fields))).toBe(2);
    skip(60_000);
    expect([await call('pay', { n: 1 }, fields), await call('pay', { n: 2 }, fields)].map(codeOf)).toEqual([
      'succeeded',
      'loop_detected',
    ]);
  });

  test("the ability's and the system's limits, when it is paused or a duplicate", async () => {
    const { call, id } = await world.scene({ pay: limited(4) }, undefined, limited(4));
    await call('pay');
    expect(codeOf(await call('pay'))).toBe('duplicate');
    await world.gateway.client.pause({ ability: id('pay') });
    expect(codeOf(await call('pay', { n: 1 }))).toBe('paused');
    await world.gateway.client.resume({ ability: id('pay') });
    expect(await roomFor((n) => call('pay', { n }))).toBe(3);
  });

  test("the system's limit, but for its lookup, when its check refuses it", async () => {
    const pay = { checks: [{ ability_id: '@look', require: 'false' }] };
    const { call } = await world.scene({ look: { effect: 'read' }, pay }, undefined, limited(5));
    expect(codeOf(await call('pay'))).toBe('policy_denied');
    expect(await roomFor((n) => call('look', { n }))).toBe(4);
  });

  test('the other agents, even in a burst on two instances', async () => {
    const { call, newKey } = await world.scene({ pay: limited(5, 8) });
    const gateways = [world.gateway, await world.another()];
    const answers = await times(24, (n) => call('pay', { n }, { via: gateways[n % 2] }));
    expect(tally(answers.map(codeOf))).toEqual({ succeeded: 5, rate_limited: 19 });
    const key = await newKey();
    skip(4000);
    expect(await roomFor((n) => call('pay', { n }, { key }))).toBe(3);
  });
});

test("a replay comes before its task's refusal, and leaves the first call counted", async () => {
  const { call, newKey } = await world.scene({ pay: limited(4) });
  const key = await newKey({ calls_per_task: 1 });
  const repeat = () => call('pay', {}, { key, idempotency_key: 'k', ...inTask });
  await repeat();
  expect((await repeat()).body).toMatchObject({ status: 'succeeded', replayed: true });
  expect(await roomFor((n) => call('pay', { n }, { key }))).toBe(3);
});

test('of identical writes at once, one is sent and charged', async () => {
  const { call, sent } = await world.scene({ pay: { ...limited(60, 100), quota: { max: 9, per: 'month' } } });
  const gateways = [world.gateway, await world.another()];
  const answers = await times(8, (n) => call('pay', {}, { via: gateways[n % 2], ...inTask }));
  expect(tally(answers.map(codeOf))).toEqual({ succeeded: 1, duplicate: 7 });
  expect(sent('pay')).toHaveLength(1);
  expect(await roomFor((n) => call('pay', { n }))).toBe(8);
});

test("a refused write's claim neither holds up its twin nor uses up its made-up key", async () => {
  const { call, id } = await world.scene({ pay: {} });
  const pay = (idempotency_key) => call('pay', {}, { idempotency_key, auto_key: true });
  await world.gateway.client.pause({ ability: id('pay') });
  expect(codeOf(await pay('first'))).toBe('paused');
  await world.gateway.client.resume({ ability: id('pay') });
  expect([await pay('second'), await pay('first')].map(codeOf)).toEqual(['succeeded', 'duplicate']);
});

test.each(['calls', 'claim'])('a lost reply about %s counts the call once, and sends it', async (kind) => {
  const { call, sent } = await world.scene({ pay: limited(3) });
  const { meddler, via } = await troubledInstance();
  let lost = 0;
  meddler.meddle = (_operation, input) => about(input, kind) && lost++ === 0 && 'lose';
  expect(codeOf(await call('pay', {}, { via, ...inTask }))).toBe('succeeded');
  expect([lost > 1, sent('pay').length]).toEqual([true, 1]);
  expect(await roomFor((n) => call('pay', { n }))).toBe(2);
});

test('a call whose task cannot be counted is refused, and gives its limit and its claim back', async () => {
  const { call } = await world.scene({ pay: limited(3) });
  const { meddler, via } = await troubledInstance();
  meddler.meddle = (_operation, input) => about(input, 'task') && 'fail';
  expect(codeOf(await call('pay', { n: 1000 }, { via, ...inTask }))).toBe('system_unavailable');
  expect(await roomFor((n) => call('pay', { n }))).toBe(3);
});

test("a read whose record fails beside its task's note still has its result and its hint", async () => {
  const { call } = await world.scene({ look: { effect: 'read' } });
  const { meddler, via } = await troubledInstance();
  await call('look', {}, inTask);
  meddler.meddle = (_operation, { Item }) => Item?.record && 'fail';
  expect((await call('look', {}, { via, ...inTask })).body).toMatchObject({
    status: 'succeeded',
    hint: expect.any(String),
    warnings: [expect.stringContaining('not in the ledger')],
  });
});

test('what an instance last knew of a key and of pauses decides nothing', async () => {
  const { call, agent, newKey, id, sent } = await world.scene({ pay: {} });
  const [via, key] = [await world.another(), await newKey()];
  await times(2, (n) => call('pay', { n }, n ? { via, key } : { via }));
  await world.gateway.client.revokeKey(agent);
  await world.gateway.client.pause({ ability: id('pay') });
  skip(4000);
  expect([await call('pay', {}, { via }), await call('pay', {}, { via, key })].map(codeOf)).toEqual([
    'unauthenticated',
    'paused',
  ]);
  expect(sent('pay')).toHaveLength(2);
});
