/**
 * A page of the search index: a few hundred abilities, and one sorted line for each of their terms. It is searched as
 * the text that it is, so a cold search parses only the lines of its own terms.
 */

/** Raised whenever text becomes other terms, or a page is laid out otherwise. Older indexes are then built anew. */
export const SEARCH_VERSION = 2;

export const FIELDS = ['name', 'description', 'param names', 'param descriptions', 'param values', 'trigger'] as const;

/** What ranking needs of an ability, besides its terms. */
export type IndexedAbility = {
  id: string;
  version: string;
  /** The version of the system whose shared schemas were read with it. */
  schemas?: string;
  /** Words in each field. */
  lengths: number[];
  /** Params that a caller must give. */
  required: number;
  languages: string[];
};

/** Each term comes with its packed counts, or for a term of `avoid_when` with the number of its phrase. */
export type Profile = { card: IndexedAbility; terms: string[]; values: number[] };

export type IndexPage = { cards: IndexedAbility[]; lines: string };

// Five bits a field. Further repeats of a term would add next to nothing.
const MAX_COUNT = 31;

export function countIn(counts: number, field: number): number {
  return (counts >> (field * 5)) & MAX_COUNT;
}

export function countOneMore(counts: number, field: number): number {
  return countIn(counts, field) < MAX_COUNT ? counts + (1 << (field * 5)) : counts;
}

export function pageFrom(profiles: Profile[]): IndexPage {
  const postings = new Map<string, number[]>();
  for (const [at, { terms, values }] of profiles.entries()) {
    terms.forEach((term, n) => {
      if (!postings.get(term)?.push(at, values[n] as number)) postings.set(term, [at, values[n] as number]);
    });
  }
  const lines = [...postings.keys()].sort().map((term) => `${term};${postings.get(term)?.join(';')}\n`);
  return { cards: profiles.map(({ card }) => card), lines: lines.join('') };
}

export function profilesIn({ cards, lines }: IndexPage): Profile[] {
  const profiles = cards.map((card): Profile => ({ card, terms: [], values: [] }));
  for (const line of lines.split('\n')) {
    const [term, ...numbers] = line.split(';');
    for (let at = 0; at < numbers.length; at += 2) {
      const { terms, values } = profiles[Number(numbers[at])] as Profile;
      terms.push(term as string);
      values.push(Number(numbers[at + 1]));
    }
  }
  return profiles;
}

/** Where the first line starts whose term does not sort before `term`. */
function seek(lines: string, term: string): number {
  let [low, high] = [0, lines.length];
  while (low < high) {
    const start = lines.lastIndexOf('\n', ((low + high) >>> 1) - 1) + 1;
    if (lines.slice(start, lines.indexOf(';', start)) < term) low = lines.indexOf('\n', start) + 1;
    else high = start;
  }
  return low;
}

/** A card's position, then the term's value for it, and so on. */
export function postingsIn({ lines }: IndexPage, term: string): number[] {
  const start = seek(lines, term);
  if (!lines.startsWith(`${term};`, start)) return [];
  return lines
    .slice(start + term.length + 1, lines.indexOf('\n', start))
    .split(';')
    .map(Number);
}

export function hasPrefixIn({ lines }: IndexPage, prefix: string): boolean {
  return lines.startsWith(prefix, seek(lines, prefix));
}

export function wordsIn({ lines }: IndexPage, prefix: string): string[] {
  const words: string[] = [];
  for (let start = seek(lines, prefix); lines.startsWith(prefix, start); start = lines.indexOf('\n', start) + 1) {
    const term = lines.slice(start, lines.indexOf(';', start));
    if (!term.includes('+')) words.push(term);
  }
  return words;
}
