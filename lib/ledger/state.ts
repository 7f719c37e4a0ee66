import { isUnfinished, type Status } from '../contract/api/status.ts';
import type { Action, Chore, TrailEvent } from './action.ts';
import { randomToken } from './ids.ts';

/** Each of these promises the caller that nothing has happened. */
export const WITHOUT_EFFECT: Status[] = [
  'awaiting_approval',
  'queued',
  'escalated',
  'failed',
  'rejected',
  'expired',
  'cancelled',
];

const TRAIL_EVENTS = 40;

/** The ledger's last defence against a bug above it. */
export function assertLegal(from: Action, to: Action): void {
  // A late proof may still overturn `failed`, and a workflow is undone in place.
  const mayReopen = from.status === 'failed' || (to.status === 'running' && to.flow?.halt !== undefined);
  if (from.status !== to.status && from.next === undefined && !mayReopen) {
    throw new Error(`${from.id} cannot go from ${from.status} to ${to.status}, since it has ended.`);
  }
  if (WITHOUT_EFFECT.includes(to.status) && to.doubts.length > 0) {
    throw new Error(`${from.id} cannot be ${to.status} while an attempt may have had an effect.`);
  }
  if (to.status !== 'compensation_failed' && isUnfinished(to.status) !== (to.next !== undefined)) {
    throw new Error(`${from.id} must have a next step exactly while it is unfinished.`);
  }
}

/** While another gateway has the action waiting, the record stays `running`, and callers are told what it waits for. */
export function shownStatusOf({ status, peer }: Action): Status {
  return status === 'running' && peer?.status && WITHOUT_EFFECT.includes(peer.status) ? peer.status : status;
}

/** All that an approver of the action must hold. */
export function approvalPermissionsOf({ approval_permission, approval_permissions }: Action): string[] {
  return approval_permissions ?? (approval_permission ? [approval_permission] : []);
}

/** Tells the approval that an action awaits from any other that it has asked for. A signature does not change it. */
export function openApprovalOf({ status, result }: Action): string | undefined {
  return status === 'awaiting_approval' ? (result.approval?.id ?? result.approval?.expires_at) : undefined;
}

export function needsPerson({ next, status }: Action): boolean {
  return next !== undefined && status !== 'queued' && status !== 'running';
}

/** The time that a queued action waits for, until the guard has seen it at that time. */
export function scheduledTimeOf({ run_at, next }: Action): number | undefined {
  return next?.step === 'admit' && !next.parked ? run_at : undefined;
}

/** A plan's step that needs approval stays queued, and its plan asks in its place. */
export function awaitsPlanApproval({ next, status }: Action): boolean {
  return status === 'queued' && next?.step === 'person';
}

/** Whether a workflow must wait for this action. One whose compensation failed has an answer, if a bad one. */
export function isBusy({ next, status }: Action): boolean {
  return next !== undefined && status !== 'compensation_failed';
}

/** A newer chore replaces one of its kind, since each acts on the action as it then stands. */
export function withChore(action: Action, kind: Chore['kind'], at = Date.now()): Action {
  const others = action.chores?.filter((chore) => chore.kind !== kind) ?? [];
  return { ...action, chores: [...others, { kind, id: randomToken(), at }] };
}

/** Longer than instances' clocks differ, so none has begun a chore that is due later than this. */
const NOT_BEGUN_MS = 60_000;

/** The chore that `withInputStored` has put off. Until it is due, the input's own expiry is late enough. */
export function deferredRetainOf({ chores }: Action): Chore | undefined {
  return chores?.find(({ kind, at }) => kind === 'retain' && at > Date.now() + NOT_BEGUN_MS);
}

export function withoutChore(action: Action, { id }: Chore): Action {
  const chores = action.chores?.filter((chore) => chore.id !== id);
  return { ...action, chores: chores?.length ? chores : undefined };
}

/** Adds to the trail. A long one keeps its start, its end and, while it can, people's decisions. */
export function note(action: Action, event: string, details: Record<string, unknown> = {}): Action {
  const trail = [...action.trail, { at: Date.now(), event, ...details } as TrailEvent];
  if (trail.length <= TRAIL_EVENTS) return { ...action, trail };
  const middle = TRAIL_EVENTS / 2;
  const spare = trail.slice(middle, -1).findIndex((other) => other.event !== 'decision');
  return {
    ...action,
    trail: trail.toSpliced(middle + Math.max(spare, 0), 1),
    omitted_events: (action.omitted_events ?? 0) + 1,
  };
}
