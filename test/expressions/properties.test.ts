import { isCelError, run } from '@bufbuild/cel';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import type { Json } from '../../lib/base/json.ts';
import { fromCel, toCel } from '../../lib/expressions/cel/values.ts';
import { plainPath } from '../../lib/expressions/path.ts';
import { evaluate, prepareExpressions } from '../../lib/expressions/template.ts';

beforeAll(prepareExpressions);

const key = fc.constantFrom('a', 'b', 'x-y', '0', '名', 'in', 'for', 'null', 'length', 'constructor', '__proto__');
const { value } = fc.letrec<{ value: Json }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom<Json>(null, true, 0, 1.5, '', 'text', 2n ** 70n),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.array(fc.tuple(key, tie('value')), { minLength: 4 }).map((entries) => Object.fromEntries(entries)),
  ),
}));
const step = fc.oneof(
  key.map((name) => `.${name}`),
  key.map((name) => `['${name}']`),
  key.map((name) => `["${name}"]`),
  fc.constantFrom('[0]', '[1]'),
);

test('a plain path gives what CEL gives', () => {
  let present = 0;
  fc.assert(
    fc.property(value, fc.array(step, { minLength: 1, maxLength: 3 }), (params, steps) => {
      const path = `params${steps.join('')}`;
      fc.pre(plainPath(path) !== undefined);
      const standard = run(path, { params: toCel(params) });
      const expected = isCelError(standard) ? undefined : fromCel(standard);
      if (expected !== undefined) present++;
      expect(evaluate(path, { params })).toEqual(expected);
      expect(evaluate(`dyn(${path})`, { params })).toEqual(expected);
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(present).toBeGreaterThan(50);
});

test('any amount turns into cents and back', () => {
  fc.assert(
    fc.property(fc.integer({ min: -1e13, max: 1e13 }), (cents) => {
      const params = { cents, amount: Number(`${cents}e-2`), mills: Number(`${Math.abs(cents)}5e-3`) };
      expect(evaluate('[params.amount * 100, params.cents / 100, round(params.mills * 100)]', { params })).toEqual([
        cents,
        params.amount,
        Math.abs(cents) + 1,
      ]);
    }),
    { seed: 2, numRuns: 1000 },
  );
});

test('integers of any size keep every digit', () => {
  const integer = fc.bigInt({ min: -(10n ** 40n), max: 10n ** 40n });
  fc.assert(
    fc.property(integer, integer, (a, b) => {
      const results = evaluate('[params.a + params.b, params.a - params.b, params.a * params.b]', { params: { a, b } });
      expect((results as bigint[]).map(BigInt)).toEqual([a + b, a - b, a * b]);
    }),
    { seed: 3, numRuns: 300 },
  );
});

test('loops, conditions and literals give what the library gives, errors included', () => {
  const { verdict, list } = fc.letrec<{ number: string; verdict: string; list: string }>((tie) => {
    const form = (text: string) =>
      fc
        .tuple(...(text.match(/number|verdict|list/g) ?? []).map((name) => tie(name)))
        .map((parts) => text.replace(/number|verdict|list/g, () => `${parts.shift()}`));
    const oneOf = (...forms: string[]) => fc.oneof({ maxDepth: 2 }, ...forms.map(form));
    return {
      number: oneOf(
        'x',
        '2',
        'size(list)',
        '(number + number)',
        '(verdict ? number : 1)',
        "{'a': number}.a",
        '[7][number]',
      ),
      verdict: oneOf(
        ...['x > 1', 'number == number', '(verdict && verdict)', '(verdict || verdict)'],
        ...['all', 'exists', 'exists_one'].map((loop) => `list.${loop}(x, verdict)`),
      ),
      list: oneOf('items', '[number, number]', 'list.map(x, number)', 'list.filter(x, verdict)', '(list + list)'),
    };
  });
  const scope = { x: 1, items: [0, 1, 2] };
  fc.assert(
    fc.property(fc.oneof(verdict, list), (expression) => {
      const standard = run(expression, { x: toCel(scope.x), items: toCel(scope.items) });
      if (isCelError(standard)) expect(() => evaluate(expression, scope)).toThrow();
      else expect(evaluate(expression, scope)).toEqual(fromCel(standard));
    }),
    { seed: 5, numRuns: 300 },
  );
});
