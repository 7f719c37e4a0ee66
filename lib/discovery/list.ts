import { inputSchemaOf } from '../catalog/params/schema.ts';
import { approvalOf } from '../contract/defaults.ts';
import type { Entry } from '../contract/entry.ts';
import { stringifyJson } from '../contract/json.ts';
import type { ListedAbility } from '../contract/reply.ts';
import type { AbilityQuery } from '../contract/request.ts';
import type { AnyAbility } from '../contract/workflow.ts';
import type { Catalog } from '../registry/catalog.ts';

/** How one caller stands toward an ability. */
export type Standing = {
  mayRun(entry: Entry): boolean;
  statusOf(entry: Entry): Promise<ListedAbility['availability']['status']>;
};

const LARGEST_PAGE = { abilities: 500, bytes: 2 * 1024 * 1024 };

/** One page of what the caller may run, in the order of ids. */
export async function listAbilities(
  catalog: Catalog,
  standing: Standing,
  { limit, cursor, scene }: AbilityQuery,
): Promise<{ abilities: ListedAbility[]; next_cursor?: string }> {
  const size = Math.min(limit, LARGEST_PAGE.abilities);
  const found: Entry[] = [];
  for await (const page of catalog.entries(cursor)) {
    found.push(...page.filter((entry) => (!scene || entry.scenes?.includes(scene)) && standing.mayRun(entry)));
    if (found.length > size) break;
  }
  const entries = found.slice(0, size);
  const [documents, statuses] = await Promise.all([
    catalog.loadAbilities(entries),
    Promise.all(entries.map((entry) => standing.statusOf(entry))),
  ]);
  const abilities: ListedAbility[] = [];
  let bytes = 0;
  for (const [index, document] of documents.entries()) {
    const listed = describe(document, statuses[index] ?? 'available');
    bytes += Buffer.byteLength(stringifyJson(listed));
    if (index > 0 && bytes > LARGEST_PAGE.bytes) break;
    abilities.push(listed);
  }
  return { abilities, next_cursor: abilities.length < found.length ? abilities.at(-1)?.ability_id : undefined };
}

function describe(ability: AnyAbility, status: ListedAbility['availability']['status']): ListedAbility {
  const { ability_id, name, description, effect, trigger, avoid_when, source } = ability;
  const rule = approvalOf(ability);
  const availability = { status, approval: !rule ? 'never' : rule.when ? 'sometimes' : 'always' } as const;
  const input_schema = inputSchemaOf(ability);
  return { ability_id, name, description, effect, input_schema, availability, trigger, avoid_when, source };
}
