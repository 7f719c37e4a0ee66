import type { Table } from '../aws/table.ts';
import type { AbilitySearch } from '../contract/api/queries.ts';
import type { AbilityPage } from '../contract/api/replies/search.ts';
import type { Catalog } from '../registry/catalog.ts';
import type { Log } from '../telemetry/log.ts';
import { type CallerAccess, LARGEST_PAGE, listAbilities } from './list.ts';
import type { Comparer } from './meaning/compare.ts';
import type { Embedder } from './meaning/embedder.ts';
import type { MasksFields, Search } from './search.ts';

export type Discovery<Who> = {
  /** What the caller may run: the best match first with `q`, and otherwise in the order of ids. */
  find(who: Who, query: AbilitySearch): Promise<AbilityPage>;
  languages(): Promise<string[]>;
  accessOf(who: Who): CallerAccess;
  forget(): void;
};

type Sources<Who> = {
  catalog: Catalog;
  registry: Table;
  log: Log;
  embedder?: Embedder;
  hides: MasksFields;
  accessOf(who: Who): CallerAccess;
};

export function openDiscovery<Who>({
  catalog,
  registry,
  log,
  embedder,
  hides,
  accessOf,
}: Sources<Who>): Discovery<Who> {
  let search: Promise<Search> | undefined;
  let comparer: Comparer | undefined;

  async function loadSearch(): Promise<Search> {
    if (embedder) comparer = (await import('./meaning/compare.ts')).openComparer(registry, embedder, log);
    return (await import('./search.ts')).openSearch(catalog, log, hides, comparer);
  }

  async function page(access: CallerAccess, query: AbilitySearch): Promise<Omit<AbilityPage, 'languages'>> {
    const q = query.q?.trim();
    if (!q) return listAbilities(catalog, access, query);
    // A function that only runs calls never loads the stemmer or the ranking.
    search ??= loadSearch();
    return (await search)(access, { ...query, q });
  }

  return {
    languages: catalog.languages,
    accessOf,
    forget: () => comparer?.forget(),
    async find(who, query) {
      const found = await page(accessOf(who), { ...query, limit: Math.min(query.limit, LARGEST_PAGE.abilities) });
      return { ...found, languages: await catalog.languages() };
    },
  };
}
