import type { Action } from '../ledger/action.ts';
import { enter } from '../ledger/transitions.ts';
import { abandon, waitForPerson } from './conclude.ts';
import { neverRan } from './results.ts';

/** What the mere passing of time makes of an action; nothing when its next step needs a worker. */
export function lapse(action: Action): Action | undefined {
  const { next, status, ability_id } = action;
  if (!next || next.at > Date.now()) return undefined;
  if (next.step === 'reply') return abandon(action);
  if (next.step !== 'person') return undefined;
  if (status !== 'awaiting_approval') return { ...action, next: waitForPerson() };
  return enter(action, 'expired', neverRan('expired', `Nobody approved ${ability_id} in time, so it never ran.`));
}
