import { hash, randomBytes, randomUUID, timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { cached, FRESH_MS, upTo } from '../aws/cache.ts';
import type { Secrets } from '../aws/secrets.ts';
import type { Item, Key, Table } from '../aws/table.ts';
import { Refusal } from '../contract/api/refusal.ts';
import type { KeyPage, KeyView } from '../contract/api/replies/access.ts';
import {
  DEFAULT_CALLS_PER_MINUTE,
  DEFAULT_CALLS_PER_TASK,
  DEFAULT_NAMESPACE,
  DEFAULT_TENANT,
} from '../contract/catalog/defaults.ts';
import type { Principal } from '../contract/principal.ts';
import { openBlocks } from './blocks.ts';
import type { KeyUses } from './key-uses.ts';

export const FIRST_ADMIN: Principal = {
  name: 'admin',
  root: true,
  role: 'admin',
  tenant: DEFAULT_TENANT,
  namespace: DEFAULT_NAMESPACE,
  grants: ['*'],
  writes: true,
  asserts_users: true,
  calls_per_minute: DEFAULT_CALLS_PER_MINUTE,
  calls_per_task: DEFAULT_CALLS_PER_TASK,
  callback_origins: [],
};

const ISSUED_KEY = /^reach_[0-9a-f]{48}$/;
const KEYS_PER_PAGE = 50;
/** An instance notes the use of a key once in this time. */
const USE_GAP_MS = 5 * 60_000;

/** A key, and the time until which it works. */
type KeyValidity = { hash: string; until: number };

/** With `overlapMs`, a new key is issued, and the earlier ones work for that long at most. */
export type KeyUpdate = { principal: Principal; overlapMs?: number };

// A key is 192 random bits, so a fast hash is enough.
const hashOf = (key: string): string => hash('sha256', key, 'hex');

// The item under a name alone decides whether a key is live. The item under a hash, or a chat's account, only points at it.
// A revoked key's item stays, without its hash, so that the next key of that name gets the next generation.
const nameKey = (name: string): Key => ({ pk: 'principals', sk: name });
const pointerKey = (keyHash: string): Key => ({ pk: `key#${keyHash}`, sk: 'key' });
const chatKey = (tenant: string, account: string): Key => ({ pk: `chat#${tenant}#${account}`, sk: 'chat' });

const principalOf = (item: Item): Principal => JSON.parse(item.principal as string);
const newKey = (): string => `reach_${randomBytes(24).toString('hex')}`;
const endOf = ({ expires_at }: Principal): number => (expires_at ? Date.parse(expires_at) : Infinity);
const retiredOf = (item: Item): KeyValidity[] => JSON.parse((item.retired as string) ?? '[]');

/** The current key first, then those from before a rotation that still work. */
function workingKeysOf(item: Item): KeyValidity[] {
  const end = endOf(principalOf(item));
  const retired = retiredOf(item).map(({ hash, until }) => ({ hash, until: Math.min(until, end) }));
  return [{ hash: item.hash as string, until: end }, ...retired.filter(({ until }) => until > Date.now())];
}

function viewOf(item: Item, usedAt?: (keyHash: string) => string | undefined): KeyView {
  const retiring = workingKeysOf(item)
    .slice(1)
    .map(({ hash, until }) => ({ until: new Date(until).toISOString(), last_used_at: usedAt?.(hash) }));
  return {
    ...principalOf(item),
    created_by: item.created_by as string,
    created_at: item.created_at as string,
    last_used_at: usedAt?.(item.hash as string),
    retiring: retiring.length > 0 ? retiring : undefined,
  };
}

export type Principals = ReturnType<typeof openPrincipals>;

export function openPrincipals(table: Table, secrets: Secrets, adminKeySecret: string, uses?: KeyUses) {
  const blocks = openBlocks(table);
  // Unknown keys have a cache to themselves, so that no flood of them evicts a real one.
  const strangers = cached(async (keyHash) => (await table.get(pointerKey(keyHash)))?.name as string | undefined, {
    ms: FRESH_MS,
  });
  const issued = new LRUCache<string, { name: string; keyHash: string; noteAt: number; last?: Principal }>(
    upTo(10_000),
  );
  const live = cached(
    async (name) => {
      const item = await table.get(nameKey(name));
      return item?.hash ? { terms: workingKeysOf(item), principal: principalOf(item) } : undefined;
    },
    { max: 10_000, ms: FRESH_MS },
  );
  const adminHash = cached(
    async (id) => {
      const key = (await secrets.read(id))?.trim();
      return key ? Buffer.from(hashOf(key)) : undefined;
    },
    { max: 1, ms: FRESH_MS },
  );

  let lastAdminHash: Buffer | undefined;
  const wasAdmins = (keyHash: string): boolean =>
    lastAdminHash !== undefined && timingSafeEqual(lastAdminHash, Buffer.from(keyHash));

  async function asFirstAdmin(keyHash: string): Promise<Principal | undefined> {
    lastAdminHash = await adminHash.get(adminKeySecret);
    return wasAdmins(keyHash) ? FIRST_ADMIN : undefined;
  }

  async function byName(name: string): Promise<Principal | undefined> {
    if (name === FIRST_ADMIN.name) return FIRST_ADMIN;
    const item = await table.get(nameKey(name));
    const principal = item?.hash ? principalOf(item) : undefined;
    return principal && Date.now() < endOf(principal) ? principal : undefined;
  }

  async function pointChatAt({ name, tenant, chat }: Principal): Promise<void> {
    if (chat) await table.put({ ...chatKey(tenant, chat.account), name });
  }

  /** A page of the live keys that are `visible`, by name. The cursor is one of them, so it gives no other away. */
  async function list(visible: (key: Principal) => boolean, cursor?: string): Promise<KeyPage> {
    const found: Item[] = [];
    let after = cursor;
    do {
      const query = { where: '#pk = :pk', values: { pk: 'principals' }, limit: KEYS_PER_PAGE };
      const items = await table.query({ ...query, after: after === undefined ? undefined : nameKey(after) });
      found.push(...items.filter((item) => item.hash && visible(principalOf(item))));
      after = items[KEYS_PER_PAGE - 1]?.sk as string | undefined;
    } while (after !== undefined && found.length === 0);
    const usedAt = await uses?.read(found.flatMap(workingKeysOf).map(({ hash }) => hash));
    const keys = found.map((item) => viewOf(item, usedAt));
    return { keys, next_cursor: after && keys.at(-1)?.name };
  }

  return {
    blocks,

    /** Whose the key was when this instance last looked. It may have been revoked since, so this admits nobody. */
    lastHolderOf: (key: string): Principal | undefined =>
      issued.peek(key)?.last ?? (wasAdmins(hashOf(key)) ? FIRST_ADMIN : undefined),

    /** `defer` takes work that need only have ended by the time of the reply. */
    async byKey(key: string, defer?: (work: Promise<void>) => void): Promise<Principal | undefined> {
      let known = issued.get(key);
      if (!known) {
        const keyHash = hashOf(key);
        if (!ISSUED_KEY.test(key) || wasAdmins(keyHash)) return asFirstAdmin(keyHash);
        const name = await strangers.get(keyHash);
        // The first admin's key may have any form, but an outage must not turn a wrong key into an error.
        if (name === undefined) return asFirstAdmin(keyHash).catch(() => undefined);
        known = { name, keyHash, noteAt: 0 };
        issued.set(key, known);
        // The cached principal of this name may be older than the key, and would then not know the key.
        live.forget(name);
      }
      const holder = await live.get(known.name);
      const { keyHash } = known;
      const now = Date.now();
      const works = holder?.terms.some(({ hash, until }) => hash === keyHash && now < until);
      known.last = works ? holder?.principal : undefined;
      if (works && uses && now >= known.noteAt) {
        known.noteAt = now + USE_GAP_MS;
        if (defer) defer(uses.note(keyHash));
        else await uses.note(keyHash);
      }
      return works ? holder?.principal : undefined;
    },

    byName,

    async byChat(tenant: string, account: string): Promise<Principal | undefined> {
      const pointer = await table.get(chatKey(tenant, account));
      const principal = pointer && (await byName(pointer.name as string));
      return principal?.chat?.account === account && principal.tenant === tenant ? principal : undefined;
    },

    /** Gives the key, which is stored nowhere; nothing when the name is taken. */
    async create(principal: Principal, by: string): Promise<(KeyView & { key: string }) | undefined> {
      if (principal.name === FIRST_ADMIN.name) return undefined;
      const before = await table.get(nameKey(principal.name));
      if (before?.hash) return undefined;
      const generation = before && (principalOf(before).generation ?? 1) + 1;
      const key = newKey();
      const keyHash = hashOf(key);
      const item = {
        ...nameKey(principal.name),
        hash: keyHash,
        principal: JSON.stringify({ ...principal, generation }),
        created_by: by,
        created_at: new Date().toISOString(),
      };
      await table.put({ ...pointerKey(keyHash), name: principal.name });
      await pointChatAt(principal);
      const unchanged = before ? '#principal = :before' : 'attribute_not_exists(#pk)';
      const values = { hash: keyHash, before: before?.principal };
      if (await table.put(item, { if: `${unchanged} OR #hash = :hash`, values })) {
        return { key, ...viewOf(item) };
      }
      await table.delete(pointerKey(keyHash));
      return undefined;
    },

    /**
     * Changes a key, expired or not, as `decide` says; `working` counts its values that still work.
     * `decide` must refuse when there is no key, and is asked again when another change came first.
     */
    async amend(
      name: string,
      decide: (current: Principal | undefined, working: number) => Promise<KeyUpdate | Refusal>,
    ): Promise<(KeyView & { key?: string }) | Refusal> {
      for (let round = 0; round < 10; round++) {
        const found = await table.get(nameKey(name));
        const item = found?.hash ? found : undefined;
        const decision = await decide(item && principalOf(item), item ? workingKeysOf(item).length : 0);
        if (decision instanceof Refusal) return decision;
        const seen = item as Item;
        const next: Item = { ...seen, principal: JSON.stringify(decision.principal), token: randomUUID() };
        const { overlapMs = 0 } = decision;
        const key = decision.overlapMs === undefined ? undefined : newKey();
        const terms = workingKeysOf(seen);
        const kept = key
          ? terms.map(({ hash, until }) => ({ hash, until: Math.min(until, Date.now() + overlapMs) }))
          : terms.slice(1);
        next.retired = JSON.stringify(kept);
        if (key) {
          next.hash = hashOf(key);
          await table.put({ ...pointerKey(next.hash), name });
        }
        await pointChatAt(decision.principal);
        const condition = '(#hash = :hash AND #principal = :principal) OR #token = :token';
        const values = { hash: seen.hash, principal: seen.principal, token: next.token };
        if (await table.put(next, { if: condition, values })) {
          const gone = retiredOf(seen).filter(({ hash }) => !kept.some((term) => term.hash === hash));
          await Promise.all(gone.map(({ hash }) => table.delete(pointerKey(hash))));
          live.forget(name);
          return { key, ...viewOf(next) };
        }
        if (key) await table.delete(pointerKey(next.hash as string));
      }
      throw new Error(`The key ${name} is changing too fast to update.`);
    },

    list,

    /** Every page of `list`. */
    async all(visible: (key: Principal) => boolean): Promise<KeyView[]> {
      const keys: KeyView[] = [];
      let cursor: string | undefined;
      do {
        const page = await list(visible, cursor);
        keys.push(...page.keys);
        cursor = page.next_cursor;
      } while (cursor);
      return keys;
    },

    /** False when no live key has this name, or `allowed` says no to it. */
    async revoke(name: string, allowed: (principal: Principal) => boolean): Promise<boolean> {
      const item = await table.get(nameKey(name));
      if (!item?.hash || !allowed(principalOf(item))) return false;
      // If the condition fails this key is revoked already, and the name is someone else's by now.
      const values = { created_at: item.created_at };
      await table.update(nameKey(name), { remove: '#hash, #token', if: '#created_at = :created_at', values });
      const hashes = [item.hash as string, ...retiredOf(item).map(({ hash }) => hash)];
      await Promise.all(hashes.map((keyHash) => table.delete(pointerKey(keyHash))));
      live.forget(name);
      return true;
    },

    forget(): void {
      for (const cache of [strangers, live, adminHash, blocks]) cache.forget();
    },
  };
}
