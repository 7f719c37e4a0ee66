import { setTimeout as sleep } from 'node:timers/promises';
import type { Outline } from '../catalog/outline.ts';
import { isPeer } from '../catalog/peers.ts';
import { ADMIN_LIMITS } from '../contract/api/admin.ts';
import { type Refusal, refuseFor } from '../contract/api/refusal.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import { writeAccountSystems } from '../registry/account-systems.ts';
import { publishedGroupsOf } from '../registry/groups.ts';
import { type Head, moveHead, namespaceStateOf, readHead } from '../registry/head.ts';
import type { Registry } from '../registry/registry.ts';
import type { Revision } from '../registry/revisions.ts';
import { claimToolNames } from '../registry/tool-names.ts';
import { withCoverage, writePolicyLists } from './coverage.ts';
import { clashesWith, entriesHoldingIds, mirroredEntries, roomFor, writeIndex } from './entries.ts';
import { surviving } from './mirror/entries.ts';
import { clashProblem, excessOfAbilities } from './plan.ts';
import { refuseCatalog, refuseExcess, refuseStale } from './refusals.ts';

// Well inside the function's own time.
const RETRY_FOR_MS = 12_000;

/** Puts a revision in force with one write, checking it afresh against other namespaces whenever they move first. */
export async function putInForce(
  { table, blobs, revisions }: Registry,
  from: Head,
  namespace: string,
  next: Revision,
  entries: Entry[],
  outlines: Outline[],
): Promise<Refusal | undefined> {
  const peers = outlines.filter(isPeer);
  const id = await blobs.write('revision', next);
  const groups = publishedGroupsOf(namespace, outlines);
  const namespaceState = {
    namespace,
    revision: next.revision,
    id,
    abilities: entries.length,
    languages: next.search?.languages,
    policies: await writePolicyLists(blobs, namespace, outlines),
    groups: groups.length > 0 ? await blobs.write('groups', groups) : undefined,
    account_systems: await writeAccountSystems(blobs, outlines, entries),
  };
  const abilityIds = entries.map(({ ability_id }) => ability_id);
  await revisions.fileCurrent(from, namespace);

  const giveUpAt = Date.now() + RETRY_FOR_MS;
  for (let head = from, attempt = 1; Date.now() < giveUpAt; attempt++) {
    const found = namespaceStateOf(head, namespace)?.revision ?? 0;
    if (found !== next.revision - 1) return refuseStale(namespace, next.revision - 1, found);
    const mirror = peers.length > 0 ? (namespaceStateOf(head, namespace)?.mirror ?? { down: [] }) : undefined;
    const namespaces = [
      ...head.namespaces.filter((other) => other.namespace !== namespace),
      { ...namespaceState, mirror },
    ];
    const excess = excessOfAbilities(entries.length, roomFor(head, namespace)) ?? excessOfNamespaces(namespaces.length);
    if (excess) return refuseExcess(excess);
    const idHolders = await entriesHoldingIds(blobs, head, namespace);
    const clashes = clashesWith(idHolders, abilityIds);
    if (clashes.length > 0) return refuseCatalog(clashes.map(clashProblem));

    const others = idHolders.filter(({ mirror }) => !mirror);
    const mirrored = surviving(await mirroredEntries(blobs, head), namespace, abilityIds, peers);
    const covered = await withCoverage(blobs, head, { namespaces }, [...others, ...entries, ...mirrored]);
    const index = await writeIndex(blobs, head, covered);
    const tools = await claimToolNames(blobs, head.tools ?? [], abilityIds);
    const moved = await moveHead(table, head, { namespaces, tools, index, owners: head.owners }).catch(
      (error: Error) => error,
    );
    if (moved === true) return undefined;

    // The write may have been stored despite a failed condition or an error, if its reply was lost. The token tells.
    await sleep(Math.random() * 20 * Math.min(attempt, 10));
    head = await readHead(table);
    if ((await revisions.get(head, namespace, next.revision))?.token === next.token) return undefined;
    if (moved !== false) throw moved;
  }
  return refuseFor(1000, 'conflict', 'Other namespaces kept publishing first. Nothing was changed.');
}

function excessOfNamespaces(count: number): string | undefined {
  return count > ADMIN_LIMITS.namespaces
    ? `A deployment holds at most ${ADMIN_LIMITS.namespaces} namespaces.`
    : undefined;
}
