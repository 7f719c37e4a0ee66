import { clip } from '../../base/text.ts';
import { Refusal, refuseFor } from '../../contract/api/refusal.ts';
import type { Decision, DecisionKind, Reply } from '../../contract/api/replies/reply.ts';
import type { Identity } from '../../guard/identify.ts';
import type { Action } from '../../ledger/action.ts';
import { awaitsPlanApproval, isBusy, note, openApprovalOf, shownStatusOf } from '../../ledger/state.ts';
import { doChores } from '../chores.ts';
import { commit, dispatch, logFieldsOf } from '../commit.ts';
import { afterDecision, type DecisionRequest } from '../lifecycle/decisions.ts';
import { afterDeadline } from '../lifecycle/waiting.ts';
import { cancelAtPeer, refreshFromPeer } from '../peer/track.ts';
import { maskerOf } from '../privacy/masker.ts';
import { decidedBy, withProgress } from '../results.ts';
import { resume } from '../resume.ts';
import type { Runtime } from '../runtime.ts';
import { workflowsAround } from './enclosing.ts';
import { refuseIfMoved } from './expected-status.ts';
import { refuseGivenOutput } from './given-output.ts';
import { awaitMoreSignatures, lapsedSignaturesOf, refuseSecondSignature } from './signatures.ts';

/** Applies a person's decision. Of any that race, the ledger lets one win. */
export async function decide(
  runtime: Runtime,
  identity: Identity,
  seen: Action,
  requested: DecisionRequest,
  until: number,
): Promise<Reply | Refusal> {
  const { expected_status, outcome, output } = requested;
  const decision = decisionOf(identity, seen, requested);
  const said = (verb: string): string => decidedBy(seen, verb, decision);

  if (seen.next?.step === 'track' && requested.decision === 'cancel') {
    // The record may lag behind the peer, which has the true status.
    const moved = expected_status && refuseIfMoved(await refreshFromPeer(runtime, seen), expected_status);
    const decided = (current: Action): Action => withDecision(current, decision);
    return moved ?? cancelAtPeer(runtime, seen, clip(said('cancelled'), 1000), decided, until);
  }

  const run = output && outcome === 'succeeded' && seen.entry ? await resume(runtime, seen, until) : undefined;
  const ability = run?.published.ability;
  const refusal =
    refuseIfMoved(seen, expected_status) ??
    (await refuseAfterCompensation(runtime, seen, requested)) ??
    (run && output && (await refuseGivenOutput(runtime.catalog, run, output)));
  if (refusal) return refusal;

  // An approval that is past its deadline expires first, even if the sweeper has not seen it yet.
  const expired = await commit(runtime, seen, afterDeadline);
  const signs = requested.decision === 'approve';
  const lapsed = signs ? await lapsedSignaturesOf(runtime, expired.action) : [];
  const refuseOn = (current: Action): Refusal | undefined =>
    refuseIfMoved(current, expected_status) ??
    refuseOtherApproval(current, seen, requested) ??
    (signs ? refuseSecondSignature(identity, current, lapsed) : undefined);
  const { action, won } = await commit(runtime, expired.action, (current) => {
    if (afterDeadline(current) || refuseOn(current)) return undefined;
    const decided = withDecision(current, decision);
    return (
      (signs ? awaitMoreSignatures(decided, identity, decision, lapsed) : undefined) ??
      afterDecision[requested.decision]({ ...decided, signatures: undefined }, said, requested, ability)
    );
  });
  if (!won) {
    if (expired.won) await dispatch(runtime, action);
    return refuseOn(action) ?? conflict(action, requested.decision);
  }
  runtime.log.line('decision', { ...logFieldsOf(action), decision: decision.decision, by: decision.by });
  await dispatch(runtime, await doUrgentChores(runtime, action, until));
  return withProgress(runtime, action);
}

/** An action may ask more than once, and a decision is only about the approval that the person saw and may give. */
function refuseOtherApproval(
  current: Action,
  seen: Action,
  { decision, approval_id }: DecisionRequest,
): Refusal | undefined {
  const [open, list] = [openApprovalOf(current), current.flow?.asking?.id];
  const isSame = open === openApprovalOf(seen) && (!list || list === (approval_id ?? list));
  if (!open || decision === 'cancel' || isSame) return undefined;
  const summary = `${current.id} now asks ${list ? 'about other requests' : 'for another approval'}. ${current.result.summary}`;
  return new Refusal('conflict', summary, 'Look at it as it stands, and decide again.');
}

/** What a person has undone by hand must not be undone again, neither by a retry nor by an undo that is under way. */
export async function refuseAfterCompensation(
  runtime: Runtime,
  action: Action,
  { decision, outcome }: DecisionRequest,
): Promise<Refusal | undefined> {
  if (action.status !== 'compensation_failed' || !action.flow) return undefined;
  if (decision === 'retry') {
    const outer = (await workflowsAround(runtime, action)).find(({ status }) => status === 'compensated');
    const summary = `${action.id} was undone by hand, with ${outer?.id}.`;
    return outer && new Refusal('conflict', summary, 'Nothing is left to undo.');
  }
  if (outcome !== 'succeeded') return undefined;
  const standing = await runtime.workflows.remainingWritesOf(action);
  const busy = standing.flatMap((effect) => [effect.action, ...effect.undos]).find(isBusy);
  const summary = `${busy?.id} is still undoing a step of ${action.id}.`;
  return busy && new Refusal('conflict', summary, 'Wait for its end or cancel it, and then close the workflow.');
}

export function decisionOf(
  { caller: { name, user } }: Identity,
  { privacy }: Action,
  requested: DecisionRequest,
): Decision {
  const { output: _, expected_status: __, approval_id: ___, ...stated } = requested;
  if (privacy) stated.comment &&= maskerOf(privacy).text(stated.comment);
  return { ...stated, by: user ? `${user} (${name})` : name, at: new Date().toISOString() };
}

/** A reply shows the latest ten decisions, and the trail takes over the earlier ones. */
function withDecision(action: Action, decision: Decision): Action {
  const decisions = [...(action.decisions ?? []), decision];
  if (decisions.length <= 10) return { ...action, decisions };
  const { at, comment, ...oldest } = decisions.shift() as Decision;
  return note({ ...action, decisions }, 'decision', {
    ...oldest,
    at: Date.parse(at),
    comment: comment && clip(comment, 200),
  });
}

/** By the time that the person has an answer, the quota is free again, and no plan lists a step that was cancelled. */
async function doUrgentChores(runtime: Runtime, action: Action, until: number): Promise<Action> {
  if (!action.chores?.some(({ kind }) => kind === 'refund' || kind === 'wake_parent')) return action;
  const run = await resume(runtime, action, until);
  await doChores(runtime, run, true);
  return run.action;
}

const STATES: Record<DecisionKind, string> = {
  approve: 'awaits approval can be approved',
  reject: 'awaits approval can be rejected',
  cancel: 'is waiting and has had no effect, or a running workflow, can be cancelled',
  retry: 'is escalated, failed or compensation_failed can be retried',
  resolve: 'is unknown, escalated or compensation_failed can be resolved',
};

export function conflict(action: Action, decision: DecisionKind): Refusal {
  const { id, status, next } = action;
  if (decision === 'resolve' && status === 'unknown' && next?.step === 'reply') {
    return refuseFor(next.at - Date.now(), 'conflict', `${id} is being sent again, and may still settle itself.`);
  }
  if (next?.step === 'track') {
    const hint = `It is in the hands of ${action.entry?.system}: decide about ${action.peer?.id} there.`;
    return new Refusal('conflict', `${id} is ${shownStatusOf(action)}. ${action.result.summary}`, hint);
  }
  if (awaitsPlanApproval(action))
    return new Refusal('conflict', action.result.summary, `Decide about its plan, ${action.origin?.parent}.`);
  const hint =
    next?.step === 'follow'
      ? `It follows its fallback: decide about ${action.recovery?.at(-1)?.action_id} instead.`
      : next?.step === 'watch' && decision !== 'cancel'
        ? `It is a workflow: decide about the step that waits, which GET /v1/actions/${id} names.`
        : `Only an action that ${STATES[decision]}.`;
  return new Refusal('conflict', `${id} is ${status}. ${action.result.summary}`, hint);
}
