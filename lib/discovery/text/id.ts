import type { Entry } from '../../contract/catalog/entry.ts';
import { wordsIn } from './terms.ts';
import { type Operation, operationNamedBy } from './verbs.ts';
import { isPlural } from './words.ts';

/** What an id says. `nouns` are the stems of all its other words, each with its share of the id. */
export type IdMeaning = { operation?: Operation; nouns: Map<string, number> };

// The last noun is the thing itself, as in `create_guild_channel`. Those before it say where it is.
const LAST_NOUN_WEIGHT = 2;
/** How the item is looked up, as in `getUserByName` and `put_bins_by_bin_id`. */
const KEY = /(?<![a-z])by[_-](?:[a-z]+_id|[a-zA-Z]+)|By[A-Z][A-Za-z]*|(?<![a-z])id$|Id$/g;

export function readId({ ability_id, system, effect }: Entry): IdMeaning {
  const stemsIn = (text: string): string[] => wordsIn(text.replace(KEY, ' ')).map(({ term }) => term);
  const short = ability_id.startsWith(`${system}.`) ? ability_id.slice(`${system}.`.length) : ability_id;
  let words = stemsIn(short);
  // In `orders.create`, the system's name is the only noun.
  if (words.every(operationNamedBy)) words = stemsIn(ability_id);
  const nouns = words.filter((word) => !operationNamedBy(word));
  const verb = words.find(operationNamedBy);

  let operation = verb ? operationNamedBy(verb) : undefined;
  if (!verb && effect === 'read') operation = 'get';
  if (operation === 'get' && isPlural(short)) operation = 'list';
  // An id that was made from a route, such as PostCustomersCustomer, ends in the key of the item that it changes.
  const endsInKey = /(Id|ID|[_-]id)$/.test(short) || nouns.slice(0, -1).includes(nouns.at(-1) as string);
  if (verb === 'post' && endsInKey) operation = 'update';

  const distinct = new Set(nouns);
  const total = distinct.size - 1 + LAST_NOUN_WEIGHT;
  const shareOf = (noun: string): number => (noun === nouns.at(-1) ? LAST_NOUN_WEIGHT : 1) / total;
  return { operation, nouns: new Map([...distinct].map((noun) => [noun, shareOf(noun)])) };
}
