import { describe, expect, test } from 'vitest';
import { alarms, respond, tally, times, useGateway } from './support.ts';

const world = useGateway();
const approval = { when: 'params.amount > 500', reason: '${params.amount} is a large refund.' };

test('only a call that meets the condition, or cannot be judged by it, waits', async () => {
  const { call, system } = await world.scene({ put: { approval } });
  expect((await call('put', { amount: 500 })).status).toBe(200);
  const { status, body } = await call('put', { amount: 501 });
  expect([status, body.status, body.approval.reason]).toEqual([202, 'awaiting_approval', '501 is a large refund.']);
  expect((await call('put', {})).body.status).toBe('awaiting_approval');
  expect((await call('put', { amount: 501 })).body.error.code).toBe('duplicate');
  expect(system.requests).toHaveLength(1);
});

test('the approver is told, and sees who asked, why, and exactly what then goes out', async () => {
  const notify = { ability_id: '@tell', params: { text: '${action.id} is ${action.status}: ${action.intent}' } };
  const abilities = {
    tell: { permission: 'ops' },
    put: { approval, notify, action_template: { body: { cents: '${params.amount * 100}' } } },
  };
  const { call, get, newKey, decide, reaches, sent, agent, system, publish } = await world.scene(abilities);
  const { action_id } = (
    await call('put', { amount: 600 }, { intent: 'Broken kettle', headers: { 'reach-user': 'u1' } })
  ).body;
  await expect
    .poll(() => sent('tell').map(({ body }) => body.text))
    .toEqual([`${action_id} is awaiting_approval: Broken kettle`]);

  const approver = await newKey({ role: 'approver', name: 'finance' });
  const [shown] = (await get('/v1/actions?status=awaiting_approval', approver)).body.actions;
  expect(shown).toMatchObject({
    action_id,
    caller: { name: agent, user: 'u1' },
    intent: 'Broken kettle',
    params: { amount: 600 },
  });
  expect(shown.request).toMatchObject({ method: 'POST', url: `${system.url}/put`, body: { cents: 60_000 } });

  await publish({ put: { action_template: { path: '/changed' } } }, { base_url: `${system.url}/moved` });
  expect((await decide(action_id, 'approve', approver, { comment: 'Seen the photo' })).status).toBe(200);
  expect((await reaches(action_id, 'succeeded')).decisions).toMatchObject([
    { decision: 'approve', by: 'finance', comment: 'Seen the photo' },
  ]);
  expect(sent('put').map(({ body }) => body)).toEqual([shown.request.body]);
});

test('ten approvals at once, on instances that never saw the call, have one effect', async () => {
  const { call, reaches, system } = await world.scene({ put: { approval: true } });
  const first = await world.gateway.instance();
  const { action_id } = (await call('put', {}, { via: first })).body;
  await first.stop();
  const gateways = [await world.gateway.instance(), await world.gateway.instance()];
  const answers = await times(10, (n) => gateways[n % 2].request('POST', `/v1/actions/${action_id}/approve`));
  expect(tally(answers.map(({ status }) => status))).toEqual({ 200: 1, 409: 9 });
  await reaches(action_id, 'succeeded');
  expect(system.requests).toHaveLength(1);
  await Promise.all(gateways.map((gateway) => gateway.stop()));
});

test('of approve and cancel at once, the outcome follows the answers', async () => {
  const { call, decide, reaches, system, key } = await world.scene({ put: { approval: true } });
  await times(10, async (n) => {
    const { action_id } = (await call('put', { n })).body;
    const [approved, cancelled] = await Promise.all([decide(action_id, 'approve'), decide(action_id, 'cancel', key)]);
    expect([approved.status, cancelled.status]).toContain(200);
    await reaches(action_id, cancelled.status === 200 ? 'cancelled' : 'succeeded');
    expect(system.requests.filter(({ body }) => body.n === n)).toHaveLength(cancelled.status === 200 ? 0 : 1);
  });
});

test('a rejected or expired action never runs, and a repeat says so', async () => {
  const { call, decide, reaches, system } = await world.scene({
    put: { approval: true },
    brief: { approval: { expires_in: '1s' } },
  });
  const rejected = (await call('put', {}, { idempotency_key: 'r' })).body.action_id;
  const expired = (await call('brief', {}, { idempotency_key: 'e' })).body.action_id;
  expect((await decide(rejected, 'reject', undefined, { comment: 'Not ours.' })).body.summary).toContain('Not ours.');
  await reaches(expired, 'expired');
  for (const id of [rejected, expired]) expect((await decide(id, 'approve')).body.error.code).toBe('conflict');
  const repeats = [await call('put', {}, { idempotency_key: 'r' }), await call('brief', {}, { idempotency_key: 'e' })];
  expect(repeats.map(({ status, body }) => [status, body.status])).toEqual([
    [409, 'rejected'],
    [409, 'expired'],
  ]);
  expect(system.requests).toEqual([]);
});

test('nobody approves their own request, or without the permission', async () => {
  const { call, decide, newKey, key, id } = await world.scene({ put: { approval: { permission: 'finance:approve' } } });
  const grants = ['finance:approve', `ability:${id('put')}`];
  const asker = await newKey({ role: 'approver', grants, asserts_users: true });
  const { action_id } = (await call('put', {}, { key: asker, headers: { 'reach-user': 'User-7' } })).body;
  const approveAs = async (fields) =>
    (await decide(action_id, 'approve', await newKey({ role: 'approver', grants, ...fields }))).status;
  expect((await decide(action_id, 'approve', asker)).status).toBe(403);
  expect(await approveAs({ name: 'user-7' })).toBe(403);
  expect(await approveAs({ grants: grants.slice(1) })).toBe(403);
  expect(await approveAs({ tenant: 'other' })).toBe(404);
  expect(await approveAs({ role: 'agent' })).toBe(404);
  expect(await approveAs({ grants: grants.slice(0, 1) })).toBe(200);

  const own = (await call('put')).body.action_id;
  for (const verb of ['approve', 'reject', 'retry', 'resolve']) expect((await decide(own, verb, key)).status).toBe(403);
  const admins = (await call('put', {}, { key: world.gateway.adminKey })).body.action_id;
  expect((await decide(admins, 'approve')).status).toBe(403);
});

describe('after approval', () => {
  test('checks run again', async () => {
    let paid = true;
    const put = {
      approval: true,
      checks: [{ ability_id: '@order', require: 'output.paid', reason: 'The order is not paid.' }],
    };
    const { call, decide, reaches, sent } = await world.scene({ order: { effect: 'read' }, put }, () => ({ paid }));
    const { action_id } = (await call('put')).body;
    paid = false;
    await decide(action_id, 'approve');
    expect(await reaches(action_id, 'failed')).toMatchObject({
      summary: expect.stringContaining('not paid'),
      error: { code: 'policy_denied' },
    });
    expect(sent('put')).toEqual([]);
  });

  test('the caller must still hold the permission', async () => {
    const { call, decide, reaches, system, agent } = await world.scene({ put: { approval: true } });
    const { action_id } = (await call('put')).body;
    await world.gateway.client.revokeKey(agent);
    await decide(action_id, 'approve');
    expect((await reaches(action_id, 'failed')).error.code).toBe('forbidden');
    expect(system.requests).toEqual([]);
  });

  test('a write that fails raises an alarm', async () => {
    const { call, decide, reaches } = await world.scene({ put: { approval: true } }, (_request, response) =>
      respond(response, 400),
    );
    const { action_id } = (await call('put')).body;
    await decide(action_id, 'approve');
    await reaches(action_id, 'failed');
    await expect.poll(() => alarms(world.gateway, action_id)).toEqual(['ApprovedWriteFailed']);
  });
});
