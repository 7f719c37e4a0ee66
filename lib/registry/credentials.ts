import { LRUCache } from 'lru-cache';
import { cached, FRESH_MS, upTo } from '../aws/cache.ts';
import type { Secrets } from '../aws/secrets.ts';
import type { Table } from '../aws/table.ts';
import { allEnded } from '../base/promises.ts';
import { isChatSigningSecret } from '../contract/chat.ts';
import { setSecretCommand } from '../contract/commands.ts';
import { type Binding, openBindings } from './bindings.ts';

/** How long a value is used before Secrets Manager is asked whether it was rotated. */
const ROTATION_MS = 60_000;
/** A system that answers 401 to everything causes one fresh read in this time. */
const REFRESH_GAP_MS = 1000;
/** Secrets Manager is eventually consistent: for this long after a write, its "current" may be the value before. */
const CONSISTENCY_LAG_MS = 5 * 60_000;
const SET_ATTEMPTS = 5;

type BoundSecret = { binding?: Binding; value?: string; readAt: number };

export type Credentials = ReturnType<typeof openCredentials>;

/**
 * Values live in Secrets Manager and their bindings in the registry. An old value must never meet a new binding, so
 * the value is written first and read last, and the two are cached as a pair. A secret is always addressed by name:
 * a partial ARN is ambiguous for a name such as `orders-secret`, which ends like a full ARN.
 */
export function openCredentials(table: Table, secrets: Secrets, prefix: string) {
  const bindings = openBindings(table);
  const lastRead = new LRUCache<string, BoundSecret>({ max: 1000 });
  const asked = new LRUCache<string, true>(upTo(1000));

  async function readValue({ namespace, name, version, set_at }: Binding): Promise<string | undefined> {
    const id = `${prefix}${namespace}/${name}`;
    const current = await secrets.readVersion(id);
    if (current?.version === version || Date.now() - Date.parse(set_at) > CONSISTENCY_LAG_MS) return current?.value;
    const bound = await secrets.readVersion(id, version);
    return !bound || !current || current.createdAt < bound.createdAt ? bound?.value : current.value;
  }

  /**
   * An instance's first read of a value goes beside that of its binding. It counts only if it is the very version that
   * the binding names.
   */
  function readIfFirst(path: string): ReturnType<Secrets['readVersion']> | undefined {
    if (asked.has(path)) return undefined;
    asked.set(path, true);
    return secrets.readVersion(prefix + path).catch(() => undefined);
  }

  const pairs = cached(
    async (path): Promise<BoundSecret> => {
      const readAt = Date.now();
      const [namespace, name] = path.split('/') as [string, string];
      const [binding, early] = await allEnded([bindings.get(namespace, name), readIfFirst(path)]);
      if (!binding) return { readAt };
      const last = lastRead.get(path);
      if (last?.binding?.version === binding.version && readAt - last.readAt < ROTATION_MS) return { ...last, binding };
      const pair = {
        binding,
        value: early?.version === binding.version ? early.value : await readValue(binding),
        readAt,
      };
      if (pair.value !== undefined) lastRead.set(path, pair);
      return pair;
    },
    { ms: FRESH_MS },
  );

  const refreshes = cached(
    async (path) => {
      lastRead.delete(path);
      pairs.forget(path);
    },
    { ms: REFRESH_GAP_MS },
  );

  return {
    /** The value, if it may be sent to `origin`. `fresh` is for after a 401. */
    async read(
      namespace: string,
      name: string,
      origin: string,
      fresh = false,
    ): Promise<{ value: string } | { problem: string }> {
      if (isChatSigningSecret(name))
        return { problem: `The secret ${name} checks clicks, and is never sent or signed with.` };
      const path = `${namespace}/${name}`;
      if (fresh) await refreshes.get(path);
      const { binding, value } = await pairs.get(path);
      if (value !== undefined && binding?.origins.includes(origin)) return { value };
      const cause = value === undefined ? 'is not set' : `is not bound to ${origin}`;
      return { problem: `The secret ${name} ${cause}. A publisher must run ${setSecretCommand(namespace, name)}.` };
    },

    loadClient: secrets.loadClient,
    readAhead: async (namespace: string, name: string): Promise<void> => void (await pairs.get(`${namespace}/${name}`)),

    /** A value that is sent nowhere, such as the one that checks an event's signature. */
    readUnsent: async (namespace: string, name: string): Promise<string | undefined> =>
      (await pairs.get(`${namespace}/${name}`)).value,

    /** Stores a value for these origins alone. False when others kept setting it at the same moment. */
    async set(secret: Pick<Binding, 'namespace' | 'name' | 'origins' | 'set_by'>, value: string): Promise<boolean> {
      // A retry writes the value again too, so that the last value and the last binding come from the same request.
      for (let attempt = 0; attempt < SET_ATTEMPTS; attempt++) {
        const previous = await bindings.get(secret.namespace, secret.name);
        const version = await secrets.write(`${prefix}${secret.namespace}/${secret.name}`, value);
        if (await bindings.replace(previous, { ...secret, version, set_at: new Date().toISOString() })) return true;
      }
      return false;
    },

    /**
     * The value goes first, so that a failure half way leaves the secret in the list, to be deleted again. `contended`:
     * others kept setting it at the same moment.
     */
    async remove(namespace: string, name: string): Promise<'removed' | 'absent' | 'contended'> {
      for (let attempt = 0; attempt < SET_ATTEMPTS; attempt++) {
        const binding = await bindings.get(namespace, name);
        if (!binding) return 'absent';
        await secrets.remove(`${prefix}${namespace}/${name}`);
        if (await bindings.remove(binding)) return 'removed';
      }
      return 'contended';
    },

    forget(): void {
      lastRead.clear();
      pairs.forget();
      refreshes.forget();
    },
  };
}
