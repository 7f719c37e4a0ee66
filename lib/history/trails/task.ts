import { pMapIterable } from 'p-map';
import { cached } from '../../aws/cache.ts';
import { bytesOf } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { ACTION_ID } from '../../contract/api/ids.ts';
import { Refusal, refuseFor } from '../../contract/api/refusal.ts';
import type { ActionView } from '../../contract/api/replies/reply.ts';
import type { Round, TaskPage } from '../../contract/api/replies/task.ts';
import { type NewRound, TASK_LIMITS, type TaskQuery } from '../../contract/api/task.ts';
import { callerOf, uniqueNameOf } from '../../contract/principal.ts';
import { concealRound, shownRound } from '../../executor/privacy/rounds.ts';
import type { Runtime } from '../../executor/runtime.ts';
import { maySee } from '../../guard/access.ts';
import type { Identity } from '../../guard/identify.ts';
import type { Action } from '../../ledger/action.ts';
import { taskKeyOf } from '../../ledger/findable.ts';
import { randomToken } from '../../ledger/ids.ts';
import { between, END_OF_TIME, firstPositions, type IndexPosition } from '../../ledger/indexes.ts';
import { MOST_READ, PAGE_BYTES } from '../list.ts';
import { viewsOf } from '../view.ts';

type Member = { key: string; shown?: ActionView | Round };

/**
 * The action or round at each position, if the viewer may see it. Several agents may share a task, and several tenants
 * its id.
 */
async function* membersAt(runtime: Runtime, identity: Identity, positions: IndexPosition[]): AsyncGenerator<Member> {
  const ids = positions.map(({ id }) => id);
  const [actions, rounds] = await Promise.all([
    runtime.ledger.getMany(ids.filter((id) => ACTION_ID.test(id))),
    runtime.ledger.rounds.getMany(ids.filter((id) => !ACTION_ID.test(id))),
  ]);
  const visible = actions.filter((action) => maySee(identity, action));
  const viewOf = await viewsOf(runtime, identity, visible);
  async function memberAt({ id, key }: IndexPosition): Promise<Member> {
    const round = rounds.get(id);
    // A round is of no one ability, so no approver's grant covers it.
    if (round) return { key, shown: maySee(identity, { caller: round.caller } as Action) ? round : undefined };
    const action = visible.find((other) => other.id === id);
    return { key, shown: action && (await viewOf(action)) };
  }
  yield* pMapIterable(positions, memberAt, { concurrency: 8 });
}

/** How much of a task is read for the values that its rounds must not show. */
const MOST_WEIGHED = 2000;
const ALL_TIME = { ...between(0, END_OF_TIME), limit: 100 };

export async function readTask(
  runtime: Runtime,
  identity: Identity,
  task_id: string,
  query: TaskQuery,
): Promise<TaskPage | Refusal> {
  const page = await readPage(runtime, identity, task_id, query);
  if (page instanceof Refusal || page.rounds.length === 0) return page;
  // The call that makes a value sensitive may be on another page.
  const positions = await firstPositions(runtime.ledger.byTask(task_id, 'oldest', ALL_TIME), MOST_WEIGHED);
  const ids = new Set([...positions.map(({ id }) => id), ...page.actions.map(({ action_id }) => action_id)]);
  const actions = await runtime.ledger.getMany([...ids].filter((id) => ACTION_ID.test(id)));
  const hiding = actions.filter(({ privacy }) => privacy);
  // The first admin sees the rounds of every tenant that has used this id.
  const hiddenOf = cached((tenant) => runtime.ledger.hiddenValues.read({ tenant, task_id }));
  const shown = async (round: Round): Promise<Round> =>
    shownRound(identity, round, hiding, await hiddenOf.get(round.caller.tenant));
  return { ...page, rounds: await Promise.all(page.rounds.map(shown)) };
}

async function readPage(
  runtime: Runtime,
  identity: Identity,
  task_id: string,
  { limit, cursor }: TaskQuery,
): Promise<TaskPage | Refusal> {
  const page: TaskPage = { task_id, actions: [], rounds: [] };
  let [read, count, bytes, next_cursor] = [0, 0, 0, cursor];
  for await (const positions of runtime.ledger.byTask(task_id, 'oldest', ALL_TIME, cursor)) {
    for await (const { key, shown } of membersAt(runtime, identity, positions)) {
      if (count === limit || bytes > PAGE_BYTES || read++ === MOST_READ) return { ...page, next_cursor };
      next_cursor = key;
      if (!shown) continue;
      if ('action_id' in shown) page.actions.push(shown);
      else page.rounds.push(shown);
      count++;
      bytes += bytesOf(shown);
    }
  }
  if (count > 0 || cursor) return page;
  const next = 'Check the id. A task is kept for a limited time, and its audit: log reads only in the log.';
  return new Refusal('not_found', `There is no task ${clip(task_id, 100)} that you may see.`, next);
}

export async function addRound(
  { ledger, windows, catalog }: Runtime,
  { caller }: Identity,
  task_id: string,
  round: NewRound,
): Promise<Round | Refusal> {
  const calls = TASK_LIMITS.roundsPerDay;
  const key = `rounds/${caller.tenant}/${uniqueNameOf(caller)}/${taskKeyOf(task_id)}`;
  const waitMs = await windows.take({ key, calls, windowMs: 86_400_000 }, randomToken());
  if (waitMs > 0) return refuseFor(waitMs, 'rate_limited', `An agent may add ${calls} rounds a day to one task.`);
  const author = { ...callerOf(caller), user: caller.user };
  return ledger.rounds.add({ ...(await concealRound(catalog, round)), task_id, caller: author });
}
