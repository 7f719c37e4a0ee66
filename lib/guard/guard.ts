import { firstInOrder } from '../base/promises.ts';
import { hasFacts } from '../catalog/facts.ts';
import { isForNow, Refusal } from '../contract/api/refusal.ts';
import { type Source, scopesOf } from '../expressions/scopes.ts';
import { randomToken } from '../ledger/ids.ts';
import { type Allowed, type Asked, type Incoming, isLogOnly, isReplayable, runsInline } from './call.ts';
import { gainsByHeadStart, giveHeadStart, mayOverlap } from './head-start.ts';
import { treatmentOf } from './origins.ts';
import { countsForPolicies } from './policies/meters.ts';
import { observe } from './policies/rules.ts';
import type { Repeat } from './repeats/find.ts';
import { fingerprintsOf } from './repeats/fingerprints.ts';
import { isBeingScheduled } from './schedule.ts';
import { STAGES } from './stages/list.ts';
import type {
  Admission,
  CallerStage,
  CatalogServices,
  DueAction,
  GuardedCall,
  Services,
  Stage,
} from './stages/stage.ts';

/** Takes a call through the stages that stages/list.ts names. Most give nothing at once, and are not awaited. */

const CALLER = STAGES.filter((stage) => stage.basis === 'caller');
const CATALOG = STAGES.filter((stage) => stage.basis === 'catalog');
const LIVE = STAGES.filter((stage) => stage.basis === 'live');

const NO_CLAIMS: Allowed['claims'] = [];

/** A stage with several rules has already said which of them refused. */
const stoppedAt = ({ name }: Stage, refusal: Refusal): Refusal => refusal.at(refusal.stop ?? name);

/** The caller's stages and the catalog's. They may leave `call.headStart` to be ended. */
export function passCallerAndCatalog(services: Services, call: Incoming): Promise<Admission | Refusal> {
  return passCallerFrom(0, services, call);
}

/** `isStopped` is given while an earlier stage is waiting for storage, and says whether that one stops the call. */
async function passCallerFrom(
  first: number,
  services: Services,
  call: Incoming,
  found?: Allowed | Refusal,
  isStopped?: Promise<boolean>,
): Promise<Admission | Refusal> {
  const overlaps = mayOverlap(call);
  let allowed = found;
  for (let at = first; at < CALLER.length; at++) {
    const stage = CALLER[at] as CallerStage;
    if (stage.seesCatalog) allowed ??= await passCatalog(services, call);
    const goesOn = overlaps && stage.asksStorage?.(services, call);
    const result = stage.test(services, call, allowed, isStopped);
    if (goesOn) {
      const own = Promise.resolve(result).then((refusal) => refusal && stoppedAt(stage, refusal));
      const stops = own.then(Boolean, () => true);
      const rest = passCallerFrom(at + 1, services, call, allowed, stops);
      return (await firstInOrder<Admission | Refusal>([own, rest])) as Admission | Refusal;
    }
    const refusal = result && (await result);
    if (refusal) return stoppedAt(stage, refusal);
  }
  allowed ??= await passCatalog(services, call);
  if (allowed instanceof Refusal) return allowed;
  const admission = admissionOf(call, allowed);
  if (overlaps && (isStopped || gainsByHeadStart(admission))) {
    call.headStart = await giveHeadStart(services, admission, isStopped !== undefined);
    admission.reservations = call.headStart.reservations;
  }
  return admission;
}

/** The catalog's stages alone. They count nothing and send nothing. Some wait for an ability's facts. */
export async function passCatalog(services: CatalogServices, asked: Asked): Promise<Allowed | Refusal> {
  const allowed = { claims: NO_CLAIMS } as Allowed;
  for (const stage of CATALOG) {
    if (stage.seesFacts && hasFacts(allowed.published.ability)) continue;
    const result = stage.test(services, asked, allowed);
    const refusal = result && (await result);
    if (refusal) return stoppedAt(stage, refusal);
  }
  return allowed;
}

/** The stages that have waited for the facts, which are `sources.checks`. */
export async function passWithFacts(
  services: CatalogServices,
  asked: Asked,
  allowed: Allowed,
  sources: Record<'params' | 'checks', Source>,
  except?: Stage,
): Promise<Refusal | undefined> {
  allowed.scopes = scopesOf(allowed.scope, sources);
  allowed.scope = allowed.scopes.usable;
  for (const stage of CATALOG) {
    const refusal = stage.seesFacts && stage !== except && (await stage.test(services, asked, allowed));
    if (refusal) return stoppedAt(stage, refusal);
  }
  return undefined;
}

export function attemptIdOf(id: string, attempts: number): string {
  return `${id}/${attempts}`;
}

export function admissionOf(call: Incoming, allowed: Allowed, checks?: GuardedCall['checks']): Admission {
  const { id, origin, identity, request, reservations } = call;
  const { published, scope, prepared } = allowed;
  const { ability } = published;
  // A limit counts one id once, which is right only for a call whose repeat is not sent.
  const countedAs = call.keyed && (isLogOnly(call, ability) || !isReplayable(call, ability)) ? randomToken() : id;
  const limitId = countsForPolicies(origin) && !request.dry_run && !call.ahead ? countedAs : undefined;
  const attemptId = !request.dry_run && runsInline(call, allowed) ? attemptIdOf(countedAs, 0) : undefined;
  const fingerprints = fingerprintsOf(call, allowed);
  return {
    id,
    caller: identity.caller,
    origin,
    call,
    allowed,
    published,
    scope,
    prepared,
    checks,
    limitId,
    attemptId,
    fingerprints,
    reservations,
  };
}

/** The live stages, for a call that the others have allowed. Nothing when it is admitted. */
export async function passLive(
  services: Services,
  admission: Admission,
  stages = LIVE,
): Promise<Refusal | Repeat | undefined> {
  for (const stage of stages) {
    if (admission.deferred && stage.defersSteps) continue;
    if (stage.onlyWhenDue && isBeingScheduled(admission.call)) continue;
    const result = stage.test(services, admission);
    const verdict = result && (await result);
    if (!verdict) continue;
    if (!(verdict instanceof Refusal)) return verdict;
    const waits = stage.defersSteps && treatmentOf(admission.origin).waitsWhenBlocked && isForNow(verdict);
    if (!waits) return stoppedAt(stage, verdict);
    admission.deferred = stoppedAt(stage, verdict);
  }
  return undefined;
}

/** The same, as far as a catalog test can go: it has mocks for reads, and nothing has been counted or stored. */
export async function passLiveInTest(services: Services, admission: Admission): Promise<Refusal | undefined> {
  const { call } = admission;
  const dryRun = { ...admission, call: { ...call, request: { ...call.request, dry_run: true } } };
  const stages = LIVE.filter(({ inCatalogTests }) => inCatalogTests);
  const refusal = await passLive(services, dryRun, stages);
  for (const { policy, rule } of dryRun.call.observed ?? []) observe(call, policy, rule);
  return refusal as Refusal | undefined;
}

/** The stages that are asked again before a stored action is sent. */
export async function passBeforeSending(services: Services, due: DueAction): Promise<Refusal | undefined> {
  for (const stage of STAGES) {
    const refusal = await stage.beforeSending?.(services, due);
    if (refusal) return stoppedAt(stage, refusal);
  }
  return undefined;
}
