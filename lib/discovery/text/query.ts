import { glossesIn } from './chinese.ts';
import { synonymsOf } from './synonyms.ts';
import { idTermOf, type Kind, type Term, termsOf, wordsIn } from './terms.ts';

/** `guess` marks what the query only implies. `sentences` are the numbers of those that have the term. */
export type QueryTerm = {
  term: string;
  kind: Kind | 'guess';
  weight: number;
  count: number;
  sentences: Set<number>;
  /** For a synonym: the query's own word. */
  standsFor?: string;
  /** Where a guess is to be trusted: in what an ability says that it is about, or in what it takes. */
  place?: 'topic' | 'param';
};

const SENTENCE_END = /(?<=[.?!])\s+|[。？！\n]/;
const MAX_SENTENCES = 12;
const ID = /\w[._-]\w|[a-z][A-Z]/;

/** A query gives a value, such as a date, where an ability names the kind of value that it takes. */
const VALUES: [shape: RegExp, words: string, weight: number][] = [
  [
    /\d{4}[-/.]\d\d?[-/.]\d|\d\/\d\d?\/\d\d|\b(today|tomorrow|yesterday|(mon|tues|wednes|thurs|fri|satur|sun)day)\b/i,
    'date',
    1,
  ],
  [/\b(january|february|march|april|june|july|august|september|october|november|december|may \d+)\b/i, 'date', 1],
  [/\d:\d\d|\d ?[ap]m\b/i, 'time', 1],
  [/https?:|www\.|\w\.(com|org)\b/, 'url', 1],
  [/\w@\w/, 'email', 1],
  [/\d\.\d{3}.{1,20}\d\.\d{3}/, 'latitude longitude', 1],
  [/[$€£]\d/, 'amount price', 1],
  [/\b(in|at|near|from|to) \p{Lu}\p{Ll}/u, 'location city', 0.5],
];

const SYNONYM_WEIGHT = 0.55;
const TRANSLATION_HINT = 0.3;
const POSITION_DECAY = 0.025;
const PREFIX_MATCH = { weight: 0.2, letters: 4, shared: 5, most: 10 };
// What is in quotes is a value to pass on, such as a title, and says less about which ability is wanted.
const QUOTED = { pattern: /"[^"]*"|“[^“”]*”|‘[^‘’]*’|《[^《》]*》|(?<!\w)'[^']*'(?!\w)/g, weight: 0.7 };
// Two characters from neighbouring words are rare by accident, and so would count for too much.
const ACROSS_WORDS_WEIGHT = 0.6;

type Guess = Pick<QueryTerm, 'term' | 'weight' | 'place' | 'standsFor'>;
/** Gives the indexed words that have a prefix. */
type StartingWith = (prefix: string) => string[];

let segmenter: Intl.Segmenter | undefined;

export function readQuery(text: string, startingWith: StartingWith): QueryTerm[] {
  const terms = new Map<string, QueryTerm>();
  function add({ term, weight, standsFor, place }: Guess, kind: QueryTerm['kind'], sentence: number): void {
    const known = terms.get(term) ?? { term, kind, weight, standsFor, place, count: 0, sentences: new Set() };
    if (known.kind !== kind) return;
    known.count++;
    known.sentences.add(Math.min(sentence, MAX_SENTENCES - 1));
    terms.set(term, known);
  }

  const sentences = sentencesOf(text).map((sentence) => ({ sentence, stated: statedIn(sentence) }));
  for (const [at, { stated }] of sentences.entries()) for (const term of stated) add(term, term.kind, at);
  for (const [at, { sentence, stated }] of sentences.entries()) {
    const alike = stated.flatMap((term) => wordsLike(term, startingWith));
    const guesses = alike.concat(translationsOf(sentence, startingWith), idsIn(sentence), kindsOfValuesIn(sentence));
    for (const each of guesses) add(each, 'guess', at);
  }
  return [...terms.values()];
}

function statedIn(sentence: string): Term[] {
  const termsIn = (text: string): Set<string> | undefined =>
    text === sentence ? undefined : new Set(termsOf(text).map(({ term }) => term));
  const unquoted = termsIn(sentence.replace(QUOTED.pattern, ' '));
  const withinWords = termsIn(sentence.replace(/\p{sc=Han}{2,}/gu, spaced));
  let words = 0;
  return termsOf(sentence).map(({ term, kind, weight }) => {
    // An English sentence says first what is wanted, and then the details.
    if (kind === 'word' && term < '\x80') weight /= 1 + POSITION_DECAY * ++words;
    if (unquoted?.has(term) === false) weight *= QUOTED.weight;
    if (withinWords?.has(term) === false) weight *= ACROSS_WORDS_WEIGHT;
    return { term, kind, weight };
  });
}

function spaced(chinese: string): string {
  segmenter ??= new Intl.Segmenter('zh', { granularity: 'word' });
  return Array.from(segmenter.segment(chinese), ({ segment }) => segment).join(' ');
}

function guess(term: string, weight: number, place?: QueryTerm['place'], standsFor?: string): Guess {
  return { term, weight, place, standsFor };
}

function wordsLike({ term: word, kind, weight }: Term, startingWith: StartingWith): Guess[] {
  if (kind !== 'word') return [];
  return [
    ...Array.from(synonymsOf(word), (other) => guess(other, weight * SYNONYM_WEIGHT, 'topic', word)),
    ...prefixMatchesOf(word, startingWith).map((other) => guess(other, weight * PREFIX_MATCH.weight, 'topic')),
  ];
}

function translationsOf(sentence: string, startingWith: StartingWith): Guess[] {
  return glossesIn(sentence).flatMap(({ word, english, others }) => {
    // Where the catalog has the Chinese word itself, its English is only a further hint.
    const share = startingWith(word.slice(0, 2)).length > 0 ? TRANSLATION_HINT : 1;
    return [
      ...wordsIn(english).map(({ term, weight }) => guess(term, weight * share)),
      ...others.map((other) => guess(other, SYNONYM_WEIGHT, undefined, word)),
    ];
  });
}

function idsIn(sentence: string): Guess[] {
  return (sentence.match(/[\w.-]+/g) ?? []).filter((word) => ID.test(word)).map((id) => guess(idTermOf(id), 1));
}

function kindsOfValuesIn(sentence: string): Guess[] {
  return VALUES.filter(([shape]) => shape.test(sentence)).flatMap(([, names, weight]) =>
    wordsIn(names).map(({ term }) => guess(term, weight, 'param')),
  );
}

/** Words that begin alike: what the stemmer misses, half-typed words, and inflections in other languages. */
function prefixMatchesOf(word: string, startingWith: StartingWith): string[] {
  if (word.length < PREFIX_MATCH.letters) return [];
  const shared = word.slice(0, PREFIX_MATCH.shared);
  const alike = (other: string): boolean => other.startsWith(shared) || word.startsWith(other);
  return startingWith(word.slice(0, PREFIX_MATCH.letters)).filter(alike).slice(0, PREFIX_MATCH.most);
}

export function sentencesOf(text: string): string[] {
  return text.split(SENTENCE_END).filter((sentence) => sentence.trim());
}
