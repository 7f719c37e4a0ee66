import pMap from 'p-map';
import { bytesOf } from '../../base/json.ts';
import { LIMITS } from '../../contract/limits.ts';
import { advance } from '../../executor/advance.ts';
import { commit, dispatch } from '../../executor/commit.ts';
import { approveWithPlan, cancel } from '../../executor/lifecycle/decisions.ts';
import { approvalCovering, askAboutSteps, type Listed } from '../../executor/lifecycle/plan.ts';
import { resume } from '../../executor/resume.ts';
import type { Runtime } from '../../executor/runtime.ts';
import type { Action } from '../../ledger/action.ts';
import type { PlanApproval } from '../../ledger/flow.ts';
import { awaitsPlanApproval } from '../../ledger/state.ts';
import { type Answer, type Context, changeFlow, surveyAll, tagsFrom } from '../context.ts';
import type { Node } from '../tree.ts';

/** Asks for a plan's approval, and acts on it. lib/executor/lifecycle/plan.ts says what that makes of the records. */

async function waitingSteps({ runtime, run }: Context): Promise<Listed[]> {
  const { states } = await surveyAll(runtime, run.action, run.published);
  return [...states.values()].flatMap(({ key, action: step }) =>
    step && awaitsPlanApproval(step) ? { key, step } : [],
  );
}

/** Lists the steps that no approval covers yet, as many as one reply can show. The execution then ends. */
export async function askForSteps(context: Context, loop?: Node, refused?: string[]): Promise<Answer> {
  const { run } = context;
  let bytes = 0;
  const listed = (await waitingSteps(context))
    .filter(({ step }) => !approvalCovering(run.action, step))
    .filter(({ step: { input } }, position) => {
      bytes += 'parts' in input ? (input.bytes ?? 0) : bytesOf(input);
      return position === 0 || bytes <= LIMITS.planApprovalBytes;
    });
  if (listed.length === 0) return 'again';
  // The reasons may quote facts.
  run.tags = tagsFrom(
    run.published,
    listed.map(({ step }) => step),
  );
  await changeFlow(context, (plan, flow) => (flow.halt ? undefined : askAboutSteps(plan, listed, loop?.id, refused)));
  return 'halted';
}

/** Lets an approved step go, and takes it as far as this task can. Its checks and policies are asked again first. */
export async function releaseStep({ runtime, run }: Context, step: Action, approval: PlanApproval): Promise<Action> {
  const { action, won } = await commit(runtime, step, (current) =>
    awaitsPlanApproval(current) && approvalCovering(run.action, current)
      ? approveWithPlan(current, approval)
      : undefined,
  );
  if (!won) return action;
  const released = await resume(runtime, action, run.until);
  await advance(runtime, released);
  await dispatch(runtime, released.action);
  return released.action;
}

/** Cancels a step that was admitted ahead of a turn that will not come. */
export async function dropStep(runtime: Runtime, step: Action): Promise<Action> {
  const summary = `${step.ability_id} never ran, since its plan did not come to it.`;
  const { action, won } = await commit(runtime, step, (current) =>
    awaitsPlanApproval(current) ? cancel({ ...current, unreached: true }, summary) : undefined,
  );
  if (won) await dispatch(runtime, action);
  return action;
}

export async function dropUnreached(context: Context): Promise<void> {
  if (!context.run.action.flow?.approvals) return;
  await pMap(await waitingSteps(context), ({ step }) => dropStep(context.runtime, step), { concurrency: 20 });
}
