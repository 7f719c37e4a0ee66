import { counted } from '../base/text.ts';
import { type Refusal, refuseFor } from '../contract/api/refusal.ts';
import { DEFAULT_CALLS_PER_MINUTE } from '../contract/catalog/defaults.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { System } from '../contract/catalog/system.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import { type Caller, type Principal, TOKEN_PREFIX } from '../contract/principal.ts';
import type { Limit, Windows } from './windows.ts';

const MINUTE = 60_000;

/** `who` completes the sentence "… is limited to N calls". */
export type NamedLimit = Limit & { who: string };

/** A key's name is unique in the deployment, and a token's only in its tenant. */
function ownerOf(name: string, tenant: string): string {
  return name.startsWith(TOKEN_PREFIX) ? `${tenant}/${name}` : name;
}

export function principalLimits({ name, tenant, calls_per_minute: calls }: Principal): NamedLimit[] {
  return [{ key: `principal/${ownerOf(name, tenant)}`, calls, windowMs: MINUTE, who: name }];
}

/** Reading and deciding have a count of their own, so that following an action uses up no calls. */
export function browsingLimits({ name, tenant, calls_per_minute }: Principal): NamedLimit[] {
  const calls = Math.max(calls_per_minute, DEFAULT_CALLS_PER_MINUTE);
  return [{ key: `browsing/${ownerOf(name, tenant)}`, calls, windowMs: MINUTE, who: `${name}, outside /v1/reach,` }];
}

export function abilityLimits({ ability_id, rate_limit }: AnyAbility, caller: Caller): NamedLimit[] {
  return callLimits(ability_id, ability_id, rate_limit, caller);
}

/**
 * The `rate_limit` of an ability or a policy. The agent's own limit comes first, so that its refused calls take nothing
 * from the others.
 */
export function callLimits(
  id: string,
  label: string,
  rate_limit: AnyAbility['rate_limit'],
  { name, tenant }: Caller,
): NamedLimit[] {
  if (!rate_limit) return [];
  return stated([
    {
      key: `agent/${ownerOf(name, tenant)}/${id}`,
      calls: rate_limit.calls_per_minute,
      windowMs: MINUTE,
      who: `${label}, for ${name},`,
    },
    {
      key: `ability/${id}`,
      calls: rate_limit.global_calls_per_minute,
      windowMs: MINUTE,
      who: `${label}, for all agents,`,
    },
  ]);
}

export function systemLimits({ namespace }: Entry, { system, rate_limit }: System): NamedLimit[] {
  if (!rate_limit) return [];
  const who = `The system ${system}`;
  return stated([
    { key: `system-second/${namespace}/${system}`, calls: rate_limit.calls_per_second, windowMs: 1000, who },
    { key: `system/${namespace}/${system}`, calls: rate_limit.calls_per_minute, windowMs: MINUTE, who },
  ]);
}

function stated(limits: (Omit<NamedLimit, 'calls'> & { calls?: number })[]): NamedLimit[] {
  return limits.filter((limit): limit is NamedLimit => limit.calls !== undefined);
}

export function describeLimit({ who, calls, windowMs }: NamedLimit): string {
  return `${who} is limited to ${counted(calls, 'call')} a ${windowMs === MINUTE ? 'minute' : 'second'}.`;
}

export async function limit(
  windows: Pick<Windows, 'take'>,
  limits: NamedLimit[],
  callId: string,
): Promise<Refusal | undefined> {
  for (const each of limits) {
    const waitMs = await windows.take(each, callId);
    if (waitMs === 0) continue;
    return refuseFor(waitMs, 'rate_limited', describeLimit(each)).by(each.key);
  }
  return undefined;
}
