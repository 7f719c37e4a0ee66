import { commit, dispatch } from '../../executor/commit.ts';
import { resumeUnapproved } from '../../executor/lifecycle/plan.ts';
import { halt } from '../../executor/lifecycle/workflow.ts';
import { publishedOf } from '../../executor/resume.ts';
import type { Runtime, WorkflowRun } from '../../executor/runtime.ts';
import type { Action } from '../../ledger/action.ts';
import { surveyAll } from '../context.ts';
import { type Node, treeOf } from '../tree.ts';

const goesForward = ({ next, flow }: Action): boolean => Boolean(next && flow && !flow.halt && !flow.ended);

/**
 * A step that waited for its plan's approval, or for its turn after that, has been cancelled. If that is going to fail the
 * plan, it stops now, before it writes more. Otherwise it goes through its steps again, and asks about those that are left.
 */
export async function noteCancelledStep(runtime: Runtime, plan: Action, step: Action): Promise<void> {
  if (!goesForward(plan)) return;
  const published = (await publishedOf(runtime, plan)) as WorkflowRun['published'];
  const { states } = await surveyAll(runtime, plan, published);
  const key = [...states.values()].find(({ action }) => action?.id === step.id)?.key;
  if (!key) return;
  const { handler, hasOuterHandler } = treeOf(published.ability).nodes.get(key.split('[')[0] as string) as Node;
  const summary = `${plan.ability_id} cannot go on, since its step ${key} was cancelled. ${step.result.summary}`;
  const { action, won } = await commit(runtime, plan, (current) => {
    if (!goesForward(current)) return undefined;
    const unsigned = { ...current, signatures: undefined };
    return handler || hasOuterHandler
      ? resumeUnapproved(unsigned)
      : halt(unsigned, { cause: 'cancel', summary, round: 0 });
  });
  if (won) await dispatch(runtime, action);
}
