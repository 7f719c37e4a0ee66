import type { AccountSystem } from '../../connectors/accounts/terms.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { Principal } from '../../contract/principal.ts';
import { mayRun } from '../../guard/permit.ts';
import { findAccountSystems, usersOf } from '../../registry/account-systems.ts';
import type { Catalog } from '../../registry/catalog.ts';
import type { Place } from './links.ts';

/** The system at this place, if a tenant's users can connect accounts to it. */
export async function connectableSystem(
  catalog: Catalog,
  tenant: string,
  place: Place,
): Promise<AccountSystem | undefined> {
  const [listed] = await findAccountSystems(catalog.blobs, await catalog.head(), { ...place, tenant });
  return listed && ((await catalog.systemOf(listed.entry)) as AccountSystem);
}

/**
 * The namespaces in which a principal may connect accounts to a system of this name: those in which it may run something
 * that uses the system. Any other has no business with a person's tokens. Empty if there is no such system.
 */
export async function namespacesToConnectIn(
  { blobs, head }: Catalog,
  principal: Principal,
  wanted: { tenant: string; system: string; namespace?: string },
): Promise<string[] | Refusal> {
  const systems = await findAccountSystems(blobs, await head(), wanted);
  const users = await Promise.all(systems.map((listed) => usersOf(blobs, listed)));
  const allowed = systems.filter((_, at) => users[at]?.some((ability) => mayRun(principal, ability)));
  if (allowed.length > 0 || systems.length === 0) return allowed.map(({ entry }) => entry.namespace);
  const summary = `${principal.name} may run no ability that uses ${wanted.system}.`;
  return new Refusal('forbidden', summary, 'Ask an admin for the grant of one, and connect the account then.');
}
