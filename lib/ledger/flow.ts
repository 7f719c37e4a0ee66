import type { Decision, ReplyError } from '../contract/api/replies/reply.ts';
import type { Requirement } from '../contract/catalog/entry.ts';
import type { Caller } from '../contract/principal.ts';
import type { Action } from './action.ts';

/** A workflow's or a plan's own state. Its steps are actions, and its decisions are marks, each at an id derived from its own. */
export type Flow = {
  /** Which execution is listened to, and on which machine. */
  run: number;
  machine: string;
  /** The machine of the previous execution, when that one is to be stopped. */
  replaces?: string;
  /** The steps that each loop adds. */
  planned?: Record<string, number>;
  /** An `end: succeeded` was reached, so no further step starts. */
  ended?: { reason?: string };
  halt?: Halt;
  /** When it stopped going forward. A wait that was not over by then never will be. */
  stopped_at?: number;
  /** How it had succeeded, before it was undone. */
  first?: Pick<Action, 'result' | 'full_output'> & { finished_at: number };
  /** A step may have been undone since the workflow stored its `steps`, so those are read afresh. */
  outdated?: true;
  /** While a plan awaits approval: what it lists, and a step for each kind of notice that is to go out. */
  asking?: {
    id: string;
    loop?: string;
    requests: { step: string; action_id: string; id: string }[];
    notifying: string[];
  };
  approvals?: PlanApproval[];
  /** The `visible_to` permissions by which a plan's caller sees more of its output than anyone may. */
  output_needs?: Requirement[];
};

/** An approval that a plan was given, for these of its requests. */
export type PlanApproval = { loop?: string; requests: string[]; signers: Pick<Decision, 'by' | 'at'>[] };

/** Why a workflow is being undone. Once this is set, it cannot succeed. */
export type Halt = {
  cause: 'failure' | 'cancel' | 'undo' | 'rejection' | 'expiry';
  summary: string;
  code?: ReplyError['code'];
  /** The policy that refused the step. */
  policy?: string;
  /** A person's retry starts a new round, in which undos that failed are tried again. */
  round: number;
  /** The round of the enclosing workflow that asked for this one. */
  outer_round?: number;
  /** For an undo: who asked for it. */
  asked_by?: Caller;
};
