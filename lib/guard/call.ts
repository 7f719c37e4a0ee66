import type { JsonObject } from '../base/json.ts';
import type { Prepared } from '../connectors/connector.ts';
import type { ReachRequest } from '../contract/api/request.ts';
import { timeoutMsOf } from '../contract/catalog/defaults.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import type { GivenFile } from '../contract/files.ts';
import type { Scopes } from '../expressions/scopes.ts';
import type { Scope } from '../expressions/template.ts';
import type { Action, History, Observation, Origin, Privacy } from '../ledger/action.ts';
import type { Published } from '../registry/catalog.ts';
import type { ApprovalTerms } from './approval-terms.ts';
import type { HeadStart } from './head-start.ts';
import type { Identity } from './identify.ts';
import type { Entered } from './loops.ts';
import type { Claim } from './quota.ts';
import type { Reservations } from './reservations.ts';

/** A call as the guard sees it. */

/** A call that the catalog's rules allow. Limits, pauses and checks may still refuse it. */
export type Allowed = {
  published: Published;
  params: JsonObject;
  context?: JsonObject;
  scope: Scope;
  /** Once it has its facts: `scope`, and how anyone may see that. */
  scopes?: Scopes;
  /** Absent for a workflow. */
  prepared?: Prepared;
  /** The `redact` rules that cover its files, and so whatever is made of them. */
  fileRules?: Privacy[];
  claims: Claim[];
  approvalReason?: string;
  approvalTerms?: ApprovalTerms;
  /** Approval is needed only because its condition could not be evaluated. */
  approvalUndecidable?: true;
};

export type Asked = {
  id: string;
  identity: Identity;
  request: ReachRequest;
  origin?: Origin;
  /** The caller has promised its user that this changes nothing. */
  readsOnly?: boolean;
  /** The context of the action that makes this call. */
  context?: JsonObject;
  history?: History;
  trace?: string;
  /** What `now` is in its expressions. The guard notes the present here, unless the call is judged as of another time. */
  now?: number;
  /** The ability to run in place of the one that the catalog has under this id, if it has one. */
  pinned?: Published;
  /** The action that makes this call means it as a read. */
  forRead?: boolean;
  /** It was refused for now and stored, and this is another try at admitting it. */
  kept?: { action: Pick<Action, 'stop'> };
  /** The guard notes here which versions it found, so that a refusal's trail can show their rules. */
  entry?: Entry;
  /** The guard notes here the filled params, since a refusal may quote one that came `from` elsewhere. */
  filled?: JsonObject;
  /** The guard notes here what the rules saw that refuse steps of a plan, since their reasons may quote it. */
  deniedSteps?: { ability: AnyAbility; scope: Scope }[];
  /** The guard notes here the files that its params name. */
  files?: GivenFile[];
  /** The guard notes here the context values that it used, so that a refusal can be replayed. */
  named?: JsonObject;
  /** The guard notes here what policies that only observe would have done. */
  observed?: Observation[];
};

/** A call that has just arrived, as opposed to one that is replayed from its record. */
export type Incoming = Asked & {
  /** The request as it arrived. */
  text: string;
  /** The id comes from a key or from a parent, so it may exist already. */
  keyed: boolean;
  /** When whoever runs the call must be done. */
  until: number;
  /** Queue it, whatever the ability's `delivery`. */
  queued?: boolean;
  /** A plan's step before its turn. It is stored only if it would wait for approval, and no refusal of it is. */
  ahead?: true;
  /** A dry run that passes notes here what it would be charged, so that a plan can add up its writes. */
  claims?: Claim[];
  /** The guard notes here what its task knows of earlier calls. */
  task?: Entered;
  /** The guard notes here the requests that it has sent before their turn. Whoever admits the call must `end` them. */
  headStart?: HeadStart;
  /** For a lookup: those of the call that it checks. */
  reservations?: Reservations;
};

export function isLogOnly({ origin, request }: Incoming, ability: AnyAbility): boolean {
  return origin ? origin.kind === 'lookup' : ability.audit === 'log' && !request.callback && !request.run_at;
}

/**
 * Whether a repeat of the call's key gets the stored reply. The client adds a key to every call, and a read with such a
 * key is spared the storage.
 */
export function isReplayable({ keyed, request }: Incoming, ability: AnyAbility): boolean {
  return keyed && !(request.auto_key && ability.effect === 'read');
}

/** Whether the caller waits for the first attempt. */
export function runsInline(call: Incoming, { published: { ability }, approvalReason }: Allowed): boolean {
  if (call.queued || call.request.run_at || ability.delivery === 'async' || approvalReason !== undefined) return false;
  return call.origin === undefined || call.origin.kind === 'lookup' || Date.now() + timeoutMsOf(ability) <= call.until;
}
