import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { type JsonObject, stringifyJson } from '../../base/json.ts';
import { toolTreeOf } from '../../catalog/tools/arguments.ts';
import { schemaTreeOf } from '../../catalog/tools/schema-tree.ts';
import { planRequestSchema } from '../../contract/api/plan.ts';
import type { ListedAbility } from '../../contract/api/replies/search.ts';
import { reachRequestSchema } from '../../contract/api/request.ts';
import { STATUSES } from '../../contract/api/status.ts';
import type { AnyAbility } from '../../contract/catalog/workflow.ts';
import { abilityId, jsonObject } from '../../contract/fields.ts';
import { writeSchema } from '../../contract/tools/dialect.ts';
import { PLAN, PLAN_STEPS, SELECT } from '../../contract/tools/prompt.ts';
import { ANY_PROVIDER, describeTool } from '../../contract/tools/providers.ts';
import { type CallerAccess, listAbilities, offeredTo } from '../../discovery/list.ts';
import type { Runtime } from '../../executor/runtime.ts';
import { usualAvailabilityOf } from '../../guard/availability.ts';
import type { Request } from '../gateway/route.ts';
import { ARGUMENTS } from './lookups.ts';
import { languageHint } from './offer.ts';
import { abridge, sceneOf } from './search.ts';

/** Past this many, a model chooses better from a search than from a list. */
const MAX_LISTED = 40;
const SCENE_PAGE = 100;
const OUTPUT_SCHEMA_BYTES = 4096;

/**
 * Clients check every result against this. An output may be cut or may differ from its `output_schema`, so that is
 * shown as one of two alternatives, the other of which always holds.
 */
function replySchema(output?: JsonObject): JsonObject {
  const otherwise = { description: 'Anything else, when the reply has truncated or warnings.' };
  return {
    type: 'object',
    properties: {
      status: { type: 'string', enum: [...STATUSES] },
      summary: { type: 'string' },
      action_id: { type: 'string' },
      output: output ? { anyOf: [abridge(output, OUTPUT_SCHEMA_BYTES), otherwise] } : {},
      evidence: { type: 'object' },
      error: { type: 'object', required: ['code', 'next'] },
    },
    required: ['status', 'summary'],
  };
}

function inputOf(schema: z.ZodType): JsonObject {
  const whole = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return writeSchema(schemaTreeOf(whole as JsonObject), ANY_PROVIDER);
}

/** What a model needs of the body of `/v1/reach`. The tools take its other fields too. */
const { shape } = reachRequestSchema;
const plain = <T extends z.ZodType>(field: z.ZodOptional<z.ZodNullable<T>>): z.ZodOptional<T> =>
  field.unwrap().unwrap().optional();
const read = z.object({
  ability_id: shape.ability_id.describe('From reach_search.'),
  params: plain(shape.params).describe("As the ability's input_schema says."),
  intent: plain(shape.intent).describe('Why, for the record and for approvers.'),
  task_id: plain(shape.task_id),
  select: plain(shape.select).describe(`For a read. ${SELECT}`),
});
const call = read.extend({
  idempotency_key: plain(shape.idempotency_key).describe('The same key never acts twice. A new one acts again.'),
  dry_run: plain(shape.dry_run).describe('Check the call and show its request, without doing it.'),
  run_at: plain(shape.run_at).describe('Run it later, at this RFC 3339 time with a zone.'),
});
const plan = z.object({
  steps: planRequestSchema.shape.steps.describe(PLAN_STEPS),
  output: jsonObject.optional().describe('What to give back, such as {"n":"${steps.b.output.size()}"}.'),
  ...call.pick({ intent: true, task_id: true, idempotency_key: true }).shape,
  dry_run: plain(shape.dry_run).describe('Make its reads, and only show its writes.'),
});

const READ_HINTS = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: true };
const LOOKUP_HINTS = { ...READ_HINTS, openWorldHint: false };
const WRITE_HINTS = { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true };

const builtInTool = (
  name: string,
  description: string,
  input: z.ZodType,
  annotations: object,
  output = replySchema(),
) => ({
  name,
  description,
  inputSchema: inputOf(input),
  outputSchema: output,
  annotations,
});
/** No key is required, since a refused call answers with a refusal's keys instead. */
const dataSchema = (properties: JsonObject): JsonObject => ({ type: 'object', properties });

const SEARCH = builtInTool(
  'reach_search',
  'Finds the abilities that fit a task, among all that you may run. Run one with reach_read or reach_call.',
  ARGUMENTS.reach_search,
  LOOKUP_HINTS,
  dataSchema({ abilities: { type: 'array', items: { type: 'object' } }, next_cursor: { type: 'string' } }),
);
const OTHERS = [
  builtInTool('reach_read', 'Runs an ability whose effect is read. It refuses writes.', read, READ_HINTS),
  builtInTool('reach_call', 'Runs any ability, writes included.', call, WRITE_HINTS),
  builtInTool('reach_plan', PLAN, plan, WRITE_HINTS),
  builtInTool(
    'reach_status',
    'Shows how an action stands, and its result once it has ended.',
    ARGUMENTS.reach_status,
    LOOKUP_HINTS,
  ),
  builtInTool(
    'reach_output',
    'Filters or totals an earlier output with select, or reads any part of it, a page at a time.',
    ARGUMENTS.reach_output,
    LOOKUP_HINTS,
    dataSchema({ value: {}, total: { type: 'integer' }, next_offset: { type: 'integer' } }),
  ),
];

const CURSOR = 'after:';
const KEPT_CHARACTERS = 4_000_000;

/** The lists that each gateway has written, by revision, rights and page. */
const kept = new WeakMap<Runtime, LRUCache<string, string>>();

/** A page of tools, as the JSON of an object. Nothing for a cursor that this never gave. */
export async function listTools(runtime: Runtime, request: Request, given?: string): Promise<string | undefined> {
  const scene = sceneOf(request);
  const cursor = given?.slice(CURSOR.length);
  if (given !== undefined && !(scene && given.startsWith(CURSOR) && abilityId.safeParse(cursor).success))
    return undefined;
  const access = runtime.discovery.accessOf(request.identity);
  const { serial } = await runtime.catalog.head();
  const key = JSON.stringify([serial, access.key, access.tenant, scene, cursor]);
  const lists = kept.get(runtime) ?? newLists(runtime);
  const known = lists.get(key);
  if (known) return known;
  const list = stringifyJson(await pageOfTools(runtime, access, scene, cursor));
  lists.set(key, list, { size: key.length + list.length });
  return list;
}

function newLists(runtime: Runtime): LRUCache<string, string> {
  const lists = new LRUCache<string, string>({ maxSize: KEPT_CHARACTERS });
  kept.set(runtime, lists);
  return lists;
}

/** Clients keep this list too, so it says nothing of what is paused or used up just now. */
async function pageOfTools(runtime: Runtime, access: CallerAccess, scene?: string, cursor?: string): Promise<object> {
  const { catalog } = runtime;
  const limit = scene ? SCENE_PAGE : MAX_LISTED;
  const usual: CallerAccess = { ...access, availabilityOf: (listed) => usualAvailabilityOf(catalog, listed) };
  const tooMany = !scene && (await offeredTo(catalog, access, { limit })).length > limit;
  const page = tooMany ? undefined : await listAbilities(catalog, usual, { scene, limit, cursor });
  const listed = page && (scene || !page.next_cursor) ? page.abilities : [];
  const tools = (await Promise.all(listed.map((ability) => toolOf(runtime, ability)))).flat();
  const search = { ...SEARCH, description: SEARCH.description + languageHint(await catalog.languages()) };
  return {
    tools: cursor ? tools : [search, ...OTHERS, ...tools],
    nextCursor: scene && page?.next_cursor && CURSOR + page.next_cursor,
  };
}

/** Written once for each version of an ability. */
const written = new WeakMap<AnyAbility, object>();

async function toolOf({ catalog }: Runtime, listed: ListedAbility): Promise<object[]> {
  const entry = await catalog.findEntry(listed.ability_id);
  const [ability] = await catalog.loadAbilities(entry ? [entry] : []);
  // It was removed a moment ago.
  if (!ability) return [];
  if (!written.has(ability)) written.set(ability, schemasAndHintsOf(ability));
  const name = await catalog.tools.nameOf(listed.ability_id);
  return [{ name, title: listed.name, description: describeTool(listed, { now: false }), ...written.get(ability) }];
}

function schemasAndHintsOf(ability: AnyAbility): object {
  return {
    // A schema that nothing fits has no type, and for one such tool a client refuses the whole list.
    inputSchema: { type: 'object', ...writeSchema(toolTreeOf(ability), ANY_PROVIDER) },
    outputSchema: replySchema(ability.output_schema),
    annotations:
      ability.effect === 'read' ? READ_HINTS : { ...WRITE_HINTS, idempotentHint: ability.idempotent === true },
    _meta: { ability_id: ability.ability_id },
  };
}
