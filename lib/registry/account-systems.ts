import type { AbilityOutline, Outline } from '../catalog/outline.ts';
import { type Entry, type Requirement, requirementOf } from '../contract/catalog/entry.ts';
import type { Blobs } from './blobs.ts';
import { type Head, soleTenantOf } from './head.ts';

/** The systems at which people connect their own accounts. Publishing lists them, so that finding one reads no index. */

/** `entry` is that of one of its abilities. `users` names the blob of all that need it, by themselves or through others. */
export type ListedSystem = { entry: Entry; users: string };

/** Gives the blob that lists those of a namespace, if it has any. */
export async function writeAccountSystems(
  blobs: Blobs,
  outlines: Outline[],
  entries: Entry[],
): Promise<string | undefined> {
  const names = outlines.flatMap((outline) => (outline.kind === 'system' && outline.accounts ? outline.id : []));
  if (names.length === 0) return undefined;
  const byId = new Map(entries.map((entry) => [entry.ability_id, entry]));
  const callers = new Map<string, Entry[]>();
  for (const { id, references } of outlines.filter((each): each is AbilityOutline => each.kind === 'ability')) {
    const caller = byId.get(id) as Entry;
    for (const called of references) if (!callers.get(called.id)?.push(caller)) callers.set(called.id, [caller]);
  }
  const listed: ListedSystem[] = [];
  for (const name of names) {
    const users = new Set(entries.filter(({ system }) => system === name));
    // Iterating a Set also visits what is added on the way.
    for (const { ability_id } of users) for (const caller of callers.get(ability_id) ?? []) users.add(caller);
    const [entry] = users;
    if (entry) listed.push({ entry, users: await blobs.write('account-users', [...users].map(requirementOf)) });
  }
  return blobs.write('account-systems', listed);
}

/** Those of this name that a tenant may use, in one namespace or in all. */
export async function findAccountSystems(
  blobs: Blobs,
  head: Head,
  { tenant, system, namespace }: { tenant: string; system: string; namespace?: string },
): Promise<ListedSystem[]> {
  const ids = head.namespaces.flatMap(({ namespace: name, account_systems: id }) =>
    id && name === (namespace ?? name) && (soleTenantOf(head, name) ?? tenant) === tenant ? id : [],
  );
  const lists = await blobs.readMany<ListedSystem[]>('account-systems', ids);
  return lists.flatMap((listed) => listed.filter(({ entry }) => entry.system === system));
}

export const usersOf = (blobs: Blobs, { users }: ListedSystem): Promise<Requirement[]> =>
  blobs.read('account-users', users);
