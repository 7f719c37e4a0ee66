import { ACTION_ID } from '../contract/api/ids.ts';
import type { ActionFilter } from '../contract/api/queries.ts';
import { isUnfinished } from '../contract/api/status.ts';
import type { Action } from '../ledger/action.ts';
import { indexedIdOf } from '../ledger/findable.ts';
import { between, END_OF_TIME, type IndexPosition } from '../ledger/indexes.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { inSlices, PAGES } from './walk.ts';

export type Candidates = { positions: IndexPosition[]; actions: Action[]; indexed?: true };

/** Starts a cursor that points into the evidence index. */
const INDEXED = 'i';

/** The first `wanted` often fill a list, so they are read by themselves. */
async function* load(
  ledger: Ledger,
  pages: AsyncIterable<IndexPosition[]>,
  wanted?: number,
): AsyncGenerator<Candidates> {
  for await (const positions of inSlices(pages, wanted)) {
    yield {
      positions,
      actions: await ledger.getMany(positions.map(({ id }) => id).filter((id) => ACTION_ID.test(id))),
    };
  }
}

/** The actions that may match a filter, a page at a time, from the narrowest index that has them all. */
export async function* candidatesFor(
  ledger: Ledger,
  { task, evidence, status, cursor, limit }: ActionFilter,
  since: number,
  until: number,
): AsyncGenerator<Candidates> {
  const range = { ...between(since, until), ...PAGES };
  if (task !== undefined) return yield* load(ledger, ledger.byTask(task, 'newest', range, cursor), limit);
  // Whatever is unfinished is in the due index, which is small however long the history is.
  // A failed compensation leaves it once it is closed, and a search for an id must still find that.
  if (status?.every((one) => isUnfinished(one) || (one === 'compensation_failed' && evidence === undefined))) {
    return yield* load(ledger, ledger.byDueTime({ ...range, ...between(0, END_OF_TIME) }, cursor), limit);
  }
  if (evidence === undefined) return yield* load(ledger, ledger.byCreation(range, cursor), limit);

  // First those that are indexed by the id, however old, and then whatever else names it.
  const inIndex = cursor === undefined || cursor.startsWith(INDEXED);
  if (inIndex) {
    for await (const { positions, actions } of load(ledger, ledger.byEvidence(evidence, range, cursor?.slice(1)))) {
      yield { positions: positions.map(({ id, key }) => ({ id, key: INDEXED + key })), actions, indexed: true };
    }
  }
  for await (const { positions, actions } of load(ledger, ledger.byCreation(range, inIndex ? undefined : cursor))) {
    yield { positions, actions: actions.filter((action) => indexedIdOf(action) !== evidence) };
  }
}
