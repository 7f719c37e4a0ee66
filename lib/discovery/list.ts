import { bytesOf, type JsonObject } from '../base/json.ts';
import type { ListedAbility } from '../contract/api/replies/search.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import type { Catalog } from '../registry/catalog.ts';
import { inputSchemaOf } from '../schema/schema.ts';

/** Which abilities one caller may run, and whether each is available to it now. */
export type CallerAccess = {
  name: string;
  tenant: string;
  /** Equal for two callers only if `mayRun` is, apart from the catalogs that are their tenants' own. */
  key: string;
  mayRun(entry: Entry): boolean;
  availabilityOf(listed: { entry: Entry; ability: AnyAbility }[]): Promise<ListedAbility['availability'][]>;
};

export const LARGEST_PAGE = { abilities: 500, bytes: 2 * 1024 * 1024 };

// The most trigger and `avoid_when` phrases in a listing. More help the search, but would only fill a model's context.
const PHRASES_SHOWN = 5;

export function isOffered(entry: Entry, access: CallerAccess, scene?: string): boolean {
  return !entry.notice_only && (!scene || entry.scenes?.includes(scene) === true) && access.mayRun(entry);
}

type Paging = { limit: number; cursor?: string; scene?: string };

/** What the caller may run, in the order of ids: more than `limit` entries, if there are more. */
export async function offeredTo(
  catalog: Catalog,
  access: CallerAccess,
  { limit, cursor, scene }: Paging,
): Promise<Entry[]> {
  const found: Entry[] = [];
  for await (const page of catalog.entries(cursor)) {
    for (const entry of page) if (isOffered(entry, access, scene) && found.push(entry) > limit) return found;
  }
  return found;
}

/** One page of what the caller may run. */
export async function listAbilities(
  catalog: Catalog,
  access: CallerAccess,
  paging: Paging,
): Promise<{ abilities: ListedAbility[]; next_cursor?: string }> {
  const found = await offeredTo(catalog, access, paging);
  const abilities = await describeAll(catalog, access, found.slice(0, paging.limit));
  return { abilities, next_cursor: abilities.length < found.length ? abilities.at(-1)?.ability_id : undefined };
}

/** As many of the entries as fit a page, in their order. */
export async function describeAll(catalog: Catalog, access: CallerAccess, entries: Entry[]): Promise<ListedAbility[]> {
  const documents = await catalog.loadAbilities(entries);
  const states = await access.availabilityOf(
    documents.map((ability, at) => ({ entry: entries[at] as Entry, ability })),
  );
  const abilities: ListedAbility[] = [];
  let bytes = 0;
  for (const [at, document] of documents.entries()) {
    const listed = describe(document, states[at] as ListedAbility['availability']);
    bytes += bytesOf(listed);
    if (at > 0 && bytes > LARGEST_PAGE.bytes) break;
    abilities.push(listed);
  }
  return abilities;
}

/** One object for each version of an ability, so that what is written from it can be kept too. Do not mutate it. */
const inputSchemas = new WeakMap<AnyAbility, JsonObject>();

function describe(ability: AnyAbility, availability: ListedAbility['availability']): ListedAbility {
  const { ability_id, name, description, effect, source, output_schema, feedback_style } = ability;
  const trigger = ability.trigger?.slice(0, PHRASES_SHOWN);
  const avoid_when = ability.avoid_when?.slice(0, PHRASES_SHOWN);
  const input_schema = inputSchemas.get(ability) ?? inputSchemaOf(ability);
  inputSchemas.set(ability, input_schema);
  return {
    ability_id,
    name,
    description,
    effect,
    input_schema,
    output_schema,
    feedback_style,
    availability,
    trigger,
    avoid_when,
    source,
  };
}
