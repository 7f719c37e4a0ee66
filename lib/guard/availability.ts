import type { AccountSystem } from '../connectors/accounts/terms.ts';
import type { Connectors } from '../connectors/connector.ts';
import type { Availability } from '../contract/api/replies/search.ts';
import { isAccountAuth } from '../contract/catalog/auths.ts';
import { approvalOf, quotasOf } from '../contract/catalog/defaults.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { AnyAbility, Step } from '../contract/catalog/workflow.ts';
import type { Catalog, Published } from '../registry/catalog.ts';
import { namespaceStateOf } from '../registry/head.ts';
import type { Pauses } from '../registry/pauses.ts';
import { isEnforced, type PublishedPolicy } from '../registry/policies.ts';
import type { Breakers } from './breaker.ts';
import type { Identity } from './identify.ts';
import { abilityLimits, systemLimits } from './limits.ts';
import { leastPolicyClaimsOf, limitsOfPolicy } from './policies/meters.ts';
import { leastClaimsOf, type Quotas } from './quota.ts';
import type { Windows } from './windows.ts';

type Sources = {
  catalog: Catalog;
  pauses: Pauses;
  breakers: Breakers;
  windows: Windows;
  quotas: Quotas;
  connector: Connectors;
};

type Listed = { entry: Entry; ability: AnyAbility };

/** `step` is the ability of the step from which a workflow has its status. */
export type Outlook = Availability & { step?: Entry };

export async function availabilityOf(sources: Sources, identity: Identity, listed: Listed[]): Promise<Availability[]> {
  return (await outlooksOf(sources, identity, listed)).map(({ step: _, ...availability }) => availability);
}

/** What would meet a call of each ability now. */
export function outlooksOf(sources: Sources, identity: Identity, listed: Listed[]): Promise<Outlook[]> {
  return withSteps(sources.catalog, listed, async (all) => {
    const [states, missing] = await Promise.all([
      ownStatesOf(sources, identity, all),
      missingAccountsOf(sources, identity, all),
    ]);
    return states.map((state, at) => (missing[at] ? { ...state, needs_connection: missing[at] } : state));
  });
}

/** As if nothing were paused, failing or used up. What is left, the approvals, changes only with the catalog. */
export function usualAvailabilityOf(catalog: Catalog, listed: Listed[]): Promise<Availability[]> {
  const usual = async (one: Listed): Promise<Availability> => ({
    status: 'available',
    approval: ownApprovalOf(one, await enforcedOn(catalog, one)),
  });
  return withSteps(catalog, listed, (all) => Promise.all(all.map(usual)));
}

/** A workflow is held up by whatever holds a step that it always takes. */
async function withSteps(
  catalog: Catalog,
  listed: Listed[],
  statesOf: (all: Listed[]) => Promise<Availability[]>,
): Promise<Outlook[]> {
  const steps = await Promise.all(listed.map(({ ability }) => stepsOf(catalog, ability.steps ?? [])));
  const states = await statesOf([...listed, ...steps.flat()]);
  const ofSteps = states.splice(listed.length);
  return states.map((own, index) =>
    (steps[index] ?? []).reduce(
      (state, { entry, certain }) => withStep(state, { ...(ofSteps.shift() as Availability), step: entry }, certain),
      own,
    ),
  );
}

const SEVERITY = ['available', 'limited', 'down', 'never', 'sometimes', 'always'];
const isWorse = (one: string, other: string): boolean => SEVERITY.indexOf(one) > SEVERITY.indexOf(other);

function howOftenAsks(document: Pick<AnyAbility, 'approval'>): Availability['approval'] {
  const rule = approvalOf(document);
  return !rule ? 'never' : rule.when ? 'sometimes' : 'always';
}

const enforcedOn = async (catalog: Catalog, { entry }: Listed): Promise<PublishedPolicy[]> =>
  (await catalog.policiesOf(entry)).filter(isEnforced);

function ownApprovalOf({ entry, ability }: Listed, policies: PublishedPolicy[]): Availability['approval'] {
  return [ability, ...policies.map(({ policy }) => policy)]
    .map(howOftenAsks)
    .reduce((worst, each) => (isWorse(each, worst) ? each : worst), entry.mirror?.approval ?? 'never');
}

function withStep(state: Outlook, step: Outlook, certain: boolean): Outlook {
  const asks = step.approval === 'always' && !certain ? 'sometimes' : step.approval;
  const approval = isWorse(asks, state.approval) ? asks : state.approval;
  const needs_connection = state.needs_connection ?? (certain ? step.needs_connection : undefined);
  return {
    ...(certain && isWorse(step.status, state.status) ? step : state),
    approval,
    ...(needs_connection && { needs_connection }),
  };
}

/** The abilities that steps run, at any depth. `certain` ones run unless something fails. */
export async function stepsOf(
  catalog: Pick<Catalog, 'find'>,
  top: Step[],
  found = new Map<string, Published & { certain: boolean }>(),
  reached = true,
): Promise<(Published & { certain: boolean })[]> {
  let onward = reached;
  for (const step of top) {
    const certain = onward && !step.when && !step.for_each;
    const known = step.ability_id ? found.get(step.ability_id) : undefined;
    const called = step.ability_id && (!known || (certain && !known.certain)) && (await catalog.find(step.ability_id));
    if (called) found.set(called.entry.ability_id, { ...called, certain });
    const inner = [...(step.parallel ?? []), step.steps, called && !called.system ? called.ability.steps : undefined];
    for (const steps of inner) if (steps) await stepsOf(catalog, steps, found, certain);
    if (step.on_error) await stepsOf(catalog, step.on_error, found, false);
    if (mayEnd(step)) onward = false;
  }
  return [...found.values()];
}

function mayEnd({ end, steps = [], parallel = [] }: Step): boolean {
  return end === 'succeeded' || [...steps, ...parallel.flat()].some(mayEnd);
}

/** For each ability, its system if the user has yet to connect an account there. Each system is asked about once. */
function missingAccountsOf(
  { catalog, connector }: Sources,
  { caller }: Identity,
  listed: Listed[],
): Promise<(string | undefined)[]> {
  async function missingAt(entry: Entry): Promise<string | undefined> {
    const system = await catalog.systemOf(entry);
    if (!isAccountAuth(system?.auth)) return undefined;
    const account = { namespace: entry.namespace, system: system as AccountSystem, caller };
    return (await (await connector.accounts()).check(account))?.lacks === 'connection' ? entry.system : undefined;
  }
  const asked = new Map<string, Promise<string | undefined>>();
  return Promise.all(
    (caller.user === undefined ? [] : listed).map(({ entry }) => {
      const key = `${entry.namespace}/${entry.system}`;
      if (!asked.has(key)) asked.set(key, missingAt(entry));
      return asked.get(key);
    }),
  );
}

/** It counts nothing, and reads the counters of all in one batch. */
async function ownStatesOf(
  { catalog, pauses, breakers, windows, quotas }: Sources,
  { caller }: Identity,
  listed: Listed[],
): Promise<Availability[]> {
  const policies = await Promise.all(listed.map((one) => enforcedOn(catalog, one)));
  const limits = await Promise.all(
    listed.map(async ({ entry, ability }, index) => {
      const system = await catalog.systemOf(entry);
      // A window of a second is over before anyone could plan around it.
      const ofSystem = system ? systemLimits(entry, system).filter(({ windowMs }) => windowMs > 1000) : [];
      const ofPolicies = policies[index]?.flatMap((each) => limitsOfPolicy(each, caller)) ?? [];
      return [...abilityLimits(ability, caller), ...ofPolicies, ...ofSystem];
    }),
  );
  const claims = listed.map(({ entry, ability }, index) => [
    ...leastClaimsOf(entry, quotasOf(ability), caller),
    ...(policies[index]?.flatMap((each) => leastPolicyClaimsOf(each, caller)) ?? []),
  ]);
  const [fullUntil, spentUntil] = await Promise.all([windows.peek(limits.flat()), quotas.spent(claims.flat())]);

  return Promise.all(
    listed.map(async ({ entry, ability }, index): Promise<Availability> => {
      const approval = ownApprovalOf({ entry, ability }, policies[index] ?? []);
      if (await pauses.holding(entry)) return { status: 'down', reason: 'paused', approval };
      const silent =
        ability.action_template?.reach && namespaceStateOf(await catalog.head(), entry.namespace)?.mirror?.down;
      const reason = silent?.includes(entry.system as string) ? 'failing' : entry.mirror?.down;
      if (reason) return { status: 'down', reason, approval };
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
