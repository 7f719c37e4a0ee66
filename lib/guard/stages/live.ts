import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../../contract/api/refusal.ts';
import { timeoutMsOf } from '../../contract/catalog/defaults.ts';
import type { Scope } from '../../expressions/template.ts';
import type { Published } from '../../registry/catalog.ts';
import { isEnforced } from '../../registry/policies.ts';
import { checkCallback } from '../callbacks.ts';
import { runChecks } from '../checks.ts';
import { abilityLimits, describeLimit, limit, systemLimits } from '../limits.ts';
import { treatmentOf } from '../origins.ts';
import { paused } from '../paused.ts';
import { chargeInTurn, limitsOfPolicy, passPolicyLimits } from '../policies/meters.ts';
import type { Observer } from '../policies/rules.ts';
import { prepays } from '../prepaid.ts';
import { findRepeat } from '../repeats/find.ts';
import { describeQuotas } from './catalog.ts';
import type { GuardedCall, LiveStage, Services, StageResult } from './stage.ts';

/** The stages that depend on the moment: on the ledger, on counters, and on what systems say. */

/** For a stage that asks the same at admission and before sending. */
const always = (
  test: (services: Services, guarded: GuardedCall) => StageResult,
): Pick<LiveStage, 'test' | 'beforeSending'> => ({
  test,
  beforeSending: test,
});

export const callback: LiveStage = {
  name: 'callback',
  basis: 'live',
  test: ({ network }, { call: { identity, request } }) =>
    request.callback ? checkCallback(network, identity.principal, request.callback) : undefined,
  trail: (action) => ({ applies: action.callback }),
};

export const repeat: LiveStage = {
  name: 'repeat',
  basis: 'live',
  test: ({ ledger }, { call, allowed, fingerprints }) =>
    call.headStart?.repeat ?? findRepeat(ledger, call, allowed, fingerprints),
  trail: ({ fingerprint, request_digest }, { entry }) => ({
    applies: entry.effect === 'write' && (fingerprint ?? request_digest),
  }),
};

export const pause: LiveStage = {
  name: 'pause',
  basis: 'live',
  onlyWhenDue: true,
  defersSteps: true,
  ...always(({ pauses }, { published }) => paused(pauses, published.entry)),
  trail: () => ({ applies: true }),
};

async function passRateLimits(
  services: Services,
  guarded: GuardedCall,
  observer?: Observer,
): Promise<Refusal | undefined> {
  const { published, caller, origin, limitId } = guarded;
  if (!limitId) return undefined;
  const windows = guarded.reservations ?? services.windows;
  const own = treatmentOf(origin).metered ? abilityLimits(published.ability, caller) : [];
  const refusal =
    (own.length > 0 ? await limit(windows, own, limitId) : undefined) ??
    (published.policies && (await passPolicyLimits(windows, published.policies, { caller, limitId }, observer)));
  if (!refusal) guarded.limitId = undefined;
  return refusal;
}

/** The limits of the ability and of its policies. They count a call once, however often it is sent. */
export const rateLimit: LiveStage = {
  name: 'rate_limit',
  basis: 'live',
  onlyWhenDue: true,
  defersSteps: true,
  test: (services, admission) => passRateLimits(services, admission, admission.call),
  beforeSending: passRateLimits,
  trail({ caller, origin, status }, { ability, policies = [] }) {
    const ofPolicies = policies
      .filter(isEnforced)
      .flatMap((each) => limitsOfPolicy(each, caller).map((one) => `Policy ${each.id}: ${describeLimit(one)}`));
    const rule = [...abilityLimits(ability, caller).map(describeLimit), ...ofPolicies].join(' ');
    return { applies: rule && treatmentOf(origin).metered && status !== 'dry_run', rule };
  },
};

async function passChecks(guarded: GuardedCall, scope: Scope): Promise<Refusal | undefined> {
  const { params, lookUp, conclude } = guarded.checks as NonNullable<GuardedCall['checks']>;
  const findings = await runChecks(guarded.published.ability, scope, params, lookUp);
  return conclude ? conclude(findings, guarded) : findings.refusal;
}

export const checks: LiveStage = {
  name: 'check',
  basis: 'live',
  defersSteps: true,
  inCatalogTests: true,
  test: (_services, admission) => admission.checks && passChecks(admission, admission.scope),
  beforeSending: (_services, due) => due.checks && passChecks(due, { ...due.scope, now: Date.now() }),
  trail: (_action, { ability }) =>
    (ability.checks ?? []).map(({ ability_id, require = 'it succeeds' }, index) => ({
      applies: true,
      rule: ability_id ? `${ability_id}: ${require}` : require,
      index,
    })),
};

export async function passBreaker(
  { breakers }: Pick<Services, 'breakers'>,
  guarded: GuardedCall,
): Promise<Refusal | undefined> {
  const { entry, system, ability } = guarded.published;
  if (!system || !guarded.attemptId) return undefined;
  const passed = await breakers.pass(entry, system, timeoutMsOf(ability));
  if (passed instanceof Refusal) return passed;
  guarded.probe = passed === 'probe';
  return undefined;
}

export const breaker: LiveStage = {
  name: 'breaker',
  basis: 'live',
  defersSteps: true,
  ...always(passBreaker),
  trail: ({ attempts }) => ({ applies: attempts > 0 }),
};

/** A compensation does not wait for the system's limit. */
export function passSystemLimit(
  { windows }: Pick<Services, 'windows'>,
  { published, origin, attemptId, reservations }: GuardedCall,
): StageResult {
  const { entry, system } = published;
  if (!system?.rate_limit || !attemptId || origin?.kind === 'compensation') return undefined;
  return limit(reservations ?? windows, systemLimits(entry, system), attemptId);
}

export const systemLimit: LiveStage = {
  name: 'system_limit',
  basis: 'live',
  defersSteps: true,
  test: passSystemLimit,
  async beforeSending(services, due) {
    const refusal = await passSystemLimit(services, due);
    const soon = refusal?.details.retry_after_seconds === 1;
    if (!soon || !due.checks || !(await checksOwnSystem(services, due.published))) return refusal;
    // Its own checks may have used up this second's calls, and would do so again at every turn.
    await sleep(1001 - (Date.now() % 1000));
    return passSystemLimit(services, due);
  },
  trail({ attempts, origin }, { entry, system }) {
    const rule = system && systemLimits(entry, system).map(describeLimit).join(' ');
    return { applies: rule && attempts > 0 && origin?.kind !== 'compensation', rule };
  },
};

async function checksOwnSystem({ catalog }: Services, { ability, entry }: Published): Promise<boolean> {
  const reads = await Promise.all(
    (ability.checks ?? []).flatMap(({ ability_id }) => (ability_id ? catalog.find(ability_id) : [])),
  );
  return reads.some((read) => read?.entry.system === entry.system);
}

export const quota: LiveStage = {
  name: 'quota',
  basis: 'live',
  onlyWhenDue: true,
  inCatalogTests: true,
  async test({ quotas }, admission) {
    const { call, allowed } = admission;
    if (allowed.claims.length === 0) return undefined;
    // Nothing slow is left, so a keyless write's claim can go beside the charge.
    void call.headStart?.claim();
    // A policy's claims are there only if the call counts for it.
    const claims = treatmentOf(call.origin).metered ? allowed.claims : allowed.claims.filter(({ policy }) => policy);
    const sharing = { pools: call.origin?.pools, prepays: prepays(allowed.published.ability) };
    const charges = await chargeInTurn(quotas, claims, call, call.request.dry_run === true, sharing);
    if (charges instanceof Refusal) return charges;
    if (charges.length > 0) admission.charges = charges;
    return undefined;
  },
  trail: ({ origin }, published) => ({
    applies: describeQuotas(published) && treatmentOf(origin).metered,
    rule: describeQuotas(published),
  }),
};
