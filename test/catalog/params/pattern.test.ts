import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compilePattern } from '../../../lib/catalog/params/pattern.ts';

const atoms =
  String.raw`a é 😀 . \s \S \d \D \w \W \n \0 \cJ \x41 \u00e9 \u{1F600} \uD83D\uDE00 \uD83D \uDE00 \p{Letter}
  \P{Lu} \p{Script=Han} [^] [] [\s\d] [^\S\n] [a-z-] [\b] [[a] [^a😀] [\]\-] \. \/`.split(/\s+/);
const letters = [...'aA1_ -.[]/é中٣😀\n\r\v\b\0\u00a0\u2028\ufeff', '\ud83d', '\ude00'];

const { pattern } = fc.letrec((tie) => ({
  pattern: fc
    .array(fc.oneof({ weight: 4, arbitrary: tie('term') }, fc.constantFrom('^', '$', '|', '\\b')), { maxLength: 4 })
    .map((parts) => parts.join('')),
  term: fc
    .tuple(
      fc.oneof(
        { maxDepth: 2 },
        { weight: 5, arbitrary: fc.constantFrom(...atoms) },
        tie('pattern').map((inner) => `(${inner})`),
      ),
      fc.constantFrom('', '', '', '*', '+?', '?', '{2}', '{1,2}'),
    )
    .map((parts) => parts.join('')),
}));

test('a pattern means what it means in ECMA-262', () => {
  const texts = fc.array(fc.string({ unit: fc.constantFrom(...letters), maxLength: 4 }), {
    minLength: 20,
    maxLength: 20,
  });
  fc.assert(
    fc.property(pattern, texts, (source, samples) => {
      const [ours, native] = [compilePattern(source), new RegExp(source, 'u')];
      expect(samples.map(ours.test)).toEqual(samples.map((text) => native.test(text)));
    }),
    { seed: 1, numRuns: 500 },
  );
}, 60_000);

test.each([
  ['^[\\w-.]+\\_\\:$', 'a-._:'],
  ['^{a}]$', '{a}]'],
  ['^(?<year>\\d{4})$', '2025'],
])('%s matches %s', (source, text) => {
  expect([text, `${text}\n`].map(compilePattern(source).test)).toEqual([true, false]);
});

test.each([
  ['(?=a)', 'lookahead'],
  ['(?<!a)b', 'lookbehind'],
  ['(a)\\1', 'backreference'],
  ['\\Aa\\z', 'not an escape'],
  ['\\pL', 'not an escape'],
  ['\\p{Han}', 'not a Unicode property'],
  ['[[:alpha:]]', 'POSIX'],
  ['(?i)a', 'not a valid'],
  ['a{,3}', 'not a repeat'],
  ['a{1001}', 'more than 1000 times'],
])('%s is refused', (source, cause) => {
  expect(() => compilePattern(source)).toThrow(cause);
});
