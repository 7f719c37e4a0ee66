import { isObject, type Json, type JsonObject, stringifyJson } from '../../base/json.ts';
import type { Refusal } from '../../contract/api/refusal.ts';
import { PLAN_ID } from '../../contract/catalog/entry.ts';
import { MASK } from '../../contract/catalog/redaction.ts';
import type { AnyAbility } from '../../contract/catalog/workflow.ts';
import type { Privacy, Result } from '../../ledger/action.ts';
import type { Catalog } from '../../registry/catalog.ts';
import { declaredParams } from '../../schema/schema.ts';
import type { Call } from '../runtime.ts';
import { addDerived } from './derived.ts';
import { type Masker, maskerOf } from './masker.ts';
import { bodyOf, conceal, privacyRulesOf } from './request.ts';
import { merge, sensitiveValuesIn, withValues } from './rules.ts';
import { leavesOf } from './values.ts';

/** Masks a refused request, which may not be JSON, name its ability rightly, or have its params where they belong. */

// Read from the text, which may not be JSON, and may have `ability` or `abilityId` for `ability_id`.
const NAMED = /"(ability[\w-]{0,3}|tool)"\s*:\s*"([^"\\]{1,300})"/;
/** A name with a value, other than the ability's id, in JSON, a form or XML. A text with none has no params. */
const PAIR = /(?<!"ability_id")[:=]|<\//;

/** The ability that the request names, or else its near matches. */
async function abilitiesMeant(catalog: Catalog, { request, text }: Call, refusal: Refusal): Promise<AnyAbility[]> {
  const [, key, name = ''] = request.ability_id ? [] : (NAMED.exec(text) ?? []);
  const meant = request.ability_id || (key === 'tool' ? await catalog.tools.abilityOf(name) : name);
  const ids = refusal.details.near_matches ?? (meant ? [meant] : []);
  return (await Promise.all(ids.map((id) => catalog.find(id)))).flatMap((found) => found?.ability ?? []);
}

/** The params may be under another key, or written as text. Nothing if that text cannot be read. */
function paramsIn(body: JsonObject | undefined): JsonObject | undefined {
  const given = body?.params ?? body?.arguments ?? Object.values(body ?? {}).find(isObject) ?? {};
  return typeof given === 'string' ? bodyOf(given) : isObject(given) ? given : undefined;
}

/** The reason for which a rule refuses a plan's step is masked as it would be for that step alone. */
async function maskerOfDeniedSteps(catalog: Catalog, { deniedSteps = [] }: Call): Promise<Masker | undefined> {
  const values = new Set<string>();
  let all: Privacy | undefined;
  for (const { ability, scope } of deniedSteps) {
    const privacy = await privacyRulesOf(catalog, ability);
    if (!privacy) continue;
    for (const value of sensitiveValuesIn(privacy, scope.params as JsonObject)) values.add(value);
    addDerived(values, ability, privacy, scope);
    all = merge(all, privacy);
  }
  return all && maskerOf(all, values);
}

/**
 * Goes by the rules of whichever abilities the request may have meant. A param that they do not declare is masked too
 * if it may be a sensitive one under a wrong name, or if no ability says what it is. Gives the params that were masked
 * only for that last reason, which a replay needs once the ability exists.
 */
export async function concealRefused(catalog: Catalog, call: Call, refusal: Refusal): Promise<JsonObject | undefined> {
  if (call.masker) return undefined;
  if (call.request.ability_id === PLAN_ID) {
    // Nothing says which parts of a faulty plan are sensitive, and its problems must stay readable.
    call.text = stringifyJson({ ...bodyOf(call.text), params: MASK });
    call.masker = await maskerOfDeniedSteps(catalog, call);
    return undefined;
  }
  const abilities = await abilitiesMeant(catalog, call, refusal);
  const stated = await Promise.all(abilities.map((ability) => privacyRulesOf(catalog, ability)));
  const isUnknown = abilities.length === 0 || refusal.code === 'unknown_ability';
  const privacy = merge(call.privacy, ...stated);
  if (!privacy && !(isUnknown && PAIR.test(call.text))) return undefined;

  const body = bodyOf(call.text);
  const params = paramsIn(body);
  const withSensitive = abilities.filter((_, at) => stated[at]?.sensitive);
  const namesOf = (ability: AnyAbility): Set<string> => new Set(declaredParams(ability).names);
  const [declared, guarded] = [abilities.map(namesOf), withSensitive.map(namesOf)];
  const undeclared = Object.keys(params ?? {}).filter(
    (name) => guarded.some((names) => !names.has(name)) || (isUnknown && !declared.some((names) => names.has(name))),
  );
  // A rule's reason may quote a `from` param.
  const values = sensitiveValuesIn(privacy ?? {}, [body ?? {}, params ?? {}, call.filled ?? {}]);
  if (privacy && call.filled) {
    const scope = {
      params: call.filled,
      caller: call.identity.caller,
      action: { id: call.id },
      now: call.now,
      context: call.named ?? {},
    };
    for (const ability of abilities) addDerived(values, ability, privacy, scope);
  }
  for (const name of undeclared) leavesOf(params?.[name], values);
  if (!params && body) {
    // Whatever the unreadable params hold, these may repeat it.
    for (const key of ['intent', 'idempotency_key', 'callback']) leavesOf(body[key], values);
  }
  const rules: Privacy = { ...privacy, sensitive: [...(privacy?.sensitive ?? []), ...undeclared] };
  conceal(call, rules, values, body);
  // The record's rules leave out the names of undeclared params, which could be too large for it.
  call.privacy = withValues(privacy, values) ?? {};
  return withSensitive.length === 0 && undeclared.length > 0 && body?.params === params ? params : undefined;
}

/** A key that is used again may hold what its first call hid, of which this call's ability knows nothing. */
export function concealReusedKey(call: Call, first: Privacy): void {
  const body = bodyOf(call.text);
  const key = call.request.idempotency_key;
  if (!body?.idempotency_key || !key) return;
  // A record that overflowed does not have its values.
  if (first.overflow || maskerOf(first).text(key) !== key)
    call.text = stringifyJson({ ...body, idempotency_key: MASK });
}

export function concealResult(masker: Masker, result: Result): Result {
  const { summary, error } = result;
  // It quotes only ids of abilities, which a masked word would make useless.
  if (error?.code === 'unknown_ability') return result;
  const shown = <T extends Json | undefined>(value: T): T => (value === undefined ? value : (masker.json(value) as T));
  const fields = error?.fields?.map((field) => ({ ...field, path: shown(field.path), problem: shown(field.problem) }));
  return { ...result, summary: masker.text(summary), error: error && { ...error, next: shown(error.next), fields } };
}
