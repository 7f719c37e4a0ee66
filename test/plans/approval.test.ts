import { describe, expect, it } from 'vitest';
import { useGateway } from '../e2e/support.ts';
import { statusesOf, step, undoable } from '../workflows/support.ts';
import { loop, planScene } from './support.ts';

const world = useGateway();
const start = planScene(world);
const one = (id, n = 1, fields = {}) => step(id, { params: { n }, ...fields });
const keysOf = ({ approval }) => approval.requests.map((request) => request.step);

describe("a plan's approval", () => {
  it("needs each listed item's permission, and the highest count", async () => {
    const scene = await start({
      ...undoable('pack', { approval: { permission: 'approve:pack' } }),
      ...undoable('pay', { approval: { permission: 'approve:pay', count: 2 } }),
    });
    const steps = [{ id: 'each', for_each: '[1, 2]', steps: [one('pack', '${item}'), one('pay', '${item}')] }];
    const asked = await scene.runs(steps, 'awaiting_approval');
    expect(keysOf(asked)).toEqual(['pack[0]', 'pay[0]', 'pack[1]', 'pay[1]']);
    const approver = (...grants) => scene.newKey({ role: 'approver', grants });
    const half = await approver('approve:pack');
    expect((await scene.decide(asked.action_id, 'approve', half)).status).toBe(403);
    const seen = (await scene.get(`/v1/actions/${asked.action_id}`, half)).body.approval.requests;
    expect(seen.map(({ params }) => params?.n)).toEqual([1, undefined, 2, undefined]);

    const [first, second] = [await approver('approve:*'), await approver('approve:*')];
    const signed = await scene.decide(asked.action_id, 'approve', first);
    expect(signed.body).toMatchObject({ status: 'awaiting_approval', approval: { count: 2, remaining: 1 } });
    await scene.decide(asked.action_id, 'approve', second);
    const done = await scene.reaches(asked.action_id, 'succeeded');
    expect(scene.effects).toEqual(['pack1', 'pay1', 'pack2', 'pay2']);
    expect((await scene.get(`/v1/actions/${done.steps['pay[1]'].action_id}`)).body.decisions).toHaveLength(2);
  });

  it('is asked once for a loop whose writes depend on a read of each item', async () => {
    const scene = await start({
      get: { effect: 'read', output: { n: '${params.n * 10}' } },
      ...undoable('pack', { approval: true }),
    });
    const inner = [one('get', '${item}'), one('pack', '${steps.get.output.n}', { when: 'steps.get.output.n != 20' })];
    const asked = await scene.runs([{ id: 'each', for_each: '[1, 2, 3]', steps: inner }], 'awaiting_approval');
    expect(asked.approval.requests.map(({ params }) => params.n)).toEqual([10, 30]);
    await scene.decide(asked.action_id, 'approve');
    await scene.reaches(asked.action_id, 'succeeded');
  });

  it('says which other items of its loop would be refused', async () => {
    const deny = [{ when: 'params.n == 2', reason: 'Never 2.' }];
    const scene = await start({
      list: { effect: 'read', output: { items: [0, 1, 2] } },
      ...undoable('pack', { approval: { when: 'params.n > 0' }, deny }),
    });
    const steps = [step('list'), loop('pack', 0, { for_each: 'steps.list.output.items' })];
    const asked = await scene.runs(steps, 'awaiting_approval');
    expect(keysOf(asked)).toEqual(['pack[1]']);
    expect(asked.approval.reason).toContain('1 more would be refused: pack[2] (policy_denied).');
  });

  it('covers no later request, and refuses a decision about an earlier list', async () => {
    const scene = await start({ ...undoable('pack', { approval: true }), ...undoable('pay', { approval: true }) });
    const first = await scene.runs([loop('pack', 2), one('pay')], 'awaiting_approval');
    const stale = { approval_id: first.approval.id };
    await scene.decide(first.action_id, 'approve', undefined, stale);
    expect(keysOf(await scene.reaches(first.action_id, 'awaiting_approval'))).toEqual(['pay']);
    expect((await scene.decide(first.action_id, 'approve', undefined, stale)).status).toBe(409);
    expect(scene.effects).toEqual(['pack0', 'pack1']);
  });

  it('ends the plan as rejected when nothing was written, and cancels the listed steps', async () => {
    const scene = await start(undoable('pack', { approval: true }));
    const { action_id } = await scene.runs([loop('pack', 2)], 'awaiting_approval');
    const { body: ended } = await scene.decide(action_id, 'reject');
    expect(ended.status).toBe('rejected');
    expect(statusesOf(ended)).toMatchObject({ 'pack[0]': 'cancelled', 'pack[1]': 'cancelled' });
  });

  it('is called off with the plan, which frees the quota that its requests took', async () => {
    const scene = await start(undoable('pack', { approval: true, quota: { max: 2, per: 'day' } }));
    const { action_id } = await scene.runs([loop('pack', 2)], 'awaiting_approval');
    const trial = async () => (await scene.call('pack', { n: 9 }, { dry_run: true })).body.status;
    expect(await trial()).toBe('refused');
    await scene.decide(action_id, 'cancel', scene.key);
    await scene.reaches(action_id, 'cancelled');
    await expect.poll(trial).toBe('dry_run');
  });

  const cancelListed = async (scene, { approval }, key) =>
    scene.decide(approval.requests.find((request) => request.step === key).action_id, 'cancel');

  it('is called off with a listed step that the plan cannot do without, before any more is written', async () => {
    const scene = await start({ ...undoable('hold'), ...undoable('pack', { approval: { when: 'params.n > 0' } }) });
    const asked = await scene.runs([one('hold'), loop('pack', 3)], 'awaiting_approval');
    await cancelListed(scene, asked, 'pack[2]');
    expect((await scene.decide(asked.action_id, 'approve')).status).toBe(409);
    expect((await scene.reaches(asked.action_id, 'compensated')).summary).toContain('step pack[2] was cancelled');
    expect(scene.effects).toEqual(['hold1', 'unhold1']);
  });

  it('is asked again without a cancelled step that has an on_error, and earlier signatures do not count', async () => {
    const scene = await start(undoable('pack', { approval: { count: 2 } }));
    const each = { id: 'each', for_each: '[1, 2]', steps: [one('pack', '${item}', { on_error: [] })] };
    const asked = await scene.runs([each], 'awaiting_approval');
    await scene.decide(asked.action_id, 'approve');
    await cancelListed(scene, asked, 'pack[0]');
    const again = await scene.reaches(asked.action_id, 'awaiting_approval');
    expect([keysOf(again), again.approval.remaining]).toEqual([['pack[1]'], 2]);
    await cancelListed(scene, again, 'pack[1]');
    await scene.reaches(asked.action_id, 'succeeded');
    expect(scene.effects).toEqual([]);
  });

  it('compensates earlier writes when it expires', async () => {
    const scene = await start({ ...undoable('hold'), ...undoable('pay', { approval: { expires_in: '1s' } }) });
    expect(await scene.runs([one('hold'), one('pay')], 'compensated')).toMatchObject({ error: { code: 'expired' } });
    expect(scene.effects).toEqual(['hold1', 'unhold1']);
  });

  it('looks the facts up again, and fails a request that they have changed', async () => {
    let price = 5;
    const checks = [{ id: 'price', ability_id: '@price' }];
    const action_template = { body: { n: '${params.n}', price: '${checks.price.output.price}' } };
    const scene = await start(
      { price: { effect: 'read' }, ...undoable('pay', { approval: true, checks, action_template }) },
      { handle: ({ path }) => (path === '/price' ? { price } : undefined) },
    );
    const asked = await scene.runs([loop('pay', 2)], 'awaiting_approval');
    expect(asked.approval.requests).toMatchObject(Array(2).fill({ facts: [{ output: { price: 5 } }] }));
    price = 6;
    await scene.decide(asked.action_id, 'approve');
    expect((await scene.reaches(asked.action_id, 'failed')).summary).toContain('its request would now differ');
    expect(scene.effects).toEqual([]);
  });

  it('sends one notice, about the plan', async () => {
    const notify = { ability_id: '@tell', params: { about: '${action.id}' } };
    const scene = await start({ tell: { irreversible: true }, ...undoable('pack', { approval: { notify } }) });
    const { action_id } = await scene.runs([loop('pack', 3)], 'awaiting_approval');
    await expect.poll(() => scene.sent('tell').map(({ body }) => body)).toEqual([{ about: action_id }]);
  });

  it('leaves no listed step waiting when the plan does not come to it', async () => {
    const scene = await start(
      { ...undoable('hold'), ...undoable('pay', { approval: true }) },
      { behave: { hold1: 422 } },
    );
    const each = {
      id: 'each',
      for_each: '[1, 2]',
      steps: [one('hold', '${item}'), one('pay', '${item}')],
      on_error: [],
    };
    const asked = await scene.runs([each], 'awaiting_approval');
    await scene.decide(asked.action_id, 'approve');
    await scene.reaches(asked.action_id, 'succeeded');
    expect(scene.effects).toEqual(['hold2', 'pay2']);
    await scene.reaches(asked.approval.requests[0].action_id, 'cancelled');
  });
});
