import type { IndexedAbility } from '../index/page.ts';
import { bestOf } from '../rank.ts';

/**
 * Adds meaning to the scores of words. Each counts by how far an ability stands out among those that the caller is
 * offered, in standard deviations, so neither a model's scale nor that of the words matters.
 */

/** Arrays and arguments go by the abilities' positions in the view. */
export type Likeness = {
  query: string;
  /** With the whole query. NaN for an ability that has no vector. */
  cosines: Float64Array;
  /** The highest cosine with one sentence of the query. */
  bySentence(at: number): number;
  /** The query's cosine with texts that have nothing to do with it. */
  unrelated: number;
};

const MEANING_WEIGHT = 1.6;
/** The text of many params is a little like many queries. */
const REQUIRED_PARAM_COST = 0.08;
/** So many of the best are also compared with each sentence, since a request often has one for each thing it wants. */
const COMPARED_BY_SENTENCE = 100;
/**
 * An ability that shares no word with the query must be this far along the way from "unrelated" to "the same text".
 * Among more abilities, one gets further by chance.
 */
const NEAR = { least: 0.12, perTenfold: 0.08, most: 0.3 };
const AGREEMENT = { among: 5, least: 0.65 };

export function fuse(scores: Float64Array, cards: IndexedAbility[], likeness: Likeness): void {
  const { query, cosines, bySentence, unrelated } = likeness;
  const words = scores.slice();
  const { mean, deviation } = spreadOf(cosines);
  // With few abilities, or all alike, none stands out, and being near is enough to be found.
  const standingOf = (cosine: number): number => Math.max((cosine - mean) / (deviation || Infinity) || 0, 0.001);
  const wordDeviation = spreadOf(words).deviation;
  if (wordDeviation > 0 && !isMostlyLatin(query) && !agrees(words, cosines.map(standingOf))) return;

  const unit = MEANING_WEIGHT * (wordDeviation || 1);
  const way = Math.min(NEAR.least + NEAR.perTenfold * Math.log10(cards.length), NEAR.most);
  // The margin is for a model that gives all texts that it does not know one vector.
  const near = unrelated + Math.max(way * (1 - unrelated), 0.01);
  function score(at: number, cosine: number): void {
    if (words[at] === 0 && cosine < near) return;
    const demands = 1 + REQUIRED_PARAM_COST * Math.min((cards[at] as IndexedAbility).required, 10);
    scores[at] = (words[at] as number) + (unit * standingOf(cosine)) / demands;
  }
  for (const [at, cosine] of cosines.entries()) if (!Number.isNaN(cosine)) score(at, cosine);
  const best = bestOf(scores, COMPARED_BY_SENTENCE).filter((at) => !Number.isNaN(cosines[at]));
  for (const at of best) {
    const whole = cosines[at] as number;
    score(at, (whole + Math.max(whole, bySentence(at))) / 2);
  }

  // An ability that still lacks its vector gains in the same proportion as the best that have one.
  const leaders = best.slice(0, AGREEMENT.among);
  const gain = sumAt(scores, leaders) / (sumAt(words, leaders) || Infinity);
  cosines.forEach((cosine, at) => {
    if (Number.isNaN(cosine)) scores[at] = (words[at] as number) * Math.max(gain, 1);
  });
}

/** Of the values that are numbers. */
function spreadOf(values: Float64Array): { mean: number; deviation: number } {
  const known = values.filter((value) => !Number.isNaN(value));
  const mean = known.reduce((sum, value) => sum + value, 0) / known.length;
  const squares = known.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  const deviation = Math.sqrt(squares / known.length);
  // Equal values differ from their mean by rounding alone.
  return { mean, deviation: deviation > Math.abs(mean) * 1e-9 ? deviation : 0 };
}

/** A query in another script often holds long Latin names and values, and says what it wants in few characters. */
function isMostlyLatin(text: string): boolean {
  const [latin, other] = [/\p{sc=Latin}/gu, /(?!\p{sc=Latin})\p{L}/gu].map((each) => text.match(each)?.length ?? 0);
  return (latin as number) >= 10 * (other as number);
}

/**
 * Many models read only English, and their cosines for another script are noise. One that reads it rates the best
 * matches of words nearly as high as its own best.
 */
function agrees(words: Float64Array, standings: Float64Array): boolean {
  const matches = bestOf(words, AGREEMENT.among);
  return sumAt(standings, matches) >= AGREEMENT.least * sumAt(standings, bestOf(standings, matches.length));
}

function sumAt(values: Float64Array, positions: number[]): number {
  return positions.reduce((sum, at) => sum + (values[at] as number), 0);
}
