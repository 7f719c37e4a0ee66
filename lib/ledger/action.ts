import type { Entry } from '../contract/entry.ts';
import type { Json, JsonObject } from '../contract/json.ts';
import type { Caller } from '../contract/principal.ts';
import type { Decision, Recovery, Reply, ReplyError } from '../contract/reply.ts';
import type { Status } from '../contract/status.ts';

/** The record of one call. Times are epoch milliseconds. */
export type Action = {
  id: string;
  status: Status;
  /** Tokens of the latest writes, newest first. Empty until the action is stored. */
  writes: string[];
  created_at: number;
  finished_at?: number;

  caller: Caller;
  origin?: Origin;
  ability_id?: string;
  ability_version?: string | number;
  /** The versions that were admitted. */
  entry?: Entry;
  intent?: string;
  task_id?: string;
  callback?: string;
  input: Input | Parts;
  /** Tells a repeat of a key from its reuse for something else. */
  request_digest?: string;
  /** Shared by writes that are identical. */
  fingerprint?: string;
  /** Until then, the gateway that admitted it runs it while the caller waits. */
  inline_until?: number;

  next?: Next;
  chores?: Chore[];
  /** Attempts, each counted before it is sent. */
  attempts: number;
  /** The attempts that may have had an effect. */
  doubts: number[];
  first_attempt_at?: number;
  /** Failed attempts that count against `retry_policy`. */
  failures?: number;
  /** Which of the system's addresses is in use. */
  address?: number;
  failure?: Failure;
  /** How much of `on_failure` is used up. */
  remedies?: number;
  /** Rounds of reconciling or resending. */
  probes?: number;
  held_since?: number;
  /** People have been told that it is unknown. */
  asked?: true;
  job?: Job;

  approval_permission?: string;
  approved?: true;
  /** The ability's `checks` must pass again before the next attempt. */
  recheck?: true;
  notifies?: true;
  charges?: Charge[];
  undo_params?: JsonObject;

  result: Result;
  full_output?: Parts & { page_bytes: number };
  recovery?: Recovery[];
  decisions?: Decision[];
  trail: TrailEvent[];
};

/** What started an action that no caller asked for directly. */
export type Origin = { kind: 'fallback' | 'undo' | 'notify' | 'retry' | 'lookup'; parent: string };

/** The request as it arrived, and its params once the guard has filled them. */
export type Input = { request: string; params?: JsonObject };

/** A value too large for the record, in items of its own. */
export type Parts = { parts: string; count: number };

/**
 * What happens to an unfinished action at `at`:
 * - `send`: make an attempt.
 * - `reply`: an attempt is in flight, and its sender's deadline ends.
 * - `recover`: reconcile or resend a write that is in doubt.
 * - `poll`: ask about the system's long job.
 * - `follow`: start or look at the fallback.
 * - `person`: an approval expires; any other wait for a person goes on.
 *
 * A `parked` step has no queue message, and only the sweeper wakes it.
 */
export type Next = { step: 'send' | 'reply' | 'recover' | 'poll' | 'follow' | 'person'; at: number; parked?: true };

/** Work that a change of status leaves behind. The action stays due until all of it is done. */
export type Chore = {
  kind: 'refund' | 'expire_input' | 'wake_parent' | 'notify' | 'callback';
  id: string;
  at: number;
  tries?: number;
};

export type Failure = {
  code: ReplyError['code'];
  message: string;
  /** The same call may work later. */
  transient: boolean;
  retry_after_ms?: number;
  evidence?: JsonObject;
};

/** A long job that the system accepted: how to ask about it, until when, and what its first reply gave. */
export type Job = { params: JsonObject; until: number; evidence: JsonObject; output?: Json; response?: JsonObject };

/** An amount added to a quota's counter, in millionths. */
export type Charge = { counter: string; amount: string };

export type Result = Omit<Reply, 'status' | 'action_id' | 'replayed' | 'recovery' | 'decisions'>;

export type TrailEvent = { at: number; event: string } & JsonObject;
