import { clip, withFullStop } from '../../base/text.ts';
import type { Entry } from '../../contract/catalog/entry.ts';
import type { Action, Result } from '../../ledger/action.ts';
import type { Flow, Halt } from '../../ledger/flow.ts';
import { pending } from '../results.ts';
import { askPerson, waitForPerson } from './attempts.ts';
import { transition } from './events.ts';

/** What starting, stopping and undoing make of a workflow's record. */

export const machinesOf = ({ entry }: Action): NonNullable<Entry['machines']> =>
  entry?.machines as NonNullable<Entry['machines']>;

export function launch(action: Action): Action {
  const started = {
    ...action,
    recheck: undefined,
    unmetered: undefined,
    flow: { run: 1, machine: machinesOf(action).run },
  };
  return transition(started, 'workflow_started', 'running', pending(action, `${action.ability_id} is running.`), {
    step: 'watch',
    at: Date.now(),
  });
}

/** Starts to undo a workflow. Its execution may be asleep or over, so a new one takes its place. */
export function halt(action: Action, why: Halt): Action {
  const { run, machine, asking, ...rest } = action.flow as Flow;
  const replaces = action.next?.step === 'watch' || asking ? machine : undefined;
  const flow: Flow = { ...rest, run: run + 1, machine: machinesOf(action).undo, replaces, halt: why };
  const { status, finished_at = Date.now(), full_output } = action;
  flow.stopped_at ??= finished_at;
  if (status === 'succeeded') flow.first = { result: { ...action.result, steps: undefined }, full_output, finished_at };
  const result = pending(action, `${withFullStop(why.summary)} Its steps are being undone.`);
  return transition(
    { ...action, flow, full_output: undefined, sealed: undefined },
    'compensation_started',
    'running',
    result,
    {
      step: 'watch',
      at: Date.now(),
    },
  );
}

/** The keys of the steps that were undone, and a sentence for each write that still stands. */
export type Compensated = { undone: string[]; standing: string[] };

export function notFullyUndone(standing: string[]): string {
  return `It was not fully undone. ${standing.slice(0, 5).map(withFullStop).join(' ')}`;
}

const WITHOUT_WRITES = { failure: 'failed', cancel: 'cancelled', rejection: 'rejected', expiry: 'expired' } as const;

function adviceAfter({ entry }: Action, code: Halt['code']): string {
  if (code === 'rejected') return 'Tell the user. Do not ask again.';
  return code === 'duplicate' && entry?.plan
    ? 'Leave that write out. Only to do it a second time on purpose, send the plan with a new idempotency_key.'
    : 'Tell the user. A new call would start afresh.';
}

/** Ends a workflow once all of its undos have. `details` are the rest of its result. */
export function endCompensation(
  current: Action,
  { undone, standing }: Compensated,
  details: Omit<Result, 'summary'>,
): Action {
  const flow = { stopped_at: Date.now(), ...(current.flow as Flow) };
  const action = { ...current, flow };
  const { cause, summary, code = 'cancelled', policy } = flow.halt as Halt;
  const ended = (more: string): Result => ({
    summary: `${withFullStop(summary)} ${more}`,
    ...details,
    error: cause === 'undo' ? undefined : { code, policy, retryable: false, next: adviceAfter(action, code) },
  });
  if (standing.length > 0) {
    const next = `Do not repeat it. Tell the user that a person has it; GET /v1/actions/${action.id} shows the end.`;
    const result = ended(notFullyUndone(standing));
    result.error = { code: 'effect_stands', retryable: false, next };
    return askPerson(transition(action, 'compensation_ended', 'compensation_failed', result, waitForPerson()));
  }
  if (undone.length === 0 && cause !== 'undo') {
    return transition(action, 'compensation_ended', WITHOUT_WRITES[cause], ended('No write had succeeded.'));
  }
  const list = clip(undone.join(', '), 500);
  return transition(
    action,
    'compensation_ended',
    'compensated',
    ended(list ? `Undone: ${list}.` : 'There was nothing to undo.'),
  );
}

/** Tries again the undos that failed; nothing unless the workflow waits for that. */
export function compensateAgain(action: Action, outer_round?: number): Action | undefined {
  const before = action.flow?.halt;
  if (!before || action.status !== 'compensation_failed' || !action.next) return undefined;
  return halt(action, { ...before, round: before.round + 1, outer_round: outer_round ?? before.outer_round });
}

/** A person has undone the rest by hand, or accepts that it stands. */
export function closeCompensation(action: Action, said: (verb: string) => string, undone: boolean): Action | undefined {
  if (!action.next) return undefined;
  const { result } = action;
  const next = undone ? 'Tell the user. A new call would start afresh.' : 'Tell the user which effects remain.';
  const summary = undone
    ? `${withFullStop(action.flow?.halt?.summary ?? result.summary)} ${said('undone by hand')}`
    : `${result.summary} ${said('closed as it stands')}`;
  const error = result.error && {
    ...result.error,
    code: undone ? (action.flow?.halt?.code ?? 'cancelled') : result.error.code,
    next,
  };
  const flow = action.flow && ({ ...action.flow, outdated: true } as const);
  return transition({ ...action, flow }, 'compensation_closed', undone ? 'compensated' : 'compensation_failed', {
    ...result,
    summary,
    error,
  });
}

/** An inner workflow no longer waits for a person once the workflow around it has been undone by hand. */
export function closedWith(outer: Action, inner: Action): Action | undefined {
  if (outer.status !== 'compensated' || inner.status !== 'compensation_failed' || !inner.flow) return undefined;
  return closeCompensation(inner, (verb) => `${inner.ability_id} was ${verb}, with ${outer.id}.`, true);
}
