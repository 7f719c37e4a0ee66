import { expect, test } from 'vitest';
import { ability, messagesOf, write } from '../support.ts';
import { BASE, check, running, step, using, workflow } from './support.ts';

const params = { id: '${params.id}' };
const named = (ability_id, target) => workflow([running(target)], { ability_id });
const fallingTo = (ability_id, fallback) => write({ ability_id, irreversible: true, on_failure: [{ fallback }] });
const undoneBy = (ability_id, undo) => write({ ability_id, undo: { ability_id: undo, params } });

test.each([
  ['abilities that undo each other', [running('put'), running('take', 'b'), running('tell', 'c')], []],
  ['a workflow, which needs no undo', [running('inner')], [named('inner', 'put')]],
  ['a workflow as an undo', [running('x')], [undoneBy('x', 'inner'), named('inner', 'put')]],
  ['an undo that has none itself', [running('x')], [undoneBy('x', 'bare')]],
  ['a fallback with an undo', [running('x')], [fallingTo('x', 'put')]],
])('steps may run %s', async (_, steps, others) => expect(await check(steps, {}, others)).toEqual([]));

test.each([
  [[running('gett')], [], 'names the ability gett, which is not in the catalog; did you mean get?'],
  [[{ id: 'a', ability_id: 'get' }], [], 'steps[0].params lacks id, which get requires'],
  [[step('a', { params: { id: 'x', amout: 1 } })], [], 'is not a param of get; did you mean amount?'],
  [[step('b', { on_error: [running('bare')] })], [], 'names bare, a write with neither undo nor irreversible'],
  [[running('x')], [fallingTo('x', 'y'), fallingTo('y', 'bare')], 'names x, which falls back to bare, a write with'],
  [[running('inner'), using('b', 'steps.a.output.id')], [named('inner', 'get')], 'which inner does not return'],
  [[running('flow')], [], 'names this workflow itself; a cycle would never end'],
  [[running('inner')], [named('inner', 'flow')], 'names inner, which leads back to flow'],
  [[running('x')], [undoneBy('x', 'flow')], 'names x, whose undo leads back to flow'],
  [[running('x')], [fallingTo('x', 'y'), undoneBy('y', 'flow')], 'names x, whose fallback leads back to flow'],
  [[running('x')], [ability({ ability_id: 'x', notify: { ability_id: 'flow', params } })], 'whose notify leads back'],
])('%j is refused beside %j', async (steps, others, message) => {
  expect(await check(steps, {}, others)).toEqual([expect.stringContaining(message)]);
});

test('a read holds no write, not even a workflow that only says it is one', async () => {
  expect(await check([running('put'), running('inner', 'b')], { effect: 'read' }, [named('inner', 'get')])).toEqual([
    'steps[0].ability_id names put, a write, but this workflow has effect: read',
    'steps[1].ability_id names inner, a write, but this workflow has effect: read',
  ]);
});

test.each([
  { checks: [{ ability_id: 'flow', params }] },
  { reconcile: { ability_id: 'flow', params, landed_when: 'true' } },
  { poll: { ability_id: 'flow', params, until: 'true' } },
  { on_failure: [{ fallback: 'flow', params }] },
])('a workflow cannot be named in %j', async (more) => {
  const messages = await check([step('a')], { effect: 'read' }, [write(more)]);
  expect(messages).toEqual([expect.stringContaining('names flow, which is a workflow')]);
});

test('workflows nest five deep, in whatever order they are written', async () => {
  const chain = (length) => Array.from({ length }, (_, n) => named(`w${n}`, n ? `w${n - 1}` : 'get'));
  expect(await messagesOf([...BASE, ...chain(5)])).toEqual([]);
  for (const flows of [chain(6), chain(6).reverse()]) {
    expect(await messagesOf([...BASE, ...flows])).toEqual([
      'steps[0].ability_id names w4, which nests workflows 6 deep; the limit is 5',
    ]);
  }
});
