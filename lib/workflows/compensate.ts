import pMap from 'p-map';
import { Refusal } from '../contract/api/refusal.ts';
import { refuse } from '../executor/admission/refuse.ts';
import { withoutGrants } from '../executor/asker.ts';
import { childCall } from '../executor/child-calls.ts';
import { commit, dispatch } from '../executor/commit.ts';
import { effectiveActionOf, undoCallOf, undosOf } from '../executor/decisions/undo.ts';
import { cancel } from '../executor/lifecycle/decisions.ts';
import { withdraw } from '../executor/lifecycle/peer.ts';
import { compensateAgain, endCompensation, halt } from '../executor/lifecycle/workflow.ts';
import type { Action, Origin } from '../ledger/action.ts';
import type { Halt } from '../ledger/flow.ts';
import { isBusy } from '../ledger/state.ts';
import {
  type Answer,
  type Context,
  changeFlow,
  recordOf,
  registerWaiter,
  surveyAll,
  tagsFrom,
  tombstone,
} from './context.ts';
import { changesIn, effectsOf, whyTheyStand } from './effects.ts';
import { itemsShownOf, stepViewsOf } from './progress.ts';

/** The tasks that undo a workflow. They work from the ledger, whatever path the execution took. */

/** An agent can make its plan fail, so policies treat a plan's undos as ones that it has asked for. */
function haltOf({ run: { action } }: Context): Halt {
  const why = action.flow?.halt as Halt;
  return action.entry?.plan ? { asked_by: action.caller, ...why } : why;
}

/** Brings every step to a certain end, so that the list of effects is final. */
async function settle(context: Context): Promise<Answer> {
  const { runtime, run } = context;
  for (;;) {
    const { frontier, states, records } = await surveyAll(runtime, run.action, run.published);
    const busy = records.filter(isBusy);
    await pMap(frontier, (id) => tombstone(context, id), { concurrency: 20 });
    const stopped = await pMap(busy, (step) => cancelStep(context, step), { concurrency: 20 });
    if (frontier.length + busy.length === 0) return { effects: changesIn(states).map(({ action }) => action.id) };
    const slow = stopped.find(isBusy);
    if (slow && frontier.length === 0 && !(await registerWaiter(context, slow))) return 'waiting';
  }
}

/** Cancels a step that has not been sent, or the fallback that it is waiting for. */
async function cancelStep(context: Context, step: Action): Promise<Action> {
  const { runtime, run } = context;
  const fallback =
    step.next?.step === 'follow' && (await runtime.ledger.get(step.recovery?.at(-1)?.action_id as string));
  if (fallback) await cancelStep(context, fallback);
  const summary = `${step.ability_id} was cancelled when its workflow, ${run.action.ability_id}, stopped.`;
  const { action, won } = await commit(
    runtime,
    step,
    (current) => cancel(current, summary) ?? withdraw(current, summary),
  );
  if (won) await dispatch(runtime, action);
  return action;
}

/** Undoes one step's write, or records that it cannot. The older writes are undone next in either case. */
async function undo(context: Context): Promise<Answer> {
  const effect = await recordOf(context, context.task.effect as string);
  const undoing = await (effect.flow ? undoWorkflow(context, effect) : undoCall(context, effect));
  return (await registerWaiter(context, undoing, {})) ? {} : 'waiting';
}

async function undoWorkflow(context: Context, inner: Action): Promise<Action> {
  const { runtime, run } = context;
  const { round, asked_by } = haltOf(context);
  const summary = `${run.action.ability_id}, of which this is a step, asked to undo it.`;
  const { action, won } = await commit(runtime, inner, (current) => {
    if (current.status === 'succeeded')
      return halt(current, { cause: 'undo', summary, round: 0, outer_round: round, asked_by });
    return (current.flow?.halt?.outer_round ?? 0) < round ? compensateAgain(current, round) : undefined;
  });
  if (won) await dispatch(runtime, action);
  return action;
}

async function undoCall(context: Context, effect: Action): Promise<Action> {
  const { runtime, run } = context;
  const { round, asked_by } = haltOf(context);
  const effective = await effectiveActionOf(runtime, effect);
  const { undos, nextId: id } = await undosOf(runtime, effective);
  const last = undos.at(-1);
  if (last && (last.next || last.status === 'succeeded' || (last.origin?.round ?? -1) >= round)) return last;

  const target = await undoCallOf(runtime, effective);
  const asked = target instanceof Refusal ? { ability_id: effective.ability_id as string, params: {} } : target;
  const parent = { ...run.action, intent: `Undo ${effect.id}.` };
  const call = childCall(parent, 'compensation', asked, {
    id,
    identity: withoutGrants(parent.caller),
    until: run.until,
  });
  // A plan's steps may be of several namespaces.
  const { namespace } = effective.entry ?? (call.origin as Origin);
  Object.assign(call.origin as Origin, { round, asked_by, namespace });
  await (target instanceof Refusal ? refuse(runtime, call, target) : runtime.admit(call));
  return call.record ?? recordOf(context, id);
}

async function close(context: Context): Promise<Answer> {
  const { runtime, run } = context;
  const { states } = await surveyAll(runtime, run.action, run.published);
  const effects = await effectsOf(runtime, run.action, states);
  const steps = Array.from(states.values(), ({ action }) => action);
  run.tags = tagsFrom(run.published, [...steps, ...effects.flatMap(({ undos }) => undos)]);
  const compensated = {
    undone: effects.filter(({ undone }) => undone).map(({ key }) => key),
    standing: whyTheyStand(effects),
  };
  const details = {
    evidence: { workflow: run.published.ability.ability_id },
    ...stepViewsOf(states, true, effects, itemsShownOf(run.action)),
  };
  const won = await changeFlow(context, (action) => endCompensation(action, compensated, details));
  return won ? {} : 'halted';
}

export const COMPENSATION_TASKS = { settle, undo, close };
