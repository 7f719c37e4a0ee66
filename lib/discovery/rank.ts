import { commandFits } from './commands.ts';
import { countIn, FIELDS, type IndexedAbility } from './index/page.ts';
import type { IndexView, Postings } from './index/view.ts';
import { readCommand } from './text/command.ts';
import { type QueryTerm, readQuery } from './text/query.ts';
import { avoidTermOf, idTermOf, isIdTerm } from './text/terms.ts';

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
// Several words that match say more than one rare word of the same worth.
const MATCHED_WORDS_POWER = 0.1;
// An operation that fits a command fully gains twice the best score of words. One that half fits gains far less.
const COMMAND = { candidates: 500, bonus: 2, power: 1.5 };
const LOWEST_AVOID_FACTOR = 0.1;

/** `worth` is what the term adds to an ability that it fits fully. */
export type Match = QueryTerm & { worth: number; postings: Postings };

/** Arrays and keys go by the abilities' positions in the view. */
export type Ranking = {
  scores: Float64Array;
  matches: Match[];
  /** What each ability gained by being the operation that a command asks for. */
  commanded: Map<number, number>;
  avoided: Map<number, { phrase: number; factor: number }>;
  exact: Set<number>;
};

/** `addMeaning` raises the scores of words in place. */
export function rank(view: IndexView, text: string, addMeaning?: (scores: Float64Array) => void): Ranking {
  const total = view.cards.length;
  const rarityOf = ({ length }: Postings): number => Math.log((total + 1) / (length / 2 + 0.5));
  const matches = readQuery(text, view.startingWith).map((term): Match => {
    const postings = view.postings(term.term);
    const topical = term.kind === 'pair' || term.kind === 'form' || term.kind === 'number' ? 0 : topicality(postings);
    const { kind, weight, count, sentences, standsFor, place } = term;
    const own = standsFor && postings.length > 0 ? view.postings(standsFor) : undefined;
    // An ability that has the query's own word gains nothing from having a synonym as well.
    const fresh = own ? without(postings, own) : postings;
    // Nor is a rare synonym worth more than the common word that was written.
    const rarity = Math.min(rarityOf(postings), rarityOf(own ?? postings));
    const worth = weight * count ** REPEAT_POWER * rarity * (1 + TOPIC_BONUS * topical);
    return { term: term.term, kind, weight, count, sentences, place, postings: fresh, worth };
  });
  const scores = lexicalScores(view, matches);
  const namesAnId = matches.some(({ term, postings }) => isIdTerm(term) && postings.length > 0);
  const command = namesAnId ? undefined : readCommand(text);
  const best = highest(scores);
  const fits = command ? commandFits(view, command, bestOf(scores, COMMAND.candidates)) : [];
  const commanded = new Map(fits.map(([at, fit]) => [at, best * COMMAND.bonus * fit ** COMMAND.power]));
  for (const [at, gain] of commanded) scores[at] = (scores[at] as number) + gain;
  addMeaning?.(scores);
  const avoided = avoidance(view, matches);
  for (const [at, { factor }] of avoided) scores[at] = (scores[at] as number) * factor;

  const exact = new Set(view.postings(idTermOf(text)).filter((_, at) => at % 2 === 0));
  const top = exact.size > 0 ? highest(scores) : 0;
  for (const at of exact) {
    scores[at] = top + (view.cards[at]?.id === text.trim() ? 2 : 1);
    avoided.delete(at);
  }
  return { scores, matches, commanded, avoided, exact };
}

function without(postings: Postings, others: Postings): Postings {
  if (others.length === 0) return postings;
  const taken = new Set<number>();
  for (let n = 0; n < others.length; n += 2) taken.add(others[n] as number);
  return postings.filter((_, n) => !taken.has(postings[n - (n % 2)] as number));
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

function lexicalScores(view: IndexView, matches: Match[]): Float64Array {
  const { cards } = view;
  const scores = new Float64Array(cards.length);
  const nameWords = new Uint16Array(cards.length);
  const words = new Uint16Array(cards.length);
  const bySentence: Float64Array[] = [];
  for (const { postings, worth, kind, sentences, place } of matches) {
    if (postings.length === 0) continue;
    for (const number of sentences) bySentence[number] ??= new Float64Array(cards.length);
    const sums = [scores, ...[...sentences].map((number) => bySentence[number] as Float64Array)];
    for (let n = 0; n < postings.length; n += 2) {
      const at = postings[n] as number;
      const counts = postings[n + 1] as number;
      const score = worth * fitOf(view, cards[at] as IndexedAbility, counts, place);
      for (const sum of sums) sum[at] = (sum[at] as number) + score;
      if (kind !== 'word') continue;
      words[at] = (words[at] as number) + 1;
      if (countIn(counts, 0) > 0) nameWords[at] = (nameWords[at] as number) + 1;
    }
  }

  // A request often has a sentence for each thing that it wants, so the best fit for a short one must not drown.
  const sentences = bySentence.filter(Boolean).map((sums) => ({ sums, best: highest(sums) }));
  const best = Math.max(...sentences.map(({ best }) => best));
  const lifts = sentences.map(({ sums, best: own }) => ({ sums, lift: Math.sqrt(best / own) }));
  for (let at = 0; at < cards.length; at++) {
    if (scores[at] === 0) continue;
    const { lengths, required } = cards[at] as IndexedAbility;
    let sentence = 0;
    for (const { sums, lift } of lifts) sentence = Math.max(sentence, (sums[at] as number) * lift);
    const named = 1 + (WHOLE_NAME_BONUS * (nameWords[at] as number)) / (lengths[0] || 1);
    const demands = 1 + REQUIRED_PARAM_COST * Math.min(required, 10);
    const breadth = (1 + (words[at] as number)) ** MATCHED_WORDS_POWER;
    scores[at] = (((scores[at] as number) + SENTENCE_BONUS * sentence) * named * breadth) / demands;
  }
  return scores;
}

/** The abilities of which one `avoid_when` phrase holds more of the query than all their own text does. */
function avoidance(view: IndexView, matches: Match[]): Ranking['avoided'] {
  const stated = matches.filter(({ kind }) => kind !== 'guess');
  const against = new Map<number, number[]>();
  for (const { term, worth } of stated) {
    const postings = view.postings(avoidTermOf(term));
    for (let n = 0; n < postings.length; n += 2) {
      const [at, phrase] = [postings[n] as number, postings[n + 1] as number];
      const phrases = against.get(at) ?? [];
      phrases[phrase] = (phrases[phrase] ?? 0) + worth;
      against.set(at, phrases);
    }
  }
  const avoided: Ranking['avoided'] = new Map();
  if (against.size === 0) return avoided;
  const own = new Float64Array(view.cards.length);
  for (const { postings, worth } of stated) {
    for (let n = 0; n < postings.length; n += 2) {
      const at = postings[n] as number;
      own[at] = (own[at] as number) + worth;
    }
  }
  for (const [at, phrases] of against) {
    const most = phrases.reduce((a, b) => Math.max(a, b));
    const factor = Math.max(((own[at] as number) / most) ** 2, LOWEST_AVOID_FACTOR);
    if (factor < 1) avoided.set(at, { phrase: phrases.indexOf(most), factor });
  }
  return avoided;
}

function highest(values: Float64Array): number {
  let most = 0;
  for (let at = 0; at < values.length; at++) most = Math.max(most, values[at] as number);
  return most;
}

/** The positions of the `count` best that match at all. Equals stay in the order of ids. */
export function bestOf(scores: Float64Array, count: number): number[] {
  let best: number[] = [];
  let bar = 0;
  const trim = (): number[] => best.sort((a, b) => (scores[b] as number) - (scores[a] as number)).slice(0, count);
  for (let at = 0; at < scores.length; at++) {
    if ((scores[at] as number) <= bar || best.push(at) < 2 * count) continue;
    best = trim();
    bar = scores[best.at(-1) as number] as number;
  }
  return trim();
}
