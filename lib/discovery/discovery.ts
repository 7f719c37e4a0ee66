import type { AbilityPage, AbilitySearch } from '../contract/search.ts';
import type { Catalog } from '../registry/catalog.ts';
import { LARGEST_PAGE, listAbilities, type Standing } from './list.ts';

export type Discovery<Who> = {
  /** What the caller may run: the best match first with `q`, and otherwise in the order of ids. */
  find(who: Who, query: AbilitySearch): Promise<AbilityPage>;
  languages(): Promise<string[]>;
};

export function openDiscovery<Who>(catalog: Catalog, standingOf: (who: Who) => Standing): Discovery<Who> {
  const languages = (): Promise<string[]> => catalog.languages();
  return {
    languages,
    async find(who, query) {
      const limit = Math.min(query.limit, LARGEST_PAGE.abilities);
      return { ...(await listAbilities(catalog, standingOf(who), { ...query, limit })), languages: await languages() };
    },
  };
}
