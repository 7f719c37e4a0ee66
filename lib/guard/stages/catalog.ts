import { traceparentOf } from '../../base/trace.ts';
import { readsNow } from '../../catalog/reads-now.ts';
import type { Call as Request } from '../../connectors/connector.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { Quota } from '../../contract/catalog/ability.ts';
import { approvalOf, quotasOf } from '../../contract/catalog/defaults.ts';
import { PLAN_ID } from '../../contract/catalog/entry.ts';
import { type GivenFile, takesFiles } from '../../contract/files.ts';
import type { Published } from '../../registry/catalog.ts';
import { isEnforced } from '../../registry/policies.ts';
import { reasonsOf, termsOf } from '../approval-terms.ts';
import type { Allowed, Asked } from '../call.ts';
import { contextFor, contextOwnersOf } from '../context.ts';
import { permit } from '../permit.ts';
import { countsForPolicies, policyClaimsOf } from '../policies/meters.ts';
import { approvalOfPolicy, policiesAsking } from '../policies/rules.ts';
import { prepare } from '../prepare.ts';
import { claimsOf } from '../quota.ts';
import { changed, findDenial, reasonToApprove } from '../rules.ts';
import { permitExchange } from '../tokens.ts';
import { unknownAbility } from '../unknown-ability.ts';
import { validate } from '../validate.ts';
import type { CatalogServices, CatalogStage } from './stage.ts';

/** The stages that depend on the catalog and the call alone. */

export const ability: CatalogStage = {
  name: 'ability',
  basis: 'catalog',
  async test(services, asked, allowed) {
    const { catalog } = services;
    const { identity, request, origin } = asked;
    const published =
      request.ability_id === PLAN_ID
        ? await (await import('../plans/check.ts')).checkPlan(services, asked)
        : (asked.pinned ?? (await catalog.find(request.ability_id)));
    if (published instanceof Refusal) return published;
    // An id that one namespace refers to may since have been dropped, and taken by another.
    if (!published || (origin && origin.namespace !== published.entry.namespace)) {
      return unknownAbility(catalog, identity.principal, request.ability_id);
    }
    allowed.published = published;
    asked.entry = published.entry;
    return undefined;
  },
  trail: () => ({ applies: true }),
};

export const permission: CatalogStage = {
  name: 'permission',
  basis: 'catalog',
  test({ tokens }, asked, { published }) {
    const { principal, userToken } = asked.identity;
    return (
      permit(principal, published.entry, asked.origin?.authority) ??
      (userToken && tokens ? permitExchange(tokens, published.system) : undefined) ??
      refuseWriteAsRead(asked, published) ??
      refuseChatCall(asked, published)
    );
  },
  async beforeSending(_services, { principal, published, origin }) {
    return principal && permit(await principal(), published.entry, origin?.authority);
  },
  trail({ origin }, { entry }) {
    const authority = origin?.authority ?? entry;
    return { applies: authority !== 'catalog', rule: (authority === 'catalog' ? entry : authority).permission };
  },
};

/** Whoever could call it could rewrite what an approver reads above the buttons. */
function refuseChatCall({ origin }: Asked, { ability }: Published): Refusal | undefined {
  if (!ability.chat || origin?.kind === 'notify') return undefined;
  return new Refusal('forbidden', `${ability.ability_id} is only for the gateway's notices.`, 'Use another ability.');
}

/** Publishing sees to this for the catalog's own abilities, but it does not see a peer's. */
function refuseWriteAsRead({ readsOnly, forRead, identity }: Asked, { entry }: Published): Refusal | undefined {
  if (entry.effect !== 'write' || !(readsOnly || (forRead && entry.mirror))) return undefined;
  return readsOnly && !identity.caller.via
    ? new Refusal('forbidden', `${entry.ability_id} is a write, and reach_read runs only reads.`, 'Use reach_call.')
    : new Refusal(
        'policy_denied',
        `${entry.ability_id} is a write, and was called as a read.`,
        "Tell the ability's publisher.",
      );
}

/** A select that fails must never hide the result of a write. */
function refuseSelectOnWrite(): Refusal {
  const next = "Call again without select. It can be applied to the action's output afterwards.";
  return new Refusal('invalid_params', 'select is only for reads.', next, {
    fields: [{ path: 'select', problem: 'is only for reads' }],
  });
}

export const params: CatalogStage = {
  name: 'params',
  basis: 'catalog',
  async test(services, asked, allowed) {
    const { id, identity, request, context: inherited } = asked;
    const { caller } = identity;
    if (request.select && allowed.published.entry.effect === 'write') return refuseSelectOnWrite();
    const owners = contextOwnersOf(caller, request.task_id ?? undefined);
    // Whoever asks for an undo may have no context of their own, and it still runs on that of the action that it undoes.
    const hasContext = owners.length > 0 || (inherited && Object.keys(inherited).length > 0);
    const context = hasContext ? await contextFor(services, allowed.published, owners, inherited) : undefined;
    if (context instanceof Refusal) return context;
    if (context) allowed.context = asked.named = context;

    asked.now ??= Date.now();
    allowed.scope = { caller, action: { id }, now: asked.now, context: context ?? {} };
    const filled = validate(allowed.published, request.params ?? {}, allowed.scope);
    if (filled instanceof Refusal) return filled;
    allowed.params = allowed.scope.params = asked.filled = filled;
    if (allowed.published.system && !takesFiles(allowed.published.ability)) return undefined;
    return (await import('../files/given.ts')).findGivenFiles(services, asked, allowed);
  },
  beforeSending(services, due) {
    const files = due.scope.files as GivenFile[] | undefined;
    return files && import('../files/given.ts').then(({ recheckFiles }) => recheckFiles(services, due, files));
  },
  trail: () => ({ applies: true }),
};

export const deny: CatalogStage = {
  name: 'deny',
  basis: 'catalog',
  test: (_services, _asked, { published, scope }) => findDenial(published.ability, scope),
  beforeSending: (_services, { published: { ability }, scope, waited }) =>
    waited && readsNow(ability) ? findDenial(ability, { ...scope, now: Date.now() }) : undefined,
  trail: (_action, { ability }) =>
    (ability.deny ?? []).map(({ when }, index) => ({ applies: true, rule: when, index })),
};

export function describeQuotas({ ability, policies = [] }: Published): string {
  const describe = ({ max, sum = 'calls', per, by = 'the agent' }: Quota): string =>
    `${max} of ${sum} a ${per}, by ${by}`;
  const ofPolicies = policies
    .filter(isEnforced)
    .flatMap(({ id, policy }) => quotasOf(policy).map((quota) => `policy ${id}: ${describe(quota)}`));
  return [...quotasOf(ability).map(describe), ...ofPolicies].join('; ');
}

/** Works out what the call asks of each quota. The `quota` stage charges it. */
export const amount: CatalogStage = {
  name: 'amount',
  shownAs: 'quota',
  basis: 'catalog',
  seesFacts: true,
  test(_services, asked, allowed) {
    const { identity, origin } = asked;
    const { entry, ability } = allowed.published;
    const claims = claimsOf(entry, quotasOf(ability), identity.caller, allowed.scope);
    if (claims instanceof Refusal) return claims;
    if (allowed.published.policies && countsForPolicies(origin)) {
      const ofPolicies = policyClaimsOf(allowed.published, identity.caller, allowed.scope, asked);
      if (ofPolicies instanceof Refusal) return ofPolicies;
      claims.push(...ofPolicies);
    }
    allowed.claims = claims;
    return undefined;
  },
  trail: (_action, published) => ({ rule: describeQuotas(published) }),
};

async function buildRequest(
  { connector }: CatalogServices,
  into: Pick<Allowed, 'published' | 'prepared'>,
  request: Pick<Request, 'scope' | 'actionId' | 'traceparent' | 'userToken'>,
): Promise<Refusal | undefined> {
  const prepared = await prepare(connector, into.published, request);
  if (prepared instanceof Refusal) return prepared;
  into.prepared = prepared;
  return undefined;
}

/** Builds the request, and sends nothing. */
export const template: CatalogStage = {
  name: 'template',
  basis: 'catalog',
  seesFacts: true,
  test(services, asked, allowed) {
    const { id: actionId, identity } = asked;
    const request = {
      scope: allowed.scope,
      actionId,
      traceparent: traceparentOf(asked),
      userToken: identity.userToken,
    };
    return buildRequest(services, allowed, request);
  },
  beforeSending(services, due) {
    const { id: actionId, scope, traceparent, prepared } = due;
    return prepared ? undefined : buildRequest(services, due, { scope, actionId, traceparent });
  },
  trail: () => ({}),
};

/** It refuses no new call: one that needs approval is admitted, and waits. */
export const approval: CatalogStage = {
  name: 'approval',
  basis: 'catalog',
  seesFacts: true,
  test(_services, asked, allowed) {
    const needed = reasonToApprove(allowed.published.ability, allowed.scope, allowed.scopes);
    const { published, scope } = allowed;
    const asking = published.policies && policiesAsking(published, scope, asked.origin, asked);
    if (!needed && !asking?.length) return undefined;
    allowed.approvalReason = reasonsOf(asking ?? [], needed?.reason);
    allowed.approvalTerms = termsOf(published.entry, needed && approvalOf(published.ability), asking);
    allowed.approvalUndecidable = needed?.undecidable;
    return undefined;
  },
  beforeSending(_services, { published: { ability }, scope, scopes, waited, approved }) {
    if (!waited || approved || !(scopes || readsNow(ability))) return undefined;
    const needed = reasonToApprove(ability, { ...scope, now: Date.now() }, scopes);
    return needed && changed(`${ability.ability_id} would now need an approval that nobody gave. ${needed.reason}`);
  },
  trail({ approval_policies }, { ability, policies = [] }) {
    const own = approvalOf(ability);
    const ofPolicies = policies.filter(isEnforced).flatMap(({ id, policy }) => {
      const rule = approvalOfPolicy(policy);
      return rule ? `policy ${id}: ${rule.when ?? 'always'}` : [];
    });
    const rule = [...ofPolicies, ...(own ? [own.when ?? 'always'] : [])].join('; ');
    return { applies: rule || approval_policies, rule, policy: approval_policies?.join(', ') };
  },
};
