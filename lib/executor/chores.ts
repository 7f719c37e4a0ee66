import type { Action, Chore } from '../ledger/action.ts';
import { needsPerson, note } from '../ledger/state.ts';
import { CALLBACK_WAITS_MS, callBack } from './callback.ts';
import { commit, dispatch, logFieldsOf } from './commit.ts';
import { sendNotices, withMessage } from './notices.ts';
import { type Run, type Runtime, SHORT_WAIT_MS, type WorkflowRun } from './runtime.ts';

type ChoreHandler = (runtime: Runtime, run: Run, chore: Chore) => Promise<void>;

const CHORES: Record<Chore['kind'], ChoreHandler> = {
  refund,
  retain,
  wake_waiters: wakeWaiters,
  wake_parent: wakeParent,
  notify,
  show_in_chats: showInChats,
  callback,
};

const SLOW: Chore['kind'][] = ['callback', 'wake_waiters', 'show_in_chats'];

/**
 * Does the chores that are due. With `waits`, a caller is waiting for an answer, and the slow ones are left to a
 * worker.
 */
export async function doChores(runtime: Runtime, run: Run, waits: boolean): Promise<void> {
  for (const chore of run.action.chores ?? []) {
    const slow = SLOW.includes(chore.kind) || (chore.kind === 'retain' && run.action.flow);
    if (chore.at > Date.now() + SHORT_WAIT_MS || (waits && slow)) continue;
    try {
      await CHORES[chore.kind](runtime, run, chore);
    } catch (error) {
      // The chore stays on the record, and so stays due.
      runtime.log.error('chore_failed', error, { ...logFieldsOf(run.action), chore: chore.kind });
      run.lostRace = true;
    }
  }
}

/** Takes a chore off the record, unless another instance has. */
async function removeChore(
  runtime: Runtime,
  run: Run,
  chore: Chore,
  also = (action: Action): Action => action,
): Promise<boolean> {
  const { action, won } = await commit(runtime, run.action, (current) => {
    const chores = current.chores?.filter(({ id, tries }) => id !== chore.id || tries !== chore.tries) ?? [];
    if (chores.length === (current.chores?.length ?? 0)) return undefined;
    return also({ ...current, chores: chores.length > 0 ? chores : undefined });
  });
  run.action = action;
  if (!won) run.lostRace = true;
  return won;
}

/**
 * Takes the charges off the record before it gives them back: a crash in between keeps the charge, and nothing is ever
 * refunded twice.
 */
async function refund(runtime: Runtime, run: Run, chore: Chore): Promise<void> {
  let charges: Action['charges'];
  const marked = await removeChore(runtime, run, chore, (action) => {
    // A late success since the chore was set keeps its charge.
    charges = action.next || action.status === 'succeeded' ? undefined : action.charges;
    return charges ? { ...action, charges: undefined } : action;
  });
  if (marked) await runtime.quotas.refund(charges);
}

async function retain(runtime: Runtime, run: Run, chore: Chore): Promise<void> {
  await runtime.ledger.parts.retain(run.action);
  if (run.action.flow) await runtime.workflows.retain(run as WorkflowRun);
  await removeChore(runtime, run, chore);
}

async function wakeWaiters(runtime: Runtime, run: Run, chore: Chore): Promise<void> {
  const woken = run.action.waiters?.at(-1)?.token;
  await runtime.workflows.wake(run.action);
  await removeChore(runtime, run, chore, (action) =>
    action.waiters?.at(-1)?.token === woken ? { ...action, waiters: undefined } : action,
  );
}

async function wakeParent(runtime: Runtime, run: Run, chore: Chore): Promise<void> {
  // When a fallback runs inline, this same instance goes on with its parent, which needs no waking.
  const parent = run.inline ? undefined : await runtime.ledger.get(run.action.origin?.parent as string);
  if (parent?.entry?.plan) await runtime.workflows.noteCancelledStep(parent, run.action);
  else if (parent) {
    const { action, won } = await commit(runtime, parent, (current) =>
      current.next?.step === 'follow' ? { ...current, next: { step: 'follow', at: Date.now() } } : undefined,
    );
    if (won) await dispatch(runtime, action);
  }
  await removeChore(runtime, run, chore);
}

async function notify(runtime: Runtime, run: Run, chore: Chore): Promise<void> {
  const outcomes = needsPerson(run.action) ? await sendNotices(runtime, run, chore.id) : [];
  await removeChore(runtime, run, chore, (current) =>
    outcomes.reduce(
      (action, outcome) =>
        'message' in outcome ? withMessage(action, outcome.message) : note(action, 'notified', outcome),
      current,
    ),
  );
}

async function showInChats(runtime: Runtime, run: Run, chore: Chore): Promise<void> {
  const isShown = await runtime.showInChats(run);
  const tries = (chore.tries ?? 0) + 1;
  const again = { ...chore, tries, at: Date.now() + Math.min(SHORT_WAIT_MS * 1.5 ** tries, 300_000) };
  await removeChore(runtime, run, chore, (action) =>
    isShown ? action : { ...action, chores: [...(action.chores ?? []), again] },
  );
}

async function callback(runtime: Runtime, run: Run, chore: Chore): Promise<void> {
  const { problem, final } = await callBack(runtime, run.action, chore.id);
  const tries = (chore.tries ?? 0) + 1;
  const waitMs = problem && !final ? CALLBACK_WAITS_MS[tries - 1] : undefined;
  if (problem && waitMs === undefined) runtime.log.line('callback_failed', { ...logFieldsOf(run.action), problem });
  await removeChore(runtime, run, chore, (action) => {
    const noted = note(action, 'callback', { tries, problem });
    if (waitMs === undefined) return noted;
    return { ...noted, chores: [...(action.chores ?? []), { ...chore, tries, at: Date.now() + waitMs }] };
  });
}
