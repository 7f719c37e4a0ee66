import type { Action } from '../ledger/action.ts';
import { between, type IndexPosition } from '../ledger/indexes.ts';
import type { Ledger } from '../ledger/ledger.ts';

/** For a walk that mostly ends within its first page, and may go on for a thousand records or more. */
export const PAGES = { limit: 100, laterLimit: 900 };

/** The records that are in memory at a time. */
const SLICE = 200;

/** The positions of `pages`, in groups whose records can be read together. The first has at most `first`. */
export async function* inSlices(pages: AsyncIterable<IndexPosition[]>, first = SLICE): AsyncGenerator<IndexPosition[]> {
  let size = first;
  for await (const page of pages) {
    for (let at = 0; at < page.length; at += size, size = SLICE) yield page.slice(at, at + size);
  }
}

/** The actions of a period, oldest first, each with its position in the time index. */
export async function* actionsBetween(
  ledger: Ledger,
  from: number,
  to: number,
  after?: string,
): AsyncGenerator<[position: string, action: Action | undefined]> {
  for await (const positions of inSlices(ledger.byAge({ ...between(from, to), ...PAGES }, after))) {
    const actions = new Map((await ledger.getMany(positions.map(({ id }) => id))).map((action) => [action.id, action]));
    for (const { id, key } of positions) yield [key, actions.get(id)];
  }
}
