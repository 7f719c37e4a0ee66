import type { Ability } from '../../contract/ability.ts';
import type { JsonObject } from '../../contract/json.ts';
import type { FieldProblem } from '../../contract/refusal.ts';
import { buildGraph, defaultOf } from './graph.ts';
import { fromParams } from './schema.ts';
import { enforcedSchemaOf } from './shorthand.ts';

export type ParamsCheck = (
  given: JsonObject,
  filled: JsonObject,
) => { params: JsonObject } | { fields: FieldProblem[] };

export async function compileParams(ability: Ability): Promise<ParamsCheck> {
  const { Validator } = await import('@cfworker/json-schema');
  const schema = enforcedSchemaOf(ability);
  const validator = new Validator(structuredClone(schema), '2020-12', false);
  const properties = [...(buildGraph(schema).root.properties ?? [])];
  const defaults = properties.map(([name, node]) => [name, defaultOf(node)]).filter(([, value]) => value !== undefined);
  const hidden = fromParams(ability).map(([name]) => name);
  return (given, filled) => {
    const taken = hidden.filter((name) => Object.hasOwn(given, name));
    if (taken.length > 0) return { fields: taken.map((path) => ({ path, problem: 'is filled by the gateway' })) };
    const params = { ...structuredClone(Object.fromEntries(defaults)), ...given, ...filled };
    const { valid, errors } = validator.validate(params);
    if (valid) return { params };
    return { fields: errors.map((error) => ({ path: error.instanceLocation.slice(2), problem: error.error })) };
  };
}
