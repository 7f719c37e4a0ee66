import { stem } from 'porter2';
import { isParticle, LIGHT_WORDS, STOP_WORDS } from './words.ts';

/** Any change in the terms or kinds that this file gives needs a new SEARCH_VERSION. */

/**
 * A `word` is a stem, or two characters of a script that has no spaces. A `pair` is two neighbouring stems. A `form`
 * is a word as it was written, which tells "marketing" from "market", or the two halves of "GitHub" as one.
 */
export type Kind = 'word' | 'pair' | 'form' | 'character' | 'number';
export type Term = { term: string; kind: Kind; weight: number };

// Korean has spaces, but joins its particles to the word.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hira}\p{sc=Kana}ー\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}`;
const TOKENS = new RegExp(String.raw`([${UNSPACED}]+)|(\p{Nd}+)|(?:(?![${UNSPACED}])[\p{L}\p{M}])+`, 'gu');
const HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;
const COMPOUND = /(?<![A-Za-z-])[A-Z]?[a-z]+(?:[A-Z]+[a-z]*|-[A-Za-z]+)(?![A-Za-z-])/g;
// Accents, and the vowel marks of Hebrew and Arabic, which people leave out when they type.
const OPTIONAL_MARKS = /[\u0300-\u036f]|[\u0591-\u05bd]|[\u064b-\u0652]/g;
const LONGEST = 40;

export function termsOf(text: string): Term[] {
  const plain = text.normalize('NFKC').replace(HUMP, ' ').toLowerCase();
  const terms: Term[] = [];
  let last: Term | undefined;
  for (const [token, run, digits] of plain.normalize('NFD').replace(OPTIONAL_MARKS, '').normalize().matchAll(TOKENS)) {
    if (run) {
      let before = '';
      for (const character of run) {
        terms.push({ term: character, kind: 'character', weight: 0.65 });
        if (before) terms.push({ term: before + character, kind: 'word', weight: 1 });
        before = character;
      }
      last = undefined;
    } else if (digits) {
      terms.push({ term: digits.slice(0, LONGEST), kind: 'number', weight: 0.5 });
    } else if (!STOP_WORDS.has(token)) {
      const term = stem(token.slice(0, LONGEST));
      const word: Term = { term, kind: 'word', weight: LIGHT_WORDS.get(term) ?? 1 };
      terms.push(word, {
        term: `~${token.slice(0, LONGEST).replace(/s$/, '')}`,
        kind: 'form',
        weight: 0.2 * word.weight,
      });
      if (isParticle(token)) continue;
      if (last) terms.push(pairOf(last, word));
      last = word;
    }
  }
  for (const [compound] of text.matchAll(COMPOUND)) {
    terms.push({ term: stem(compound.slice(0, LONGEST).replace('-', '').toLowerCase()), kind: 'form', weight: 0.5 });
  }
  return terms;
}

export function wordsIn(text: string): Term[] {
  return termsOf(text).filter(({ kind }) => kind === 'word');
}

/** In no order, so that "cancel order" meets `order.cancel`. */
function pairOf(a: Term, b: Term): Term {
  const term = a.term < b.term ? `${a.term}+${b.term}` : `${b.term}+${a.term}`;
  return { term, kind: 'pair', weight: 0.1 * Math.min(a.weight, b.weight) };
}

/** The same for refund.create, refund_create and refundCreate. */
export function idTermOf(text: string): string {
  return `=${text.toLowerCase().replace(/[\s._`'"-]/g, '')}`;
}

export function isIdTerm(term: string): boolean {
  return term.startsWith('=');
}

/** Terms of `avoid_when` are kept apart from those that attract. */
export function avoidTermOf(term: string): string {
  return `!${term}`;
}
