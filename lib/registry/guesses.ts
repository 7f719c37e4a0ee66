import type { Cache } from '../aws/cache.ts';
import { allEnded } from '../base/promises.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { Blobs } from './blobs.ts';
import type { Head } from './head.ts';
import { pageOf } from './pages.ts';
import { openToolNames } from './tool-names.ts';

/** How a request names its ability. */
export type Wanted = { ability_id: string } | { tool: string };

/**
 * The entry that a call is likely to run, for filling caches. `head` gives the one that was read last, however long ago,
 * so nothing is ever decided by a guess.
 */
export function openGuesses(
  blobs: Blobs,
  pages: Cache<Map<string, Entry>>,
  head: () => Promise<Head>,
): (wanted: Wanted) => Promise<Entry | undefined> {
  const tools = openToolNames(blobs, async () => (await head()).tools ?? []);
  let hasFound = false;

  async function abilityIdOf(wanted: Wanted, { index }: Head): Promise<string | undefined> {
    if ('ability_id' in wanted) return wanted.ability_id;
    // Nothing is cached at first, so the page that the tool's name suggests is read beside the names.
    const likely = index[Math.max(0, pageOf(index, wanted.tool.replace('_', '.')))];
    return (await allEnded([tools.abilityOf(wanted.tool), hasFound || (likely && pages.get(likely.id))]))[0];
  }

  return async (wanted) => {
    const now = await head();
    const id = await abilityIdOf(wanted, now);
    const page = id === undefined ? undefined : now.index[pageOf(now.index, id)];
    const entry = page && (await pages.get(page.id)).get(id as string);
    hasFound ||= entry !== undefined;
    return entry;
  };
}
