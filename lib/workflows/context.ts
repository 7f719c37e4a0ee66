import { type Cache, cached } from '../aws/cache.ts';
import type { JsonObject } from '../base/json.ts';
import { union } from '../base/lists.ts';
import { tagsOf } from '../contract/catalog/defaults.ts';
import { commit, withTags } from '../executor/commit.ts';
import { publishedOf } from '../executor/resume.ts';
import type { Runtime, WorkflowRun } from '../executor/runtime.ts';
import { isHeld, originOf } from '../guard/origins.ts';
import type { Action, Result } from '../ledger/action.ts';
import type { Flow } from '../ledger/flow.ts';
import { awaitsPlanApproval, isBusy } from '../ledger/state.ts';
import type { Published } from '../registry/catalog.ts';
import type { Signal, Task } from './protocol.ts';
import type { StepsReader } from './scope.ts';
import { loadStepRecords } from './step-records.ts';
import { type Survey, survey } from './survey.ts';
import { treeOf } from './tree.ts';

/** One task of an execution, with the workflow's record as the task found it. */
export type Context = { runtime: Runtime; run: WorkflowRun; task: Task; readSteps: StepsReader; lists: Cache<Action> };

/** A task's output, a signal, or `waiting` when the action that it waits for will answer. */
export type Answer = JsonObject | Signal | 'waiting';

export async function surveyAll(
  { ledger }: Runtime,
  action: Action,
  published: WorkflowRun['published'],
): Promise<Survey & { records: Action[] }> {
  const { top, nodes } = treeOf(published.ability);
  const records = action.flow
    ? await loadStepRecords(ledger, action, [...nodes.values()])
    : { parent: action, byId: new Map() };
  const stoppedAt = action.flow?.stopped_at ?? action.finished_at;
  return { ...survey(records, top, undefined, stoppedAt), records: [...records.byId.values()] };
}

export async function statesOf(runtime: Runtime, workflow: Action): Promise<Survey['states']> {
  const published = await publishedOf(runtime, workflow);
  return (await surveyAll(runtime, workflow, published as WorkflowRun['published'])).states;
}

/** A workflow's result may hold text from any of these actions, so it has all their tags, and its own. */
export function tagsFrom(published: Published, actions: (Action | undefined)[]): string[] | undefined {
  return union(tagsOf(published), ...actions.flatMap((action) => [action?.tags, action?.result.tags]));
}

/** Changes the workflow's record, unless another execution has taken over. */
export async function changeFlow(
  { runtime, run, task }: Context,
  change: (action: Action, flow: Flow) => Action | undefined,
): Promise<boolean> {
  const { action, won } = await commit(runtime, run.action, (current) =>
    current.next?.step === 'watch' && current.flow?.run === task.run
      ? change(withTags(current, run.tags), current.flow)
      : undefined,
  );
  run.action = action;
  return won;
}

type Mark = { status: 'succeeded' | 'refused' | 'cancelled'; result: Result; params?: JsonObject };

/** Stores a decision at its id, and gives whichever was stored there first. */
export async function storeMark(
  { runtime: { ledger }, run: { action: parent } }: Context,
  id: string,
  { status, result, params }: Mark,
): Promise<Action> {
  const draft: Action = {
    id,
    status,
    writes: [],
    created_at: Date.now(),
    caller: parent.caller,
    origin: originOf(parent, 'mark'),
    held: isHeld(parent, 'mark'),
    input: { request: '', params },
    attempts: 0,
    doubts: [],
    result,
    trail: [],
  };
  return (await ledger.create(await ledger.parts.withInputStored(draft))).action;
}

export function tombstone(context: Context, id: string): Promise<Action> {
  return storeMark(context, id, { status: 'cancelled', result: { summary: 'The workflow stopped before this step.' } });
}

/**
 * Leaves the task's token on an action that is still busy. That is a compare-and-set on the action itself, so it
 * cannot end unseen in between. Gives the action if it has ended after all, or needs its plan to ask for approval.
 * With `answer`, a success answers the task outright.
 */
export async function registerWaiter(
  { runtime, task }: Context,
  child: Action,
  answer?: JsonObject,
): Promise<Action | undefined> {
  const waiter = { token: task.token, ...(answer && { direct: true as const, answer }) };
  const { action, won } = await commit(runtime, child, (current) =>
    isBusy(current) && !awaitsPlanApproval(current)
      ? { ...current, waiters: [...(current.waiters ?? []).slice(-3), waiter] }
      : undefined,
  );
  return won ? undefined : action;
}

/** The record that a call just left at its id. */
export async function recordOf({ runtime }: Pick<Context, 'runtime'>, id: string): Promise<Action> {
  const action = await runtime.ledger.get(id);
  if (!action) throw new Error(`${id} may not have been recorded.`);
  return action;
}

/** The marks that hold loops' lists, by id. A list never changes, and every item of its loop asks for it. */
export function openLists(runtime: Runtime): Cache<Action> {
  return cached((id) => recordOf({ runtime }, id), { max: 16, ms: 60_000 });
}
