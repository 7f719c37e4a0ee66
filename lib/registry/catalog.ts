import { cached, FRESH_MS } from '../aws/cache.ts';
import type { Table } from '../aws/table.ts';
import { allEnded } from '../base/promises.ts';
import { loadCelFor } from '../catalog/expressions.ts';
import type { Ability } from '../contract/catalog/ability.ts';
import { type Entry, isSameVersion } from '../contract/catalog/entry.ts';
import type { System } from '../contract/catalog/system.ts';
import type { AnyAbility, Workflow } from '../contract/catalog/workflow.ts';
import { attachShared } from '../schema/attach.ts';
import { compileOutput, type OutputCheck } from '../schema/output.ts';
import { compileParams, type ParamsCheck } from '../schema/validate.ts';
import { openBlobs } from './blobs.ts';
import { openGroups } from './groups.ts';
import { openGuesses } from './guesses.ts';
import { type Head, namespaceStateOf, readHead } from './head.ts';
import type { Mirror } from './mirrors.ts';
import { pageOf } from './pages.ts';
import { peerUndoOf } from './peer-undo.ts';
import { openPlanMachine, publishedPlanOf } from './plans.ts';
import {
  openPolicies,
  type PolicyRef,
  type PublishedPolicy,
  policiesIn,
  policyListsFor,
  withPolicies,
  withRedaction,
} from './policies.ts';
import { openToolNames } from './tool-names.ts';

const PAGES_AT_ONCE = 8;

type Checks = { checkParams: ParamsCheck; checkOutput?: OutputCheck };

/** `policies` cover the ability, whose `redact` then includes theirs. Absent when none does. */
type Common = Checks & { policies?: PublishedPolicy[] };

export type PublishedCall = Common & { entry: Entry; ability: Ability; system: System };
export type PublishedWorkflow = Common & { entry: Entry; ability: Workflow; system?: undefined };
export type Published = PublishedCall | PublishedWorkflow;

export type Catalog = ReturnType<typeof openCatalog>;

/** All that the guard asks of a catalog, which may also be one that is not published. */
export type CatalogReader = Pick<Catalog, 'find' | 'entries'> & Partial<Pick<Catalog, 'planMachine'>>;

export async function compileAbility(ability: AnyAbility): Promise<Checks & { ability: AnyAbility }> {
  const checkOutput = ability.output_schema && (await compileOutput(ability.output_schema));
  return { ability, checkParams: await compileParams(ability), checkOutput };
}

/** The published catalog. A cold call reads the head, one index page and two documents; a warm one reads nothing. */
export function openCatalog(table: Table, blobs = openBlobs(table)) {
  const policies = openPolicies(blobs);
  let lastHead: Head | undefined;
  const head = cached(
    async () => {
      lastHead = await readHead(table);
      return lastHead;
    },
    { max: 1, ms: FRESH_MS },
  );

  const pages = cached(
    async (id) => new Map((await blobs.read<Entry[]>('index', id)).map((entry) => [entry.ability_id, entry])),
    { max: 100 },
  );

  async function readDocument<T extends AnyAbility | System>(version: string): Promise<T> {
    const document = await blobs.read<T>('document', version);
    await loadCelFor(document);
    return document;
  }

  const shared = cached(async (version) => (await blobs.read<System>('document', version)).schemas ?? {}, { max: 10 });

  async function withShared(ability: AnyAbility, version: string | undefined): Promise<AnyAbility> {
    return version ? attachShared(ability, await shared.get(version)) : ability;
  }

  const systems = cached(readDocument<System>);
  const abilities = cached(
    async (versions) => {
      const [version = '', schemasVersion] = versions.split(' ');
      return compileAbility(await withShared(await readDocument<AnyAbility>(version), schemasVersion));
    },
    { max: 5000 },
  );

  const undos = cached(async (version) => {
    const ability = peerUndoOf(await blobs.read<Ability>('document', version));
    return { ability, checkParams: await compileParams(ability) };
  });

  const peerMarks = cached(
    async (id) => new Map((await blobs.read<Mirror>('mirror', id)).peers.flatMap(({ sensitive = [] }) => sensitive)),
    { max: 100 },
  );

  async function findEntry(abilityId: string): Promise<Entry | undefined> {
    const { index } = await head.get('');
    const page = index[pageOf(index, abilityId)];
    return page && (await pages.get(page.id)).get(abilityId);
  }

  const systemOf = ({ system_version }: Entry): Promise<System> | undefined =>
    system_version ? systems.get(system_version) : undefined;

  async function loadAlone(entry: Entry): Promise<Published> {
    if (entry.undoes) return { entry, ...(await undos.get(entry.version)), system: await systemOf(entry) } as Published;
    const [{ ability, checkParams, checkOutput }, system] = await Promise.all([
      abilities.get(entry.schemas_version ? `${entry.version} ${entry.schemas_version}` : entry.version),
      systemOf(entry),
    ]);
    return { entry, ability, system, checkParams, checkOutput } as Published;
  }

  async function loadCovered(entry: Entry, list: string): Promise<Published> {
    return withPolicies(...(await Promise.all([loadAlone(entry), policies.listed(list)])));
  }

  /** The ability as it would be under these policies, whichever covered it when it was published. */
  async function loadUnder(entry: Entry, refs: PolicyRef[]): Promise<Published> {
    const alone = await loadAlone(entry);
    return withPolicies(alone, await policies.covering(alone, refs));
  }

  const policiesInForce = async ({ namespace }: Entry): Promise<PolicyRef[]> =>
    policiesIn(blobs, await head.get(''), namespace);

  /** The versions that the entry names, whatever has been published since. */
  function load(entry: Entry): Promise<Published> {
    if (entry.plan) return Promise.resolve(publishedPlanOf(entry));
    // A peer's undo is in no index, so no publish has worked out its policies.
    if (entry.undoes) return policiesInForce(entry).then((refs) => loadUnder(entry, refs));
    return entry.policies ? loadCovered(entry, entry.policies) : loadAlone(entry);
  }

  /** Those that covered the ability when the entry was made. */
  const policiesOf = async (entry: Entry): Promise<PublishedPolicy[]> =>
    entry.policies ? policies.listed(entry.policies) : [];

  return {
    findEntry,
    load,
    loadUnder,
    policiesOf,

    /** The policies in force that cover the version that an action has pinned. */
    async policiesNow(pinned: Entry): Promise<PublishedPolicy[]> {
      // A plan's steps meet the policies themselves.
      if (pinned.plan || policyListsFor(await head.get(''), pinned.namespace).length === 0) return [];
      const now = pinned.undoes ? undefined : await findEntry(pinned.ability_id);
      if (now && isSameVersion(now, pinned)) return policiesOf(now);
      return policies.covering(await loadAlone(pinned), await policiesInForce(pinned));
    },

    systemOf,
    guessEntry: openGuesses(blobs, pages, async () => lastHead ?? head.get('')),
    planMachine: openPlanMachine(table),
    groups: openGroups(blobs, () => head.get('')),
    tools: openToolNames(blobs, async () => (await head.get('')).tools ?? []),

    async find(abilityId: string): Promise<Published | undefined> {
      const entry = await findEntry(abilityId);
      return entry && load(entry);
    },

    /** For an ability that has taken a mirrored one's id: the params that the peer marks as sensitive. */
    async sensitiveAtPeer(abilityId: string): Promise<string[]> {
      const entry = await findEntry(abilityId);
      const id = entry && namespaceStateOf(await head.get(''), entry.namespace)?.mirror?.id;
      return (id && (await peerMarks.get(id)).get(abilityId)) || [];
    },

    /** Pages of all entries, sorted by id, from the first after `after`. */
    async *entries(after = ''): AsyncIterable<Entry[]> {
      const { index } = await head.get('');
      const rest = index.slice(Math.max(pageOf(index, after), 0));
      // The first page is often enough. Whoever wants more mostly wants all.
      for (let count = 1; rest.length > 0; count = PAGES_AT_ONCE) {
        for (const found of await allEnded(rest.splice(0, count).map(({ id }) => pages.get(id)))) {
          const page = [...found.values()].filter((entry) => entry.ability_id > after);
          if (page.length > 0) yield page;
        }
      }
    },

    /** For listings: batched reads, and nothing compiled. */
    async loadAbilities(entries: Entry[]): Promise<AnyAbility[]> {
      const versions = entries.map(({ version }) => version);
      const documents = await blobs.readMany<AnyAbility>('document', versions);
      return Promise.all(
        entries.map(async (entry, at) => {
          const ability = await withShared(documents[at] as AnyAbility, entry.schemas_version);
          return entry.policies ? withRedaction(ability, await policiesOf(entry)) : ability;
        }),
      );
    },

    /** For the search index, which must be read from one and the same head as the entries. */
    head: (): Promise<Head> => head.get(''),
    blobs,

    /** What the abilities are written in, those of the largest namespace first. */
    async languages(): Promise<string[]> {
      const namespaces = (await head.get('')).namespaces.toSorted((a, b) => b.abilities - a.abilities);
      return [...new Set(namespaces.flatMap(({ languages = [] }) => languages))];
    },

    forget(): void {
      head.forget();
    },
  };
}
