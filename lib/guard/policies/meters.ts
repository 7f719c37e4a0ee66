import { Refusal } from '../../contract/api/refusal.ts';
import { quotasOf } from '../../contract/catalog/defaults.ts';
import type { Caller } from '../../contract/principal.ts';
import type { Scope } from '../../expressions/template.ts';
import type { Charge, Origin } from '../../ledger/action.ts';
import type { Published } from '../../registry/catalog.ts';
import { isEnforced, type PublishedPolicy } from '../../registry/policies.ts';
import { callLimits, limit, type NamedLimit } from '../limits.ts';
import { treatmentOf } from '../origins.ts';
import type { Sharing } from '../prepaid.ts';
import { type Claim, claimsOf, leastClaimsOf, type Quotas } from '../quota.ts';
import type { Windows } from '../windows.ts';
import { type Observer, observe, policyScopesOf, underPolicy } from './rules.ts';

/** The `rate_limit` and `quota` of policies. Each has one counter for all the abilities that its policy covers. */

/** No ability's id has a colon, so no ability can share a policy's counter. */
export const counterIdOf = ({ namespace, id }: PublishedPolicy): string => `policy:${namespace}/${id}`;

const countedAs = (each: PublishedPolicy) => ({ ability_id: counterIdOf(each), quota_counters: each.quota_counters });

/** Policies count what abilities do, and also the undos of a workflow that someone asked to have undone. */
export function countsForPolicies(origin: Origin | undefined): boolean {
  return treatmentOf(origin).metered === true || origin?.asked_by !== undefined;
}

export function limitsOfPolicy(each: PublishedPolicy, caller: Caller): NamedLimit[] {
  return callLimits(counterIdOf(each), 'All that it covers', each.policy.rate_limit, caller);
}

export async function passPolicyLimits(
  windows: Pick<Windows, 'take'>,
  policies: PublishedPolicy[],
  { caller, limitId }: { caller: Caller; limitId: string },
  observer?: Observer,
): Promise<Refusal | undefined> {
  for (const each of policies) {
    const refusal = await limit(windows, limitsOfPolicy(each, caller), limitId);
    if (refusal && isEnforced(each)) return underPolicy(each.id, refusal);
    if (refusal) observe(observer, each.id, 'rate_limit');
  }
  return undefined;
}

/** What a call asks of its policies' quotas. */
export function policyClaimsOf(
  published: Published,
  caller: Caller,
  scope: Scope,
  observer?: Observer,
): Claim[] | Refusal {
  const [withAbility] = policyScopesOf(published, scope);
  const all: Claim[] = [];
  for (const each of published.policies ?? []) {
    const claims = claimsOf(countedAs(each), quotasOf(each.policy), caller, withAbility);
    if (!(claims instanceof Refusal)) all.push(...claims.map((claim) => ({ ...claim, policy: each })));
    else if (isEnforced(each)) return underPolicy(each.id, claims);
    else observe(observer, each.id, 'quota');
  }
  return all;
}

export function leastPolicyClaimsOf(each: PublishedPolicy, caller: Caller): Claim[] {
  return leastClaimsOf(countedAs(each), quotasOf(each.policy), caller);
}

/**
 * Charges the claims of one ability or policy after another, and gives all back if an enforced quota refuses. With
 * `dryRun`, it only looks.
 */
export async function chargeInTurn(
  quotas: Quotas,
  claims: Claim[],
  observer: Observer,
  dryRun: boolean,
  sharing: Sharing,
): Promise<Charge[] | Refusal> {
  const charges: Charge[] = [];
  let passed = false;
  try {
    for (const policy of new Set(claims.map((claim) => claim.policy))) {
      const some = claims.filter((claim) => claim.policy === policy);
      const result = dryRun ? ((await quotas.peek(some)) ?? []) : await quotas.charge(some, policy && sharing);
      if (!(result instanceof Refusal)) charges.push(...result);
      else if (!policy) return result;
      else if (isEnforced(policy)) return underPolicy(policy.id, result);
      else observe(observer, policy.id, 'quota');
    }
    passed = true;
    return charges;
  } finally {
    if (!passed) await quotas.refund(charges);
  }
}
