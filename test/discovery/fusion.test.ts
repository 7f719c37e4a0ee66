import { expect, test } from 'vitest';
import { fuse } from '../../lib/discovery/meaning/fusion.ts';
import { bestOf } from '../../lib/discovery/rank.ts';

const WORDS = [5, 4.5, 0, 0, 1, 0, 0, 0];
const COSINES = [0.1, 0.5, 0.6, 0.12, 0.05, 0, 0.02, 0.08];

function order({ words = WORDS, cosines = COSINES, unrelated = 0.05, query = 'a query', sentences = [] } = {}) {
  const scores = Float64Array.from(words);
  const cards = words.map(() => ({ required: 0 }));
  fuse(scores, cards, {
    query,
    unrelated,
    cosines: Float64Array.from(cosines),
    bySentence: (at) => sentences[at] ?? -1,
  });
  return bestOf(scores, 10);
}

test('meaning reorders the matches of words, and adds only what is near', () => {
  expect(order()).toEqual([1, 2, 0, 4]);
});

test.each([0.3, 0.75, 0.95])('a model whose cosines start at %f gives the same order', (start) => {
  const squeezed = (cosine) => start + (1 - start) * cosine;
  expect(order({ cosines: COSINES.map(squeezed), unrelated: squeezed(0.05) })).toEqual(order());
});

test.each([0.001, 1000])('scores of words that are %f times as large give the same order', (factor) => {
  expect(order({ words: WORDS.map((score) => score * factor) })).toEqual(order());
});

test('the least unlike of abilities that are all far from the query is no match', () => {
  expect(order({ words: [0, 0, 0], cosines: [0.02, 0.15, 0.03] })).toEqual([]);
});

test("a catalog's only ability is found by meaning", () => {
  expect(order({ words: [0], cosines: [0.5] })).toEqual([0]);
});

test('an ability that fits one sentence of the query rises', () => {
  expect(order({ sentences: [0.8] })).toEqual([1, 0, 2, 4]);
});

test('an ability without a vector keeps its place among those with one', () => {
  expect(order({ words: [9, 4, 0, 0], cosines: [Number.NaN, 0.6, 0, 0.1] })).toEqual([0, 1]);
});

test('in another script, meaning counts only if it agrees with the words', () => {
  const given = { query: '给客户退款', words: [5, 4.5, 0, 0, 0] };
  expect(order({ ...given, cosines: [0.1, 0.2, 0.5, 0.1, 0.4] })).toEqual([0, 1]);
  expect(order({ ...given, cosines: [0.4, 0.6, 0.1, 0.1, 0.1] })).toEqual([1, 0]);
});
