import { LRUCache } from 'lru-cache';
import type { Entry } from '../../contract/catalog/entry.ts';
import { avoidTermOf } from '../text/terms.ts';
import { FIELDS, hasPrefixIn, type IndexedAbility, type IndexPage, postingsIn, wordsIn } from './page.ts';

/** An ability's position in the view, then the term's value for it, and so on. */
export type Postings = Int32Array;

/**
 * The part of the index that one caller is offered. Every statistic comes from this part alone, so that not even a
 * score tells of the rest.
 */
export type IndexView = {
  entries: Entry[];
  cards: IndexedAbility[];
  /** Of each field, among the abilities that have it. */
  meanLengths: number[];
  /** False if no ability on its pages has an `avoid_when`, which saves a search many look-ups. */
  mayAvoid: boolean;
  postings(term: string): Postings;
  startingWith(prefix: string): string[];
};

const CACHED_BYTES = 2_000_000;

/** `entries` are sorted by id, and each is on one of the pages. Of two cards with one id, the later counts. */
export function viewOf(entries: Entry[], pages: IndexPage[]): IndexView {
  const positions = new Map(entries.map(({ ability_id }, at) => [ability_id, at]));
  const byId = new Map(pages.flatMap(({ cards }) => cards.map((card) => [card.id, card])));
  const slotOf = (card: IndexedAbility): number => (byId.get(card.id) === card ? (positions.get(card.id) ?? -1) : -1);
  const slots = pages.map(({ cards }) => Int32Array.from(cards, slotOf));
  const cards = entries.map(({ ability_id }) => byId.get(ability_id) as IndexedAbility);
  const meanLengths = FIELDS.map((_, field) => {
    const lengths = cards.map(({ lengths }) => lengths[field] as number).filter(Boolean);
    return lengths.reduce((sum, length) => sum + length, 0) / lengths.length || 1;
  });

  const postings = new LRUCache<string, Postings>({
    maxSize: CACHED_BYTES,
    sizeCalculation: ({ byteLength }) => byteLength + 200,
    memoMethod(term) {
      const found: number[] = [];
      for (const [number, page] of pages.entries()) {
        const listed = postingsIn(page, term);
        for (let at = 0; at < listed.length; at += 2) {
          const position = slots[number]?.[listed[at] as number] as number;
          if (position >= 0) found.push(position, listed[at + 1] as number);
        }
      }
      return Int32Array.from(found);
    },
  });
  const words = new LRUCache<string, string[]>({
    max: 2000,
    memoMethod: (prefix) =>
      [...new Set(pages.flatMap((page) => wordsIn(page, prefix)))]
        .filter((word) => postings.memo(word).length > 0)
        .sort((a, b) => a.length - b.length || (a < b ? -1 : 1)),
  });
  return {
    entries,
    cards,
    meanLengths,
    mayAvoid: pages.some((page) => hasPrefixIn(page, avoidTermOf(''))),
    postings: (term) => postings.memo(term),
    startingWith: (prefix) => words.memo(prefix),
  };
}
