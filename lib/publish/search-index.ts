import { digest } from '../base/digest.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { System } from '../contract/catalog/system.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import { type IndexPage, type Profile, pageFrom, profilesIn, SEARCH_VERSION } from '../discovery/index/page.ts';
import { profileOf } from '../discovery/index/profile.ts';
import { mainLanguages } from '../discovery/text/languages.ts';
import { type Blobs, MissingBlobError } from '../registry/blobs.ts';
import { cutPages, pageOf } from '../registry/pages.ts';
import type { SearchIndex, SearchPageRef } from '../registry/revisions.ts';

/** A batch's profiles are stored under the batch's own id. */
export const PROFILES = `profiles:${SEARCH_VERSION}` as const;

// Shared schemas that are not reached in this time are left to the next publish.
const SHARED_MS = 6000;

/**
 * A namespace's search index. Pages of `earlier` whose abilities are the same stay as they are, and the others are
 * put together from its pages and the batches' profiles. Documents are read only for what neither has: after a change
 * of SEARCH_VERSION, or for the params in a system's shared schemas.
 */
export async function buildSearchIndex(
  blobs: Blobs,
  entries: Entry[],
  { earlier, batches }: { earlier?: SearchIndex; batches: string[] },
): Promise<SearchIndex> {
  const known = earlier?.version === SEARCH_VERSION ? earlier.pages : [];
  const uploaded = await blobs.readMany<Profile[]>(PROFILES, batches).catch((error) => {
    // Batches from before an upgrade have no profiles of this SEARCH_VERSION, so their documents are read instead.
    if (error instanceof MissingBlobError) return [];
    throw error;
  });
  const fresh = byVersion(uploaded.flat());

  const until = Date.now() + SHARED_MS;

  async function profilesFor(group: Entry[]): Promise<Profile[]> {
    const kept = group.filter(({ version }) => !fresh.has(version));
    const ids = new Set(kept.flatMap(({ ability_id }) => known[pageOf(known, ability_id)]?.id ?? []));
    const stored = byVersion((await blobs.readMany<IndexPage>('search', [...ids])).flatMap(profilesIn));
    const find = (version: string): Profile | undefined => stored.get(version) ?? fresh.get(version);
    const wanted = group.filter(({ version, schemas_version }) => {
      const card = find(version)?.card;
      return !card || (card.schemas !== schemas_version && Date.now() < until);
    });
    const documents = await blobs.readMany<AnyAbility>(
      'document',
      wanted.map(({ version }) => version),
    );
    const systemIds = [...new Set(wanted.flatMap(({ schemas_version }) => schemas_version ?? []))];
    const systems = await blobs.readMany<System>('document', systemIds);
    for (const [at, { version, schemas_version: id }] of wanted.entries()) {
      const shared = id ? { version: id, schemas: systems[systemIds.indexOf(id)]?.schemas ?? {} } : undefined;
      stored.set(version, profileOf(documents[at] as AnyAbility, version, shared));
    }
    return group.map(({ version }) => find(version) as Profile);
  }

  const pages: SearchPageRef[] = [];
  for (const group of cutPages(entries, ({ ability_id }) => ability_id, 125)) {
    const wanted = digest(group.map(({ version, schemas_version }) => [version, schemas_version]).join());
    const same = known.find((page) => page.members === wanted);
    if (same) {
      pages.push(same);
      continue;
    }
    const page = pageFrom(await profilesFor(group));
    const languages = new Map<string, number>();
    for (const code of page.cards.flatMap((card) => card.languages))
      languages.set(code, (languages.get(code) ?? 0) + 1);
    const members = digest(page.cards.map(({ version, schemas }) => [version, schemas]).join());
    const id = await blobs.write('search', page);
    pages.push({ first: (group[0] as Entry).ability_id, id, members, languages: [...languages] });
  }
  return { version: SEARCH_VERSION, languages: mainLanguages(pages.flatMap(({ languages }) => languages)), pages };
}

function byVersion(profiles: Profile[]): Map<string, Profile> {
  return new Map(profiles.map((profile) => [profile.card.version, profile]));
}

/** Whether `next` is worth a revision even though no document changed. */
export function improves(next: SearchIndex, current: SearchIndex | undefined): boolean {
  return next.pages.some(({ id }, at) => next.version !== current?.version || id !== current.pages[at]?.id);
}
