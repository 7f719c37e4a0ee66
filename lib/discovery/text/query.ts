import { synonymsOf } from './synonyms.ts';
import { idTermOf, type Kind, termsOf } from './terms.ts';

/** `guess` marks what the query only implies. `sentences` are the numbers of those that have the term. */
export type QueryTerm = {
  term: string;
  kind: Kind | 'guess';
  weight: number;
  count: number;
  sentences: Set<number>;
  /** For a synonym: the query's own word. */
  standsFor?: string;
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

const SYNONYM_WEIGHT = 0.4;
const POSITION_DECAY = 0.025;
const PREFIX_MATCH = { weight: 0.3, letters: 4, shared: 5, most: 10 };

/** `startingWith` gives the indexed words that have a prefix. */
export function readQuery(text: string, startingWith: (prefix: string) => string[]): QueryTerm[] {
  const terms = new Map<string, QueryTerm>();
  const guesses: [term: string, weight: number, sentence: number, standsFor?: string][] = [];
  function add(term: string, kind: QueryTerm['kind'], weight: number, sentence: number, standsFor?: string): void {
    const known = terms.get(term) ?? { term, kind, weight, count: 0, sentences: new Set(), standsFor };
    if (known.kind !== kind) return;
    known.count++;
    known.sentences.add(Math.min(sentence, MAX_SENTENCES - 1));
    terms.set(term, known);
  }

  const sentences = sentencesOf(text);
  for (const [at, sentence] of sentences.entries()) {
    let words = 0;
    for (const { term, kind, weight: own } of termsOf(sentence)) {
      // An English sentence says first what is wanted, and then the details.
      const english = kind === 'word' && term < '\x80';
      const weight = english ? own / (1 + POSITION_DECAY * ++words) : own;
      add(term, kind, weight, at);
      if (english) for (const other of synonymsOf(term)) guesses.push([other, weight * SYNONYM_WEIGHT, at, term]);
      if (kind !== 'word' || term.length < PREFIX_MATCH.letters) continue;
      for (const prefixMatch of prefixMatchesOf(term, startingWith))
        guesses.push([prefixMatch, weight * PREFIX_MATCH.weight, at]);
    }
    for (const word of sentence.match(/[\w.-]+/g) ?? []) if (ID.test(word)) guesses.push([idTermOf(word), 1, at]);
    for (const [shape, names, weight] of VALUES) {
      if (!shape.test(sentence)) continue;
      for (const { term, kind } of termsOf(names)) if (kind === 'word') guesses.push([term, weight, at]);
    }
  }
  for (const [term, weight, sentence, standsFor] of guesses) add(term, 'guess', weight, sentence, standsFor);
  return [...terms.values()];
}

/** Words that begin alike: what the stemmer misses, half-typed words, and inflections in other languages. */
function prefixMatchesOf(word: string, startingWith: (prefix: string) => string[]): string[] {
  const shared = word.slice(0, PREFIX_MATCH.shared);
  const alike = (other: string): boolean => other.startsWith(shared) || word.startsWith(other);
  return startingWith(word.slice(0, PREFIX_MATCH.letters)).filter(alike).slice(0, PREFIX_MATCH.most);
}

export function sentencesOf(text: string): string[] {
  return text.split(SENTENCE_END).filter((sentence) => sentence.trim());
}
