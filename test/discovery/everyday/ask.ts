import { readFileSync } from 'node:fs';
import pMap from 'p-map';
import { parse } from 'yaml';
import { search } from '../support.ts';

/** By set, then by API description: each query, and the operations that are right for it. */
export const EVERYDAY: Record<string, Record<string, Record<string, string>>> = Object.fromEntries(
  ['tuning', 'held-out'].map((set) => [set, parse(readFileSync(new URL(`${set}.yaml`, import.meta.url), 'utf8'))]),
);

/** Asks the queries of a system that is named after its description. `place` is 0 if none is in the top five. */
export function askEveryday(gateway, key, set, system) {
  const ask = async ([q, operations]) => {
    const { ids } = await search(gateway, { q, limit: 5 }, key);
    const right = operations.split(' ').map((operation) => `${system}.${operation}`);
    return { q, place: ids.findIndex((id) => right.includes(id)) + 1 };
  };
  return pMap(Object.entries(EVERYDAY[set][system] ?? {}), ask, { concurrency: 4 });
}

/** The percentage of the answers that have a right operation among the first `top`. */
export function shareIn(answers, top) {
  return Math.round((100 * answers.filter(({ place }) => place > 0 && place <= top).length) / answers.length);
}
