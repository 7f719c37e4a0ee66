import type { Explanation } from '../contract/api/replies/search.ts';
import { countIn, FIELDS, type IndexedAbility } from './index/page.ts';
import type { IndexView } from './index/view.ts';
import { fitOf } from './lexical.ts';
import type { Ranking } from './rank.ts';

const TERMS_SHOWN = 12;

export function rounded(value: number): number {
  return Number(value.toPrecision(4));
}

/** Why the ability at a position has its score. */
export function explain(
  view: IndexView,
  ranking: Ranking,
  at: number,
  avoidWhen: string[] = [],
  similarity?: number,
): Explanation {
  const terms = ranking.matches.flatMap(({ term, worth, postings, place }) => {
    const found = postings.findIndex((position, n) => n % 2 === 0 && position === at);
    if (found < 0) return [];
    const counts = postings[found + 1] as number;
    const score = rounded(worth * fitOf(view, view.cards[at] as IndexedAbility, counts, place));
    return { term, score, fields: FIELDS.filter((_, field) => countIn(counts, field) > 0) };
  });
  const avoided = ranking.avoided.get(at);
  return {
    score: rounded(ranking.scores[at] as number),
    terms: terms.sort((a, b) => b.score - a.score).slice(0, TERMS_SHOWN),
    command: rounded(ranking.commanded.get(at) ?? 0) || undefined,
    exact_id: ranking.exact.has(at) || undefined,
    avoided: avoided && { phrase: avoidWhen[avoided.phrase] as string, factor: rounded(avoided.factor) },
    similarity: similarity === undefined || Number.isNaN(similarity) ? undefined : rounded(similarity),
  };
}
