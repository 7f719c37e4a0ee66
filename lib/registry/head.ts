import type { Table } from '../aws/table.ts';
import { DEFAULT_TENANT } from '../contract/catalog/defaults.ts';
import type { MirrorRef } from './mirrors.ts';
import type { PageRef } from './pages.ts';

/** A namespace's current revision. `id` names the blob that holds it. */
export type NamespaceState = {
  namespace: string;
  revision: number;
  id: string;
  abilities: number;
  languages?: string[];
  mirror?: MirrorRef;
  /** The blob that lists its groups. */
  groups?: string;
  /** The blob that lists its systems at which people connect accounts. */
  account_systems?: string;
  /** The blobs that list its policies: those for its own abilities, and those for every namespace's. */
  policies?: { namespace?: string; deployment?: string };
};

/** The one item that says what is in force: each namespace's revision, one index of all their abilities, and the tool names. */
export type Head = {
  serial: number;
  namespaces: NamespaceState[];
  index: PageRef[];
  tools?: PageRef[];
  owners?: [namespace: string, tenant: string][];
};

const KEY = { pk: 'head', sk: 'head' };

export async function readHead(table: Table): Promise<Head> {
  const item = await table.get(KEY);
  if (!item) return { serial: 0, namespaces: [], index: [] };
  return { serial: item.serial as number, ...JSON.parse(item.state as string) };
}

/** Compare-and-set: false when the head is no longer `from`. */
export function moveHead(table: Table, from: Head, to: Omit<Head, 'serial'>): Promise<boolean> {
  return table.put(
    { ...KEY, serial: from.serial + 1, state: JSON.stringify(to) },
    { if: 'attribute_not_exists(#pk) OR #serial = :serial', values: { serial: from.serial } },
  );
}

export function namespaceStateOf(head: Pick<Head, 'namespaces'>, namespace: string): NamespaceState | undefined {
  return head.namespaces.find((namespaceState) => namespaceState.namespace === namespace);
}

/** The tenant that a namespace was assigned to. One that never was is the default tenant's. */
export function ownerOf({ owners }: Pick<Head, 'owners'>, namespace: string): string | undefined {
  return owners?.find(([owned]) => owned === namespace)?.[1];
}

/** The only tenant that may use a namespace. The default tenant's namespaces are shared with all. */
export function soleTenantOf(head: Pick<Head, 'owners'>, namespace: string): string | undefined {
  const owner = ownerOf(head, namespace);
  return owner === DEFAULT_TENANT ? undefined : owner;
}
