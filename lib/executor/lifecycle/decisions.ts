import { isObject, type JsonObject } from '../../base/json.ts';
import type { Decision, DecisionKind } from '../../contract/api/replies/reply.ts';
import type { Status } from '../../contract/api/status.ts';
import type { AnyAbility } from '../../contract/catalog/workflow.ts';
import type { Action } from '../../ledger/action.ts';
import type { PlanApproval } from '../../ledger/flow.ts';
import { evidenceIn } from '../decisions/given-output.ts';
import { maskerOf } from '../privacy/masker.ts';
import { sealedPartOf } from '../privacy/seal.ts';
import { neverRan, pending, scheduled } from '../results.ts';
import { transition } from './events.ts';
import { isLost } from './peer.ts';
import { resumeApproved } from './plan.ts';
import { closeCompensation, compensateAgain, halt } from './workflow.ts';

/** What a person's decision makes of an action. */

export type DecisionRequest = Omit<Decision, 'by' | 'at'> & {
  output?: JsonObject;
  expected_status?: Status;
  approval_id?: string;
};

/**
 * `said` is who decided, and their comment. `ability` comes with an output. A rule gives nothing when the action is in
 * no state for it.
 */
type Rule = (
  action: Action,
  said: (verb: string) => string,
  requested: DecisionRequest,
  ability?: AnyAbility,
) => Action | undefined;

function requeue(action: Action, event: 'approved' | 'retried', summary: string): Action {
  if (action.unadmitted) {
    const { result, next } = scheduled(action);
    return transition(action, event, 'queued', { ...result, summary: `${summary} ${result.summary}` }, next);
  }
  const fresh = { ...action, recheck: true, inline_until: undefined, failures: undefined, address: undefined } as const;
  return transition(fresh, event, 'queued', pending(action, summary), { step: 'send', at: Date.now() });
}

export const afterDecision: Record<DecisionKind, Rule> = {
  approve(action, said) {
    if (action.status !== 'awaiting_approval') return undefined;
    const summary = said('approved');
    return action.flow ? resumeApproved(action, summary) : requeue({ ...action, approved: true }, 'approved', summary);
  },

  reject(action, said) {
    if (action.status !== 'awaiting_approval') return undefined;
    const summary = said('rejected');
    // Only a plan asks once it has begun.
    return action.flow
      ? halt(action, { cause: 'rejection', code: 'rejected', summary, round: 0 })
      : transition(action, 'rejected', 'rejected', neverRan('rejected', summary));
  },

  cancel: (action, said) => cancel(action, said('cancelled')),

  retry: (action, said) =>
    action.status === 'escalated' ? requeue(action, 'retried', said('retried')) : compensateAgain(action),

  resolve(action, said, { outcome, output }, ability) {
    if (action.next?.step === 'track' && !isLost(action)) return undefined;
    if (action.status === 'compensation_failed') return closeCompensation(action, said, outcome === 'succeeded');
    const step = action.next?.step;
    if ((action.status !== 'unknown' && action.status !== 'escalated') || step === 'reply' || step === 'follow') {
      return undefined;
    }
    const summary = said(`resolved as ${outcome}`);
    const evidence = { ...action.result.evidence, resolved_by: action.decisions?.at(-1)?.by as string };
    if (outcome === 'succeeded') {
      const masker = action.privacy && maskerOf(action.privacy);
      const sealed = output && sealedPartOf(action, masker, output, output);
      const shown = output && masker ? masker.output(output) : output;
      const stated = ability && isObject(shown) && evidenceIn(ability, shown);
      return transition({ ...action, sealed }, 'resolved', 'succeeded', {
        summary,
        output: shown,
        evidence: { ...stated, ...evidence },
      });
    }
    const error = {
      code: 'resolved_as_failed',
      retryable: false,
      next: 'Tell the user. A new call would start afresh.',
    } as const;
    return transition({ ...action, doubts: [], job: undefined }, 'resolved', 'failed', { summary, evidence, error });
  },
};

/** A step whose turn has come, with the approval that its plan was given for it. */
export function approveWithPlan(step: Action, { signers }: PlanApproval): Action {
  const given = signers.map((signer): Decision => ({ decision: 'approve', ...signer }));
  const decisions = [...(step.decisions ?? []), ...given].slice(-10);
  const summary = `${step.ability_id} was approved with its plan, ${step.origin?.parent}.`;
  return requeue({ ...step, approved: true, decisions }, 'approved', summary);
}

/** Stops an action that has had no effect, or starts to undo a workflow; nothing when it is too late for either. */
export function cancel(action: Action, summary: string): Action | undefined {
  if (action.restored) return undefined;
  if (action.flow)
    return action.next && !action.flow.halt ? halt(action, { cause: 'cancel', summary, round: 0 }) : undefined;
  const idle = action.doubts.length === 0 && ['admit', 'send', 'person'].includes(action.next?.step ?? '');
  return idle ? transition(action, 'cancelled', 'cancelled', neverRan('cancelled', summary)) : undefined;
}

/** Whether the action is in a state for this decision. */
export function appliesTo(action: Action, decision: DecisionKind): boolean {
  return afterDecision[decision](action, (verb) => verb, { decision, outcome: 'failed' }) !== undefined;
}
