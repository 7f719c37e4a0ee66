import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { cached, FRESH_MS } from '../aws/cache.ts';
import type { Secrets } from '../aws/secrets.ts';
import type { Item, Key, Table } from '../aws/table.ts';
import type { KeyPage, KeyView } from '../contract/admin.ts';
import {
  DEFAULT_CALLS_PER_MINUTE,
  DEFAULT_CALLS_PER_TASK,
  DEFAULT_NAMESPACE,
  DEFAULT_TENANT,
} from '../contract/defaults.ts';
import type { Principal } from '../contract/principal.ts';

const FIRST_ADMIN: Principal = {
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

// A key is 192 random bits, so a fast hash is enough.
const hashOf = (key: string): string => hash('sha256', key, 'hex');

// The item under a name alone decides whether a key is live. The item under a hash only points at it.
const nameKey = (name: string): Key => ({ pk: 'principals', sk: name });
const pointerKey = (keyHash: string): Key => ({ pk: `key#${keyHash}`, sk: 'key' });

const principalOf = (item: Item): Principal => JSON.parse(item.principal as string);
const viewOf = (item: Item): KeyView => ({
  ...principalOf(item),
  created_by: item.created_by as string,
  created_at: item.created_at as string,
});

export type Principals = ReturnType<typeof openPrincipals>;

export function openPrincipals(table: Table, secrets: Secrets, adminKeySecret: string) {
  // Unknown keys have a cache to themselves, so that no flood of them evicts a real one.
  const strangers = cached(async (keyHash) => (await table.get(pointerKey(keyHash)))?.name as string | undefined, {
    ms: FRESH_MS,
  });
  const issued = new LRUCache<string, { name: string; keyHash: string }>({ max: 10_000 });
  const live = cached(
    async (name) => {
      const item = await table.get(nameKey(name));
      return item?.hash ? { keyHash: item.hash, principal: principalOf(item) } : undefined;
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

  async function asFirstAdmin(keyHash: string): Promise<Principal | undefined> {
    const expected = await adminHash.get(adminKeySecret);
    return expected && timingSafeEqual(expected, Buffer.from(keyHash)) ? FIRST_ADMIN : undefined;
  }

  return {
    async byKey(key: string): Promise<Principal | undefined> {
      let known = issued.get(key);
      if (!known) {
        const keyHash = hashOf(key);
        if (!ISSUED_KEY.test(key)) return asFirstAdmin(keyHash);
        const name = await strangers.get(keyHash);
        // The first admin's key may have any form, but an outage must not turn a wrong key into an error.
        if (name === undefined) return asFirstAdmin(keyHash).catch(() => undefined);
        known = { name, keyHash };
        issued.set(key, known);
        // What is cached under this name may be from before the key was issued.
        live.forget(name);
      }
      const holder = await live.get(known.name);
      return holder?.keyHash === known.keyHash ? holder.principal : undefined;
    },

    async byName(name: string): Promise<Principal | undefined> {
      if (name === FIRST_ADMIN.name) return FIRST_ADMIN;
      const item = await table.get(nameKey(name));
      return item?.hash ? principalOf(item) : undefined;
    },

    /** Gives the key, which is stored nowhere; nothing when the name is taken. */
    async create(principal: Principal, by: string): Promise<(KeyView & { key: string }) | undefined> {
      if (principal.name === FIRST_ADMIN.name) return undefined;
      const key = `reach_${randomBytes(24).toString('hex')}`;
      const keyHash = hashOf(key);
      const item = {
        ...nameKey(principal.name),
        hash: keyHash,
        principal: JSON.stringify(principal),
        created_by: by,
        created_at: new Date().toISOString(),
      };
      await table.put({ ...pointerKey(keyHash), name: principal.name });
      if (await table.put(item, { if: 'attribute_not_exists(#hash) OR #hash = :hash', values: { hash: keyHash } })) {
        return { key, ...viewOf(item) };
      }
      await table.delete(pointerKey(keyHash));
      return undefined;
    },

    /** A page of the live keys that are `visible`, by name. The cursor is one of them, so it gives no other away. */
    async list(visible: (key: Principal) => boolean, cursor?: string): Promise<KeyPage> {
      const keys: KeyView[] = [];
      let after = cursor;
      do {
        const query = { where: '#pk = :pk', values: { pk: 'principals' }, limit: KEYS_PER_PAGE };
        const items = await table.query({ ...query, after: after === undefined ? undefined : nameKey(after) });
        keys.push(...items.flatMap((item) => (item.hash ? viewOf(item) : [])).filter(visible));
        after = items[KEYS_PER_PAGE - 1]?.sk as string | undefined;
      } while (after !== undefined && keys.length === 0);
      return { keys, next_cursor: after && keys.at(-1)?.name };
    },

    /** False when no live key has this name, or `allowed` says no to it. */
    async revoke(name: string, allowed: (principal: Principal) => boolean): Promise<boolean> {
      const item = await table.get(nameKey(name));
      if (!item?.hash || !allowed(principalOf(item))) return false;
      // If the condition fails this key is revoked already, and the name may be someone else's by now.
      await table.update(nameKey(name), { remove: '#hash', if: '#hash = :hash', values: { hash: item.hash } });
      await table.delete(pointerKey(item.hash as string));
      live.forget(name);
      return true;
    },

    forget(): void {
      for (const cache of [strangers, live, adminHash]) cache.forget();
    },
  };
}
