import type { Embed } from '../aws/embeddings.ts';
import type { AbilitySearch } from '../contract/api/queries.ts';
import type { AbilityPage } from '../contract/api/replies/search.ts';
import type { Catalog } from '../registry/catalog.ts';
import type { Log } from '../telemetry/log.ts';
import { type CallerAccess, LARGEST_PAGE, listAbilities } from './list.ts';
import type { MasksFields, Search } from './search.ts';

export type Discovery<Who> = {
  /** What the caller may run: the best match first with `q`, and otherwise in the order of ids. */
  find(who: Who, query: AbilitySearch): Promise<AbilityPage>;
  languages(): Promise<string[]>;
  accessOf(who: Who): CallerAccess;
};

type Sources<Who> = { catalog: Catalog; log: Log; embed?: Embed; hides: MasksFields; accessOf(who: Who): CallerAccess };

export function openDiscovery<Who>({ catalog, log, embed, hides, accessOf }: Sources<Who>): Discovery<Who> {
  let search: Promise<Search> | undefined;

  async function page(access: CallerAccess, query: AbilitySearch): Promise<Omit<AbilityPage, 'languages'>> {
    const q = query.q?.trim();
    if (!q) return listAbilities(catalog, access, query);
    // A function that only runs calls never loads the stemmer or the ranking.
    search ??= import('./search.ts').then(({ openSearch }) => openSearch(catalog, log, hides, embed));
    return (await search)(access, { ...query, q });
  }

  return {
    languages: catalog.languages,
    accessOf,
    async find(who, query) {
      const found = await page(accessOf(who), { ...query, limit: Math.min(query.limit, LARGEST_PAGE.abilities) });
      return { ...found, languages: await catalog.languages() };
    },
  };
}
