import { digest } from '../base/digest.ts';
import { isObject, sortedJson, stringifyJson } from '../base/json.ts';
import { originOf } from '../base/origin.ts';
import type { Effect, Quota } from '../contract/catalog/ability.ts';
import { authsOf, isAccountAuth, isTokenAuth, tokenUrlOf } from '../contract/catalog/auths.ts';
import {
  backoffMsOf,
  maxAttemptsOf,
  permissionOf,
  plainTimeoutMsOf,
  quotasOf,
  urlsOf,
} from '../contract/catalog/defaults.ts';
import { type CatalogDocument, keyOf } from '../contract/catalog/documents.ts';
import type { CounterName } from '../contract/catalog/entry.ts';
import { secretsOfEvent } from '../contract/catalog/event.ts';
import type { Group } from '../contract/catalog/group.ts';
import { POLICY_RULES, type Policy, type PolicyRule } from '../contract/catalog/policy.ts';
import type { System } from '../contract/catalog/system.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import type { Principal } from '../contract/principal.ts';
import { type ProtocolName, protocolOf } from '../contract/protocols/protocols.ts';
import { declaredParams, fromParams } from '../schema/schema.ts';
import { textsOf } from '../schema/walk.ts';
import { type Labels, labelsOf } from './coverage.ts';
import { referencesOf } from './find-references.ts';
import { type ClaimRule, claimRulesOf } from './group.ts';
import { type Methods, methodsOf } from './grpc.ts';
import { paramsReadBy } from './policy.ts';
import type { Path } from './problem.ts';
import type { Reference } from './references.ts';
import { reservedHeadersOf } from './rules.ts';

/** The little that cross-checks and the index need of a document, so that publishing never loads whole ones. */
export type Outline = AbilityOutline | SystemOutline | PolicyOutline | GroupOutline;

type OutlineBase = {
  /** `ability:refund.create` or `system:orders`. */
  key: string;
  /** The digest of the whole document. */
  version: string;
  id: string;
  /** Absent for http. */
  protocol?: ProtocolName;
};

export type SystemOutline = OutlineBase & {
  kind: 'system';
  tags?: string[];
  origins: string[];
  secrets: string[];
  fallback_urls: number;
  reserved_headers: string[];
  /** It is called with the user's token, which only a call in progress has. */
  exchanges?: true;
  /** It is called with each user's connected account. */
  accounts?: true;
  grpc_methods?: Methods;
  /** The names of its shared schemas, and the digest of the document without them. */
  shared?: { names: string[]; lean_version: string };
};

export type AbilityOutline = OutlineBase & {
  kind: 'ability';
  effect: Effect;
  permission: string;
  /** Absent for a workflow. */
  system?: string;
  workflow?: true;
  irreversible?: true;
  scenes?: string[];
  notice_only?: true;
  /** What `applies_to` asks besides, with its own tags only. The outlines of earlier releases lack it. */
  labels?: Labels;
  /** The secrets of its `event`, and the names of the params that the event gives. */
  event?: { secrets: string[]; params: string[] };
  /** The names of the headers that it sets. */
  headers?: string[];
  grpc_method?: string;
  /** The shared schemas of its system that it names. */
  schemas?: string[];
  /** `names` are those that a caller may give; `filled` come from the guard. */
  params: { names: string[]; required: string[]; filled: string[]; open: boolean };
  /** The keys of its output, where the catalog fixes them. */
  output?: string[];
  /** Which of `delivery: async`, `approval`, `checks`, `poll` and `on_failure` it has. */
  traits: string[];
  /** Absent when the caller never waits for the system. */
  waits?: { attempts: number; timeout_ms: number; backoff_ms: number };
  references: Reference[];
  quotas?: Quota[];
  /** An outline that lacks `labels` may lack this too. */
  asks?: Asks;
  /** Set by publishing: see `Entry`. */
  quota_counters?: CounterName[];
};

export type PolicyOutline = OutlineBase &
  Pick<Policy, 'applies_to' | 'mode' | 'scope'> &
  Pick<AbilityOutline, 'references' | 'quotas' | 'quota_counters' | 'asks'> & {
    kind: 'policy';
    rules: PolicyRule[];
    /** The params that its rules read, each with a place where it does. */
    reads: { param: string; path: Path }[];
  };

/** The principal that a name in `members.keys`, `listed`, stands for. */
export type BoundKey = Pick<Principal, 'name' | 'generation' | 'tenant' | 'namespace'> & { listed: string };

export type GroupOutline = OutlineBase &
  Pick<Group, 'grants' | 'writes'> & {
    kind: 'group';
    keys: string[];
    claims: ClaimRule[];
    tenant?: string;
    /** Set by publishing: its keys, and the tenant whose tokens it matches. */
    bound?: { keys: BoundKey[]; tenant?: string };
  };

/** The order of keys counts only in a body whose format has an order. */
function versionOf(document: CatalogDocument): string {
  const { encoding, body, soap } = ('ability_id' in document && document.action_template) || {};
  const ordered = soap || encoding === 'xml' || encoding === 'multipart';
  return digest(sortedJson(document) + (ordered ? stringifyJson([body, soap?.header]) : ''));
}

export function outlineOf(document: CatalogDocument): Outline {
  const identity = { key: keyOf(document), version: versionOf(document) };
  if ('policy' in document) return { ...identity, ...policyOutlineOf(document) };
  if ('group' in document) return { ...identity, ...groupOutlineOf(document) };
  const protocolName = 'ability_id' in document ? protocolOf(document.action_template ?? {}) : document.protocol;
  const protocol = protocolName === 'http' ? undefined : protocolName;
  const named = { ...identity, protocol };
  if ('ability_id' in document) return Object.assign(named, abilityOutlineOf(document));
  return {
    ...named,
    kind: 'system',
    id: document.system,
    tags: document.tags,
    origins: [...new Set([...urlsOf(document), ...tokenUrlsOf(document)].map(originOf))],
    secrets: authsOf(document).map(({ secret }) => secret),
    fallback_urls: document.fallback_urls?.length ?? 0,
    reserved_headers: reservedHeadersOf(document),
    exchanges: document.auth?.type === 'token_exchange' || undefined,
    accounts: isAccountAuth(document.auth) || undefined,
    grpc_methods: methodsOf(document),
    shared: document.schemas && {
      names: Object.keys(document.schemas),
      lean_version: digest(sortedJson(withoutSharedSchemas(document))),
    },
  };
}

/** A system as every call loads it. */
export function withoutSharedSchemas({ schemas: _, ...system }: System): System {
  return system;
}

function tokenUrlsOf({ auth }: System): string[] {
  return auth && isTokenAuth(auth) ? [tokenUrlOf(auth)] : [];
}

function abilityOutlineOf(ability: AnyAbility): Omit<AbilityOutline, 'key' | 'version'> {
  const { names, required, open } = declaredParams(ability);
  const filled = new Set(fromParams(ability).map(([name]) => name));
  const schemas = [...textsOf(ability.input_schema, 'x-schema')];
  const traits = {
    'delivery: async': ability.delivery === 'async',
    approval: ability.approval,
    checks: ability.checks?.length,
    poll: ability.poll,
    on_failure: ability.on_failure?.length,
  };
  return {
    kind: 'ability',
    id: ability.ability_id,
    effect: ability.effect,
    permission: permissionOf(ability),
    system: ability.action_template?.system,
    workflow: ability.steps && true,
    irreversible: ability.irreversible || undefined,
    scenes: ability.scenes,
    notice_only: ability.chat && true,
    labels: labelsOf(ability),
    event: ability.event && { secrets: secretsOfEvent(ability.event), params: Object.keys(ability.event.params ?? {}) },
    headers: ability.action_template?.headers && Object.keys(ability.action_template.headers),
    grpc_method: ability.action_template?.grpc?.method,
    schemas: schemas.length > 0 ? schemas : undefined,
    params: { names: names.filter((name) => !filled.has(name)), required, filled: [...filled], open },
    output: ability.steps && ability.output === undefined ? [] : outputKeysOf(ability.output),
    traits: Object.entries(traits).flatMap(([trait, has]) => (has ? [trait] : [])),
    waits: waitsOf(ability),
    asks: asksOf(ability),
    quotas: ability.quota && quotasOf(ability),
    references: referencesOf(ability),
  };
}

function policyOutlineOf(policy: Policy): Omit<PolicyOutline, 'key' | 'version'> {
  const { applies_to, mode, scope, approval } = policy;
  return {
    kind: 'policy',
    id: policy.policy,
    applies_to,
    mode,
    scope,
    rules: POLICY_RULES.filter((rule) => policy[rule]),
    reads: paramsReadBy(policy),
    asks: asksOf(policy),
    quotas: policy.quota && quotasOf(policy),
    references: referencesOf({ approval }),
  };
}

function groupOutlineOf(group: Group): Omit<GroupOutline, 'key' | 'version'> {
  const { grants, writes, members } = group;
  const { keys = [], tenant } = members;
  return { kind: 'group', id: group.group, grants, writes, keys, claims: claimRulesOf(group), tenant };
}

export function groupsIn(outlines: Outline[]): Map<string, GroupOutline> {
  return new Map(outlines.flatMap((outline) => (outline.kind === 'group' ? [[outline.id, outline]] : [])));
}

/** What an ability or a policy asks of people other than the caller. */
export type Asks = { permissions: string[]; approvers: number };

export function asksOf({ approval, visible_to }: Pick<AnyAbility, 'approval' | 'visible_to'>): Asks | undefined {
  const { permission = [], count = 1 } = typeof approval === 'object' ? approval : {};
  const permissions = [permission, Object.values(visible_to ?? {})].flat();
  return permissions.length > 0 || count > 1 ? { permissions, approvers: count } : undefined;
}

export function outputKeysOf(output: unknown): string[] | undefined {
  return isObject(output) ? Object.keys(output) : undefined;
}

function waitsOf(ability: AnyAbility): AbilityOutline['waits'] {
  if (ability.delivery === 'async' || ability.approval === true) return undefined;
  const attempts = maxAttemptsOf(ability) + (ability.on_failure?.filter((step) => step === 'retry').length ?? 0);
  let backoff = 0;
  for (let failures = 1; failures < attempts; failures++) backoff += backoffMsOf(ability, failures);
  // A file's longer default is not counted: no attempt starts that its caller has no time left for.
  return { attempts, timeout_ms: plainTimeoutMsOf(ability), backoff_ms: backoff };
}
