import { countIn, FIELDS, type IndexedAbility } from './index/page.ts';
import type { IndexView, Postings } from './index/view.ts';
import { type QueryTerm, readQuery } from './text/query.ts';

/** BM25F. The weights are in the order of FIELDS. Long trigger lists cost little, so that more of them only help. */
const WEIGHT = [1.5, 1.5, 0.9, 0.6, 0.6, 0.6];
/** Params and triggers mention much in passing, so a synonym there is mostly chance. So is "date" in a description. */
const WEIGHT_BY_PLACE = {
  topic: WEIGHT.map((weight, field) => (field < 2 ? weight : weight * 0.1)),
  param: WEIGHT.map((weight, field) => (field < 2 ? weight * 0.2 : weight)),
};
const LENGTH_COST = [0.5, 0.75, 0.75, 0.9, 0.75, 0.3];
const SATURATION = 1;
// However often triggers repeat a word, it counts for less than in a name and a description.
const TRIGGER = { field: FIELDS.indexOf('trigger'), most: 2.5 };
const TOPIC_BONUS = 0.8;
const REPEAT_POWER = 0.3;
const SENTENCE_BONUS = 0.65;
const WHOLE_NAME_BONUS = 0.2;
const REQUIRED_PARAM_COST = 0.05;
/** By the number of words that match, since several say more than one rare word of the same worth. */
const BREADTH = Float64Array.from({ length: 200 }, (_, words) => (1 + words) ** 0.1);

/** `worth` is what the term adds to an ability that it fits fully. */
export type Match = QueryTerm & { worth: number; postings: Postings };

export function matchesOf(view: IndexView, text: string): Match[] {
  const total = view.cards.length;
  const rarityOf = ({ length }: Postings): number => Math.log((total + 1) / (length / 2 + 0.5));
  return readQuery(text, view.startingWith).map((term): Match => {
    const postings = view.postings(term.term);
    const topical = term.kind === 'pair' || term.kind === 'form' || term.kind === 'number' ? 0 : topicality(postings);
    const { kind, weight, count, sentences, standsFor, place } = term;
    const own = standsFor && postings.length > 0 ? view.postings(standsFor) : undefined;
    // An ability that has the query's own word gains nothing from having a synonym as well.
    const fresh = own ? without(postings, own, total) : postings;
    // Nor is a rare synonym worth more than the common word that was written.
    const rarity = Math.min(rarityOf(postings), rarityOf(own ?? postings));
    const worth = weight * count ** REPEAT_POWER * rarity * (1 + TOPIC_BONUS * topical);
    return { term: term.term, kind, weight, count, sentences, place, postings: fresh, worth };
  });
}

function without(postings: Postings, others: Postings, abilities: number): Postings {
  if (others.length === 0) return postings;
  const taken = new Uint8Array(abilities);
  for (let n = 0; n < others.length; n += 2) taken[others[n] as number] = 1;
  const kept: number[] = [];
  for (let n = 0; n < postings.length; n += 2) {
    if (!taken[postings[n] as number]) kept.push(postings[n] as number, postings[n + 1] as number);
  }
  return new Int32Array(kept);
}

/** From 0 to 1. An ability repeats the word that names its topic, and uses an incidental one, however rare, once. */
function topicality(postings: Postings): number {
  let repeated = 0;
  for (let n = 1; n < postings.length; n += 2) {
    const counts = postings[n] as number;
    const described = countIn(counts, 0) + countIn(counts, 1) + countIn(counts, 2) + countIn(counts, 3);
    if (described + countIn(counts, TRIGGER.field) > 1) repeated++;
  }
  return repeated / (postings.length / 2 + 1);
}

/** From 0 to 1: how well a term with these counts fits an ability. */
export function fitOf(
  { meanLengths }: IndexView,
  { lengths }: IndexedAbility,
  counts: number,
  place?: Match['place'],
): number {
  const weights = place ? WEIGHT_BY_PLACE[place] : WEIGHT;
  let frequency = 0;
  for (let field = 0; field < FIELDS.length; field++) {
    const count = countIn(counts, field);
    if (count === 0) continue;
    const length = (lengths[field] as number) / (meanLengths[field] as number);
    const part = (count * (weights[field] as number)) / (1 + (LENGTH_COST[field] as number) * (length - 1));
    frequency += field === TRIGGER.field ? part / (1 + part / TRIGGER.most) : part;
  }
  return frequency / (frequency + SATURATION);
}

/** By the abilities' positions. Each loop over them is a small function, which V8 optimises within a few queries. */
export function lexicalScores(view: IndexView, matches: Match[]): Float64Array {
  const { cards } = view;
  const scores = new Float64Array(cards.length);
  const [words, nameWords] = [new Uint16Array(cards.length), new Uint16Array(cards.length)];
  const bySentence: Float64Array[] = [];
  for (const match of matches) {
    if (match.postings.length === 0) continue;
    for (const number of match.sentences) bySentence[number] ??= new Float64Array(cards.length);
    addScores(view, match, [scores, ...[...match.sentences].map((number) => bySentence[number] as Float64Array)]);
    if (match.kind === 'word') countWord(match.postings, words, nameWords);
  }

  // A request often has a sentence for each thing that it wants, so the best fit for a short one must not drown.
  const sentences = bySentence.filter(Boolean).map((sums) => ({ sums, best: highest(sums) }));
  const best = Math.max(...sentences.map(({ best }) => best));
  const bestSentence = new Float64Array(cards.length);
  for (const { sums, best: own } of sentences) raise(bestSentence, sums, Math.sqrt(best / own));
  finish(cards, scores, bestSentence, words, nameWords);
  return scores;
}

function addScores(view: IndexView, { postings, worth, place }: Match, sums: Float64Array[]): void {
  for (let n = 0; n < postings.length; n += 2) {
    const at = postings[n] as number;
    const score = worth * fitOf(view, view.cards[at] as IndexedAbility, postings[n + 1] as number, place);
    for (let each = 0; each < sums.length; each++) {
      const sum = sums[each] as Float64Array;
      sum[at] = (sum[at] as number) + score;
    }
  }
}

function countWord(postings: Postings, words: Uint16Array, nameWords: Uint16Array): void {
  for (let n = 0; n < postings.length; n += 2) {
    const at = postings[n] as number;
    words[at] = (words[at] as number) + 1;
    if (countIn(postings[n + 1] as number, 0) > 0) nameWords[at] = (nameWords[at] as number) + 1;
  }
}

function raise(values: Float64Array, others: Float64Array, factor: number): void {
  for (let at = 0; at < values.length; at++)
    values[at] = Math.max(values[at] as number, (others[at] as number) * factor);
}

function finish(
  cards: IndexedAbility[],
  scores: Float64Array,
  bestSentence: Float64Array,
  words: Uint16Array,
  nameWords: Uint16Array,
): void {
  for (let at = 0; at < cards.length; at++) {
    if (scores[at] === 0) continue;
    const { lengths, required } = cards[at] as IndexedAbility;
    const sum = (scores[at] as number) + SENTENCE_BONUS * (bestSentence[at] as number);
    const named = 1 + (WHOLE_NAME_BONUS * (nameWords[at] as number)) / (lengths[0] || 1);
    const breadth = BREADTH[Math.min(words[at] as number, BREADTH.length - 1)] as number;
    scores[at] = (sum * named * breadth) / (1 + REQUIRED_PARAM_COST * Math.min(required, 10));
  }
}

export function highest(values: Float64Array): number {
  let most = 0;
  for (let at = 0; at < values.length; at++) most = Math.max(most, values[at] as number);
  return most;
}
