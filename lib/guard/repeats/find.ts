import { firstInOrder } from '../../base/promises.ts';
import type { Refusal } from '../../contract/api/refusal.ts';
import type { Action } from '../../ledger/action.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { lostFingerprintOf } from '../../ledger/restored.ts';
import { isOfSamePlan } from '../../ledger/twins.ts';
import { type Allowed, type Asked, type Incoming, isLogOnly, isReplayable } from '../call.ts';
import { treatmentOf } from '../origins.ts';
import { runAtOf } from '../schedule.ts';
import { type Fingerprints, sharesContext } from './fingerprints.ts';
import { checkPredecessors } from './predecessors.ts';

const LARGE_REQUEST = 4096;

/** The action that a call repeats: the one at its idempotency key, or an identical write without one. */
export type Repeat = { sameKey: Action } | { twin: Action };

/**
 * Finds the action that a call repeats. A plain call with a key is not looked up here: creating its record fails if it
 * is a repeat, which saves each new call a read. It is looked up when the work before that would cost more.
 */
export async function findRepeat(
  ledger: Ledger,
  call: Incoming,
  allowed: Allowed,
  fingerprints?: Fingerprints,
): Promise<Repeat | Refusal | undefined> {
  if (call.kept) return undefined;
  const { ability } = allowed.published;
  const { origin, text } = call;
  const costly = origin || ability.checks || ability.quota || text.length > LARGE_REQUEST || isLogOnly(call, ability);
  const looksUpKey = costly && isReplayable(call, ability) && !treatmentOf(origin).storesRefusal;
  const hasPredecessors = call.identity.caller.generation && ability.effect === 'write';
  const looksForTwin = fingerprints && isKeyless(call);
  if (!(looksUpKey || hasPredecessors || looksForTwin)) return undefined;
  return firstInOrder<Repeat | Refusal>([
    looksUpKey ? ledger.get(call.id).then((sameKey) => sameKey && { sameKey }) : undefined,
    hasPredecessors ? checkPredecessors(ledger, call) : undefined,
    looksForTwin ? findTwin(ledger, call, allowed, fingerprints) : undefined,
  ]);
}

async function findTwin(
  ledger: Ledger,
  call: Incoming,
  allowed: Allowed,
  fingerprints: Fingerprints,
): Promise<Repeat | undefined> {
  const { ability } = allowed.published;
  const { origin } = call;
  // The agent may have repeated a failed write itself, however long before a person retries it.
  const failed = origin?.kind === 'retry' ? await ledger.get(origin.parent) : undefined;
  const { twins, restore } = ledger;
  const wanted = new Set([...fingerprints.all, failed?.fingerprint ?? fingerprints.given]);
  const fits = (twin: Action): boolean => sharesContext(allowed, twin) && !isOfSamePlan(call, twin);
  const found = await firstInOrder(
    [...wanted].map((fingerprint) => twins.find(fingerprint, failed?.created_at, fits, runAtOf(call.request))),
  );
  const twin = found ?? (restore && (await twins.find(lostFingerprintOf(call.identity.caller, ability.ability_id))));
  return twin && { twin };
}

/** Whether the caller gave no key of its own, so that an identical recent write (a twin) makes this one a duplicate. */
export function isKeyless({ request, origin }: Asked): boolean {
  if (origin?.plan) return origin.plan.keyless === true;
  return origin ? origin.kind === 'retry' : !request.idempotency_key || request.auto_key === true;
}
