import type { Refusal } from '../contract/api/refusal.ts';
import { isAccountAuth } from '../contract/catalog/auths.ts';
import type { Claimed, EarlyClaim } from '../ledger/twins.ts';
import type { Incoming } from './call.ts';
import { abilityLimits, systemLimits } from './limits.ts';
import { limitsOfPolicy } from './policies/meters.ts';
import { findRepeat, isKeyless, type Repeat } from './repeats/find.ts';
import { type Expected, type Reservations, reserveAll } from './reservations.ts';
import type { Admission, Services } from './stages/stage.ts';

/**
 * On Lambda a call's time is its storage round trips in a row. So the requests of the live stages go out together,
 * beside those of the caller's stages. Each stage still decides in its turn, by the answer that is waiting for it.
 *
 * A quota has no head start, since a charge that is given back a moment later could refuse another call for a month.
 * Nor has a check, which would send something to a system.
 */
export type HeadStart = {
  repeat: Promise<Repeat | Refusal | undefined>;
  reservations: Reservations;
  /** Claims a keyless write's fingerprint, unless that is done. */
  claim(): Promise<Claimed> | undefined;
  /** Waits for all that was begun, and gives back what the call has not come to use. */
  end(isAdmitted: boolean): Promise<unknown>;
};

/** Only a call that someone waits for is in a hurry. */
export function mayOverlap({ origin, queued, request }: Incoming): boolean {
  return !origin && !queued && !request.run_at && !request.dry_run;
}

/** Whether two of its live stages may ask storage. The plainest calls are spared the rest of this file. */
export function gainsByHeadStart({ call, published: { ability, system, policies } }: Admission): boolean {
  if (ability.effect === 'write' && isKeyless(call)) return true;
  return Boolean(ability.rate_limit || system?.rate_limit || policies?.some(({ policy }) => policy.rate_limit));
}

/** The limits that the call will meet, in the guard's order. */
async function limitsAhead({ catalog }: Services, admission: Admission): Promise<Expected[]> {
  const { published, caller, limitId, attemptId } = admission;
  const { ability, entry, system, policies = [] } = published;
  const own = [...abilityLimits(ability, caller), ...policies.flatMap((each) => limitsOfPolicy(each, caller))];
  const expected: Expected[] = own.map((limit) => ({ limit, id: limitId }));
  for (const { ability_id, when } of ability.checks ?? []) {
    const read = ability_id && when === undefined ? await catalog.find(ability_id) : undefined;
    if (read?.system) expected.push(...systemLimits(read.entry, read.system).map((limit) => ({ limit })));
  }
  if (system && attemptId) expected.push(...systemLimits(entry, system).map((limit) => ({ limit, id: attemptId })));
  return expected;
}

/** `isWaiting`: a stage of the caller's is asking storage now. */
export async function giveHeadStart(services: Services, admission: Admission, isWaiting: boolean): Promise<HeadStart> {
  const { ledger, windows } = services;
  const { call, allowed, fingerprints } = admission;
  const { ability, system } = allowed.published;
  const all = await limitsAhead(services, admission);
  const fullAt = all.findIndex(({ limit }) => windows.isFull(limit));
  const asking = all.slice(0, fullAt < 0 ? undefined : fullAt).filter(({ limit }) => windows.asksStorage(limit));
  const toClaim = isKeyless(call) ? fingerprints?.filled : undefined;
  const isOnlyRequest = asking.length === 1 && !(isWaiting || toClaim || ability.checks || ability.quota);
  const reservations = reserveAll(windows, isOnlyRequest ? [] : asking);

  const repeat = findRepeat(ledger, call, allowed, fingerprints);
  const repeatEnded = repeat.catch(() => undefined);

  let early: EarlyClaim | undefined;
  function claim(): Promise<Claimed> | undefined {
    if (toClaim) early ??= ledger.twins.claimEarly(call.id, toClaim);
    return early?.outcome;
  }
  // A twin cancels a claim that has no record after two seconds, so none is held while a system is being asked.
  if (!ability.checks && !isAccountAuth(system?.auth)) void claim();

  return {
    repeat,
    reservations,
    claim,
    end: (isAdmitted) => Promise.all([repeatEnded, reservations.giveBackUnused(), isAdmitted || early?.release()]),
  };
}
