import { digest } from '../contract/digest.ts';
import type { Entry } from '../contract/entry.ts';
import type { AnyAbility } from '../contract/workflow.ts';
import { type Page, type Profile, pageFrom, profilesIn, SEARCH_VERSION } from '../discovery/index/page.ts';
import { mainLanguages } from '../discovery/text/languages.ts';
import { type Blobs, MissingBlobError } from '../registry/blobs.ts';
import { cutPages, pageOf } from '../registry/pages.ts';
import type { SearchIndex, SearchPageRef } from '../registry/revisions.ts';
import { PROFILES, type Profiler } from './profiles.ts';

/**
 * A namespace's search index. Pages of `earlier` whose abilities are the same stay as they are, and the others are
 * put together from its pages and the batches' profiles. Documents are read only for what neither has: after a change
 * of SEARCH_VERSION, or for an embedding that is still missing.
 */
export async function buildSearchIndex(
  blobs: Blobs,
  profiler: Profiler,
  entries: Entry[],
  { earlier, batches }: { earlier?: SearchIndex; batches: string[] },
): Promise<SearchIndex> {
  const known = earlier?.version === SEARCH_VERSION ? earlier.pages : [];
  const uploaded = await blobs.readMany<Profile[]>(PROFILES, batches).catch((error) => {
    // They were uploaded before an upgrade.
    if (error instanceof MissingBlobError) return [];
    throw error;
  });
  const fresh = byVersion(uploaded.flat());

  async function profilesFor(group: Entry[]): Promise<Profile[]> {
    const kept = group.filter(({ version }) => !fresh.has(version));
    const ids = new Set(kept.flatMap(({ ability_id }) => known[pageOf(known, ability_id)]?.id ?? []));
    const stored = byVersion((await blobs.readMany<Page>('search', [...ids])).flatMap(profilesIn));
    const find = (version: string): Profile | undefined => stored.get(version) ?? fresh.get(version);
    const embeds = profiler.embeds();
    const wanted = group
      .map(({ version }) => version)
      .filter((version) => !find(version) || (embeds && !find(version)?.card.vector));
    const documents = await blobs.readMany<AnyAbility>('document', wanted);
    const made = await profiler.profile(documents.map((document, at) => ({ document, version: wanted[at] as string })));
    for (const profile of made) stored.set(profile.card.version, profile);
    return group.map(({ version }) => find(version) as Profile);
  }

  const pages: SearchPageRef[] = [];
  for (const group of cutPages(entries, ({ ability_id }) => ability_id, 125)) {
    const members = digest(group.map(({ version }) => version).join());
    const same = known.find((page) => page.members === members);
    if (same && !(same.unembedded > 0 && profiler.embeds())) {
      pages.push(same);
      continue;
    }
    const page = pageFrom(await profilesFor(group));
    const languages = new Map<string, number>();
    for (const code of page.cards.flatMap((card) => card.languages))
      languages.set(code, (languages.get(code) ?? 0) + 1);
    const unembedded = page.cards.filter(({ vector }) => !vector).length;
    const id = await blobs.write('search', page);
    pages.push({ first: (group[0] as Entry).ability_id, id, members, unembedded, languages: [...languages] });
  }
  return { version: SEARCH_VERSION, languages: mainLanguages(pages.flatMap(({ languages }) => languages)), pages };
}

function byVersion(profiles: Profile[]): Map<string, Profile> {
  return new Map(profiles.map((profile) => [profile.card.version, profile]));
}

/** Whether `next` is worth a revision even though no document changed. */
export function improves(next: SearchIndex, current: SearchIndex | undefined): boolean {
  return next.pages.length > 0 && (next.version !== current?.version || unembeddedIn(next) < unembeddedIn(current));
}

export function embeddingWarnings(index: SearchIndex): string[] {
  const count = unembeddedIn(index);
  if (count === 0) return [];
  return [
    `Embeddings are missing for ${count} of the abilities, which are found by their words alone. Apply again to add them.`,
  ];
}

function unembeddedIn({ pages }: SearchIndex): number {
  return pages.reduce((sum, { unembedded }) => sum + unembedded, 0);
}
