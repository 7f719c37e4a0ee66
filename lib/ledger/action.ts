import type { Json, JsonObject } from '../base/json.ts';
import type { Damage } from '../contract/api/damage.ts';
import type { Decision, Recovery, Reply, ReplyError } from '../contract/api/replies/reply.ts';
import type { Status } from '../contract/api/status.ts';
import type { Entry, PlanEntry, Requirement } from '../contract/catalog/entry.ts';
import type { PolicyRule } from '../contract/catalog/policy.ts';
import type { Detector } from '../contract/catalog/redaction.ts';
import type { ChatName } from '../contract/chat.ts';
import type { GivenFile } from '../contract/files.ts';
import type { Caller, TokenRights } from '../contract/principal.ts';
import type { Hidden } from '../expressions/scopes.ts';
import type { Finding, KeptFacts } from './facts.ts';
import type { Flow } from './flow.ts';

/** The record of one call. Times are epoch milliseconds. */
export type Action = {
  id: string;
  status: Status;
  /** Tokens of the latest writes, newest first. Empty until the action is stored. */
  writes: string[];
  created_at: number;
  finished_at?: number;
  /** The `now` of its admission, if its ability or system reads that. The record is made a little later. */
  now?: number;
  /** Its caller wants it to run no earlier. Until then it is `unadmitted`. */
  run_at?: number;

  caller: Caller;
  vouched?: TokenRights;
  origin?: Origin;
  ability_id?: string;
  ability_version?: string | number;
  /** The versions that were admitted, or that the guard had found when it refused. */
  entry?: Entry;
  intent?: string;
  task_id?: string;
  /** See lib/base/trace.ts. */
  trace?: string;
  callback?: string;
  /** What its caller wants of the output. */
  select?: string;
  input: Input | Parts;
  /** The files that its params name. */
  files?: GivenFile[];
  /** The context values that it, or an ability that it calls, reads, as they were at its admission. */
  context?: JsonObject;
  history?: History;
  /** Those of the abilities whose results it holds, its own among them once it has one. */
  tags?: string[];
  /** Tells a repeat of a key from its reuse for something else. */
  request_digest?: string;
  /** Shared by writes to one system and path. See ledger/order.ts. */
  target?: string;
  /** A later write to its target has been admitted, so it is not sent again. */
  overtaken?: true;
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
  /** Rounds of reconciling or resending so far. They have nothing to do with a breaker's probe. */
  probes?: number;
  /** Since when it has waited for a limit, a breaker or a pause. It has nothing to do with `held`. */
  held_since?: number;
  /** People have been told that it is unknown. */
  asked?: true;
  job?: Job;
  peer?: Peer;
  /**
   * The peer is given the user and the task with their tenant in front. An action that release 0.1.0 first sent goes on
   * without.
   */
  tenant_named?: true;

  /** The stage of the guard that refused it, or made it wait. See guard/stops.ts. */
  stop?: string;
  /**
   * It is kept to be admitted later: it waits for `run_at`, or the guard has refused it for now and it has passed no stage
   * after `stop`.
   */
  unadmitted?: true;
  /** Which stages the guard had when it saw the call. Absent for version 1. */
  guard_version?: number;
  /** Which of the ability's two rate limits refused it. */
  limit?: string;
  approval_reason?: string;
  approval_permission?: string;
  /** Where an approver needs more than one permission: all of them. */
  approval_permissions?: string[];
  /** For a plan: each of those permissions, with the ability that it is needed for. */
  approval_needs?: Requirement[];
  /** A plan's step that was admitted ahead of its turn, and cancelled since that turn never came. */
  unreached?: true;
  /** The policies that asked for approval. */
  approval_policies?: string[];
  /** Only they did, so the approval says nothing of the ability's own rule. */
  only_policies_asked?: true;
  observed?: Observation[];
  /** How many different people must approve it, where that is more than one. */
  approval_count?: number;
  /** The approvals that count so far, while it waits for more. */
  signatures?: Signature[];
  approved?: true;
  /** The ability's `checks` must pass again before the next attempt. */
  recheck?: true;
  /** When the checks last passed, for a worker that then had no time left for the attempt. */
  checked_at?: number;
  /** The ability's rate limits have not counted it yet, and must before the first attempt. */
  unmetered?: true;
  /** Its ability has a `notify`, which tells people when it needs them. */
  notifies?: true;
  /** Its notices in a chat, which are kept in line with it. */
  chat_messages?: ChatMessage[];
  charges?: Charge[];
  /** The undo's params and what they hide; the two in parts, when they are large; or why they could not be made. */
  undo_params?: JsonObject;
  undo_hidden?: Hidden;
  undo_parts?: Parts;
  undo_problem?: string;

  flow?: Flow;
  /**
   * The tokens of the latest tasks that wait for this action. A task that was cut off may still add its dead one, and
   * must not displace the live one. `direct` lets a success answer the task outright, with
   * `answer` if there is one.
   */
  waiters?: { token: string; direct?: true; answer?: JsonObject }[];
  /** It belongs to a workflow that has not ended. It does not expire meanwhile, or the workflow would run it again. */
  held?: true;
  /** Its retention runs from here, once its workflow has let go of it. */
  kept_from?: number;
  /** The ledger was restored, and lacks part of what happened to it. */
  restored?: true;

  privacy?: Privacy;
  /** Only on a copy for showing, which hides more than the record did. */
  remasked?: true;
  /** Holds nothing that `privacy` hides from anyone. */
  result: Result;
  sealed?: (Sealed | Parts) & { budget?: number };
  full_output?: Parts & { page_bytes: number };
  /** Where the output is not whole. */
  damage?: Damage[];
  /** For a caller that is another gateway: where the output that it is shown is not the real one. */
  masking?: Damage[];
  recovery?: Recovery[];
  decisions?: Decision[];
  trail: TrailEvent[];
  omitted_events?: number;
};

/**
 * What started an action that no caller asked for directly. A `mark` is no call: it is a record in which a workflow
 * stores a decision, such as the result of a `when`.
 */
export type Origin = {
  kind: 'fallback' | 'undo' | 'notify' | 'retry' | 'lookup' | 'step' | 'compensation' | 'mark';
  parent: string;
  namespace: string;
  /** What the caller must hold in place of the ability's own permission: its workflow's, or nothing at all. */
  authority?: Requirement | 'catalog';
  /** For a compensation: the round of it that started this undo. */
  round?: number;
  /** For a compensation: who asked to undo the workflow. */
  asked_by?: Caller;
  /** For a fallback or a step that is a part of a compensation or a notice, at any depth: which of the two. */
  serves?: Origin['kind'];
  /** It is a step of a plan, or undoes one. So an agent chose it, and not the catalog's author. */
  plan?: Pick<PlanEntry, 'keyless'>;
  /** For a fallback or a step: what the actions around it have paid ahead to policies' quotas. */
  pools?: Charge[];
};

/** A policy with `mode: observe` would have refused, held or masked the call, by this rule. */
export type Observation = { policy: string; rule: PolicyRule };

/** One person's approval, with what is needed to ask later whether they still may give it. */
export type Signature = {
  by: string;
  at: string;
  caller: Caller;
  vouched?: TokenRights;
};

/** A notice by an ability with `chat`. `params` are those of its `notify`, which say where it goes. */
export type ChatMessage = {
  /** Random. The ids of its calls derive from it, and its buttons name it. */
  key: string;
  chat: ChatName;
  ability_id: string;
  namespace: string;
  params: JsonObject;
  hidden?: Hidden;
  /** The approval that it asks for, as `openApprovalOf` names it. */
  approval?: string;
};

/** Which of the agent's history its rules see. */
export type History = {
  /** What a rule found there at its admission. */
  tags?: string[];
  /** The recent history counts although it has a task, since the application did not choose that task. */
  recent?: true;
  /** The admission of the action that led to it, from which the recent history is counted back. */
  since?: number;
};

/**
 * The request as it arrived, and its params once the guard has filled them. Where `privacy` masks these, `sealed` has
 * the params that are sent.
 */
export type Input = {
  request: string;
  params?: JsonObject;
  sealed?: JsonObject;
  facts?: KeptFacts;
  /** What its checks found at its admission, and what they last found if that differs. Only for an ability with facts. */
  findings?: Finding[];
  later_findings?: Finding[];
};

/** What must not be shown of an action, by its own ability's rules and those of the actions that led to it. */
export type Privacy = {
  /** Names of params. */
  sensitive?: string[];
  /** Names of output fields, and those under which the system gives them. */
  fields?: string[];
  sources?: string[];
  detectors?: Detector[];
  visible_to?: [field: string, permission: string][];
  /** Hidden values, in case they come back in another place. */
  values?: string[];
  /** There were too many values to keep, so the actions that this one starts hide `all_params`. */
  overflow?: true;
  all_params?: true;
};

/** An output before any masking, for steps and undos; and with its `visible_to` fields, for those who hold them. */
export type Sealed = { whole?: Json; restricted?: Json };

/** A value too large for the record, in items of its own. `bytes` is its size as JSON, which older records lack. */
export type Parts = { parts: string; count: number; bytes?: number };

/**
 * What happens to an unfinished action at `at`:
 * - `admit`: ask the guard again about an `unadmitted` action.
 * - `send`: make an attempt.
 * - `reply`: an attempt is in flight, and its sender's deadline ends.
 * - `recover`: reconcile or resend a write that is in doubt.
 * - `poll`: ask about the system's long job.
 * - `track`: ask another gateway about the action that it has taken on.
 * - `follow`: start or look at the fallback.
 * - `watch`: see that the workflow's execution is running.
 * - `person`: an approval expires; any other wait for a person goes on.
 *
 * A `parked` step has no queue message, and only the sweeper wakes it.
 */
export type Next = {
  step: 'admit' | 'send' | 'reply' | 'recover' | 'poll' | 'track' | 'follow' | 'watch' | 'person';
  at: number;
  parked?: true;
};

/** Work that a change of status leaves behind. The action stays due until all of it is done. */
export type Chore = {
  kind: 'refund' | 'retain' | 'wake_parent' | 'wake_waiters' | 'notify' | 'show_in_chats' | 'callback';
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
  /** For `credential_invalid`: the stored secret is at fault, or what else the call lacks. */
  credential_fault?: 'secret' | 'no_user' | 'no_user_token' | 'refresh_token';
  /** Another gateway's guard said no, or a connection ended during the attempt, with these details. */
  refusal?: Partial<Pick<ReplyError, 'fields' | 'permission' | 'policy' | 'next' | 'system' | 'namespace'>>;
};

/** A call to another gateway. */
export type Peer = {
  /** Its idempotency key derives from this, which goes up only once the peer has proved a failure. */
  round: number;
  /** Whose key the round began with. */
  holder?: string;
  /** The peer's action, how it last stood, and since when. */
  id?: string;
  status?: Status;
  since?: number;
  silent_since?: number;
  /** Why the peer is to cancel it, as soon as it can. */
  cancel?: string;
};

/** A long job that the system accepted: how to ask about it, until when, and what its first reply gave. */
export type Job = {
  params: JsonObject;
  hidden?: Hidden;
  until: number;
  evidence: JsonObject;
  output?: Json;
  /** The output as anyone may see it, where that differs. */
  shown?: Json;
  response?: JsonObject;
  damage?: { output?: Damage[]; response?: Damage[] };
};

/** An amount added to a quota's counter, in millionths, which may have a fraction. For `pool`, see guard/prepaid.ts. */
export type Charge = { counter: string; amount: string; pool?: string };

export type Result = Omit<Reply, 'status' | 'action_id' | 'replayed' | 'recovery' | 'decisions'> & {
  /** For a failure: its summary without the claim that nothing was sent or done. No reply shows it. */
  quote?: string;
};

export type TrailEvent = { at: number; event: string } & JsonObject;
