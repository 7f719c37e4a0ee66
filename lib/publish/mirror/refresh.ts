import pMap from 'p-map';
import { digest } from '../../base/digest.ts';
import { canonicalJson, isObject } from '../../base/json.ts';
import { clip, withFullStop } from '../../base/text.ts';
import { isPeer } from '../../catalog/peers.ts';
import { MESH_LIMITS } from '../../contract/api/mesh.ts';
import type { Entry } from '../../contract/catalog/entry.ts';
import { SEARCH_VERSION } from '../../discovery/index/page.ts';
import { type Head, moveHead, namespaceStateOf, readHead } from '../../registry/head.ts';
import type { Mirror, Mirrored } from '../../registry/mirrors.ts';
import { claimToolNames } from '../../registry/tool-names.ts';
import { readSystems } from '../browse.ts';
import { withCoverage } from '../coverage.ts';
import { readEntries, writeIndex } from '../entries.ts';
import type { PublishDependencies } from '../machines.ts';
import { buildSearchIndex } from '../search-index.ts';
import { type Listed, listedSchema, sensitiveParamsOf } from './document.ts';
import { mirrorInto, type Peer, versionOf } from './entries.ts';
import { type Listing, readListing } from './listing.ts';

/** `fetchMs` is how long a peer has for its listing. With `secret`, only the peers that use it are asked. */
export type RefreshOptions = { until: number; fetchMs: number; fresh: boolean; secret?: string };
export type Refreshed = { changed: boolean; warnings: string[] };

type Fetched = { peer: Peer; listing?: Listing };

const ATTEMPTS = 4;
const WARNINGS = 10;

/** Brings a namespace's mirrored abilities up to date. While nothing changes, it writes nothing and reads no index. */
export async function refreshPeers(
  dependencies: PublishDependencies,
  namespace: string,
  options: RefreshOptions,
): Promise<Refreshed> {
  const { table, fetchListing } = dependencies;
  const { until, fetchMs, fresh, secret } = options;
  let [fetched, fetchedFor]: [Fetched[], string] = [[], ''];
  for (let attempt = 0; attempt < ATTEMPTS && Date.now() < until; ) {
    const head = await readHead(table);
    const namespaceState = namespaceStateOf(head, namespace);
    if (!namespaceState?.mirror) return { changed: false, warnings: [] };
    // A listing from before someone else's publish or refresh must not replace theirs.
    if (fetchedFor !== canonicalJson(namespaceState)) {
      if (fetchedFor) attempt++;
      fetchedFor = canonicalJson(namespaceState);
      const deadline = Math.min(Date.now() + fetchMs, until);
      const fetchOne = async (peer: Peer): Promise<Fetched> => {
        if (secret && !peer.secrets.includes(secret)) return { peer };
        const request = { namespace, system_version: versionOf(peer), deadline, fresh };
        return { peer, listing: await readListing(fetchListing, request) };
      };
      const peers = (await readSystems(dependencies, namespace)).filter(isPeer).map((peer) => ({ ...peer, namespace }));
      fetched = await pMap(peers, fetchOne, { concurrency: 32 });
      continue;
    }
    const done = await store(dependencies, head, namespace, fetched, until);
    if (done) return done;
    attempt++;
  }
  return { changed: false, warnings: ["The peers' abilities are not up to date yet, and will be in a minute."] };
}

/** Nothing when the head moved first. */
async function store(
  dependencies: PublishDependencies,
  head: Head,
  namespace: string,
  fetched: Fetched[],
  until: number,
): Promise<Refreshed | undefined> {
  const { table, blobs } = dependencies;
  const ref = namespaceStateOf(head, namespace)?.mirror;
  const before = ref?.id ? await blobs.read<Mirror>('mirror', ref.id) : undefined;
  const peers: Mirrored[] = [];
  const [down, warnings]: [string[], string[]] = [[], []];
  const holders = new Map(ref?.holders?.filter(([system]) => fetched.some(({ peer }) => peer.id === system)));
  let index: Map<string, Entry> | undefined;

  for (const { peer, listing } of fetched) {
    const { id: system } = peer;
    let state = before?.peers.find((known) => known.system === system) ?? { system, warnings: [] };
    if (listing ? 'problem' in listing : ref?.down.includes(system)) down.push(system);
    if (listing && 'problem' in listing) {
      warnings.push(`${system} gave no listing, so its abilities stay as they were. ${withFullStop(listing.problem)}`);
    } else if (listing) {
      if (listing.holder) holders.set(system, listing.holder);
      const { listed, skipped } = usableAbilitiesOf(system, listing);
      // Any publish may have taken an id, or freed one.
      const from = digest(canonicalJson([SEARCH_VERSION, head.namespaces.map(({ id }) => id), listed, skipped]));
      if (from !== state.digest) {
        index ??= new Map((await readEntries(blobs, head)).map((entry) => [entry.ability_id, entry]));
        const outcome = await mirrorInto(blobs, index, peer, listed, until);
        const all = [...skipped, ...outcome.warnings].map(withFullStop);
        if (all.length > WARNINGS) all.push(`${all.splice(WARNINGS).length} more of ${system} are left out.`);
        if (!outcome.complete) all.push(`The rest of the abilities of ${system} will follow in a minute.`);
        state = {
          system,
          digest: outcome.complete ? from : undefined,
          warnings: all,
          sensitive: sensitiveParamsOf(system, listed),
        };
      }
      warnings.push(...state.warnings);
    }
    peers.push(state);
  }
  const mirror = { id: ref?.id, down, holders: [...holders] };
  if (!index && canonicalJson(mirror) === canonicalJson(ref)) return { changed: false, warnings };

  const { serial: _, ...next } = head;
  if (index) {
    const entries = [...index.values()];
    const own = entries.filter((entry) => entry.mirror && entry.namespace === namespace);
    const search = await buildSearchIndex(blobs, own, {
      earlier: before?.search,
      batches: [],
    });
    mirror.id = await blobs.write('mirror', { peers, search } satisfies Mirror);
    next.index = await writeIndex(blobs, head, await withCoverage(blobs, head, head, entries));
    const ids = own.map(({ ability_id }) => ability_id);
    next.tools = await claimToolNames(blobs, head.tools ?? [], ids);
  }
  next.namespaces = head.namespaces.map((each) => (each.namespace === namespace ? { ...each, mirror } : each));
  return (await moveHead(table, head, next)) ? { changed: true, warnings } : undefined;
}

/** Keeps the listed abilities that are well formed, and within the limit on hops between gateways. */
function usableAbilitiesOf(
  system: string,
  listing: Exclude<Listing, { problem: string }>,
): { listed: Listed[]; skipped: string[] } {
  const listed: Listed[] = [];
  const skipped = listing.more ? [`${system} lists too much, so only ${listing.abilities.length} are taken`] : [];
  for (const given of listing.abilities) {
    const { data, error } = listedSchema.safeParse(given);
    if (data && data.via.length <= MESH_LIMITS.hops) listed.push(data);
    if (!error) continue;
    const id = isObject(given) && typeof given.ability_id === 'string' ? given.ability_id : '?';
    const field = error.issues[0]?.path[0] ?? 'listing';
    skipped.push(`${system}.${clip(id.replace(/[^\w.-]/g, '?'), 200)} is left out: its ${String(field)} is not valid`);
  }
  return { listed, skipped };
}
