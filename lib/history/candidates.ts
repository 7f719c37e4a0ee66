import { allEnded } from '../base/promises.ts';
import { ACTION_ID } from '../contract/api/ids.ts';
import type { ActionFilter } from '../contract/api/queries.ts';
import { isUnfinished } from '../contract/api/status.ts';
import type { Action } from '../ledger/action.ts';
import { indexedIdOf } from '../ledger/findable.ts';
import { between, END_OF_TIME, type IndexPosition } from '../ledger/indexes.ts';
import type { Ledger } from '../ledger/ledger.ts';

export type Candidates = { positions: IndexPosition[]; actions: Action[]; indexed?: true };

/** Starts a cursor that points into the evidence index. */
const INDEXED = 'i';

/**
 * The first page mostly fills a list, and often its first `wanted` do, so those are read by themselves. A list that
 * gets past that page is searching, so each later page's records are read beside the next one's positions.
 */
async function* load(
  ledger: Ledger,
  pages: AsyncIterator<IndexPosition[]>,
  wanted = Infinity,
): AsyncGenerator<Candidates> {
  const read = async (positions: IndexPosition[]): Promise<Candidates> => ({
    positions,
    actions: await ledger.getMany(positions.map(({ id }) => id).filter((id) => ACTION_ID.test(id))),
  });
  const first = await pages.next();
  if (first.done) return;
  yield read(first.value.slice(0, wanted));
  if (first.value.length > wanted) yield read(first.value.slice(wanted));
  for (let page = await pages.next(); !page.done; ) {
    const [candidates, next] = await allEnded([read(page.value), pages.next()]);
    yield candidates;
    page = next;
  }
}

/** The actions that may match a filter, a page at a time, from the narrowest index that has them all. */
export async function* candidatesFor(
  ledger: Ledger,
  { task, evidence, status, cursor, limit }: ActionFilter,
  since: number,
  until: number,
): AsyncGenerator<Candidates> {
  const range = { ...between(since, until), limit: 100 };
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
