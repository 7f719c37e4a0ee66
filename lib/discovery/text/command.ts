import { glossesIn } from './chinese.ts';
import { termsOf, wordsIn } from './terms.ts';
import { isAmbiguous, type Meaning, meaningOf, OTHER_VERB } from './verbs.ts';
import { isPlural } from './words.ts';

/** A short query of a verb and its object, such as "close an issue". Its words are stems. */
export type Command = {
  verb?: string;
  mayBeNoun: boolean;
  meaning: Meaning;
  /** Each word with its weight. */
  object: Map<string, number>;
  /** The term for the verb together with the word after it. */
  phrase?: string;
};

// A longer query has enough words to be ranked by them.
const LONGEST = { words: 10, characters: 150 };
const OPENING = /^(?:(?:please|kindly|can|could|would|how|do|you|i|we|d|ll|want|need|like|to|help|me|us|let|s) )+/;
const ARTICLE = /^(an?|the|my|our|this|that|these|those|some|all|another|new|someone|somebody)$/;
// What follows one of these is a detail, and no longer the thing that is acted on.
const PREPOSITION = / (?:about|as|at|by|called|for|from|in|named|off|on|that|to|with) /;
const DETAIL_WEIGHT = 0.25;

export function readCommand(text: string): Command | undefined {
  if (text.length > LONGEST.characters || wordsIn(text).length > LONGEST.words) return undefined;
  const glosses = glossesIn(text).map(({ english }) => english);
  const plain = (glosses.length > 0 ? glosses : (text.toLowerCase().match(/\p{L}+/gu) ?? [])).join(' ');
  const [first = '', ...rest] = plain.replace(OPENING, '').split(' ');
  const [second = ''] = rest;
  const phrasal = meaningOf(`${first}_${second}`);
  if (phrasal) rest.shift();
  const hasArticle = rest.slice(0, 2).some((word) => ARTICLE.test(word));
  const mayBeNoun = isAmbiguous(first);
  const isVerb = hasArticle || !mayBeNoun || (first === 'open' && !isPlural(rest.at(-1)));
  const meaning = phrasal ?? (isVerb ? meaningOf(first) : undefined) ?? (hasArticle ? OTHER_VERB : undefined);
  if (!meaning) return undefined;

  const [head = '', ...details] = rest.join(' ').split(PREPOSITION);
  const object = new Map<string, number>();
  // APIs say "the current user" for the caller.
  if (rest.includes('my')) details.push('current user');
  for (const { term, weight } of wordsIn(details.join(' '))) object.set(term, weight * DETAIL_WEIGHT);
  for (const { term, weight } of wordsIn(head)) object.set(term, weight);
  const wantsMany = meaning.get === 1 && isPlural(head);
  return {
    verb: wordsIn(first)[0]?.term,
    mayBeNoun,
    meaning: wantsMany ? { list: 1, get: meaning.list } : meaning,
    object,
    phrase: termsOf(`${first} ${head}`).find(({ kind }) => kind === 'pair')?.term,
  };
}
