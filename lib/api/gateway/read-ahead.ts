import { FRESH_MS } from '../../aws/cache.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import { authsOf } from '../../contract/catalog/auths.ts';
import { isFamily, memberOf } from '../../contract/catalog/secret-names.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Caller } from '../../contract/principal.ts';
import type { Runtime } from '../../executor/runtime.ts';
import type { Foresight, Identity } from '../../guard/identify.ts';
import { abilityLimits, principalLimits, systemLimits } from '../../guard/limits.ts';
import { limitsOfPolicy } from '../../guard/policies/meters.ts';
import { accountFor } from '../../guard/stages/connection.ts';
import type { Published } from '../../registry/catalog.ts';
import type { Wanted } from '../../registry/guesses.ts';
import type { HttpEvent } from '../http.ts';
import { bodyText, parseBody } from '../input.ts';

/**
 * An agent thinks for seconds between calls, so a call finds every cache expired. They are all filled at once, while
 * its key is looked up, going by what the instance last knew. That decides nothing: the guard asks the same caches,
 * shares these reads, and makes again any that failed or that were for the wrong thing.
 */
export type ReadAhead = Foresight & {
  /** Before the call runs. */
  ready(): Promise<unknown>;
  /** Before the reply, after which Lambda freezes. */
  end(): Promise<void>;
};

/** The caches of a busy instance are fresh, so it reads ahead only once in this time. */
const GAP_MS = 50;
/** A larger body takes as long to parse as a round trip, so it is worth that only when the caches have expired. */
const LARGE_BODY = 32_000;

export function openReadAhead(runtime: Runtime): (event: HttpEvent, atMcp: boolean) => ReadAhead | undefined {
  let lastAt = 0;
  return (event, atMcp) => {
    const now = Date.now();
    if (Math.abs(now - lastAt) < ((event.body?.length ?? 0) > LARGE_BODY ? FRESH_MS : GAP_MS)) return undefined;
    // A client's first call often follows its handshake or its listing at once.
    if (atMcp && !event.isBase64Encoded && !event.body?.includes('tools/call')) return undefined;
    const isFirst = lastAt === 0;
    lastAt = now;
    return readAhead(runtime, () => wantedBy(event, atMcp), isFirst);
  };
}

function wantedBy(event: HttpEvent, atMcp: boolean): Wanted | undefined {
  const text = bodyText(event, LIMITS.requestBytes);
  const body = text instanceof Refusal ? text : parseBody(text);
  if (body instanceof Refusal || !isObject(body)) return undefined;
  if (!atMcp) return named(body.ability_id, body.tool);
  if (body.method !== 'tools/call' || !isObject(body.params)) return undefined;
  const { name, arguments: given } = body.params;
  // No ability's tool is named like the gateway's own.
  if (typeof name !== 'string' || !name.startsWith('reach_')) return named(undefined, name);
  return named((given as JsonObject | undefined)?.ability_id, undefined);
}

function named(ability_id: unknown, tool: unknown): Wanted | undefined {
  return typeof ability_id === 'string' ? { ability_id } : typeof tool === 'string' ? { tool } : undefined;
}

function readAhead(runtime: Runtime, read: () => Wanted | undefined, isFirst: boolean): ReadAhead {
  const { catalog, pauses, breakers, windows, credentials, connector } = runtime;
  const running: Promise<unknown>[] = [];
  /** The guard cannot share these reads while they are under way, so the call waits for them. */
  const awaited: Promise<unknown>[] = [];
  const start = (work: Promise<unknown>, list = running): void => void list.push(work.catch(() => undefined));

  /** The ability, and then those that its checks look things up with. */
  async function findAbilities(wanted: Wanted): Promise<Published[]> {
    const find = async (some: Wanted): Promise<Published[]> => {
      const entry = await catalog.guessEntry(some);
      if (!entry) return [];
      start(pauses.holding(entry));
      start(breakers.peek(entry));
      return [await catalog.load(entry)];
    };
    const own = await find(wanted);
    const lookups = (own[0]?.ability.checks ?? []).flatMap(({ ability_id }) =>
      ability_id ? find({ ability_id }) : [],
    );
    const found = await Promise.allSettled(lookups);
    return [...own, ...found.flatMap((each) => (each.status === 'fulfilled' ? each.value : []))];
  }

  async function prepareToSend(published: Published, caller: Caller): Promise<void> {
    const { entry, ability, system } = published;
    if (!system || ability.delivery === 'async') return;
    for (const limit of systemLimits(entry, system)) start(windows.leaseAhead(limit));
    const names = authsOf(system).flatMap(({ secret }) =>
      isFamily(secret) ? (memberOf(secret, caller) ?? []) : secret,
    );
    // Loading takes the CPU, and would otherwise hold the secret's request back until the record is written.
    if (names.length > 0) await credentials.loadClient();
    for (const name of names) start(credentials.readAhead(entry.namespace, name));
    const account = accountFor(published, caller);
    if (account && caller.user !== undefined) await (await connector.accounts()).check(account);
  }

  async function prepareFor({ principal, caller }: Identity, found: Promise<Published[]>): Promise<void> {
    for (const limit of principalLimits(principal)) start(windows.leaseAhead(limit));
    const all = await found;
    const [own] = all;
    if (!own) return;
    const ofPolicies = (own.policies ?? []).flatMap((each) => limitsOfPolicy(each, caller));
    for (const limit of [...abilityLimits(own.ability, caller), ...ofPolicies]) start(windows.leaseAhead(limit));
    await Promise.allSettled(all.map((published) => prepareToSend(published, caller)));
  }

  let abilities: { found?: Promise<Published[]> } | undefined;
  function begin(): Promise<Published[]> | undefined {
    if (abilities) return abilities.found;
    const wanted = read();
    abilities = { found: wanted && findAbilities(wanted) };
    if (abilities.found) start(abilities.found, awaited);
    return abilities.found;
  }

  start(catalog.groups());
  // Any later call needs a credential that has worked, so that no stranger can keep an instance parsing and compiling.
  if (isFirst) begin();

  return {
    defer: start,
    expect(identity) {
      const found = begin();
      if (found) start(prepareFor(identity, found), awaited);
    },
    ready: () => Promise.all(awaited),
    async end() {
      // Each may start more.
      while (awaited.length + running.length > 0) await Promise.all([...awaited.splice(0), ...running.splice(0)]);
    },
  };
}
