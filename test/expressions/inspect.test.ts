import { expect, test } from 'vitest';
import { inspectExpression } from '../../lib/expressions/inspect.ts';

test.each([
  ["params.a['b-c'][0]", ['params.a.b-c.0']],
  ['round(params.amount * 100) > params.amount', ['params.amount']],
  ['has(params.a.b) ? caller.user : action.id', ['params.a.b', 'caller.user', 'action.id']],
  ['params.items.exists(i, i.qty > params.max) && i.x', ['params.items', 'params.max', 'i.x']],
  ['response.body[params.key].name', ['response.body', 'params.key']],
  ["{'A': output.x}[params.s].y", ['output.x', 'params.s']],
  ['type(params.a) == string && !(strings.quote(params.b) in [-1])', ['params.a', 'params.b']],
])('%s names its paths', (expression, expected) => {
  const { paths, problems } = inspectExpression(expression);
  expect(problems).toEqual([]);
  expect(paths.map((path) => path.join('.'))).toEqual(expected);
});

test.each([
  [' ', 'empty'],
  ['params.a >', 'syntax error at 1:10'],
  ['rond(params.a)', 'unknown function rond; did you mean round?'],
  ["params.a.startswith('x')", 'did you mean startsWith?'],
  ['params.a.round()', 'round is written round(a) or round(a, b)'],
  ["contains(params.a, 'x')", 'contains is written x.contains(a)'],
  ['has(params)', 'has is written has(a.b)'],
  ['params.a.map(1)', 'map is written list.map(item, …)'],
  ['Order{id: 1}', 'a map is written'],
  ["params.a.matches('(?=x)')", 'is not valid RE2'],
  ['[1].all(a, [1].all(b, [1].all(c, [1].all(d, true))))', 'nested more than 3 deep'],
  [`${'('.repeat(3900)}1${')'.repeat(3900)}`, 'nested too deeply'],
])('problem %#', (expression, problem) => {
  expect(inspectExpression(expression).problems).toEqual([expect.stringContaining(problem)]);
});

test('loops in a chain are not nested', () => {
  expect(inspectExpression(`[1]${'.map(x, x)'.repeat(5)}`).problems).toEqual([]);
});
