import type { AbilitySearch } from '../contract/api/queries.ts';
import type { AbilityPage } from '../contract/api/replies/search.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import type { Catalog } from '../registry/catalog.ts';
import type { Log } from '../telemetry/log.ts';
import { explain, rounded } from './explain.ts';
import { openIndex } from './index/load.ts';
import { type CallerAccess, describeAll } from './list.ts';
import { loggedQuery } from './logged.ts';
import type { Comparer } from './meaning/compare.ts';
import { fuse } from './meaning/fusion.ts';
import { bestOf, rank } from './rank.ts';

export type Search = (
  access: CallerAccess,
  query: AbilitySearch & { q: string },
) => Promise<Omit<AbilityPage, 'languages'>>;

/** Whether a call of the ability masks anything. */
export type MasksFields = (ability: AnyAbility) => Promise<boolean>;

const LOGGED = 5;
/** The matches whose privacy rules count, whichever page was asked for. */
const LOOKED_AT = 10;

export function openSearch(catalog: Catalog, log: Log, hides: MasksFields, comparer?: Comparer): Search {
  let index: { serial: number; viewFor: ReturnType<typeof openIndex> } | undefined;

  return async (access, { q, scene, limit, cursor, explain: explains }) => {
    const head = await catalog.head();
    if (index?.serial !== head.serial) index = { serial: head.serial, viewFor: openIndex(catalog, head, log) };
    const loading = index.viewFor(access, scene);
    const [view, { likeness, warning } = {}] = await Promise.all([loading, comparer?.compare(q, loading)]);
    const ranking = rank(view, q, likeness && ((scores) => fuse(scores, view.cards, likeness)));

    // A search's cursor is the number of results before its page.
    const skipped = Math.max(Number.parseInt(cursor ?? '', 10) || 0, 0);
    const best = bestOf(ranking.scores, Math.max(skipped + limit + 1, LOOKED_AT));
    const positions = best.slice(skipped, skipped + limit);
    const entries = positions.map((at) => view.entries[at] as Entry);
    const abilities: AbilityPage['abilities'] = await describeAll(catalog, access, entries);
    if (explains) {
      const documents = await catalog.loadAbilities(entries);
      for (const [n, ability] of abilities.entries()) {
        const at = positions[n] as number;
        ability.explanation = explain(view, ranking, at, documents[n]?.avoid_when, likeness?.cosines[at]);
      }
    }

    const top = best
      .slice(0, LOGGED)
      .map((at) => ({ ability_id: view.cards[at]?.id, score: rounded(ranking.scores[at] as number) }));
    const matches = await catalog.loadAbilities(best.slice(0, LOOKED_AT).map((at) => view.entries[at] as Entry));
    const maskUnknownWords = (await Promise.all(matches.map(hides))).includes(true);
    const embedded = comparer && likeness !== undefined;
    log.line('search', { agent: access.name, q: loggedQuery(q, view, maskUnknownWords), scene, top, embedded });
    const shown = skipped + abilities.length;
    return { abilities, next_cursor: shown < best.length ? String(shown) : undefined, warning };
  };
}
