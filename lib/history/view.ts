import type { JsonObject } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { ACTION_ID } from '../contract/api/ids.ts';
import { Refusal } from '../contract/api/refusal.ts';
import type { ActionView } from '../contract/api/replies/reply.ts';
import type { GivenFile } from '../contract/files.ts';
import { LIMITS } from '../contract/limits.ts';
import { conflict } from '../executor/decisions/decide.ts';
import { closedByHand, enclosingIdOf, workflowsAround } from '../executor/decisions/enclosing.ts';
import { givenOutputSchemaOf } from '../executor/decisions/given-output.ts';
import { undoneBy } from '../executor/decisions/retry.ts';
import { effectiveActionOf, undosOf } from '../executor/decisions/undo.ts';
import { factsIn } from '../executor/facts/findings.ts';
import { handOverAction } from '../executor/hand-over.ts';
import { maskerOf } from '../executor/privacy/masker.ts';
import { previewOf } from '../executor/privacy/preview.ts';
import { maskerFor } from '../executor/privacy/rules.ts';
import { allAsSeenBy, asSeenBy } from '../executor/privacy/task.ts';
import { replyFor } from '../executor/results.ts';
import { resume } from '../executor/resume.ts';
import { type Run, type Runtime, scopeOf } from '../executor/runtime.ts';
import { maySee, oversees } from '../guard/access.ts';
import type { Identity } from '../guard/identify.ts';
import type { Action, Input } from '../ledger/action.ts';
import { needsPerson, shownStatusOf } from '../ledger/state.ts';
import { awaitAction } from './await-action.ts';
import { choicesOf } from './choices.ts';

/** An action that is not the caller's to see is answered like one that does not exist. */
export async function findAction(runtime: Runtime, identity: Identity, id: string): Promise<Action | Refusal> {
  const action = ACTION_ID.test(id) ? await runtime.ledger.get(id) : undefined;
  if (action && action.origin?.kind !== 'mark' && maySee(identity, action)) {
    await handOverAction(runtime, identity, action);
    return action;
  }
  const next = 'Check the id. A finished action is kept for a limited time, and an audit: log read only in the log.';
  return new Refusal('not_found', `There is no action ${clip(id, 60)} that you may see.`, next);
}

/**
 * An action's view, once it has settled or `seconds` have passed. If it is someone else's undo of an action that the
 * caller may see, the caller learns only its status and who asked.
 */
export async function awaitView(
  runtime: Runtime,
  identity: Identity,
  id: string,
  seconds: number,
): Promise<ActionView | Refusal> {
  const until = Date.now() + Math.min(seconds, LIMITS.waitSeconds) * 1000;
  const found = await findAction(runtime, identity, id);
  if (!(found instanceof Refusal)) {
    const { action, ...advice } = await awaitAction(runtime, found, until);
    return { ...(await viewOf(runtime, identity, action)), ...advice };
  }
  const undo = ACTION_ID.test(id) ? await runtime.ledger.get(id) : undefined;
  const undone = undo && (await undoneBy(runtime, undo));
  if (!undone || !maySee(identity, undone)) return found;
  const { action: now, ...advice } = await awaitAction(runtime, undo, until);
  const status = shownStatusOf(now);
  return {
    status,
    summary: `The undo of ${undone.id} has the status ${status}. Someone else asked for it, so no more is shown.`,
    action_id: id,
    caller: { name: now.caller.name, tenant: now.caller.tenant },
    ...timesOf(now),
    ...advice,
  };
}

function timesOf({ created_at, finished_at }: Action): Pick<ActionView, 'created_at' | 'finished_at'> {
  return {
    created_at: new Date(created_at).toISOString(),
    finished_at: finished_at ? new Date(finished_at).toISOString() : undefined,
  };
}

/**
 * How an action's undo stands. A caller's undo is noted in the action's result; a step may also have been undone by its
 * workflow.
 */
async function undoStatusOf(
  runtime: Runtime,
  action: Action,
): Promise<Pick<ActionView, 'undo_status' | 'undone_by_hand'>> {
  const { status, entry, flow, result } = action;
  if (status !== 'succeeded' || entry?.effect !== 'write' || flow) return {};
  if (!result.undo_action_id && !enclosingIdOf(action)) return {};
  const { undos } = await undosOf(runtime, await effectiveActionOf(runtime, action));
  const last = undos.at(-1);
  const byHand = last && last.status !== 'succeeded' && closedByHand(await workflowsAround(runtime, action), undos);
  return byHand ? { undo_status: 'succeeded', undone_by_hand: true } : { undo_status: last && shownStatusOf(last) };
}

export async function viewOf(runtime: Runtime, identity: Identity, action: Action): Promise<ActionView> {
  return viewOfSeen(runtime, identity, await asSeenBy(runtime, identity, action));
}

/** `viewOf` for any of the actions of one page. */
export async function viewsOf(
  runtime: Runtime,
  identity: Identity,
  page: Action[],
): Promise<(action: Action) => Promise<ActionView>> {
  const seen = await allAsSeenBy(runtime, identity, page);
  return async (action) => viewOfSeen(runtime, identity, await seen(action));
}

/** Of a record that `asSeenBy` gave. Someone who is asked to decide also sees the params, the facts and exactly what is sent. */
export async function viewOfSeen(runtime: Runtime, identity: Identity, action: Action): Promise<ActionView> {
  const { id: action_id, ability_id, ability_version, caller, intent, task_id } = action;
  const view: ActionView = {
    ...(await replyFor(runtime, identity, action)),
    action_id,
    ability_id,
    ability_version,
    // A token's claims are for the catalog's rules, and may say more of a person than a viewer should know.
    caller: { name: caller.name, tenant: caller.tenant, user: caller.user },
    part_of: enclosingIdOf(action),
    ...(await undoStatusOf(runtime, action)),
    intent,
    task_id,
    ...timesOf(action),
  };
  await handOverAction(runtime, identity, action, view.tags);
  // A workflow's progress quotes its steps, which `asSeenBy` has not seen.
  if (view.steps && action.privacy?.values) view.summary = maskerOf(action.privacy).text(view.summary);
  if (!action.next || !oversees(identity, action)) return view;
  if (!needsPerson(action)) {
    const waitsAtPeer = view.status === 'awaiting_approval' || view.status === 'escalated';
    return waitsAtPeer ? { ...view, may_decide: [], why_not: conflict(action, 'approve').next } : view;
  }
  Object.assign(view, await choicesOf(runtime, identity, action));
  if (!action.entry) return view;
  const run = await resume(runtime, action, 0);
  if (view.may_decide?.includes('resolve') && action.status !== 'compensation_failed') {
    view.output_schema = await givenOutputSchemaOf(runtime.catalog, run.published.ability);
  }
  return { ...view, ...(await subjectOfDecision(runtime, run)) };
}

/** What a person who decides about an action is shown of it. */
export async function subjectOfDecision(
  runtime: Runtime,
  run: Run,
): Promise<Pick<ActionView, 'params' | 'request' | 'facts' | 'files'>> {
  const { action } = run;
  const masker = maskerFor(run);
  const request = await previewOf(runtime.connector, run.published, scopeOf(run), action.id, masker, run.facts);
  const { findings, later_findings = findings } = run.facts
    ? await runtime.ledger.parts.inputOf(action)
    : ({} as Input);
  return {
    facts: factsIn(later_findings, masker),
    files: action.files && ((masker?.json(action.files) as GivenFile[]) ?? action.files),
    params: (masker?.params(run.params) as JsonObject) ?? run.params,
    request,
  };
}
