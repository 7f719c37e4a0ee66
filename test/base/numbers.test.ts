import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, copyJson, isObject, parseJson, stringifyJson } from '../../lib/base/json.ts';
import { compareNumbers, Decimal, NumberError, plainNumber, readNumber } from '../../lib/base/numbers.ts';
import { exactValue, spellings } from '../support/numerals.ts';

const RUNS = { seed: 14, numRuns: 2000 };

test('a decimal in any spelling is written back equal, and has one canonical form', () => {
  const property = fc.property(spellings(), ([one, other]) => {
    const value = parseJson(`{"a\\"": "\\\\", "b": ":${one},", "c": [\n${one}]}`);
    expect(value.b).toBe(`:${one},`);
    expect(exactValue(stringifyJson(copyJson(value).c).slice(1, -1))).toBe(exactValue(one));
    expect(exactValue(plainNumber(value.c[0]))).toBe(exactValue(one));
    expect(canonicalJson(value.c[0])).toBe(canonicalJson(parseJson(other)));
    expect(compareNumbers(value.c[0], parseJson(other))).toBe(0);
  });
  fc.assert(property, RUNS);
});

test('a double stays a double, and keeps the canonical form that stored fingerprints have', () => {
  const property = fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (double) => {
    expect(parseJson(double.toExponential()) === double).toBe(true);
    expect(canonicalJson([double])).toBe(JSON.stringify([double]));
  });
  fc.assert(property, RUNS);
});

test('the canonical form is JSON with every object in the order of its keys', () => {
  const text = fc.string({ unit: fc.constantFrom('a', '1', '"', '\\', '\n', '名', '😀', '\ud800'), maxLength: 2 });
  const rows = fc.array(fc.array(fc.tuple(text, fc.oneof(text, fc.double({ noNaN: true, min: -1e9, max: 1e9 })))));
  const property = fc.property(rows, (entries) => {
    const objects = entries.map((members) => Object.fromEntries(members));
    const expected = objects.map((object) => JSON.stringify(object, Object.keys(object).sort()));
    expect(canonicalJson([...objects, ...objects])).toBe(`[${[...expected, ...expected]}]`);
  });
  fc.assert(property, { ...RUNS, numRuns: 200 });
});

test('numbers are ordered by their digits where a double cannot tell them apart', () => {
  const rising =
    '-1.00000000000000000002 -1.00000000000000000001 -1 -1e-400 0 1e-401 1e-400 0.1 0.10000000000000001 9007199254740992 9007199254740992.5 9007199254740993 99999999999999999999999 1e23'
      .split(' ')
      .map(readNumber);
  for (const [i, left] of rising.entries()) {
    expect(rising.map((right) => Math.sign(compareNumbers(left, right)) || 0)).toEqual(
      rising.map((_, k) => Math.sign(i - k)),
    );
  }
});

test.each([
  ['1e309', 'too large'],
  ['1e-99999999999999999999', 'too small'],
  [`0.${'1'.repeat(1001)}`, 'more than 1000 digits'],
])('a number that cannot be kept is refused with the cause, but not inside a string (%#)', (numeral, cause) => {
  expect(() => parseJson(`[${numeral}]`)).toThrow(NumberError);
  expect(() => parseJson(`[${numeral}]`)).toThrow(cause);
  expect(parseJson(`["[${numeral}]"]`)).toEqual([`[${numeral}]`]);
});

test('a text from outside may hold only so many long numbers', () => {
  expect(() => parseJson(`[${'1e-400,'.repeat(620_001)}0]`, 64)).toThrow('more than 620000 numbers');
});

test.each(['[01234567890123456789]', '[1.2345678901234567.8]', '[1e-400, x]'])(
  '%s is no JSON, as JSON.parse says',
  (text) => {
    expect(() => parseJson(text)).toThrow(SyntaxError);
  },
);

test('long numbers leave the rest of the text as JSON.parse reads it', () => {
  const text = '{"2":1e200,"__proto__":0.10000000000000001,"1":-2e200,"k":1e-400,"k":3e200}';
  expect(stringifyJson(parseJson(text))).toBe('{"1":-2e+200,"2":1e+200,"__proto__":0.10000000000000001,"k":3e+200}');
});

test('a Decimal is a leaf, and a program that takes it for a number loses no digit in JSON', () => {
  const value = readNumber('0.10000000000000001');
  expect([value instanceof Decimal, isObject(value), value + 1, value.toFixed(2)]).toEqual([true, false, 1.1, '0.10']);
  expect(JSON.stringify([value])).toBe('["0.10000000000000001"]');
  expect(stringifyJson([value, new Date(0)])).toBe('[0.10000000000000001,"1970-01-01T00:00:00.000Z"]');
});
