import pMap from 'p-map';
import { grantChecker, otherPermissionsIn, unmatchedAmong } from '../catalog/grants.ts';
import type { GroupOutline } from '../catalog/outline.ts';
import { asksOf } from '../catalog/outline.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import { type Principal, uniqueNameOf } from '../contract/principal.ts';
import { isForTenantOf } from '../guard/permit.ts';
import { type Head, soleTenantOf } from '../registry/head.ts';
import type { Registry } from '../registry/registry.ts';
import { readEntries } from './entries.ts';

/** Grants and members that come to nothing in the catalog in force. `viewer` learns of no other tenant's own catalog. */

async function readOtherPermissions({ blobs, revisions }: Registry, head: Head, viewer: Principal): Promise<string[]> {
  const visible = head.namespaces.filter(({ namespace }) =>
    isForTenantOf(viewer, { tenant: soleTenantOf(head, namespace) }),
  );
  const read = async ({ namespace }: { namespace: string }) =>
    revisions.outlines(await revisions.current(head, namespace));
  const outlines = (await pMap(visible, read, { concurrency: 8 })).flat();
  // The outlines of earlier releases do not say what their abilities ask.
  const earlier = outlines.flatMap((outline) => (outline.kind === 'ability' && !outline.labels ? outline.version : []));
  const documents = await blobs.readMany<AnyAbility>('document', earlier);
  return [...otherPermissionsIn(outlines), ...documents.flatMap((ability) => asksOf(ability)?.permissions ?? [])];
}

/** Gives a function for any number of lists of grants. It reads the catalog once, and only as far as it must. */
export function grantWarningsFor(registry: Registry, viewer: Principal): (grants: string[]) => Promise<string[]> {
  async function open(): Promise<(grants: string[]) => Promise<string[]>> {
    const head = await registry.catalog.head();
    const entries = (await readEntries(registry.blobs, head)).filter((entry) => isForTenantOf(viewer, entry));
    // Keys are often made before the first catalog.
    if (entries.length === 0) return async () => [];
    const isUnmatched = unmatchedAmong(entries);
    let thorough: Promise<ReturnType<typeof grantChecker>> | undefined;
    return async (grants) => {
      if (!grants.some(isUnmatched)) return [];
      thorough ??= readOtherPermissions(registry, head, viewer).then((others) => grantChecker(entries, others));
      const check = await thorough;
      return grants.flatMap((grant) => (check(grant) ? `the grant ${grant} ${check(grant)}` : []));
    };
  }
  let opened: ReturnType<typeof open> | undefined;
  return async (grants) => {
    if (grants.length === 0) return [];
    opened ??= open();
    return (await opened)(grants);
  };
}

export async function groupWarnings(registry: Registry, viewer: Principal, groups: GroupOutline[]): Promise<string[]> {
  const warningsOn = grantWarningsFor(registry, viewer);
  const names = [...new Set(groups.flatMap(({ bound }) => bound?.keys.map(({ name }) => name) ?? []))];
  const found = await pMap(names, (name) => registry.principals.byName(name), { concurrency: 16 });
  const holders = new Map(names.map((name, at) => [name, found[at]]));
  const warnings: string[] = [];
  for (const { id, grants, bound } of groups) {
    const gone = (bound?.keys ?? []).flatMap((key) => {
      const holder = holders.get(key.name);
      if (holder?.tenant !== key.tenant) return `its key ${key.listed} was revoked or has expired`;
      const now = uniqueNameOf(holder);
      return now === uniqueNameOf(key)
        ? []
        : `its key ${key.listed} was revoked; to add the new key of that name, list ${now}`;
    });
    warnings.push(...[...(await warningsOn(grants)), ...gone].map((warning) => `group ${id}: ${warning}`));
  }
  return warnings;
}
