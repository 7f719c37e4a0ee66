import type { Cache } from '../aws/cache.ts';
import { allEnded } from '../base/promises.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { Blobs } from './blobs.ts';
import type { Published } from './catalog.ts';
import type { Head } from './head.ts';
import { pageOf } from './pages.ts';
import { type PolicyRef, policyListsFor } from './policies.ts';
import { openToolNames } from './tool-names.ts';

/** How a request names its ability. */
export type Wanted = { ability_id: string } | { tool: string };

type Sources = {
  blobs: Blobs;
  /** The one that was read last, however long ago. */
  head(): Promise<Head>;
  pages: Cache<Map<string, Entry>>;
  load(entry: Entry): Promise<Published>;
  loadAlone(entry: Entry): Promise<Published>;
};

/** Up to so many policies are read before it is known which of them cover an ability. */
const FEW_POLICIES = 25;

/** What a call is likely to run, for filling caches. It may be out of date, so nothing is ever decided by it. */
export function openGuesses({ blobs, head, pages, load, loadAlone }: Sources) {
  const tools = openToolNames(blobs, async () => (await head()).tools ?? []);
  /** Nothing is cached before the first load, so that one reads more than it may need, to save a round trip. */
  let hasLoaded = false;

  async function abilityIdOf(wanted: Wanted, { index }: Head): Promise<string | undefined> {
    if ('ability_id' in wanted) return wanted.ability_id;
    const likely = index[Math.max(0, pageOf(index, wanted.tool.replace('_', '.')))];
    return (await allEnded([tools.abilityOf(wanted.tool), hasLoaded || (likely && pages.get(likely.id))]))[0];
  }

  async function readPolicyLists(now: Head): Promise<PolicyRef[]> {
    const ids = now.namespaces.flatMap(({ namespace }) => policyListsFor(now, namespace));
    return (await blobs.readMany<PolicyRef[]>('policies', [...new Set(ids)].slice(0, FEW_POLICIES))).flat();
  }

  async function findEntry(wanted: Wanted, now: Head): Promise<Entry | undefined> {
    const id = await abilityIdOf(wanted, now);
    const page = id === undefined ? undefined : now.index[pageOf(now.index, id)];
    return page && (await pages.get(page.id)).get(id as string);
  }

  return {
    async entry(wanted: Wanted): Promise<Entry | undefined> {
      const now = await head();
      return (await allEnded([findEntry(wanted, now), hasLoaded || readPolicyLists(now)]))[0];
    },

    async load(entry: Entry): Promise<Published> {
      if (entry.policies && !hasLoaded) {
        const versions = (await readPolicyLists(await head())).map(({ version }) => version);
        const likely = versions.length <= FEW_POLICIES ? versions : [];
        await allEnded([loadAlone(entry), blobs.read('policies', entry.policies), blobs.readMany('document', likely)]);
      }
      hasLoaded = true;
      return load(entry);
    },
  };
}
