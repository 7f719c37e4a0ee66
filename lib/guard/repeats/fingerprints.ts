import { digest } from '../../base/digest.ts';
import { canonicalJson, isObject, type Json, type JsonObject } from '../../base/json.ts';
import { editItems, editMembers } from '../../base/json-edit.ts';
import type { AnyAbility } from '../../contract/catalog/workflow.ts';
import type { GivenFile } from '../../contract/files.ts';
import type { Action } from '../../ledger/action.ts';
import type { Allowed, Incoming } from '../call.ts';
import { treatmentOf } from '../origins.ts';
import { runAtOf } from '../schedule.ts';
import { givenParamsOf } from '../validate.ts';

/** What makes two writes the same. A publish between them may change their defaults, and the context that they use. */

export type Fingerprints = {
  /** Of the params as they were given, which no publish changes. The record is indexed by it. */
  given: string;
  /** Of the params with their defaults, and the context. A keyless write claims it. */
  filled: string;
  /** All that a twin may be indexed by, since it may have given a default that this call leaves out, or the reverse. */
  all: string[];
};

export function fingerprintsOf(
  { identity, origin, request, files }: Incoming,
  allowed: Allowed,
): Fingerprints | undefined {
  const { published, params, context = {} } = allowed;
  const { ability } = published;
  const isCatalogs = treatmentOf(origin).waitsWhenBlocked && !(origin?.plan && origin.kind === 'step');
  if (ability.effect === 'read' || ability.idempotent || isCatalogs) return undefined;
  const { tenant, name, user } = identity.caller;
  const of = (some: JsonObject, named: JsonObject = {}): string =>
    digestAround([tenant, name, user, ability.ability_id], byContent(some, files), [named]);
  const asked = request.params ?? {};
  const given = of(asked);
  const bare = withoutDefaults(ability, asked);
  const plain = params === asked && Object.keys(context).length === 0;
  // A `from` param may hold the action's own id, which no twin shares, so its sources stand in for it.
  const filled = plain ? given : of(givenParamsOf(allowed), context);
  return { given, filled, all: [...new Set([given, filled, bare === asked ? given : of(bare)])] };
}

/** A keyed write needs the text of its params for its fingerprint, and again for the digest of its request. */
const texts = new WeakMap<object, string>();

/** The digest of the canonical JSON of `[...before, params, ...after]`. */
function digestAround(before: unknown[], params: Json, after: unknown[]): string {
  const text = texts.get(params as JsonObject) ?? canonicalJson(params);
  texts.set(params as JsonObject, text);
  const textsOf = (values: unknown[]): string[] => values.map((value) => canonicalJson(value ?? null));
  return digest(`[${[...textsOf(before), text, ...textsOf(after)].join(',')}]`);
}

/** Two files with the same bytes are the same param, whatever their ids. */
function byContent(value: Json, files: GivenFile[] | undefined): Json {
  if (!files) return value;
  if (Array.isArray(value)) return editItems(value, (item) => byContent(item, files));
  if (isObject(value)) return editMembers(value, (member) => byContent(member, files));
  const file = files.find(({ file_id }) => file_id === value);
  return file ? { sha256: file.sha256 } : value;
}

function withoutDefaults({ input, input_schema }: AnyAbility, params: JsonObject): JsonObject {
  const declared = (input ?? input_schema?.properties ?? {}) as JsonObject;
  const isDefault = ([name, value]: [string, Json]): boolean => {
    const param = declared[name];
    return isObject(param) && param.default !== undefined && canonicalJson(param.default) === canonicalJson(value);
  };
  const entries = Object.entries(params);
  return entries.some(isDefault) ? Object.fromEntries(entries.filter((entry) => !isDefault(entry))) : params;
}

/** Under another version of the catalog, a context value that only one of the two uses does not set them apart. */
export function sharesContext({ published: { entry }, context = {} }: Allowed, twin: Action): boolean {
  const theirs = twin.context ?? {};
  const sameVersion = twin.entry?.version === entry.version && twin.entry.system_version === entry.system_version;
  return Object.keys({ ...context, ...theirs }).every((key) =>
    Object.hasOwn(context, key) && Object.hasOwn(theirs, key)
      ? canonicalJson(context[key]) === canonicalJson(theirs[key])
      : !sameVersion,
  );
}

/** Of the params as they were given, since the catalog's defaults may change between a call and its repeat. */
export function requestDigestOf({ identity, request, files }: Incoming): string {
  const options: unknown[] = request.run_at ? [runAtOf(request)] : [];
  if (request.select) options.push(request.select);
  return digestAround([request.ability_id, identity.caller.user], byContent(request.params ?? {}, files), options);
}
