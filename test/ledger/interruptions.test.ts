import { expect, test } from 'vitest';
import { ENV } from '../../lib/aws/settings.ts';
import { decodeRecord } from '../../lib/ledger/encoding.ts';
import { alarms, respond, useGateway } from '../e2e/support.ts';
import type { Answer } from '../support/gateway.ts';
import { ledgerOn, skip, startMeddler } from './support.ts';

const world = useGateway({ sweeper: false });

/** A second instance, which reaches DynamoDB through a meddler. */
async function troubledInstance(options = {}) {
  const meddler = await startMeddler(world.gateway.env);
  const env = { AWS_ENDPOINT_URL_DYNAMODB: meddler.env.AWS_ENDPOINT_URL_DYNAMODB };
  return { meddler, via: await world.gateway.instance({ env, worker: false, sweeper: false, ...options }) };
}

const recordIn = ({ Item }) => Item?.record && decodeRecord(Item.record.S ?? Buffer.from(Item.record.B, 'base64'));

test('a late success outranks a person who resolved the action as failed, and raises the alarm', async () => {
  const { call, decide, sent } = await world.scene({ refund: {} });
  const { meddler, via } = await troubledInstance();
  let resolution: Answer | undefined;
  meddler.meddle = async (_operation, input) => {
    const record = recordIn(input);
    if (record?.status !== 'succeeded' || resolution) return;
    skip(10_000);
    resolution = await decide(record.id, 'resolve', undefined, { outcome: 'failed' });
  };
  const { body } = await call('refund', {}, { via, idempotency_key: 'k' });
  expect(resolution.body).toMatchObject({ status: 'failed', error: { code: 'resolved_as_failed' } });
  expect(body).toMatchObject({ status: 'succeeded', output: { id: 'RF-1' }, decisions: [{ outcome: 'failed' }] });
  expect(alarms(via, body.action_id)).toContain('ContradictedResolution');
  expect((await call('refund', {}, { idempotency_key: 'k' })).body).toMatchObject({ status: 'succeeded' });
  expect(sent('refund')).toHaveLength(1);
});

test('a call whose record may have been stored is unknown, and never refused', async () => {
  const { call, sent } = await world.scene({ refund: { delivery: 'async' } });
  const { meddler, via } = await troubledInstance();
  let cutOff = false;
  meddler.meddle = (_operation, input) => {
    if (cutOff) return 'fail';
    cutOff = Boolean(recordIn(input));
    return cutOff && 'lose';
  };
  const { body } = await call('refund', {}, { via, idempotency_key: 'k' });
  expect(body).toMatchObject({ status: 'unknown', error: { next: expect.stringContaining('same idempotency key') } });
  const again = await call('refund', {}, { idempotency_key: 'k' });
  expect(again.body).toMatchObject({ status: 'queued', action_id: body.action_id, replayed: true });
  expect(sent('refund')).toEqual([]);
});

const isCharge = ({ Key }) => Key?.pk.S.startsWith('quota#');
const secondCounter = () => {
  let first: string;
  return (input) => {
    first ??= isCharge(input) ? input.Key.pk.S : undefined;
    return isCharge(input) && input.Key.pk.S !== first;
  };
};

test.each([
  ['a second quota', {}, secondCounter()],
  ["a keyless write's claim", {}, ({ Key, Item }) => (Key ?? Item)?.pk.S.startsWith('claim#')],
  ['a large input', { text: 'x'.repeat(40_000) }, ({ Item }) => Item?.bytes],
])('a call that fails to store %s is refused, and gives its quota back', async (_name, params, fails) => {
  const quota = ['day', 'month'].map((per) => ({ max: 1, per }));
  const { call, sent } = await world.scene({ refund: { quota } });
  const { meddler, via } = await troubledInstance();
  meddler.meddle = (_operation, input) => fails(input) && 'fail';
  const { body } = await call('refund', params, { via });
  expect(body).toMatchObject({ status: 'refused', error: { code: 'system_unavailable' } });
  expect((await call('refund')).body.status).toBe('succeeded');
  expect(sent('refund')).toHaveLength(1);
});

test('a repeat that cannot reach the ledger is told to keep its key, if the key is its own', async () => {
  const { call, sent } = await world.scene({ refund: { quota: [{ max: 5, per: 'day' }] } });
  const { meddler, via } = await troubledInstance();
  await call('refund', {}, { idempotency_key: 'k' });
  meddler.meddle = (_operation, { TableName }) => TableName === world.gateway.env[ENV.ledgerTable] && 'fail';
  const [keyed, keyless] = await Promise.all([
    call('refund', {}, { via, idempotency_key: 'k' }),
    call('refund', {}, { via }),
  ]);
  expect(keyed.body).toMatchObject({ status: 'refused', summary: expect.stringContaining('so keep the key') });
  expect(keyless.body).toMatchObject({ status: 'refused', summary: expect.stringMatching(/sent nothing\.$/) });
  expect(sent('refund')).toHaveLength(1);
});

test('a keyed call whose caller cannot be looked up is told to keep its key too', async () => {
  const { call } = await world.scene({ refund: {} });
  const { meddler, via } = await troubledInstance();
  meddler.meddle = (_operation, { TableName }) => TableName === world.gateway.env[ENV.registryTable] && 'fail';
  const ways = [{ idempotency_key: 'k' }, { headers: { 'idempotency-key': 'k' } }, {}];
  const replies = await Promise.all(ways.map((way) => call('refund', {}, { via, ...way })));
  expect(replies.map(({ body }) => [body.error.code, body.summary.includes('keep the key')])).toEqual(
    [true, true, false].map((told) => ['system_unavailable', told]),
  );
});

test('a call that is held up past its deadline is answered, and left to a worker', async () => {
  const { call, reaches, sent } = await world.scene({ refund: {} });
  // A bundle runs in a thread of its own, whose clock cannot be moved in the middle of a call.
  const { meddler, via } = await troubledInstance({ bundles: '' });
  meddler.meddle = (_operation, input) => recordIn(input)?.writes.length === 1 && skip(30_000);
  const { body } = await call('refund', {}, { via });
  expect(body.status).toBe('queued');
  await reaches(body.action_id, 'succeeded');
  expect(sent('refund')).toHaveLength(1);
});

test('a large output that cannot be stored leaves the write succeeded', async () => {
  const { call } = await world.scene({ refund: {} }, () => ({ id: 'RF-1', receipt: 'x'.repeat(500_000) }));
  const { meddler, via } = await troubledInstance();
  const statuses = [];
  const { ledger } = ledgerOn(world.gateway.env);
  meddler.meddle = async (_operation, { Item }) => {
    if (!Item?.bytes) return undefined;
    statuses.push((await ledger.get(Item.pk.S.split('#')[0])).status);
    return 'fail';
  };
  const { body } = await call('refund', {}, { via });
  expect(body).toMatchObject({ status: 'succeeded', output: { id: 'RF-1' }, truncated: true });
  expect(body.warnings?.join() ?? '').not.toContain('could not record');
  expect(new Set(statuses)).toEqual(new Set(['succeeded']));
});

test("a keyless repeat is a duplicate even when a param holds the action's id", async () => {
  const { call, sent } = await world.scene({ refund: { input: { reference: { type: 'string', from: 'action.id' } } } });
  await call('refund');
  expect((await call('refund')).body).toMatchObject({ error: { code: 'duplicate' } });
  expect(sent('refund')).toHaveLength(1);
});

test("a person's retry is refused however long ago the agent's own repeat succeeded", async () => {
  let calls = 0;
  const { call, decide, sent } = await world.scene({ refund: {} }, (_request, response) =>
    ++calls === 1 ? respond(response, 400) : { id: 'RF-1' },
  );
  const { body: failed } = await call('refund', {}, { idempotency_key: 'first' });
  await call('refund', {}, { idempotency_key: 'second' });
  skip(3_600_000);
  expect((await decide(failed.action_id, 'retry')).body).toMatchObject({ error: { code: 'duplicate' } });
  expect(sent('refund')).toHaveLength(2);
});

test('a write in doubt stays unknown when its caller is revoked before it can be sent again', async () => {
  const { gateway } = world;
  const revoking = async (_request, response) => {
    await gateway.client.revokeKey(agent);
    return respond(response, 503);
  };
  const refund = { delivery: 'async', retry_policy: { max_attempts: 2, backoff_interval_ms: 0 } };
  const { agent, call, sent } = await world.scene({ refund }, revoking, { idempotency_header: 'Idempotency-Key' });
  const { action_id } = (await call('refund')).body;
  const stored = () => ledgerOn(gateway.env).ledger.get(action_id);
  await expect
    .poll(stored)
    .toMatchObject({ trail: expect.arrayContaining([expect.objectContaining({ event: 'stopped' })]) });
  expect(await stored()).toMatchObject({ status: 'unknown' });
  expect(sent('refund')).toHaveLength(1);
});

test('an unknown write is settled by a whole list, and never by a part of one', async () => {
  const paginate = { items: 'response.body.ids', next_params: { page: '${response.body.next}' }, max_pages: 2 };
  const list = { effect: 'read', input: { page: { type: 'integer' } }, paginate };
  const by = (ability_id) => ({ reconcile: { ability_id, landed_when: '"A" in output.ids && !("B" in output.ids)' } });
  const pages = { '/short': { ids: ['A'] }, '/long': { ids: ['A'], next: 2 } };
  const { call, reaches, get } = await world.scene(
    { short: list, long: list, proved: by('@short'), doubted: by('@long') },
    ({ path }, response) => respond(response, pages[path] ? 200 : 500, pages[path]),
  );
  const [proved, doubted] = [(await call('proved')).body, (await call('doubted')).body];
  await reaches(proved.action_id, 'succeeded');
  const stored = () => ledgerOn(world.gateway.env).ledger.get(doubted.action_id);
  await expect.poll(async () => (await stored()).probes).toBeGreaterThan(0);
  expect((await get(`/v1/actions/${doubted.action_id}`)).body.status).toBe('unknown');
});
