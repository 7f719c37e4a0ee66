/**
 * What a state machine and the step function say to each other. Machines outlive releases, so a name here may be
 * added to but never changed.
 */

export type Operation = 'when' | 'wait' | 'list' | 'run' | 'join' | 'end' | 'finish' | 'settle' | 'undo' | 'close';

/** An execution's input. Only the latest `run` of an action is listened to. */
export type ExecutionInput = { id: string; run: number };

export type Task = ExecutionInput & {
  op: Operation;
  token: string;
  step?: string;
  index?: number;
  /** For `undo`: the action to undo. */
  effect?: string;
};

/** A task that does not simply go on fails with one of these. */
export const SIGNALS = {
  /** The step certainly failed, and an `on_error` takes it from here. */
  failed: 'Reach.Failed',
  /** An `end: succeeded` was reached. */
  ended: 'Reach.Ended',
  /** The workflow is being undone, or this execution has been replaced. */
  halted: 'Reach.Halted',
  /** Something that the task waited for has changed, so it runs again. */
  again: 'Reach.Again',
} as const;

export type Signal = keyof typeof SIGNALS;
