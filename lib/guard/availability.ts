import { approvalOf, quotasOf } from '../contract/defaults.ts';
import type { Entry } from '../contract/entry.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Availability } from '../contract/reply.ts';
import type { AnyAbility } from '../contract/workflow.ts';
import type { Catalog } from '../registry/catalog.ts';
import type { Pauses } from '../registry/pauses.ts';
import type { Breakers } from './breaker.ts';
import type { Identity } from './identify.ts';
import { abilityLimits, systemLimits } from './limits.ts';
import { claimsOf, type Quotas } from './quota.ts';
import type { Windows } from './windows.ts';

type Sources = { catalog: Catalog; pauses: Pauses; breakers: Breakers; windows: Windows; quotas: Quotas };

/** What would meet a call of each ability now. It counts nothing, and reads the counters of all in one batch. */
export async function availabilityOf(
  { catalog, pauses, breakers, windows, quotas }: Sources,
  { caller }: Identity,
  listed: { entry: Entry; ability: AnyAbility }[],
): Promise<Availability[]> {
  const limits = await Promise.all(
    listed.map(async ({ entry, ability }) => {
      const system = await catalog.systemOf(entry);
      // A window of a second is over before anyone could plan around it.
      const ofSystem = system ? systemLimits(entry, system).filter(({ windowMs }) => windowMs > 1000) : [];
      return [...abilityLimits(ability, caller.name), ...ofSystem];
    }),
  );
  const claims = listed.map(({ ability }) => {
    // A quota that is kept by something in the params cannot be known before the call.
    const known = quotasOf(ability).filter(({ by }) => by === undefined || /^caller\.\w+$/.test(by));
    const found = claimsOf(ability.ability_id, known, caller, { caller }, true);
    return found instanceof Refusal ? [] : found;
  });
  const [fullUntil, spentUntil] = await Promise.all([windows.peek(limits.flat()), quotas.spent(claims.flat())]);

  return Promise.all(
    listed.map(async ({ entry, ability }, index): Promise<Availability> => {
      const rule = approvalOf(ability);
      const approval = !rule ? 'never' : rule.when ? 'sometimes' : 'always';
      if (await pauses.holding(entry)) return { status: 'down', reason: 'paused', approval };
      const { openUntil, heldUntil } = await breakers.peek(entry);
      if (openUntil > Date.now())
        return { status: 'down', reason: 'failing', until: new Date(openUntil).toISOString(), approval };
      const rate = Math.max(heldUntil, ...(limits[index] ?? []).map(fullUntil));
      const quota = Math.max(0, ...(claims[index] ?? []).map(spentUntil));
      if (Math.max(rate, quota) <= Date.now()) return { status: 'available', approval };
      return {
        status: 'limited',
        reason: quota > rate ? 'quota' : 'rate_limit',
        until: new Date(Math.max(rate, quota)).toISOString(),
        approval,
      };
    }),
  );
}
