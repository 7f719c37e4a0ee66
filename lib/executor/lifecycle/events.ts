import { STATUSES, type Status } from '../../contract/api/status.ts';
import type { Action, Next, Result } from '../../ledger/action.ts';
import {
  awaitsPlanApproval,
  deferredRetainOf,
  isBusy,
  needsPerson,
  WITHOUT_EFFECT,
  withChore,
  withoutChore,
} from '../../ledger/state.ts';

/**
 * An action's life. Its status changes only through `transition`, by one of these events. The other files of this
 * folder decide which event has happened; none of them reads or writes anything.
 */

/** An event may also leave the status as it is. */
type Transition = { from: readonly Status[]; to: readonly Status[] };

const UNDER_WAY = ['queued', 'running', 'unknown'] as const;

/** The statuses that a new record can have. */
export const FIRST_STATUSES: Status[] = ['refused', 'dry_run', 'awaiting_approval', 'queued', 'running'];

export const EVENTS = {
  // attempts.ts
  /** An attempt is counted, just before it is sent. */
  attempt_started: { from: ['queued'], to: ['running'] },
  /**
   * A reply, a reconciling read, a poll or the last step shows that it took effect.
   * A late proof outranks a person who has resolved the action as failed.
   */
  proved: { from: ['running', 'unknown', 'escalated', 'failed'], to: ['succeeded'] },
  /** The system has begun a job that is polled. */
  job_accepted: { from: [...UNDER_WAY, 'failed'], to: ['running'] },
  /** An attempt did not land, and another is safe. */
  retry_planned: { from: UNDER_WAY, to: ['queued', 'running'] },
  /** A write was sent, and nothing proves what became of it. */
  doubted: { from: ['running'], to: ['unknown'] },
  /** No attempt had an effect, and none is left. */
  given_up: { from: UNDER_WAY, to: ['failed'] },
  /** No attempt had an effect, and `on_failure` hands the action to a person. */
  escalated: { from: UNDER_WAY, to: ['escalated'] },
  /** No attempt had an effect, and `on_failure` tries another ability. */
  fallback_started: { from: UNDER_WAY, to: ['running'] },

  // fallback.ts
  /** Its fallback has a new status. */
  fallback_reported: { from: ['running', 'unknown'], to: ['running', 'succeeded', 'unknown'] },

  // waiting.ts
  /** It waits for a limit, a breaker or a pause. */
  held: { from: ['queued', 'running'], to: ['queued', 'running'] },
  /** The guard lets in a scheduled call, or an event or a step with facts that it had made wait. */
  admitted: { from: ['queued'], to: ['queued', 'awaiting_approval'] },
  /** The guard no longer allows it. */
  stopped: { from: UNDER_WAY, to: ['failed'] },
  /** Nobody has approved it in time, or it was held for three days. */
  timed_out: { from: ['awaiting_approval', 'queued', 'running'], to: ['expired'] },

  // approval.ts
  /** Nothing has had an effect yet, and a policy now wants an approval. */
  approval_needed: { from: UNDER_WAY, to: ['awaiting_approval'] },

  // decisions.ts
  /** A person approves it. */
  approved: { from: ['awaiting_approval'], to: ['queued'] },
  /** A person rejects it. */
  rejected: { from: ['awaiting_approval'], to: ['rejected'] },
  /** A person has it tried again. */
  retried: { from: ['escalated'], to: ['queued'] },
  /** A person says what became of it. */
  resolved: { from: ['unknown', 'escalated'], to: ['succeeded', 'failed'] },
  /** It is called off before it has had an effect. */
  cancelled: { from: ['awaiting_approval', 'queued', 'running', 'escalated'], to: ['cancelled'] },

  // workflow.ts
  /** A workflow's steps begin. */
  workflow_started: { from: ['queued'], to: ['running'] },
  /** A workflow is cancelled or undone, its failed undos are tried again, or a plan's approval is not given. */
  compensation_started: { from: ['awaiting_approval', 'running', 'succeeded', 'compensation_failed'], to: ['running'] },
  /** Each write of a workflow has been undone, or has been found to stand. */
  compensation_ended: {
    from: ['running'],
    to: ['failed', 'cancelled', 'rejected', 'expired', 'compensated', 'compensation_failed'],
  },
  /** A person has undone the rest by hand, or accepts that it stands. */
  compensation_closed: { from: ['compensation_failed'], to: ['compensated', 'compensation_failed'] },

  // plan.ts
  /** Steps of a plan need approval. */
  plan_asked: { from: ['running'], to: ['awaiting_approval'] },
  /** A person approves the requests that it lists. */
  plan_approved: { from: ['awaiting_approval'], to: ['running'] },
  /** A listed step is cancelled. */
  plan_step_cancelled: { from: ['awaiting_approval'], to: ['running'] },

  // peer.ts
  /** The gateway that has taken it on gives its status. */
  peer_reported: { from: STATUSES, to: STATUSES },
} as const satisfies Record<string, Transition>;

export type EventName = keyof typeof EVENTS;

/** The action after an event. `next` is what happens to it later, and is left out when it has ended. */
export function transition<Name extends EventName>(
  action: Action,
  event: Name,
  status: (typeof EVENTS)[Name]['to'][number],
  result: Result,
  next?: Next,
): Action {
  const { from }: Transition = EVENTS[event];
  // While another gateway has the action, its statuses are copied without this check: several of its changes may be
  // seen here as one.
  const relayed = action.next !== undefined && action.peer?.id !== undefined;
  if (status !== action.status && !relayed && !from.includes(action.status)) {
    throw new Error(`${action.id} cannot go from ${action.status} to ${status}: ${event} does not apply.`);
  }
  return withChores(action, { ...action, status, result, next });
}

/** Adds the work that a new status leaves behind. */
function withChores(before: Action, given: Action): Action {
  const { status } = given;
  // Its plan must now ask.
  if (before.waiters && awaitsPlanApproval(given) && !awaitsPlanApproval(before))
    return withChore(given, 'wake_waiters');
  const finished = given.next === undefined;
  const endedOrReopened = finished !== (before.next === undefined);
  if (status === before.status && !endedOrReopened) return given;
  const worthTelling = finished || status === 'unknown' || status === 'escalated' || status === 'compensation_failed';
  let after = given;
  after.finished_at = finished ? Date.now() : undefined;
  if (finished && before.charges && WITHOUT_EFFECT.includes(status)) after = withChore(after, 'refund');
  const deferred = deferredRetainOf(before);
  if (deferred && finished && !given.held) after = withoutChore(after, deferred);
  else if (deferred || (endedOrReopened && (before.flow || 'parts' in before.input)))
    after = withChore(after, 'retain');
  if (before.waiters && !isBusy(after)) after = withChore(after, 'wake_waiters');
  if (worthTelling && before.origin?.kind === 'fallback') after = withChore(after, 'wake_parent');
  if (status === 'cancelled' && awaitsPlanApproval(before) && !given.unreached) after = withChore(after, 'wake_parent');
  if (before.chat_messages && (worthTelling || needsPerson(before))) after = withChore(after, 'show_in_chats');
  if (worthTelling && before.callback) after = withChore(after, 'callback');
  return after;
}
