import { beforeAll, describe, expect, it } from 'vitest';
import { MASK } from '../../lib/contract/catalog/redaction.ts';
import { LIMITS } from '../../lib/contract/limits.ts';
import { useGateway } from '../e2e/support.ts';
import { step, undoable } from '../workflows/support.ts';
import { loop, planScene } from './support.ts';

const world = useGateway();
const start = planScene(world);
const input = { n: { type: 'integer', required: true } };
const one = (id, n = 1, fields = {}) => step(id, { params: { n }, ...fields });
let scene: Awaited<ReturnType<typeof start>>;

beforeAll(async () => {
  scene = await start({
    ...undoable('pay', { input, output: { receipt: '${response.body.id}' } }),
    ...undoable('pack', { approval: { when: 'params.n == 2' }, deny: [{ when: 'params.n == 3', reason: 'Never 3.' }] }),
    list: { effect: 'read', output: { items: [1, 2, 3] } },
    mail: { irreversible: true },
    poke: {},
    ...undoable('post', { input, on_failure: [{ fallback: '@mail' }] }),
    ...undoable('spend', { quota: { sum: 'params.n', max: 5, per: 'day' } }),
    audit: { effect: 'read', approval: true },
    vault: { effect: 'read', input: { combination: { type: 'string', required: true } }, output: { gold: 1 } },
  });
});

describe("a plan's check", () => {
  it('refuses a reference that would be sent as text', async () => {
    const steps = [
      step('list'),
      loop('poke', 0, { for_each: 'steps.list.output.items', params: { n: 'item.id', kind: 'item' } }),
      one('mail', 'item.pdf'),
    ];
    const { body } = await scene.send({ steps, output: { all: 'steps.list.output' } });
    expect(body.error.fields.map(({ path }) => path)).toEqual(['steps[1].params.n', 'output.all']);
    expect(body.summary).toContain('write ${item.id} for the value');
  });

  it('names every problem at once, and runs nothing', async () => {
    const steps = [
      one('poke'),
      { id: 'a', ability_id: '@pya', wehn: 'true' },
      { id: 'b', ability_id: '@pay', params: { m: 1 } },
      { id: 'c', ability_id: '@pay', params: { n: 'one' } },
      { id: 'd', ability_id: '@pay', params: { n: '${steps.e.output.n + steps.c.output.reciept}' } },
      { id: 'e', wait: '1s', when: '1 +' },
    ];
    const { status, body } = await scene.send(steps);
    expect(status).toBe(400);
    const said = body.error.fields.map(({ path, problem }) => `${path} ${problem}`).join('\n');
    for (const words of [
      'steps[1].wehn is not a known key; did you mean when?',
      `which is no ability; did you mean ${scene.id('pay')}`,
      'steps[2].params.m is not a param',
      'steps[3].params.n must be',
      'uses steps.e, which has not run yet',
      'did you mean steps.c.output.receipt?',
      'steps[5].when is not a valid expression',
    ])
      expect(said).toContain(words);
    expect(scene.sent('poke')).toEqual([]);
  });

  it.each(['caller.claims', 'context.token', 'params.steps', 'action.id', 'history.tags', 'response.body'])(
    'refuses an expression that reads %s',
    async (name) => {
      const { body } = await scene.send({ steps: [one('poke', `\${${name}}`)], output: `\${${name}}` });
      expect(body.error.fields.map(({ path }) => path)).toEqual(['steps[0].params.n', 'output']);
    },
  );

  it('is forbidden for one step without a grant, and says nothing of that ability', async () => {
    const key = await scene.newKey({ grants: scene.grantsOf('poke') });
    const steps = [one('poke'), step('vault', { params: { combinaton: 1 } }), { id: 'x', ability_id: '@valut' }];
    const { status, body } = await scene.send({ steps, output: '${steps.vault.output.glod}' }, key);
    expect([status, body.error.code]).toEqual([403, 'forbidden']);
    expect(JSON.stringify(body)).not.toMatch(/combination|gold|did you mean [^"]*vault/);
  });

  it('is forbidden when its caller may run a step but not its undo', async () => {
    const key = await scene.newKey({ grants: scene.grantsOf('pay') });
    const { status, body } = await scene.send([one('pay')], key);
    expect([status, body.error.permission]).toEqual([403, `ability:${scene.id('unpay')}`]);
  });

  it('names a write that has no undo beforehand', async () => {
    const { body } = await scene.send([one('pay', 7), one('mail'), one('poke')]);
    expect(body.warnings).toEqual([expect.stringContaining(`fails later: ${scene.id('mail')}, ${scene.id('poke')}.`)]);
  });

  it('refuses a plan that is too large, too long or too deep', async () => {
    expect((await scene.send([one('poke', 'x'.repeat(LIMITS.planBytes))])).status).toBe(413);
    const long = Array.from({ length: LIMITS.steps + 1 }, (_, n) => one('poke', n, { id: `s${n}` }));
    expect((await scene.send(long)).body.summary).toContain('has 1001 steps; the limit is 1000');
    const nested = (depth) =>
      depth === 0
        ? one('list', 0, { params: {} })
        : { id: `g${depth}`, parallel: [[nested(depth - 1)], [{ wait: '1ms' }]] };
    expect((await scene.send([nested(LIMITS.planDepth + 1)])).body.summary).toContain('more than 4 deep');
    await scene.runs([nested(LIMITS.planDepth)], 'succeeded');
  });
});

describe("a plan's check of deny rules", () => {
  let own: typeof scene;
  const pathsOf = async (plan) => (await own.send(plan)).body.error?.fields.map(({ path }) => path);

  beforeAll(async () => {
    const optional = { type: 'string' };
    const secret = { type: 'string', sensitive: true };
    own = await start({
      get: { effect: 'read', output: { n: 1 } },
      mail: { irreversible: true },
      pay: {
        input: { ...input, to: optional, unit: { type: 'string', default: 'EUR' } },
        deny: [{ when: "params.n > 5 && params.unit == 'EUR'", reason: '${params.n} is too much.' }],
      },
      later: { deny: [{ when: "!('seen' in history.tags)" }] },
      look: { effect: 'read', tags: ['seen'] },
      login: { input: { secret }, deny: [{ when: 'true', reason: 'Not with ${params.secret}.' }] },
      ship: { deny: [{ when: "context.region != 'EU'" }] },
      wipe: {},
    });
    const policy = (name, id, mode) => ({
      policy: `${own.name}-${name}`,
      applies_to: `ability.id == '${own.id(id)}'`,
      deny: [{ when: 'params.n == 1', reason: 'Never 1.' }],
      mode,
    });
    await world.gateway.apply(JSON.stringify([policy('on', 'wipe', 'enforce'), policy('off', 'pay', 'observe')]));
  });

  it('refuses the plan before an earlier write is made, and names each rule', async () => {
    const { status, body } = await own.send([one('mail'), one('wipe'), one('pay', 6)]);
    expect([status, body.error.code, body.error.policy]).toEqual([403, 'policy_denied', `${own.name}-on`]);
    expect(body.error.fields).toEqual([
      { path: 'steps[1]', problem: `would be refused: Policy ${own.name}-on: Never 1` },
      { path: 'steps[2]', problem: 'would be refused: 6 is too much' },
    ]);
    expect(own.sent('mail')).toEqual([]);
  });

  it('judges a rule that reads none of the params that come from earlier steps', async () => {
    const pay = step('pay', { params: { n: '${2 * 3}', to: '${string(steps.get.output.n)}' } });
    expect(await pathsOf([step('get'), { id: 'both', parallel: [[pay], [one('mail')]] }])).toEqual([
      'steps[1].parallel[0][0]',
    ]);
  });

  it('judges each item of a list that is written out', async () => {
    const { body } = await own.send([{ id: 'each', for_each: '[1, 7, 8]', steps: [one('pay', '${item}')] }]);
    expect(body.error.fields).toEqual([
      { path: 'steps[0].steps[0]', problem: 'would be refused at index 1: 7 is too much' },
    ]);
  });

  it("goes by the task's context", async () => {
    const { gateway } = world;
    for (const region of ['EU', 'US'])
      await gateway.request('PUT', `/v1/tasks/${region}/context`, { key: own.key, body: { region } });
    expect(await pathsOf({ steps: [one('ship')], task_id: 'US' })).toEqual(['steps[0]']);
    await own.runs({ steps: [one('ship')], task_id: 'EU' }, 'succeeded');
  });

  it('does not quote a sensitive param', async () => {
    const { body } = await own.send([step('login', { params: { secret: 'hunter2-secret' } })]);
    expect(body.summary).toContain(`Not with ${MASK}.`);
    expect(JSON.stringify([body, await own.get(`/v1/actions/${body.action_id}/trail`)])).not.toContain('hunter2');
  });

  it('leaves to its turn a step that is skipped, has an on_error, or is judged by what happens before it', async () => {
    const steps = [
      step('get'),
      step('look'),
      one('later'),
      one('pay', '${steps.get.output.n}'),
      { id: 'each', for_each: '[2, 7]', steps: [one('pay', '${item}', { id: 'small', when: 'item < 5' })] },
      { id: 'group', steps: [one('wipe')], on_error: [] },
    ];
    await own.runs({ steps, task_id: 'turns' }, 'succeeded');
  });
});

describe("a plan's dry run", () => {
  it('says that its output is made from a part of a list, or lacks a field that not everyone may see', async () => {
    const own = await start(
      { page: { effect: 'read', visible_to: { pay: 'hr:pay' } } },
      { handle: () => ({ items: [1, 2], has_more: true, pay: 7 }) },
    );
    const key = await own.newKey({ grants: [...own.grantsOf('page'), 'hr:pay'] });
    const output = { sum: '${steps.page.output.items.sum()}', pay: '${steps.page.output.pay}' };
    const { body } = await own.send({ steps: [step('page')], output, dry_run: true }, key);
    expect(body.output).toEqual({ sum: 3 });
    expect(body.more.reason).toContain('Step page read only a part');
    expect(body.warnings).toEqual([expect.stringContaining('as anyone may see')]);
  });

  it('says when writes that each fit a quota exceed it together', async () => {
    const summaryFor = async (for_each) =>
      (await scene.send({ steps: [loop('spend', 0, { for_each })], dry_run: true })).body.summary;
    expect(await summaryFor('[2, 3]')).not.toContain('quota');
    expect(await summaryFor('[2, 4]')).toContain('Together they exceed a quota');
  });

  it('names a write whose fallback has no undo', async () => {
    const { body } = await scene.send({ steps: [one('post')], dry_run: true });
    expect(body.writes).toMatchObject([{ step: 'post', no_undo: true }]);
  });

  it('does not count a read that it left for approval', async () => {
    const { body } = await scene.send({ steps: [step('audit')], dry_run: true });
    expect(body.summary).toContain('It made 0 reads');
  });

  it('makes its reads as real actions, and shows what would become of each write', async () => {
    const steps = [
      step('list'),
      loop('pack', 0, { for_each: 'steps.list.output.items' }),
      one('mail', '${steps.pack.output[0].n}'),
    ];
    const { status, body } = await scene.send({ steps, dry_run: true, output: '${steps.list.output.items.size()}' });
    expect([status, body.status, body.output]).toEqual([200, 'dry_run', 3]);
    expect(body.writes).toMatchObject([
      { step: 'pack[0]', status: 'dry_run', params: { n: 1 }, request: { body: { n: 1 } } },
      { step: 'pack[1]', status: 'awaiting_approval' },
      { step: 'pack[2]', status: 'refused', reason: 'Never 3.' },
      { step: 'mail', status: 'pending', no_undo: true },
    ]);
    expect((await scene.get(`/v1/actions/${body.steps.list.action_id}`)).body.status).toBe('succeeded');
    expect((await scene.get(`/v1/actions/${body.action_id}/trail`)).status).toBe(200);
    expect(scene.sent('pack')).toEqual([]);
  });
});
