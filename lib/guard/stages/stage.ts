import type { Connectors } from '../../connectors/connector.ts';
import type { Network } from '../../connectors/network.ts';
import type { Refusal } from '../../contract/api/refusal.ts';
import type { Principal } from '../../contract/principal.ts';
import type { Scopes, Source } from '../../expressions/scopes.ts';
import type { Action, Charge, Origin } from '../../ledger/action.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { CatalogReader, Published } from '../../registry/catalog.ts';
import type { Pauses } from '../../registry/pauses.ts';
import type { Principals } from '../../registry/principals.ts';
import type { Breakers } from '../breaker.ts';
import type { Allowed, Asked, Incoming } from '../call.ts';
import type { Findings, LookUp } from '../checks.ts';
import type { Loops } from '../loops.ts';
import type { Quotas } from '../quota.ts';
import type { Repeat } from '../repeats/find.ts';
import type { Fingerprints } from '../repeats/fingerprints.ts';
import type { Reservations } from '../reservations.ts';
import type { Tokens } from '../tokens.ts';
import type { Windows } from '../windows.ts';

/** What a stage of the guard is. list.ts has them all, in their order. */

export type CatalogServices = {
  catalog: CatalogReader;
  connector: Pick<Connectors, 'prepare'>;
  ledger: Pick<Ledger, 'contexts' | 'histories' | 'files' | 'get'>;
  tokens?: Tokens;
};

export type Services = CatalogServices & {
  connector: Connectors;
  ledger: Ledger;
  principals: Pick<Principals, 'blocks'>;
  pauses: Pauses;
  windows: Windows;
  quotas: Quotas;
  breakers: Breakers;
  loops: Loops;
  network: Network;
  gatewayId(): Promise<string>;
};

/** A stage lets a call pass by giving nothing. */
export type StageResult<Stop = Refusal> = Stop | undefined | Promise<Stop | undefined>;

/** A call that is about to be admitted or sent. Stages note here what they find. */
export type GuardedCall = Pick<Allowed, 'published' | 'scope' | 'prepared'> & {
  id: string;
  caller: Action['caller'];
  origin?: Origin;
  /** Absent when its checks need not be made. */
  checks?: {
    params: Source;
    lookUp: LookUp;
    /** For an ability with facts: what follows from them, given in place of the checks' own verdict. */
    conclude?(findings: Findings, guarded: GuardedCall): StageResult;
  };
  /** The id under which the ability's rate limits count the call. Absent if they have counted it, or never do. */
  limitId?: string;
  /** The id under which the system's rate limit counts this attempt. Absent when nothing is sent now. */
  attemptId?: string;
  /** Its limits are asked through these, if it has any. */
  reservations?: Reservations;
  /** Its attempt is the one that tests an open breaker. */
  probe?: boolean;
};

/** A new call that the catalog allows. */
export type Admission = GuardedCall & {
  call: Incoming;
  allowed: Allowed;
  fingerprints?: Fingerprints;
  charges?: Charge[];
  /** The refusal that a workflow's step waits out, since no caller is there to try again later. */
  deferred?: Refusal;
};

/**
 * A stored action whose turn has come. `principal` reads its caller's rights afresh. It is absent while the caller is
 * still waiting for the reply, since those rights were checked a moment ago.
 */
export type DueAction = GuardedCall & {
  traceparent?: string;
  principal?: () => Promise<Principal>;
  /** It has waited and is in no doubt, so the rules that go by the time or by facts are tested again. */
  waited?: boolean;
  /** A person has given the approval that the ability's own rule asks for. */
  approved?: boolean;
  /** With its facts as they are now. */
  scopes?: Scopes;
};

/** A line of a trail. Unless it `applies` to the action for certain, it is shown only if the call stopped at it. */
export type TrailLine = { applies?: unknown; rule?: string; index?: number | string; policy?: string };

type Common = {
  /** Trails show it, and records store it as where a call stopped, so it can never change. */
  name: string;
  /**
   * For a stage that was not in the first release: one more than the highest so far, which starts at 1. Trails are
   * worked out from the list, and this keeps the stage out of those of older actions.
   */
  addedIn?: number;
  /** What trails show in its place. */
  shownAs?: string;
  /** Its lines in an action's trail. Only the stages up to `ability` are asked without `published`. */
  trail(action: Action, published: Published): TrailLine | TrailLine[];
  /**
   * Asked again before each attempt that is not made at admission. A refusal that `isForNow` makes the
   * action wait, and any other fails it.
   */
  beforeSending?(services: Services, due: DueAction): StageResult;
};

/** About who calls, and how. No catalog has a say, so replay keeps what it decided. */
export type CallerStage = Common & {
  basis: 'caller';
  /** It needs the catalog's answer, so it is asked after that. Its refusal still comes first. */
  seesCatalog?: true;
  /** If so, the stages after it begin without waiting for its answer. */
  asksStorage?(services: Services, call: Incoming): boolean;
  /** `isStopped` is given when it begins before an earlier stage has answered, and says whether that stopped the call. */
  test(services: Services, call: Incoming, allowed?: Allowed | Refusal, isStopped?: Promise<boolean>): StageResult;
};

/**
 * Depends on nothing but the call and the catalog, if that, and counts nothing, so replay and catalog tests run it as it is.
 * `allowed` has what the stages before it have filled in.
 */
export type CatalogStage = Common & {
  basis: 'catalog';
  /** For an ability with facts it is asked right after `check`, so no stage before that may need its results. */
  seesFacts?: true;
  test(services: CatalogServices, asked: Asked, allowed: Allowed): StageResult;
};

/** Depends on the moment. Replay keeps what it decided, unless lib/replay/live-stages.ts can work it out afresh. */
export type LiveStage = Common & {
  basis: 'live';
  /**
   * A workflow's step that this stage refuses for now waits instead, and skips the other stages of this kind until its
   * turn.
   */
  defersSteps?: true;
  /** A call with `run_at` meets it only when it is due. */
  onlyWhenDue?: true;
  /** Catalog tests run it too, as for a dry run. */
  inCatalogTests?: true;
  test(services: Services, admission: Admission): StageResult<Refusal | Repeat>;
};

export type Stage = CallerStage | CatalogStage | LiveStage;
