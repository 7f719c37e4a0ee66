import { digest } from '../../base/digest.ts';
import { clip, counted } from '../../base/text.ts';
import type { Reply } from '../../contract/api/replies/reply.ts';
import { type Entry, type Requirement, requirementOf } from '../../contract/catalog/entry.ts';
import type { Action } from '../../ledger/action.ts';
import type { Flow, PlanApproval } from '../../ledger/flow.ts';
import { approvalPermissionsOf, note } from '../../ledger/state.ts';
import { awaitingApproval } from '../awaiting.ts';
import { pending } from '../results.ts';
import { askPerson } from './attempts.ts';
import { transition } from './events.ts';

/**
 * A plan's one approval. A step that needs approval is admitted and stored as any action is, but stays `queued`. The plan
 * lists such steps and awaits approval in their place, and each is then let go when its turn comes.
 */

export type Listed = { key: string; step: Action };

const askedOf = ({ result }: Action): NonNullable<Reply['approval']> =>
  result.approval as NonNullable<Reply['approval']>;

/** Names one step's need for approval. A step that a new policy stops again has another. */
const requestIdOf = (step: Action): string => digest(`${step.id} ${askedOf(step).expires_at}`).slice(0, 16);

export function approvalCovering({ flow }: Action, step: Action): PlanApproval | undefined {
  const id = requestIdOf(step);
  return flow?.approvals?.find(({ requests }) => requests.includes(id));
}

const distinct = <T>(values: T[]): T[] => [...new Set(values)];

/**
 * The approval takes all that any listed step's would. `loop` is the loop whose items they are, and `refused` names
 * its other calls that the guard refuses as things stand: the plan will probably fail there.
 */
export function askAboutSteps(plan: Action, listed: Listed[], loop?: string, refused: string[] = []): Action {
  const steps = listed.map(({ step }) => step);
  const needs = new Map<string, Requirement>();
  const notifying = new Map<string, string>();
  for (const step of steps) {
    const entry = requirementOf(step.entry as Entry);
    for (const permission of approvalPermissionsOf(step))
      needs.set(`${entry.ability_id} ${permission}`, { ...entry, permission });
    if (step.notifies) notifying.set(`${entry.ability_id} ${step.approval_policies}`, step.id);
  }
  const permissions = distinct([...needs.values()].map(({ permission }) => permission));
  const policies = distinct(steps.flatMap(({ approval_policies = [] }) => approval_policies));
  const count = Math.max(...steps.map(({ approval_count = 1 }) => approval_count));
  const at = Math.min(...steps.map((step) => Date.parse(askedOf(step).expires_at)));
  const abilities = clip(distinct(steps.map(({ ability_id }) => ability_id)).join(', '), 300);
  const reasons = distinct(steps.map((step) => clip(askedOf(step).reason, 500))).slice(0, 3);
  if (refused.length > 0)
    reasons.unshift(`As things stand, ${refused.length} more would be refused: ${clip(refused.join(', '), 200)}.`);
  const reason = `It lists ${counted(steps.length, 'request')} to ${abilities}. ${reasons.join(' ')}`;
  const requests = listed.map(({ key, step }) => ({ step: key, action_id: step.id, id: requestIdOf(step) }));
  const id = digest(requests.map((request) => request.id).join()).slice(0, 16);

  const action: Action = {
    ...note(plan, 'held', { code: 'awaiting_approval', said: clip(reason, 300) }),
    flow: { ...(plan.flow as Flow), asking: { id, loop, requests, notifying: [...notifying.values()] } },
    approval_reason: reason,
    approval_needs: [...needs.values()],
    approval_permission: permissions[0],
    approval_permissions: permissions.length > 1 ? permissions : undefined,
    approval_policies: policies.length > 0 ? policies : undefined,
    approval_count: count > 1 ? count : undefined,
    notifies: notifying.size > 0 || undefined,
  };
  const result = awaitingApproval(action, {
    id,
    reason,
    permission: permissions[0] as string,
    permissions: action.approval_permissions,
    policies: action.approval_policies,
    expires_at: new Date(at).toISOString(),
  });
  return askPerson(transition(action, 'plan_asked', 'awaiting_approval', result, { step: 'person', at }));
}

/** Its execution ended when it asked, so a new one takes over and replays what was done. */
function resumeWith(
  plan: Action,
  given: PlanApproval[],
  event: 'plan_approved' | 'plan_step_cancelled',
  summary: string,
): Action {
  const { asking: _, approvals = [], ...flow } = plan.flow as Flow;
  const resumed = { ...flow, run: flow.run + 1, replaces: flow.machine, approvals: [...approvals, ...given] };
  return transition({ ...plan, flow: resumed }, event, 'running', pending(plan, summary), {
    step: 'watch',
    at: Date.now(),
  });
}

export function resumeApproved(plan: Action, summary: string): Action {
  const { asking } = plan.flow as Flow;
  const signers = (plan.decisions ?? []).slice(-(plan.approval_count ?? 1)).map(({ by, at }) => ({ by, at }));
  const given: PlanApproval = { loop: asking?.loop, requests: asking?.requests.map(({ id }) => id) ?? [], signers };
  return resumeWith(plan, [given], 'plan_approved', summary);
}

/** The list that it asked about, or was about to, no longer holds. */
export function resumeUnapproved(plan: Action): Action {
  return resumeWith(plan, [], 'plan_step_cancelled', `${plan.ability_id} goes on without a step that was cancelled.`);
}
