import type { Queue } from '../aws/queue.ts';
import type { Sealer } from '../aws/sealer.ts';
import type { JsonObject } from '../base/json.ts';
import type { Connectors, Prepared, ReplyBudget } from '../connectors/connector.ts';
import type { Network } from '../connectors/network.ts';
import type { Damage } from '../contract/api/damage.ts';
import type { Refusal } from '../contract/api/refusal.ts';
import type { PlannedRequest, Reply } from '../contract/api/replies/reply.ts';
import type { Caller } from '../contract/principal.ts';
import type { Discovery } from '../discovery/discovery.ts';
import type { Key } from '../expressions/path.ts';
import type { Source } from '../expressions/scopes.ts';
import type { Scope } from '../expressions/template.ts';
import { withDamage } from '../expressions/unusable.ts';
import type { Breakers } from '../guard/breaker.ts';
import type { Incoming } from '../guard/call.ts';
import type { CallResult } from '../guard/checks.ts';
import type { Identity } from '../guard/identify.ts';
import type { Loops, Streak } from '../guard/loops.ts';
import type { Quotas } from '../guard/quota.ts';
import type { SignIns } from '../guard/sign-ins.ts';
import type { Tokens } from '../guard/tokens.ts';
import type { Waiters } from '../guard/waiters.ts';
import type { Lines } from '../guard/waiting-lines.ts';
import type { Windows } from '../guard/windows.ts';
import type { Action, Privacy } from '../ledger/action.ts';
import type { Finding, KeptFacts } from '../ledger/facts.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Catalog, Published, PublishedCall, PublishedWorkflow } from '../registry/catalog.ts';
import type { Credentials } from '../registry/credentials.ts';
import type { Pauses } from '../registry/pauses.ts';
import type { Principals } from '../registry/principals.ts';
import type { Log } from '../telemetry/log.ts';
import type { Floods } from './admission/floods.ts';
import type { Masker } from './privacy/masker.ts';

/** A worker sleeps through a wait this short, which a queue message cannot time. */
export const SHORT_WAIT_MS = 1000;

/** What it takes to move an action's record on. The sweeper has no more than this. */
export type Stores = { ledger: Ledger; queue: Queue; log: Log };

export type Runtime = Stores & {
  catalog: Catalog;
  discovery: Discovery<Identity>;
  principals: Principals;
  /** Absent when the deployment takes no JWTs. */
  tokens?: Tokens;
  signIns: SignIns;
  pauses: Pauses;
  windows: Windows;
  quotas: Quotas;
  breakers: Breakers;
  lines: Lines;
  waiters: Waiters;
  floods: Floods;
  loops: Loops;
  connector: Connectors;
  network: Network;
  /** For checking signatures: it is bound to no origin, and so must never be sent. */
  readSecret(namespace: string, name: string): Promise<string | undefined>;
  credentials: Pick<Credentials, 'loadClient' | 'readAhead'>;
  sealer: Sealer;
  callbackSecretOf(caller: Caller): Promise<string>;
  /** What other gateways know this deployment by. */
  gatewayId(): Promise<string>;
  workflows: Workflows;
  /** Brings the action's messages in chats in line with it. False when that must be tried again later. */
  showInChats(run: Run): Promise<boolean>;
  /** The way in. An action that starts another comes back through here. */
  admit(call: Call): Promise<CallResult>;
};

/** What an action's life needs of workflows, which are built on top of it. */
export type Workflows = {
  /** Sees that the workflow's execution is running. */
  watch(run: WorkflowRun): Promise<void>;
  /** Answers the task that waits for an action. */
  wake(action: Action): Promise<void>;
  /** Holds the workflow's steps while it is unfinished, and releases them after. */
  retain(run: WorkflowRun): Promise<void>;
  /** Where a workflow stands, step by step, with at most so many items of its loops. */
  progressOf(action: Action, mostItems?: number): Promise<Progress>;
  /** The writes of a workflow that have not been undone. */
  remainingWritesOf(action: Action): Promise<RemainingWrite[]>;
  /** Makes a plan's reads, and says what its writes would be. */
  dryRunPlan(run: WorkflowRun): Promise<Action['result']>;
  /** Acts on the cancelling of a step that waited for its plan's approval. */
  noteCancelledStep(plan: Action, step: Action): Promise<void>;
  /** What the approval that a plan awaits would cover. */
  listedRequestsOf(viewer: Identity, plan: Action): Promise<PlannedRequest[]>;
};

export type Progress = Pick<Reply, 'summary' | 'steps' | 'omitted_steps' | 'steps_undone' | 'tags' | 'warnings'>;

/** A step's write, and the undos that were tried for it. */
export type RemainingWrite = { action: Action; undos: Action[] };

export type Call = Omit<Incoming, 'kept'> & {
  /** Answers a refusal, in place of recording it. */
  onRefusal?(runtime: Runtime, call: Call, refusal: Refusal): Promise<Reply> | Reply;
  kept?: Run;
  /** For a lookup of a loop. */
  budget?: ReplyBudget;
  held?: true;
  /** Its parent's rules at first, and its own too once its ability is known. */
  privacy?: Privacy;
  masker?: Masker;
  /** For what the log says of it: masks the hidden values of its task that it repeats. */
  logMasker?: Masker;
  /** Once its checks have looked its facts up. `facts` and `tags` are there only if the guard has accepted them. */
  findings?: Finding[];
  facts?: KeptFacts;
  tags?: string[];
  /** Its record, if this call stored it, so that the action which made the call need not read that back. */
  record?: Action;
};

/** An action that one instance is working on. `action` is replaced as the record changes. */
export type Run<Of extends Published = Published> = {
  action: Action;
  published: Of;
  params: JsonObject;
  facts?: KeptFacts;
  until: number;
  /** This instance admitted the action, and its caller is waiting. */
  inline: boolean;
  prepared?: Prepared;
  budget?: ReplyBudget;
  /** Only in the instance that admitted the action. */
  userToken?: string;
  /** The attempt in hand is the probe of an open breaker. */
  probe?: boolean;
  /**
   * This instance must stop: another took the step first and carries on, or a chore failed and is left to the sweeper.
   */
  lostRace?: boolean;
  /** The last attempt's whole output and response, for a look-up. */
  output?: Source;
  response?: JsonObject;
  /** Where `response` is not whole. */
  damage?: Damage[];
  more?: Reply['more'];
  /** With `more`: the places inside `response.body` that are cut. An empty path stands for the whole body. */
  partialAt?: Key[][];
  /** The tags of the results that it has taken text from. The next change of the record stores them. */
  tags?: string[];
  /** For a read in a task: the results that it may be repeating. */
  streak?: Streak;
  /** For a workflow: the steps that the expressions in hand refer to. */
  steps?: Source;
  masker?: Masker;
};

export type CallRun = Run<PublishedCall>;
export type WorkflowRun = Run<PublishedWorkflow>;

/** For a request, and for judging its own reply. What one action hands to another goes through `scopesFor`. */
export function scopeOf({ action, params, facts }: Run, response?: JsonObject): Scope {
  const { id, caller, context = {}, now = action.created_at } = action;
  const tags = action.history?.tags;
  const checks = facts && withDamage(facts.sealed, facts.damage ?? []);
  return {
    params,
    caller,
    action: { id },
    now,
    context,
    history: tags && { tags },
    checks,
    response,
    files: action.files,
  };
}
