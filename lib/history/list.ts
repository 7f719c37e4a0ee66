import { pMapIterable } from 'p-map';
import { bytesOf } from '../base/json.ts';
import type { ActionFilter } from '../contract/api/queries.ts';
import type { ActionView } from '../contract/api/replies/reply.ts';
import type { Runtime } from '../executor/runtime.ts';
import { maySee, oversees } from '../guard/access.ts';
import type { Identity } from '../guard/identify.ts';
import type { Action } from '../ledger/action.ts';
import { idsOf } from '../ledger/findable.ts';
import { END_OF_TIME } from '../ledger/indexes.ts';
import { countedAs, isCounted } from '../ledger/rollups/rows.ts';
import { shownStatusOf } from '../ledger/state.ts';
import { candidatesFor } from './candidates.ts';
import { viewsOf } from './view.ts';

// One request looks at so many records and gives so many bytes, and then hands back a cursor.
export const MOST_READ = 1000;
const LATEST_READ = 100;
export const PAGE_BYTES = 1024 * 1024;

/** The policies that stepped in, and for those who oversee the action, those that would have. */
function policiesSeenOn(identity: Identity, action: Action): (string | undefined)[] {
  const { result, approval_policies = [], observed = [] } = action;
  return [
    result.error?.policy,
    ...approval_policies,
    ...(oversees(identity, action) ? observed : []).map(({ policy }) => policy),
  ];
}

export async function listActions(
  runtime: Runtime,
  identity: Identity,
  filter: ActionFilter,
): Promise<{ actions: ActionView[]; next_cursor?: string }> {
  const { status, code, counted, ability, system, policy, agent, user, task, evidence, limit } = filter;
  const since = filter.since ? Date.parse(filter.since) : 0;
  const until = filter.until ? Date.parse(filter.until) : END_OF_TIME;
  const is = (wanted: string | undefined, value: string | undefined): boolean =>
    wanted === undefined || wanted === value;
  const hasOutcome = (action: Action): boolean => {
    const own = counted ? countedAs(action) : { status: shownStatusOf(action), code: action.result.error?.code };
    return (!counted || isCounted(action)) && (status?.includes(own.status) ?? true) && is(code, own.code);
  };
  const matches = (action: Action): boolean =>
    hasOutcome(action) &&
    is(ability, action.ability_id) &&
    is(system, action.entry?.system) &&
    (policy === undefined || policiesSeenOn(identity, action).includes(policy)) &&
    is(agent, action.caller.name) &&
    is(user, action.caller.user) &&
    is(task, action.task_id) &&
    (evidence === undefined || idsOf(action).includes(evidence)) &&
    action.created_at >= since &&
    action.created_at <= until &&
    maySee(identity, action);

  const actions: ActionView[] = [];
  let [read, bytes, most] = [0, 0, MOST_READ];
  for await (const { positions, actions: candidates, indexed } of candidatesFor(runtime.ledger, filter, since, until)) {
    const found = candidates.filter(matches);
    // Once the evidence index has given a match, this page looks only at the latest few other actions.
    if (indexed && found.length > 0) most = read + positions.length + LATEST_READ;
    const wanted = found.slice(0, limit - actions.length);
    const viewOf = await viewsOf(runtime, identity, wanted);
    for await (const view of pMapIterable(wanted, viewOf, { concurrency: 8 })) {
      actions.push(view);
      bytes += bytesOf(view);
      if (actions.length === limit || bytes > PAGE_BYTES) {
        return { actions, next_cursor: positions.find(({ id }) => id === view.action_id)?.key };
      }
    }
    read += positions.length;
    if (read >= Math.min(most, MOST_READ)) return { actions, next_cursor: positions.at(-1)?.key };
  }
  return { actions };
}
