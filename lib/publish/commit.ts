import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { checkLinks } from '../catalog/links.ts';
import { groupsIn, type Outline } from '../catalog/outline.ts';
import { isPeer } from '../catalog/peers.ts';
import { Refusal } from '../contract/api/refusal.ts';
import type { Publication } from '../contract/api/replies/admin.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import { LIMITS } from '../contract/limits.ts';
import type { Principal } from '../contract/principal.ts';
import { type Head, ownerOf, readHead } from '../registry/head.ts';
import { writePages } from '../registry/pages.ts';
import type { Registry } from '../registry/registry.ts';
import type { Revision, SearchIndex } from '../registry/revisions.ts';
import { approverWarnings } from './access/approvers.ts';
import { permitRevision } from './authority.ts';
import { readBatches } from './batches.ts';
import { unusedPolicyWarnings } from './coverage.ts';
import { TURN_MS } from './embeddings/embeddings.ts';
import { describeProgress } from './embeddings/progress.ts';
import { entriesOf, readEntries, roomFor } from './entries.ts';
import { groupWarnings } from './grant-warnings.ts';
import { bindGroups, groupChanges, permitGroups } from './groups.ts';
import { ensurePlanMachine, type PublishDependencies, withMachines } from './machines.ts';
import { refreshAfterChange } from './mirror/triggers.ts';
import { compare, countOf, excessOf, excessOfPolicyPairs, merge } from './plan.ts';
import { putInForce } from './put-in-force.ts';
import { withQuotaCounters } from './quota-counters.ts';
import { refuseCatalog, refuseExcess, refuseRevision, refuseStale } from './refusals.ts';
import { buildSearchIndex, improves } from './search-index.ts';
import { secretWarnings } from './secret-uses.ts';
import { bindFirstUses } from './secrets.ts';

type Author = { namespace: string; by: string; principal?: Principal; hasIssuer?: boolean };
/** `imported` is a system, and the blob of what has now been accepted from it. */
type Changes = { base: number; batches: string[]; removals: string[]; imported?: [string, string] };
type State = { head: Head; current: Revision; outlines: Outline[] };

const EMBED_MS = 5000;

/** Applies uploaded batches and removals to the revision `base`, all or nothing. */
export async function commit(
  registry: PublishDependencies,
  author: Author,
  { base, batches, removals, imported }: Changes,
): Promise<Publication | Refusal> {
  const state = await readState(registry, author.namespace);
  if (state.current.revision !== base) return refuseStale(author.namespace, base, state.current.revision);
  const uploaded = await readBatches(registry.blobs, author.namespace, batches);
  if (uploaded instanceof Refusal) return uploaded;
  const imports = imported ? [...new Map(state.current.imports).set(...imported)] : state.current.imports;
  const outlines = merge(state.outlines, uploaded, removals);
  return publish(
    registry,
    author,
    state,
    outlines,
    { before: base, imports },
    { earlier: state.current.search, batches },
  );
}

/** Makes a new revision with an earlier one's content. It inherits that one's way back, so repeating goes further. */
export async function rollback(
  registry: PublishDependencies,
  author: Author,
  to?: number,
): Promise<Publication | Refusal> {
  const { namespace } = author;
  const state = await readState(registry, namespace);
  if (to === undefined && state.current.before === 0) {
    const summary = `The namespace ${namespace} has no earlier catalog to roll back to.`;
    return new Refusal('conflict', summary, 'To empty it, roll back to revision 0.');
  }
  const target = await registry.revisions.get(state.head, namespace, to ?? state.current.before);
  if (!target) return refuseRevision(namespace, to);
  const outlines = await registry.revisions.outlines(target);
  const { before, revision: restores, imports } = target;
  return publish(
    registry,
    author,
    state,
    outlines,
    { before, restores, imports },
    { earlier: target.search, batches: [] },
  );
}

async function readState({ table, revisions }: Registry, namespace: string): Promise<State> {
  const head = await readHead(table);
  const current = await revisions.current(head, namespace);
  return { head, current, outlines: await revisions.outlines(current) };
}

async function publish(
  registry: PublishDependencies,
  { namespace, by, principal, hasIssuer }: Author,
  state: State,
  wanted: Outline[],
  lineage: Pick<Revision, 'before' | 'restores' | 'imports'>,
  indexed: { earlier?: SearchIndex; batches: string[] },
): Promise<Publication | Refusal> {
  const started = Date.now();
  const forbidden = permitRevision(principal, state.outlines, wanted);
  if (forbidden) return forbidden;
  const excess = excessOf(wanted, roomFor(state.head, namespace));
  if (excess) return refuseExcess(excess);
  const tooMuch = excessOfPolicyPairs(state.outlines, wanted, LIMITS.abilities - roomFor(state.head, namespace));
  if (tooMuch) return new Refusal('too_large', tooMuch, 'Publish it in parts.');
  const problems = checkLinks(wanted);
  if (problems.length > 0) return refuseCatalog(problems);

  const bound = await bindGroups(
    registry.principals,
    principal,
    ownerOf(state.head, namespace),
    state.outlines,
    wanted,
  );
  if (bound instanceof Refusal) return bound;
  const outlines = await withQuotaCounters(registry.blobs, state.outlines, bound);
  const entries = entriesOf(namespace, outlines);
  const abilities = async (): Promise<Entry[]> => [...(await readEntries(registry.blobs, state.head)), ...entries];
  const beyond = await permitGroups(principal, state.outlines, outlines, abilities);
  if (beyond) return beyond;
  const { added, changed, removed } = compare(state.outlines, outlines);
  const search = await buildSearchIndex(registry.blobs, entries, indexed);
  const published =
    added.length + changed.length + removed.length > 0 ||
    groupChanges(state.outlines, outlines).length > 0 ||
    !isDeepStrictEqual(lineage.imports, state.current.imports) ||
    improves(search, state.current.search);
  const view = {
    revision: state.current.revision + (published ? 1 : 0),
    abilities: entries.length,
    systems: countOf(outlines, 'system'),
    added: added.length,
    changed: changed.length,
    removed: removed.length,
    restores: lineage.restores,
  };
  if (published) {
    const entriesWithMachines = await withMachines(registry, state.head, entries);
    if (entriesWithMachines instanceof Refusal) return entriesWithMachines;
    // If the last publish was cut short before it bound its secrets, this one must not count as their first use.
    await bindFirstUses(registry, namespace, state.outlines);
    const pages = await writePages(registry.blobs, 'outlines', outlines, ({ key }) => key);
    const next = { ...view, ...lineage, by, at: new Date().toISOString(), pages, search, token: randomUUID() };
    const refusal = await putInForce(registry, state.head, namespace, next, entriesWithMachines, outlines);
    if (refusal) return refusal;
  }
  // The catalog is in force whatever happens here. A schedule tries again each minute, and logs why it fails.
  await ensurePlanMachine(registry).catch(() => undefined);
  const secrets = await bindFirstUses(registry, namespace, outlines);
  const warnings = [
    ...secretWarnings(namespace, outlines, secrets),
    ...(outlines.some(isPeer) ? await refreshAfterChange(registry, namespace) : []),
    ...(await unusedPolicyWarnings(registry, namespace, outlines)),
  ];
  if (principal) {
    registry.catalog.forget();
    warnings.push(...(await groupWarnings(registry, principal, [...groupsIn(outlines).values()])));
    if (!hasIssuer) warnings.push(...(await approverWarnings(registry, principal, namespace, outlines)));
  }
  // Last, with what time is left. The schedule embeds the rest, and makes up for a failure here.
  const until = Math.min(Date.now() + EMBED_MS, started + TURN_MS);
  const embeddings = await registry.embeddings?.embed(namespace, until).catch(() => undefined);
  if (embeddings?.unembedded) warnings.push(describeProgress(embeddings));
  return { namespace, published, ...view, embeddings, warnings };
}
