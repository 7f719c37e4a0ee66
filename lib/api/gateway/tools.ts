import { bytesOf, isObject, type JsonObject, objectIn } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { type ReadArguments, readArguments } from '../../catalog/tools/arguments.ts';
import { schemaTreeOf } from '../../catalog/tools/schema-tree.ts';
import type { AbilitySearch, ToolFormat } from '../../contract/api/queries.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { Reply } from '../../contract/api/replies/reply.ts';
import type { AbilityPage, ListedAbility, ToolPage } from '../../contract/api/replies/search.ts';
import { toolCallSchema } from '../../contract/api/request.ts';
import { LIMITS } from '../../contract/limits.ts';
import { ANTHROPIC, TOOL_WRITERS } from '../../contract/tools/providers.ts';
import { LARGEST_PAGE } from '../../discovery/list.ts';
import type { Runtime } from '../../executor/runtime.ts';
import type { Identity } from '../../guard/identify.ts';
import { conform, parseArguments } from '../input.ts';

/** Function calling: abilities as a provider's tools, and a model's tool call as a request. */

/** The most that OpenAI takes in one request. */
const MAX_TOOLS = 128;

/** A page of abilities as `write` shows them, ending early rather than passing `bytes`. */
export async function findFitting<Shown>(
  runtime: Runtime,
  identity: Identity,
  query: AbilitySearch,
  bytes: number,
  write: (ability: ListedAbility) => Shown | Promise<Shown>,
): Promise<Omit<AbilityPage, 'abilities'> & { abilities: Shown[] }> {
  const page = await runtime.discovery.find(identity, query);
  const abilities: Shown[] = [];
  let room = bytes;
  for (const ability of page.abilities) {
    const shown = await write(ability);
    room -= bytesOf(shown);
    // Only the search knows the cursor of a shorter page.
    if (room < 0 && abilities.length > 0)
      return findFitting(runtime, identity, { ...query, limit: abilities.length }, bytes, write);
    abilities.push(shown);
  }
  return { ...page, abilities };
}

export async function findTools(
  runtime: Runtime,
  identity: Identity,
  query: AbilitySearch,
  format: ToolFormat,
): Promise<ToolPage> {
  const ids = new Map<object, [name: string, abilityId: string]>();
  const reads = new Set<string>();
  const wanted = { ...query, limit: Math.min(query.limit, MAX_TOOLS) };
  const page = await findFitting(runtime, identity, wanted, LARGEST_PAGE.bytes, async (ability) => {
    const name = await runtime.catalog.tools.nameOf(ability.ability_id);
    const tool = await toolOf(name, ability, format);
    ids.set(tool, [name, ability.ability_id]);
    if (ability.effect === 'read') reads.add(name);
    return tool;
  });
  const ability_ids = Object.fromEntries(page.abilities.map((tool) => ids.get(tool) ?? []));
  return { ...page, ability_ids, reads: Object.keys(ability_ids).filter((name) => reads.has(name)) };
}

/** The tool that was last written from an ability's schema in each format, and the availability that it tells of. */
const written = new WeakMap<JsonObject, Partial<Record<ToolFormat, { state: string; tool: JsonObject }>>>();

async function toolOf(name: string, ability: ListedAbility, format: ToolFormat): Promise<JsonObject> {
  const { input_schema } = ability;
  const state = JSON.stringify(ability.availability);
  const known = written.get(input_schema)?.[format];
  if (known?.state === state) return known.tool;
  const tree = schemaTreeOf(input_schema);
  const tool = TOOL_WRITERS[format](name, ability, tree);
  // The other providers' tools have no field for examples.
  if (format === 'anthropic') {
    const { examplesOf } = await import('../../catalog/tools/examples.ts');
    const examples = await examplesOf(input_schema, tree, tool.input_schema as JsonObject, ANTHROPIC.keys);
    if (examples.length > 0) tool.input_examples = examples;
  }
  written.set(input_schema, { ...written.get(input_schema), [format]: { state, tool } });
  return tool;
}

export function unknownTool(name: string, next: string): Refusal {
  return new Refusal('unknown_ability', `There is no tool ${clip(name, 200)}.`, next);
}

/** The body of a call whose params a model wrote. `read` is absent if the guard is going to refuse it unread. */
export type ModelCall = { body: JsonObject; read?: ReadArguments };

/** Reads a body's params as a model's arguments. They may be JSON text as a whole. */
export async function readModelCall({ catalog }: Runtime, body: JsonObject): Promise<ModelCall> {
  const { ability_id, params: given } = body;
  const params = typeof given === 'string' ? objectIn(given, LIMITS.nesting) : (given ?? {});
  if (typeof ability_id !== 'string' || !isObject(params)) return { body };
  const ability = (await catalog.find(ability_id))?.ability;
  const read = ability && readArguments(ability, params);
  const meant = read?.params ?? params;
  return { body: meant === params && typeof given !== 'string' ? body : { ...body, params: meant }, read };
}

/** `{tool, arguments}` as `{ability_id, params}`. The arguments may be JSON text, as OpenAI gives them. */
export async function fromToolCall(runtime: Runtime, body: JsonObject): Promise<ModelCall | Refusal> {
  const call = conform(toolCallSchema, body);
  if (call instanceof Refusal) return call;
  const { tool, arguments: given, ...rest } = call;
  const ability_id = await runtime.catalog.tools.abilityOf(tool);
  if (!ability_id) return unknownTool(tool, 'Call one of the tools that you were given.');
  const params = parseArguments(given);
  if (params instanceof Refusal) return params;
  return readModelCall(runtime, { ...(rest as JsonObject), ability_id, params });
}

/** A refusal of params under the names that the model knows. `shown` says that its tool had every alias. */
export async function inModelsTerms(reply: Reply, { read }: ModelCall, shown = false): Promise<Reply> {
  if (!read || !reply.error?.fields) return reply;
  return (await import('../../catalog/tools/refusals.ts')).inCallersNames(reply, read, shown);
}
