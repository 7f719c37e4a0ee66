import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { FRESH_MS, upTo } from '../../aws/cache.ts';
import { type Sealer, versionOf } from '../../aws/sealer.ts';
import type { Item, Table } from '../../aws/table.ts';
import type { Terms } from './terms.ts';

/**
 * Refresh tokens and the access tokens that came of them, sealed, in the limits table. The admin function cannot read
 * that table, and it is not restored with the ledger, which would bring back tokens that have been used.
 */

/** `restore` names the restore that the table comes from. */
export type VaultSettings = { table: Table; sealer: Sealer; restore?: string };

export type AccessToken = { token: string; until?: number };

export type Tokens = {
  refresh_token?: string;
  /** The server has taken this refresh token and given no other, so it may be presented again. */
  reusable?: true;
  /** By what each was asked for. Systems that share a secret may want different scopes. */
  access: Record<string, AccessToken>;
  /** Only for a person's account. */
  terms?: Terms;
  /** Those of the person's earlier consents, newest first. They are kept only to be revoked with these. */
  replaced?: Tokens[];
};

/** Why tokens cannot be used any more. */
export type End = 'refused' | 'lost' | 'expired' | 'restored' | 'unreadable';

/** An instance that holds the lease may have presented the refresh token, from the moment that it is stored. */
export type State = { tokens: Tokens; lease_until?: number; end?: End };

/** `write` differs after every change. */
export type Stored = State & { key: string; write: string };

export type Vault = ReturnType<typeof openVault>;

const RETRY_WAITS_MS = [200, 800, 2000];
const TOMBSTONE_SECONDS = 86_400;

export function endOf({ end, lease_until = Infinity, tokens }: State): End | undefined {
  return end ?? (Date.now() > lease_until && !tokens.reusable ? 'lost' : undefined);
}

/** A write that is given up may cost a grant: it leaves a lease with no holder, or a new token in memory alone. */
async function persistently<T>(write: () => Promise<T>): Promise<T> {
  for (const waitMs of RETRY_WAITS_MS) {
    try {
      return await write();
    } catch {
      await sleep(waitMs);
    }
  }
  return write();
}

export function openVault({ table, sealer, restore }: VaultSettings) {
  const recent = new LRUCache<string, { stored?: Stored; at: number }>(upTo(10_000));

  async function open(item: Item): Promise<Stored> {
    const [key, write, sealed] = [item.pk as string, item.write as string, item.sealed as string];
    const known = recent.get(key)?.stored;
    const tokens = known?.write === write && !known.end ? known.tokens : await sealer.unseal<Tokens>(sealed, key);
    if (!tokens) return { key, write, tokens: { access: {} }, end: 'unreadable' };
    // Since the backup, the token may have been used, or its owner may have disconnected.
    const isOutdated = restore !== undefined && item.restore !== restore && (tokens.terms || !tokens.reusable);
    const end = isOutdated ? 'restored' : (item.end as End | undefined);
    const stored = { key, write, tokens, end, lease_until: item.lease_until as number | undefined };
    if (end || stored.lease_until || versionOf(sealed) === (await sealer.version())) return stored;
    // A token that never expires would otherwise stay under a key that has been rotated out.
    return (await replace(key, stored, stored)) ?? stored;
  }

  async function store(key: string, { tokens, lease_until, end }: State, only?: string, from?: string) {
    const write = randomUUID();
    const optional = Object.entries({ lease_until, end, restore, expires: undefined });
    const set = optional.flatMap(([name, value]) => (value === undefined ? [] : `#${name} = :${name}`));
    const change = {
      set: ['#write = :write', '#sealed = :sealed', ...set].join(', '),
      remove: optional.flatMap(([name, value]) => (value === undefined ? `#${name}` : [])).join(', '),
      if: only && `${only} OR #write = :write`,
    };
    const written = await persistently(async () => {
      const values = { ...Object.fromEntries(optional), write, from, sealed: await sealer.seal(tokens, key) };
      return table.update({ pk: key }, { ...change, values });
    });
    if (!written) return undefined;
    const stored: Stored = { key, write, tokens, lease_until, end };
    recent.set(key, { stored, at: Date.now() });
    return stored;
  }

  /** Compare-and-set: nothing when the item has changed since `from` was read. */
  function replace(key: string, from: Stored | undefined, to: State): Promise<Stored | undefined> {
    return store(key, to, from ? '#write = :from' : 'attribute_not_exists(#sealed)', from?.write);
  }

  return {
    replace,
    put: (key: string, tokens: Tokens): Promise<unknown> => store(key, { tokens }),

    /** Those that exist. */
    async read(keys: string[]): Promise<Stored[]> {
      const at = Date.now();
      // The key is read beside the items, so that it adds no round trip.
      const [items] = await Promise.all([table.getMany(keys.map((pk) => ({ pk }))), sealer.version()]);
      const found = await Promise.all(items.filter(({ sealed }) => sealed).map(open));
      for (const key of keys) {
        // What this instance wrote meanwhile is newer.
        if ((recent.get(key)?.at ?? 0) <= at) recent.set(key, { stored: found.find((one) => one.key === key), at });
      }
      return found;
    },

    /** The same from memory, if all of them were read a moment ago. */
    peek(keys: string[]): Stored[] | undefined {
      const known = keys.map((key) => recent.get(key));
      const isFresh = known.every((one) => one && Date.now() - one.at < FRESH_MS);
      return isFresh ? known.flatMap((one) => one?.stored ?? []) : undefined;
    },

    /** Compare-and-set. No function may delete an item of this table, so an empty one is left to expire. */
    async remove({ key, write: from }: Stored): Promise<boolean> {
      const values = { from, write: randomUUID(), expires: Math.floor(Date.now() / 1000) + TOMBSTONE_SECONDS };
      const change = { set: '#write = :write, #expires = :expires', remove: '#sealed, #lease_until, #end' };
      const removed = await table.update({ pk: key }, { ...change, if: '#write = :from OR #write = :write', values });
      if (removed) recent.set(key, { at: Date.now() });
      return removed !== undefined;
    },

    /** The table has no index, so an item lists the keys that one owner has used. */
    async addToList(list: string, key: string): Promise<void> {
      await table.update({ pk: list }, { add: '#keys :keys', values: { keys: new Set([key]) } });
    },

    listed: async (list: string): Promise<string[]> => [
      ...(((await table.get({ pk: list }))?.keys as Set<string>) ?? []),
    ],
  };
}
